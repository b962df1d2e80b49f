//! Lets a sandboxed agent use `gh` and `glab` with the user's login, as far as `--allow` rules say.
//!
//! A stand-in on the agent's `PATH` leaves its arguments in a file. The supervisor matches them against
//! the rules, and runs the real program in a sandbox of its own, whose home holds the login.

use crate::agent::allow;
use crate::base::input::{open_listed, read_all};
use crate::base::{
    Bounds, Error, Finished, Limit, Result, atomic, child, digest, paths_in, show, text,
};
use crate::git::Repo;
use crate::line::{Role, Site, Wait};
use crate::sandbox::{Policy, Sandbox};
use crate::sources::Environment;
use crate::store::Record;
use std::path::{Path, PathBuf};
use std::time::Duration;

const PROGRAMS: [&str; 2] = ["gh", "glab"];

/// Subcommands that would hand out the login, or run another program with it.
const NEVER: [&str; 6] = ["auth", "config", "alias", "extension", "ext", "codespace"];

/// The stand-in. A request is its folder, its count of words, those words and its input, with a NUL after each.
const STAND_IN: &str = r#"id=$$-$(date +%s)
{ printf '%s\0' "$PWD" "$(($# + 1))" "${0##*/}" "$@"; case " $* " in *[\ =@]-\ *) cat ;; esac; } >"$requests/.$id" || exit
mv "$requests/.$id" "$requests/$id"
until [ -e "$replies/$id.status" ]; do sleep 0.05; done
cat "$replies/$id.out"; cat "$replies/$id.err" >&2
exit "$(cat "$replies/$id.status")""#;

