//! A repository with a remote, and an agent that is logged in to the mock.

use super::isolation::{isolated_sandbox, provide, provide_agents};
use super::{Mock, Reply};
use crate::support::{Checks, DAY, NOW, Sandbox, Value, json, mismatch, wait_until};
use assert_cmd::assert::Assert;
use rustix::process::{Pid, Signal, kill_process};
use std::cell::Cell;
use std::fs;
use std::time::UNIX_EPOCH;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    /// The first for Claude Code, the second for Codex.
    pub fn either<T>(self, claude: T, codex: T) -> T {
        if self == Agent::Claude { claude } else { codex }
    }

    /// As `jsc-set --agent` takes it.
    pub fn name(self) -> &'static str {
        self.either("claude-code", "codex")
    }
}

/// The instructions of a skill that [`World::skill`] wrote.
pub fn body(skill: &str) -> String {
    format!("These are the instructions of {skill}.")
}

/// The sandbox holds `repo`, its `remote.git`, `home` and `jsc`. The agent is the project's default.
pub struct World {
    pub agent: Agent,
    pub mock: Mock,
    pub sandbox: Sandbox,
    now: Cell<i64>,
}

impl World {
    pub fn new(agent: Agent) -> World {
        let (sandbox, mock) = (isolated_sandbox(), Mock::start());
        provide_agents(&sandbox);
        provide(&sandbox, &["bash"]);
        sandbox.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        sandbox.write("home/.codex/config.toml", codex_config(&mock.url));
        sandbox.mkdir("jsc").chmod("jsc", 0o700);
        sandbox.sh("git init -q --bare -b main remote.git && git init -q -b main repo").success();
        let world = World { agent, mock, sandbox, now: Cell::new(NOW) };
        world.log_in(agent.either("ANTHROPIC_API_KEY", "CODEX_API_KEY"));
        world.sh("git remote add origin \"${PWD%/*}/remote.git\"").success();
        world.push().set(&format!("--agent {}", agent.name()));
        world
    }

    /// Leaves the agent a dummy credential in this variable, and in no other.
    pub fn log_in(&self, variable: &str) -> &Self {
        self.write_env(&format!("{variable}=dummy-credential\n"))
    }

    /// Logs both agents in; Claude Code as a subscriber, since it heeds usage limits for no one else.
    pub fn subscribe(&self) -> &Self {
        self.write_env("CLAUDE_CODE_OAUTH_TOKEN=dummy-credential\nCODEX_API_KEY=dummy-credential\n")
    }

    pub fn log_out(&self) -> &Self {
        self.write_env("")
    }

    /// Calls `offline` while the agents are sent to a port on which nothing listens.
    pub fn without_service<T>(&self, offline: impl FnOnce() -> T) -> T {
        let files = ["jsc/env", "home/.codex/config.toml"].map(|it| (it, self.sandbox.read(it)));
        for (path, text) in &files {
            self.sandbox.write(path, text.replace(&self.mock.url, "http://127.0.0.1:1"));
        }
        let result = offline();
        for (path, text) in files {
            self.sandbox.write(path, text);
        }
        result
    }

    /// Answers the questions that an agent asks when a person first starts it in the repository.
    pub fn onboard(&self) -> &Self {
        self.onboard_in(&self.sandbox.path("repo").display().to_string())
    }

