//! A verified project, perhaps shared with a second machine, and what must hold of it. The stand-ins'
//! own accounts are the evidence.

use super::super::processes::Family;
use super::super::stage::locks_in;
use super::stand_ins;
use crate::support::{Checks, DAY, HOUR, Project, Value, json, wait_until};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

pub struct Team {
    pub project: Project,
    /// Its agent changes nothing, and nothing of it is killed.
    other: Option<Project>,
    now: i64,
    /// The runs of earlier nights, which are all decided.
    past: BTreeSet<String>,
}

impl Team {
    pub fn new(is_shared: bool, is_confined: bool) -> Team {
        let project = Project::new();
        project.write("test", "first\n").skill("job", "{every: 7d}");
        project.push();
        let mut machines = [Some(project), None];
        machines[1] = machines[0].as_ref().filter(|_| is_shared).map(Project::another_machine);
        for (number, machine) in machines.iter_mut().flatten().enumerate() {
            machine.env("JSC_HOST", Some(&format!("m{number}")));
            if is_shared {
                machine.set("--share");
            }
            machine.set("job --on");
        }
        let [Some(project), other] = machines else { unreachable!() };
        let can_confine = || !crate::landlock::is_missing(project.set("--sandbox on"));
        // The stand-ins keep their accounts in `$DESK`.
        project.set(if is_confined && can_confine() {
            r#"--expose DESK --expose "$DESK:rw""#
        } else {
            "--sandbox off"
        });
        stand_ins::install(&project);
        Team { project, other, now: 0, past: BTreeSet::new() }
    }

    fn later(&mut self, seconds: i64) {
        self.now += seconds;
        self.project.at(self.now);
        self.other.iter_mut().for_each(|other| _ = other.at(self.now));
    }

    pub fn next_night(&mut self) {
        self.later(9 * DAY);
        for account in ["diary", "written", "events", "pushed"] {
            self.project.write(&format!("../{account}"), "");
        }
        self.other.iter().for_each(|other| _ = other.write("../starts", ""));
    }

    /// Tonight's runs, oldest first.
    pub fn runs(&self) -> Vec<Value> {
        let mut listed =
            self.project.sh("jsc-runs -n 0").success().json_has(json!({"problems": []})).json();
        let Value::Array(runs) = listed["runs"].take() else { unreachable!() };
        runs.into_iter().rev().filter(|run| !self.past.contains(text(&run["id"]))).collect()
    }

    /// How often a supervisor has started the agent tonight, on either machine. Fix rounds aside.
    pub fn starts(&self) -> usize {
        let mut calls = BTreeMap::<String, u32>::new();
        self.project.lines("diary").into_iter().for_each(|it| *calls.entry(it).or_default() += 1);
        assert!(calls.values().all(|count| *count <= 2), "a fix round too many: {calls:?}");
        calls.len() + self.other.as_ref().map_or(0, |other| other.starts().len())
    }

    pub fn record(&self, run: &Value) -> Value {
        let path = self.project.state(format!("runs/{}/record.json", text(&run["id"])));
        serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
    }

    /// Whether the run was lost after its agent had been let go, which may or may not have begun.
    pub fn is_in_doubt(&self, run: &Value) -> bool {
        let record = self.record(run);
        let mut steps = record["latest"]["steps"].as_array().unwrap().iter();
        run["state"] == "lost" && steps.any(|it| it["step"] == "agent" && !it["process"].is_null())
    }

    /// Does what git asks of a person after it was killed in their repository or their checkout.
    pub fn mend_git(&self) {
        let project = &self.project;
        let ours = [".git/refs/jsc", ".git/refs/heads/jsc"].map(|folder| project.path(folder));
        let mut locks = locks_in(project.path(".git"));
        locks.retain(|lock| !ours.iter().any(|folder| lock.starts_with(folder)));
        self.mend_origin();
        for lock in &locks {
            let _ = fs::remove_file(lock);
        }
        if !locks.is_empty() {
            project.sh("git reset -q --hard && git clean -qf").success();
        }
    }

    /// Origin stands for a server, whose git nothing on this machine could have ended.
    fn mend_origin(&self) {
        for lock in locks_in(self.project.path("../origin.git")) {
            let _ = fs::remove_file(lock);
        }
    }

    pub fn await_supervisors(&self) {
        let family = Family::of(&self.project);
        while let Some(supervisor) = family.supervisor_of("") {
            wait_until("the supervisor ends", || !supervisor.is_alive());
        }
    }

    /// Ticks at the same instant, when a second start is likeliest, and again after any backoff.
    pub fn recover(&mut self) {
        self.await_supervisors();
        for seconds in [0, 7 * HOUR] {
            self.later(seconds);
            self.project.sh("jsc-tick").success().stderr("");
            self.await_supervisors();
            self.mend_origin();
            if let Some(other) = self.other.as_ref().filter(|_| seconds == 0) {
                other.sh("jsc-tick --wait").success().stderr("");
            }
        }
    }