pub(super) struct Relay {
    sandbox: Sandbox,
    env: Environment,
    rules: Vec<String>,
    /// The configuration of a repository that has only the user's remotes, and the run's branch.
    git_files: [(&'static str, String); 2],
    host: String,
}

impl Relay {
    /// Puts the stand-ins in place.
    pub(super) fn start(
        sandbox: &Sandbox,
        env: &Environment,
        repo: Option<&Repo<'_>>,
        record: &Record,
    ) -> Result<Relay> {
        let [requests, replies] = [sandbox.requests(), sandbox.public().join("replies")]
            .map(|it| child::quote(&show(&it)));
        for program in PROGRAMS.into_iter().filter(|it| env.find(it).is_ok()) {
            sandbox.script(
                &format!("bin/{program}"),
                &format!("requests={requests} replies={replies}\n{STAND_IN}"),
            )?;
        }
        let url = repo.and_then(Repo::remote_url).unwrap_or_default();
        let branch = record.checkout.as_ref().map_or("main", |own| own.public_branch());
        let git_files = [
            ("HEAD", format!("ref: refs/heads/{branch}\n")),
            ("config", format!("[remote \"origin\"]\n\turl = {url}\n")),
        ];
        let host =
            env.get("GH_HOST").or(crate::git::forge::host_of(&url)).unwrap_or("github.com".into());
        Ok(Relay {
            sandbox: sandbox.clone(),
            env: env.clone(),
            rules: record.config.allow.clone(),
            git_files,
            host,
        })
    }

    /// Answers the requests that wait. Returns the calls that no rule allows, each with a rule that would.
    pub(super) fn serve(&self, interrupt: &dyn Fn() -> bool) -> Vec<(String, Option<String>)> {
        let mut denied = Vec::new();
        for path in paths_in(&self.sandbox.requests()) {
            let id = show(Path::new(path.file_name().unwrap_or_default()));
            if id.starts_with('.') {
                continue;
            }
            // It is moved out of the agent's reach first, so that it cannot become a link meanwhile.
            let taken = self.sandbox.dir.join("request");
            let is_file = std::fs::rename(&path, &taken).is_ok()
                && taken.symlink_metadata().is_ok_and(|it| it.is_file());
            let bytes = is_file.then(|| {
                open_listed(rustix::fs::CWD, &taken)
                    .and_then(|it| read_all(&it, Limit::mib(4)))
                    .ok()
            });
            let _ = atomic::remove_tree(&taken);
            let request = text::lossy(&bytes.flatten().unwrap_or_default()).into_owned();
            let (status, out, err) = match self.answer(&request, interrupt, &mut denied) {
                Ok(Finished { status: child::Status::Exited(code), stdout, stderr }) => {
                    (code, stdout, stderr)
                }
                Ok(other) => (1, other.stdout.clone(), format!("it {}\n", other.account()).into()),
                Err(error) => (1, Vec::new(), format!("jsc: {error}\n").into()),
            };
            for (kind, bytes) in [("out", out), ("err", err), ("status", status.to_string().into())]
            {
                let _ = atomic::write_unsynced(
                    &self.sandbox.public().join(format!("replies/{id}.{kind}")),
                    &bytes,
                );
            }
        }
        denied
    }

    fn answer(
        &self,
        request: &str,
        interrupt: &dyn Fn() -> bool,
        denied: &mut Vec<(String, Option<String>)>,
    ) -> Result<Finished> {
        let malformed = || Error::input("the request is malformed, or larger than 4 MiB");
        let [folder, count, rest] = request.splitn(3, '\0').collect::<Vec<_>>()[..] else {
            return Err(malformed());
        };
        let mut words: Vec<_> =
            rest.splitn(text::digits::<u16>(count).map_or(0, usize::from) + 1, '\0').collect();
        let stdin = words.pop().unwrap_or_default();
        let program = words.first().filter(|it| PROGRAMS.contains(it)).ok_or_else(malformed)?;
        let is_possible =
            words.get(1).is_some_and(|it| !NEVER.contains(it) && !it.starts_with('-'));
        if !(is_possible && allow::permits(&self.rules, &words)) && words[1..] != ["--version"] {
            let call = child::quote_all(&words);
            denied.push((call.clone(), allow::command_name(&call).filter(|_| is_possible)));
            return Err(Error::input(format!("no --allow rule of this run permits `{call}`")));
        }
        // Its name is new each time, and is only in the program's environment, so no argument can name it.
        let logins = self.sandbox.dir.join("logins");
        let home = logins.join(digest::random_uuid());
        let ran = self.log_in(program, &home).and_then(|token| {
            let (inner, program) =
                (self.sandbox.policy()?, self.env.find(program).map_err(Error::input)?);
            let read = inner.read.iter().chain(&inner.write).cloned().collect();
            let devices = inner.write.iter().filter(|it| it.starts_with("/dev")).cloned();
            let tmp = inner.tmp.with_extension("relay");
            let policy = Policy {
                read,
                write: devices.chain([logins.clone(), tmp.clone()]).collect(),
                tmp: tmp.clone(),
                variables: Vec::new(),
                exposed: Vec::new(),
                ..inner
            };
            let places =
                [("HOME", home.clone()), ("GIT_DIR", home.join("git")), ("TMPDIR", tmp.clone())]
                    .map(|(name, it)| (name, show(&it)));
            let site = Site::new(&self.env, Path::new(folder))
                .with(places)
                .with([("GH_PROMPT_DISABLED", "1".into())]);
            let words = words[1..].iter().map(|it| (*it).to_owned());
            let line = site.program(
                Role::Forge,
                self.sandbox
                    .variant("relay", &policy)?
                    .into_iter()
                    .chain([show(&program)])
                    .chain(words),
            );
            let bounds = Bounds {
                timeout: Duration::from_secs(600),
                limit: Limit::mib(16),
                keeps_end: false,
                interrupt: Some(interrupt),
            };
            let ran = line.reading(stdin.into()).run(Wait::Within(bounds));
            let hide = |bytes: Vec<u8>| {
                token.iter().fold(bytes, |bytes, token| {
                    bstr::ByteSlice::replace(&bytes[..], token, "[hidden]")
                })
            };
            atomic::remove_tree(&tmp).map(|()| Finished {
                stdout: hide(ran.stdout),
                stderr: hide(ran.stderr),
                status: ran.status,
            })
        });
        atomic::remove_tree(&logins).and(ran)
    }

    /// Fills a home for the program, and returns the token that is in it.
    fn log_in(&self, program: &str, home: &Path) -> Result<Option<String>> {
        let put =
            |name: &str, text: &str| atomic::write_unsynced(&home.join(name), text.as_bytes());
        self.git_files.iter().try_for_each(|(name, text)| put(&format!("git/{name}"), text))?;
        ["git/objects/.keep", "git/refs/.keep"].iter().try_for_each(|name| put(name, ""))?;
        let config_home = self
            .env
            .get("XDG_CONFIG_HOME")
            .or(self.env.get("HOME").map(|it| it + "/.config"))
            .unwrap_or_default();
        let own = |variable, name: &str| {
            self.env.get(variable).map_or(Path::new(&config_home).join(name), PathBuf::from)
        };
        if program == "glab" {
            let token = self.env.get("GITLAB_TOKEN");
            let stored =
                std::fs::read_to_string(own("GLAB_CONFIG_DIR", "glab-cli").join("config.yml"))
                    .unwrap_or_default();
            let given = token
                .as_ref()
                .map(|token| format!("hosts:\n  {}:\n    token: {token}\n", self.host));
            return put(".config/glab-cli/config.yml", &given.unwrap_or(stored)).map(|()| token);
        }
        let token = crate::git::forge::token(&self.env, &self.host)?;
        let stored = std::fs::read_to_string(own("GH_CONFIG_DIR", "gh").join("config.yml"))
            .unwrap_or_default();
        let socket =
            stored.lines().find(|line| line.starts_with("http_unix_socket:")).unwrap_or_default();
        put(".config/gh/config.yml", &format!("version: \"1\"\n{socket}\n"))?;
        put(
            ".config/gh/hosts.yml",
            &format!("{}:\n  oauth_token: {token}\n  user: jsc\n", self.host),
        )
        .map(|()| Some(token))
    }
}
