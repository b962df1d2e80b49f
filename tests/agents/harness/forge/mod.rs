//! A mock GitHub for the real `gh`, over a world's bare remote.
//!
//! ```text
//! let forge = Forge::start(&world);
//! world.set("--verify true --publish pr").tick().success();
//! assert_eq!(forge.only_pr().title, "Tidy");
//! forge.merge(1, Method::Squash);
//! ```

mod api;
mod repository;

use super::{World, provide};
use repository::Repository;
pub use repository::{Check, Method, PrState, PullRequest, Rule};
use std::collections::BTreeSet;
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

/// `gh` treats this host as it does github.com, but speaks plain HTTP to it.
const HOST: &str = "github.localhost";

/// How the forge fails a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// It answers 502 and does nothing.
    Refuses,
    /// It does what was asked, and then answers 502.
    LosesTheAnswer,
}

struct State {
    repository: Repository,
    /// The faults that are still to come, each with the GraphQL field that brings it on.
    faults: Vec<(&'static str, Fault)>,
    requests: Vec<String>,
    /// The hosts that requests were meant for.
    hosts: BTreeSet<String>,
}

/// Holds the repository `owner/project`. Its pull requests are numbered from 1.
pub struct Forge(Arc<Mutex<State>>);

impl Forge {
    /// Gives the world a `gh` that is logged in to a new forge, and makes the forge its `origin`.
    pub fn start(world: &World) -> Forge {
        let sandbox = &world.sandbox;
        provide(sandbox, &["gh"]);
        let (socket, remote) = (sandbox.path("forge.sock"), sandbox.path("remote.git"));
        let config = format!("version: 1\nhttp_unix_socket: {}\n", socket.display());
        sandbox.write("home/.config/gh/config.yml", config);
        let login = format!("{HOST}:\n  user: owner\n  oauth_token: dummy-credential\n");
        sandbox.write("home/.config/gh/hosts.yml", login);

        // `gh` would see through `insteadOf`. So the remote has an SSH address, and a stand-in for
        // `ssh` runs git's other end on the bare repository.
        let fork = sandbox.path("fork.git");
        let other_end = format!(
            r#"case $2 in *contributor/*) bare={fork:?} ;; *) bare={remote:?} ;; esac
            end=${{2%% *}}; exec git "${{end#git-}}" "$bare""#
        );
        sandbox.script("forge-ssh", &other_end);
        world.sh("git config core.sshCommand forge-ssh && git config ssh.variant simple").success();
        world.sh(&format!("git remote set-url origin git@{HOST}:owner/project.git")).success();

        let repository = Repository::new(remote, sandbox.path("home"));
        let state = State { repository, faults: vec![], requests: vec![], hosts: BTreeSet::new() };
        let state = Arc::new(Mutex::new(state));
        let (listener, shared) = (UnixListener::bind(socket).unwrap(), Arc::clone(&state));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&shared);
                thread::spawn(move || api::serve(&stream, &state).ok());
            }
        });
        Forge(state)
    }

    /// Makes `contributor/project`, in `fork.git`, and adds it as the remote `fork`.
    pub fn fork(&self, world: &World) {
        world.sh("git clone -q --bare ../remote.git ../fork.git").success();
        world.sh(&format!("git remote add fork git@{HOST}:contributor/project.git")).success();
    }

    /// Replaces the repository's rules. At first it has none.
    pub fn set_rules(&self, rules: &[Rule]) {
        self.state().repository.rules = rules.into();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Every pull request, oldest first.
    pub fn prs(&self) -> Vec<PullRequest> {
        self.state().repository.prs.clone()
    }

    #[track_caller]
    pub fn only_pr(&self) -> PullRequest {
        let mut prs = self.prs();
        assert_eq!(prs.len(), 1, "{prs:#?}");
        prs.remove(0)
    }

    /// How many requests have named this GraphQL field, such as `createPullRequest`.
    pub fn requests(&self, field: &str) -> usize {
        self.state().requests.iter().filter(|request| request.contains(field)).count()
    }

    /// The hosts that requests were meant for since the last call. All of them reach this forge.
    pub fn take_hosts(&self) -> Vec<String> {
        std::mem::take(&mut self.state().hosts).into_iter().collect()
    }

    /// Fails the next request that names this GraphQL field.
    pub fn fail_once(&self, field: &'static str, fault: Fault) {
        self.state().faults.push((field, fault));
    }

    /// Allows only these ways to merge. At first all are allowed.
    pub fn allow(&self, methods: &[Method]) {
        self.state().repository.allowed = methods.into();
    }

    pub fn set_checks(&self, number: usize, checks: &[Check]) {
        self.state().repository.prs[number - 1].checks = checks.into();
    }

    /// Refuses every request for checks, as GitHub does to a fine-grained token.
    pub fn hide_checks(&self) {
        self.state().repository.hides_checks = true;
    }

    pub fn set_draft(&self, number: usize, is_draft: bool) {
        self.state().repository.prs[number - 1].is_draft = is_draft;
    }

    /// Adds a review with no text and a verdict such as `APPROVED`.
    pub fn review(&self, number: usize, author: &'static str, verdict: &'static str) {
        self.state().repository.prs[number - 1].reviews.push((author, verdict));
    }

    /// Adds a comment. `owner`, as whom `gh` is logged in, and `writer` can push, and nobody else can.
    pub fn comment(&self, number: usize, author: &'static str, text: &str) {
        self.state().repository.prs[number - 1].comments.push((author, text.into()));
    }

    /// Merges a pull request into the remote's branch, as a person on the forge's site would.
    #[track_caller]
    pub fn merge(&self, number: usize, method: Method) {
        self.state().repository.merge(number, method, None).unwrap();
    }

    /// Closes a pull request without merging it, as a person on the forge's site would.
    #[track_caller]
    pub fn close(&self, number: usize) {
        self.state().repository.close(number).unwrap();
    }
}