    /// The same for another repository, which is then the only one that is trusted.
    pub fn onboard_in(&self, repo: &str) -> &Self {
        let trust = format!("\n[projects.{repo:?}]\ntrust_level = \"trusted\"\n");
        self.sandbox.write("home/.codex/config.toml", codex_config(&self.mock.url) + &trust);
        let answers = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": ["dummy-credential"], "rejected": []},
            "projects": {repo: {"hasTrustDialogAccepted": true}},
        });
        self.sandbox.write("home/.claude.json", answers.to_string());
        self
    }

    fn write_env(&self, credential: &str) -> &Self {
        let settings = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1\nCLAUDE_CODE_MAX_RETRIES=0";
        let text = format!("ANTHROPIC_BASE_URL={}\n{settings}\n{credential}", self.mock.url);
        self.sandbox.write("jsc/env", text).chmod("jsc/env", 0o600);
        self
    }

    /// Writes a file in the repository.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.sandbox.write(&format!("repo/{path}"), contents);
        self
    }

    /// Writes a skill where the agent looks for one, with these lines in its front matter.
    pub fn skill(&self, name: &str, keys: &str) -> &Self {
        let text =
            format!("---\nname: {name}\ndescription: A skill.\n{keys}\n---\n{}\n", body(name));
        let folder = self.agent.either(".claude", ".agents");
        self.write(&format!("{folder}/skills/{name}/SKILL.md"), text)
    }

    /// Commits and pushes all that is in the repository.
    pub fn push(&self) -> &Self {
        self.sh("git add -A && git commit -q --allow-empty -m Work && git push -qu origin main")
            .success();
        self
    }

    /// Writes a skill whose `schedule` is this line of YAML, pushes it and switches it on.
    pub fn command(&self, name: &str, schedule: &str) -> &Self {
        self.skill(name, &format!("disable-model-invocation: true\nschedule: {schedule}"));
        self.push().set(&format!("{name} --on"))
    }

    /// The same for a test that is not about skills. Codex is given an automation, because in its
    /// sandbox it takes seconds to search the folders above a project's skills for a plugin.
    pub fn any_command(&self, name: &str, schedule: &str) -> &Self {
        if self.agent == Agent::Claude {
            return self.command(name, schedule);
        }
        let text = format!("---\nschedule: {schedule}\n---\n{}\n", body(name));
        self.write(&format!(".scheduler/automations/{name}.md"), text)
            .push()
            .set(&format!("{name} --on"))
    }

    #[track_caller]
    pub fn set(&self, settings: &str) -> &Self {
        self.sh(&format!("jsc-set {settings}")).success();
        self
    }

    /// Moves the tools' clock on. The agents go by the real one.
    pub fn advance(&self, seconds: i64) -> &Self {
        self.now.set(self.now.get() + seconds);
        self
    }

    /// Moves the tools' clock on by whole days, until it is ahead of the real one, and returns its
    /// time. Claude Code ignores a reset that is past by the real clock.
    pub fn overtake_the_real_clock(&self) -> i64 {
        let real = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
        self.advance(((real - self.now.get()).div_euclid(DAY) + 1) * DAY).now.get()
    }

    /// A time as the tools' JSON has it.
    pub fn time(&self, seconds: i64) -> String {
        self.sh(&format!("date -ud @{seconds} +%FT%TZ")).success().text().trim().into()
    }

    /// Runs a line of `sh` in the repository.
    pub fn sh(&self, line: &str) -> Assert {
        self.sandbox.sh(&self.in_repo(line))
    }

    /// A line for the sandbox that runs this one in the repository, at the tools' time.
    pub fn in_repo(&self, line: &str) -> String {
        format!("cd repo || exit; export JSC_NOW={}; {line}", self.now.get())
    }

    /// As [`World::sh`], with the variables of `$JSC_HOME/env`, for calling an agent directly.
    pub fn sh_logged_in(&self, line: &str) -> Assert {
        self.sh(&format!("set -a; . \"$JSC_HOME/env\"; set +a; {line}"))
    }

    /// One tick, to the end of the runs that it starts.
    pub fn tick(&self) -> Assert {
        let tick = self.sh("jsc-tick --wait --json");
        tick.append_context("log", self.log())
    }

    pub fn log(&self) -> String {
        self.sh("jsc-runs --log last").text()
    }

    /// The newest run, which must have all of `want`.
    #[track_caller]
    pub fn last_run_has(&self, want: Value) -> Value {
        let run = self.sh("jsc-runs").success().json()["runs"][0].take();
        if let Some(why) = mismatch(&want, &run) {
            panic!("{why}\n{run:#}\n{}", self.log());
        }
        run
    }

    /// Ticks, and returns the job's run once it has asked for the last of `replies`.
    #[track_caller]
    pub fn start(&self, command: &str, replies: impl IntoIterator<Item = Reply>) -> Value {
        self.mock.play(replies, || drop(self.sh("jsc-tick").success()));
        let runs = self.runs();
        runs.into_iter().find(|run| run["command"] == command).unwrap()
    }

    pub fn forget_conversations(&self) -> &Self {
        self.sh(self.agent.either("rm -r ~/.claude/projects", "rm -r ~/.codex/sessions")).success();
        self
    }

    /// The names of the checkouts that runs have left, and of the files beside them.
    pub fn checkouts(&self) -> String {
        self.sh("ls ../jsc/projects/*/worktrees; ls ../jsc/projects/*/open").text()
    }

    pub fn runs(&self) -> Vec<Value> {
        serde_json::from_value(self.sh("jsc-runs").success().json()["runs"].take()).unwrap()
    }

    /// The command lines of the live processes that have this world's `HOME`.
    pub fn processes(&self) -> Vec<String> {
        let line = |pid| fs::read_to_string(format!("/proc/{pid}/cmdline")).ok();
        self.pids().filter_map(line).map(|line| line.replace('\0', " ")).collect()
    }

    /// A process that is exiting loses its environment before it lets go of its locks.
    pub fn wait_until_quiet(&self) {
        wait_until("every process has gone", || self.processes().is_empty());
        wait_until("no run is running", || self.runs().iter().all(|run| run["state"] != "running"));
    }

    fn pids(&self) -> impl Iterator<Item = i32> {
        let home = format!("HOME={}", self.sandbox.path("home").display());
        fs::read_dir("/proc").unwrap().flatten().filter_map(move |process| {
            let environ = fs::read_to_string(process.path().join("environ")).ok()?;
            environ.split('\0').find(|variable| *variable == home)?;
            process.file_name().to_str()?.parse().ok()
        })
    }
}

/// Background sessions would otherwise slow the remaining tests down.
impl Drop for World {
    fn drop(&mut self) {
        for pid in self.pids().filter_map(Pid::from_raw) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

/// With analytics, Codex would wait five seconds at its exit for a network that is not there.
fn codex_config(url: &str) -> String {
    format!(
        r#"model_provider = "mock"
analytics.enabled = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
requires_openai_auth = true
request_max_retries = 0
stream_max_retries = 0
"#
    )
}
