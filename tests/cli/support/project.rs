//! A project to schedule runs in.
//!
//! ```text
//! let mut project = Project::new();
//! project.on("tidy", "{every: 15m}");
//! assert_eq!(project.tick(), ["started"]);
//! assert_eq!(project.at(5 * MINUTE).tick(), ["not-yet"]);
//! ```

use super::{Checks, NOW, Sandbox, Value, is_alive, wait_until};
use std::fs;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.invalid\n\
                          [init]\ndefaultBranch = main\n";

/// Stands in for an agent: it notes its start, waits while held, then does as it was told.
const RUNNER: &str = r#"cat >"$DESK/$JSC_RUN.told"
echo "$$ $PPID" >"$DESK/$JSC_RUN.pids"
echo "$JSC_RUN" >>"$DESK/starts"
while [ -e "$DESK/hold" ]; do sleep 0.05; done
. "$DESK/job""#;

/// A sandbox whose commands run in `repo`, a clone of the bare `../origin.git` with one commit on
/// `main`. `$DESK` is the folder above, which is outside git and holds `jsc`, the `$JSC_HOME`.
/// The project's default `--runner` is a stand-in that succeeds at once. jsc's own sandbox is off, so
/// that lines can leave notes in `$DESK`.
pub struct Project {
    sandbox: Sandbox,
}

impl Project {
    pub fn new() -> Self {
        Self::inside(Sandbox::new())
    }

    /// For a sandbox that is [`Sandbox::unprivileged`], say.
    pub fn inside(sandbox: Sandbox) -> Self {
        Self::made_by(
            sandbox,
            "git init -q --bare origin.git && git clone -q origin.git repo && cd repo && \
             git commit -q --allow-empty -m first && git push -qu origin main && \
             git remote set-head origin main",
        )
    }

    /// Another clone of the same remote, with a home and a clock of its own.
    pub fn another_machine(&self) -> Self {
        let origin = self.git("remote get-url origin");
        Self::made_by(Sandbox::new(), &format!("git clone -q '{origin}' repo"))
    }

    fn made_by(mut sandbox: Sandbox, line: &str) -> Self {
        let desk = sandbox.path("").display().to_string();
        sandbox.env("DESK", Some(&desk)).write("home/.gitconfig", GIT_CONFIG).write("job", "");
        sandbox.write("runner", RUNNER).sh(line).success();
        sandbox.cd("repo").sh(r#"jsc-set --sandbox off --runner '. "$DESK/runner"'"#).success();
        Self { sandbox }
    }

    /// Writes a skill with this `schedule`, pushes it and switches it on.
    pub fn on(&self, name: &str, schedule: &str) -> &Self {
        self.skill(name, schedule);
        self.push().set(&format!("{name} --on"))
    }

    /// As [`Sandbox::write`], for a chain of calls on the project.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.sandbox.write(path, contents);
        self
    }

    /// Commits everything, and pushes it.
    pub fn push(&self) -> &Self {
        self.sh("git add -A && git commit -q --allow-empty -m more && git push -q").success();
        self
    }

    #[track_caller]
    pub fn set(&self, settings: &str) -> &Self {
        self.sh(&format!("jsc-set {settings}")).success();
        self
    }

    /// Git's output, without the last newline.
    #[track_caller]
    pub fn git(&self, words: &str) -> String {
        self.sh(&format!("git {words}")).success().text().trim_end().into()
    }

    /// Sets the clock to so many seconds after [`NOW`].
    pub fn at(&mut self, seconds: i64) -> &mut Self {
        self.env("JSC_NOW", Some(&(NOW + seconds).to_string()));
        self
    }

    /// Shell commands that the stand-in ends with from now on, in its checkout: `exit 1`, say.
    pub fn job(&self, lines: &str) -> &Self {
        self.write("../job", lines);
        self
    }

    /// Keeps every run from doing its job until [`Project::release`], or the end of the test.
    pub fn hold(&self) -> &Self {
        self.write("../hold", "");
        self
    }

    /// Lets the runs go on, and waits until they have ended.
    pub fn release(&self) -> &Self {
        fs::remove_file(self.path("../hold")).unwrap();
        self.settle()
    }

    /// Waits until no run is running.
    pub fn settle(&self) -> &Self {
        wait_until("the runs end", || self.sh("jsc-runs --all --state running").text().is_empty());
        self
    }

    /// Ticks, waits for the runs unless they are held, and returns each decision's outcome.
    #[track_caller]
    pub fn tick(&self) -> Vec<String> {
        let wait = if self.path("../hold").exists() { "" } else { "--wait" };
        self.outcomes(&format!("jsc-tick --json {wait}"))
    }

