//! Where on a forge a remote's repository is.

use super::{Git, Repo};
use jsc_base::{Bounds, Limit, child, text};
use std::{fmt, process::Command, time::Duration};

const GITHUB: &str = "github.com";
/// The name under which GitHub serves ssh on the port of HTTPS.
const GITHUB_SSH: &str = "ssh.github.com";
/// How long ssh may take to read its configuration, which can run commands.
const SSH_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub host: String,
    pub owner: String,
    pub name: String,
    /// The host is a name for ssh, whose configuration may turn it into another.
    is_ssh: bool,
}

/// `HOST/OWNER/NAME`, as `gh` takes it.
impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}/{}", self.host, self.owner, self.name)
    }
}

impl Address {
    /// Reads `SCHEME://[USER@]HOST[:PORT]/OWNER/NAME` or `[USER@]HOST:OWNER/NAME`.
    fn parse(url: &str) -> Option<Address> {
        let (is_ssh, (server, path)) = match url.split_once("://") {
            Some((scheme, rest)) => (scheme.contains("ssh"), rest.split_once('/')?),
            None => (true, url.split_once(':')?),
        };
        let host = server.rsplit('@').next()?.split(':').next()?;
        let path = path.trim_end_matches('/');
        let mut folders = path.strip_suffix(".git").unwrap_or(path).rsplit('/');
        let name = folders.next()?.into();
        let owner = folders.next()?.into();
        is_host_name(host).then(|| Address { host: host.into(), owner, name, is_ssh })
    }

    /// Replaces an alias from ssh's configuration with the host that it stands for. `gh` does that
    /// for the remotes that it finds by itself, but not for a repository that it is given.
    fn with_real_host(mut self, git: &Git<'_>) -> Address {
        if self.is_ssh
            && !self.host.eq_ignore_ascii_case(GITHUB)
            && let Some(real) = ask_ssh(git, &self.host)
        {
            self.host = real;
        }
        self.host.make_ascii_lowercase();
        if self.host == GITHUB_SSH {
            self.host = GITHUB.into();
        }
        self
    }
}

/// Whether a word can be nothing but a host, to ssh and to the commands in its configuration.
fn is_host_name(word: &str) -> bool {
    word.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-_".contains(letter))
}

/// The host that ssh would connect to. With `-G` it prints its settings, and connects to nothing.
fn ask_ssh(git: &Git<'_>, alias: &str) -> Option<String> {
    let mut ssh = git.env.apply(Command::new(git.env.find("ssh").ok()?));
    ssh.args(["-G", "--", alias]);
    let bounds = Bounds {
        timeout: SSH_TIMEOUT,
        limit: Limit::mib(1),
        keeps_end: false,
        interrupt: git.interrupt,
    };
    let finished = child::run_with_grace(&mut ssh, b"", bounds, None);
    let settings = text::lossy(&finished.stdout);
    let host = settings.lines().find_map(|line| line.strip_prefix("hostname "))?;
    (finished.succeeded() && is_host_name(host)).then(|| host.into())
}

impl<'a> Repo<'a> {
    /// Where the project is, unless its remote is a folder or it has none.
    pub fn address(&self) -> Option<&'a Address> {
        let find = || Some(self.written_address(self.remote_name())?.with_real_host(&self.git));
        self.cache.address.get_or_init(find).as_ref()
    }

    /// The owner of the fork that a branch is pushed to, if it is.
    pub(super) fn fork_owner(&self, branch: &str) -> Option<String> {
        let remote = self.remote_of(branch);
        if remote == self.remote_name() {
            return None;
        }
        let owner = self.written_address(remote)?.owner;
        let is_projects = owner.eq_ignore_ascii_case(&self.address()?.owner);
        (!is_projects).then_some(owner)
    }

    /// A short form such as `work:app` is spelled out by git's `insteadOf`. A full address is kept,
    /// since there `insteadOf` leads to a mirror or a proxy, which has no pull requests.
    fn written_address(&self, remote: &str) -> Option<Address> {
        let url = self.config().get(&format!("remote.{remote}.url"))?;
        match Address::parse(url) {
            Some(address) if address.host.contains('.') => Some(address),
            _ if url.starts_with('/') => None,
            _ => Address::parse(&self.git.read(&["remote", "get-url", "--", remote]).ok()?),
        }
    }
}

#[test]
fn the_repository_is_read_from_any_form_of_address() {
    for (url, expected) in [
        ("https://github.com/o/r.git", Some(("github.com/o/r", false))),
        ("https://me:secret@forge.invalid:8443/o/r", Some(("forge.invalid/o/r", false))),
        ("git@github.com-work:o/r", Some(("github.com-work/o/r", true))),
        ("ssh://git@forge.invalid:22/o/r/", Some(("forge.invalid/o/r", true))),
        ("git@github.company.invalid:o/r", Some(("github.company.invalid/o/r", true))),
        ("work:/o/r.git", Some(("work/o/r", true))),
        ("work:r.git", None),
        ("-oProxyCommand=x:o/r", None),
        ("ssh://git@$(id)/o/r", None),
        ("/srv/o/r.git", None),
        ("../a:o/r.git", None),
        ("file:///srv/o/r", None),
    ] {
        let found = Address::parse(url).map(|address| (address.to_string(), address.is_ssh));
        assert_eq!(found, expected.map(|(place, is_ssh)| (place.into(), is_ssh)), "{url}");
    }
}