    /// Each run that came to a result, a question or a loss was told of, and under one id.
    pub fn assert_told(&self, runs: &[Value]) {
        let lines = self.project.lines("events");
        let events: Vec<Value> = lines.iter().map(|it| serde_json::from_str(it).unwrap()).collect();
        for run in runs.iter().filter(|run| run["review"] != "dropped") {
            assert!(run["state"] != "running", "it is still in flight: {run}");
            assert!(run["step"] != "publish", "it is still unpublished: {run}");
            let kind = match (text(&run["state"]), text(&run["result"])) {
                ("ok", "changes") => "result",
                ("ok", "question") => "question",
                // A start that was killed before the ledger had it is no run, and its job stays due.
                ("lost", _) if run["step"].is_null() && runs.last() != Some(run) => continue,
                ("lost", _) => "failed",
                _ => {
                    assert_eq!(run["verify"]["exit"], 1, "only the verify command may fail: {run}");
                    continue;
                }
            };
            let told =
                events.iter().filter(|it| it["event"] == kind && it["run"]["id"] == run["id"]);
            let ids = told.map(|event| text(&event["id"])).collect::<BTreeSet<_>>().len() as u64;
            let attempts = run["attempts"].as_u64().unwrap();
            assert!((1..=attempts).contains(&ids), "{ids} of `{kind}` for {run}: {events:?}");
            if kind == "result" {
                assert_eq!(run["pr"], format!("https://forge.invalid/{}", text(&run["branch"])));
            }
        }
    }

    /// Drops what is still open, and checks that nothing is lost and nothing is left over.
    pub fn close_night(&mut self, runs: &[Value]) {
        let project = &self.project;
        for run in runs {
            if run["review"] == "open" {
                project.sh(&format!("jsc-review drop {}", run["id"])).success();
            }
            self.past.insert(text(&run["id"]).into());
        }
        let kept = project.git("log --all --format= --name-only");
        for file in project.lines("written") {
            assert!(kept.lines().any(|it| it == file), "{file} is lost: {runs:?}");
        }
        let passed = project.lines("passed");
        for push in project.lines("pushed").iter().filter(|it| it.starts_with("refs/heads/")) {
            let commit = push.split_once(' ').unwrap().1.to_owned();
            let is_deletion = commit.bytes().all(|digit| digit == b'0');
            // A squash is not verified again if a commit with the same files has passed.
            let has_same_files = |other: &String| {
                project
                    .sh(&format!("git diff --quiet {other} {commit}"))
                    .get_output()
                    .status
                    .success()
            };
            let is_base = push.starts_with("refs/heads/main ");
            let has_passed =
                || passed.contains(&commit) || (is_base && passed.iter().rev().any(has_same_files));
            assert!(is_deletion || has_passed(), "an unverified push: {push}");
        }
        let (opened, closed) = (project.lines("opened"), project.lines("closed"));
        assert_eq!(BTreeSet::from_iter(&opened).len(), opened.len(), "a second pull request");
        let merged = project.lines("merged");
        assert_eq!(BTreeSet::from_iter(&merged).len(), merged.len(), "a second merge");
        let published = project.git("-C ../origin.git for-each-ref refs/heads/jsc");
        for run in runs.iter().filter(|run| run["review"] != "merged") {
            let branch = text(&run["branch"]).to_owned();
            assert_eq!(opened.contains(&branch), closed.contains(&branch), "still open: {run}");
            assert!(!published.contains(&branch), "still on origin: {run}");
        }
        let rest = "git status --short; git for-each-ref refs/heads/jsc";
        assert_eq!(project.sh(rest).success().text(), "", "{runs:?}");
        // The git of a merge that was killed keeps its scratch checkout in use for a moment.
        wait_until("no scratch checkout is left", || {
            let is_left = project.sh("ls ../jsc/projects/*/worktrees").text().contains("scratch-");
            if is_left {
                project.sh("jsc-review clean").success();
            }
            !is_left
        });
        for folder in [project.state("events"), project.state("worktrees")] {
            let left: Vec<_> = fs::read_dir(&folder).into_iter().flatten().flatten().collect();
            let left = left.iter().filter(|it| !it.file_name().to_string_lossy().starts_with('.'));
            let left = Vec::from_iter(left);
            assert!(left.is_empty(), "{left:?} is left after {runs:?}");
        }
        let diary = project.lines("diary");
        let supervisors =
            diary.iter().map(|entry| entry.split_once(' ').unwrap().1.parse().unwrap());
        Family::of(project).outlast(&Vec::from_iter(supervisors));
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Drop for Team {
    fn drop(&mut self) {
        if std::thread::panicking() {
            Family::of(&self.project).wipe_out();
        }
        if let Some(other) = &self.other {
            Family::of(other).wipe_out();
        }
    }
}