    /// The outcomes in the plan that a line prints; a held one reads `held CODE`.
    #[track_caller]
    pub fn outcomes(&self, line: &str) -> Vec<String> {
        let outcome = |decision: &Value| {
            let words = ["outcome", "code"].into_iter().filter_map(|key| decision[key].as_str());
            words.collect::<Vec<_>>().join(" ")
        };
        self.sh(line).json()["decisions"].as_array().unwrap().iter().map(outcome).collect()
    }

    /// The first decision of `jsc-plan` with these flags.
    #[track_caller]
    pub fn decision(&self, flags: &str) -> Value {
        self.sh(&format!("jsc-schedule | jsc-plan {flags}")).json()["decisions"][0].take()
    }

    /// One key of every run, oldest first; a null is empty.
    #[track_caller]
    pub fn runs(&self, key: &str) -> Vec<String> {
        let listed = self.sh("jsc-runs -n 0").json();
        let runs = listed["runs"].as_array().unwrap().iter().rev();
        runs.map(|run| run[key].as_str().unwrap_or_default().into()).collect()
    }

    /// The newest run, as `jsc-runs` lists it.
    #[track_caller]
    pub fn last_run(&self) -> Value {
        self.sh("jsc-runs -n 1").json()["runs"][0].take()
    }

    /// Runs a job now with this work, waits for it, and returns the run.
    #[track_caller]
    pub fn run_now(&self, command: &str, job: &str) -> Value {
        self.job(job).sh(&format!("jsc-start --now {command} --wait"));
        self.last_run()
    }

    /// The lines of a file in `$DESK`.
    pub fn lines(&self, file: &str) -> Vec<String> {
        self.read(&format!("../{file}")).lines().map(String::from).collect()
    }

    /// The run of each start and resume that has reached the stand-in, in order.
    pub fn starts(&self) -> Vec<String> {
        self.read("../starts").lines().map(String::from).collect()
    }

    /// Waits until the stand-in has been started `count` times, and returns the last one's run.
    pub fn await_start(&self, count: usize) -> String {
        wait_until("the run starts", || self.starts().len() >= count);
        self.starts().swap_remove(count - 1)
    }

    /// What a run was last told.
    pub fn told(&self, run: &str) -> String {
        self.read(&format!("../{run}.told"))
    }

    /// The pids of a run's stand-in and of its supervisor.
    pub fn pids(&self, run: &str) -> (String, String) {
        let pids = self.read(&format!("../{run}.pids"));
        let (agent, supervisor) = pids.trim().split_once(' ').unwrap();
        (agent.into(), supervisor.into())
    }

    /// Kills processes outright, as a crash would.
    pub fn kill(&self, pids: &[&str]) {
        self.sh(&format!("kill -s KILL {}", pids.join(" "))).success();
        wait_until("they are dead", || !pids.iter().any(|pid| is_alive(pid)));
    }

    /// How many checkouts the project's runs have, throwaway and opened ones included.
    pub fn checkouts(&self) -> usize {
        let entries = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
        };
        let holders =
            entries(self.path("../w")).chain(["worktrees", "open"].map(|name| self.state(name)));
        let is_checkout = |path: &PathBuf| {
            path.is_dir() && path.file_name().unwrap().to_string_lossy().contains('-')
        };
        holders.flat_map(entries).filter(is_checkout).count()
    }

    /// A file of the newest run's snapshot, without its last newline.
    #[track_caller]
    pub fn in_snapshot(&self, file: &str) -> String {
        self.git(&format!("show refs/jsc/snapshots/{}:{file}", self.last_run()["id"]))
    }

    /// A file that has been set aside from any run.
    pub fn set_aside(&self, file: &str) -> String {
        self.sh(&format!("cat ../jsc/projects/*/aside/*/*/{file}")).text()
    }

    /// A path in the project's state folder.
    pub fn state(&self, path: impl AsRef<Path>) -> PathBuf {
        let mut states = fs::read_dir(self.path("../jsc/projects")).unwrap().flatten();
        let own = states.find(|state| state.file_name().to_string_lossy().starts_with("repo."));
        own.unwrap().path().canonicalize().unwrap().join(path)
    }
}

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl DerefMut for Project {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}

impl Drop for Project {
    /// A supervisor that outlived the sandbox would make its folders again.
    fn drop(&mut self) {
        if fs::remove_file(self.path("../hold")).is_ok() && !std::thread::panicking() {
            self.settle();
        }
    }
}
