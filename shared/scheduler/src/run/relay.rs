//! Lets a sandboxed agent use `gh` and `glab` with the user's login, as far as `--allow` rules say.
//!
//! A stand-in on the agent's `PATH` leaves its arguments in a file. The supervisor matches them against
//! the rules, and runs the real program in a sandbox of its own, whose home holds the login.

use crate::agent::allow;
use crate::program::{Role, Site, Wait};
use crate::store::Record;
use jsc_base::Environment;
use jsc_base::child::Interrupt;
use jsc_base::input::{open_listed, read_all};
use jsc_base::{
    Bounds, Error, Finished, Limit, Result, atomic, child, digest, paths_in, show, text,
};
use jsc_git::Repo;
use jsc_sandbox::{Host, Policy, Sandbox};
use std::path::{Path, PathBuf};
use std::{os::unix::fs::PermissionsExt, time::Duration};

const PROGRAMS: [&str; 2] = ["gh", "glab"];

/// Subcommands that would hand out the login, or run another program with it.
const NEVER: [&str; 9] =
    ["auth", "config", "alias", "extension", "extensions", "ext", "codespace", "cs", "copilot"];

/// The stand-in. A request is its folder, its count of words, those words and its input, with a NUL after each.
/// Its process id would be no name for a request, since each command of Codex's has ids of its own.
const STAND_IN: &str = r#"PATH=$PATH:/usr/bin:/bin
id=$(mktemp "$requests/.XXXXXXXXXX") || exit
id=${id##*.}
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
        let own_host = || Some(repo?.address()?.host.clone());
        let host = env.get("GH_HOST").or_else(own_host).unwrap_or("github.com".into());
        Ok(Relay {
            sandbox: sandbox.clone(),
            env: env.clone(),
            rules: record.config.allow.clone(),
            git_files,
            host,
        })
    }

    /// Answers the requests that wait. Returns the calls that no rule allows, each with a rule that would.
    pub(super) fn serve(&self, interrupt: &Interrupt<'_>) -> Vec<(String, Option<String>)> {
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
        interrupt: &Interrupt<'_>,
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
        // Nor can a pattern, because the folder above it cannot be listed.
        let logins = self.sandbox.dir.join("logins");
        let home = logins.join(digest::random_uuid());
        let ran = self.log_in(program, &home).and_then(|token| {
            std::fs::set_permissions(&logins, PermissionsExt::from_mode(0o300))
                .map_err(|error| Error::writing(&logins, &error))?;
            let (inner, program) =
                (self.sandbox.policy()?, self.env.find(program).map_err(Error::input)?);
            let read = inner.read.iter().chain(&inner.write).cloned().collect();
            let devices = inner.write.iter().filter(|it| it.starts_with("/dev")).cloned();
            let tmp = inner.tmp.with_extension("relay");
            let mut variables = inner.variables.clone();
            variables.retain(|(name, _)| name.to_uppercase().ends_with("_PROXY"));
            let mut policy = Policy {
                read,
                write: devices
                    .chain([logins.clone(), tmp.clone()])
                    .chain(self.gh_socket().map(PathBuf::from))
                    .collect(),
                tmp: tmp.clone(),
                variables,
                exposed: Vec::new(),
                ..inner
            };
            policy.reach(self.forge_hosts());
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

    /// The forge with its API, and where GitHub keeps logs and artifacts.
    fn forge_hosts(&self) -> Vec<Host> {
        let under_it = format!("*.{}", self.host);
        let hosts = [&self.host, &under_it, "*.githubusercontent.com", "*.blob.core.windows.net"];
        hosts.iter().filter_map(|host| host.parse().ok()).collect()
    }

    /// The text of the user's `config.yml` for a program, whose folder this variable can move.
    fn users_settings(&self, variable: &str, name: &str) -> String {
        let get = |variable| self.env.get(variable);
        let config_home = get("XDG_CONFIG_HOME").or(get("HOME").map(|it| it + "/.config"));
        let folder = get(variable).or(config_home.map(|it| format!("{it}/{name}")));
        folder.and_then(|it| std::fs::read_to_string(it + "/config.yml").ok()).unwrap_or_default()
    }

    /// The socket through which the user's `gh` reaches the forge, if it uses one.
    fn gh_socket(&self) -> Option<String> {
        let settings = self.users_settings("GH_CONFIG_DIR", "gh");
        let value = settings.lines().find_map(|line| line.strip_prefix("http_unix_socket:"))?;
        Some(value.trim().trim_matches('"').to_owned()).filter(|it| !it.is_empty())
    }

    /// Fills a home for the program, and returns the token that is in it.
    fn log_in(&self, program: &str, home: &Path) -> Result<Option<String>> {
        let put =
            |name: &str, text: &str| atomic::write_unsynced(&home.join(name), text.as_bytes());
        self.git_files.iter().try_for_each(|(name, text)| put(&format!("git/{name}"), text))?;
        ["git/objects/.keep", "git/refs/.keep"].iter().try_for_each(|name| put(name, ""))?;
        if program == "glab" {
            let token = self.env.get("GITLAB_TOKEN");
            let stored = self.users_settings("GLAB_CONFIG_DIR", "glab-cli");
            let given = token
                .as_ref()
                .map(|token| format!("hosts:\n  {}:\n    token: {token}\n", self.host));
            return put(".config/glab-cli/config.yml", &given.unwrap_or(stored)).map(|()| token);
        }
        let token = jsc_git::forge::token(&self.env, &self.host)?;
        let socket = self.gh_socket().unwrap_or_default();
        put(".config/gh/config.yml", &format!("version: \"1\"\nhttp_unix_socket: {socket}\n"))?;
        put(
            ".config/gh/hosts.yml",
            &format!("{}:\n  oauth_token: {token}\n  user: jsc\n", self.host),
        )
        .map(|()| Some(token))
    }
}
