//! Aims a kill at the time between two letters of the trail, and tells in which step it fell.

use super::super::processes::{Family, Process};
use crate::support::{Project, Value, wait_until};
use rustix::process::Signal;
use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, thread};

const GLANCE: Duration = Duration::from_millis(2);

/// For each victim and letter, a guess at the time until the next letter. It shrinks when a kill comes
/// too late and grows otherwise, so the kills cover each step however loaded the machine is.
static REACH: Mutex<BTreeMap<String, Duration>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Victim {
    /// The tool that the line runs.
    Tool,
    Supervisor,
    /// The notify command, while it is held.
    Notifier,
    /// The supervisor, while its notify command is held.
    Sender,
}

#[derive(Clone, Copy, Debug)]
pub struct Aim {
    pub victim: Victim,
    /// How many letters the trail has by then.
    pub letters: usize,
    /// How far toward the next letter, from 0 to 1.
    pub fraction: f64,
    /// All of the project's processes die with it.
    pub sweeping: bool,
}

impl Aim {
    /// Runs the line and kills the victim. Returns where the kill fell, or `None` if it missed.
    pub fn strike(&self, project: &Project, line: &str) -> Option<String> {
        let family = Family::of(project);
        project.write("../trail", "").write("../held", "");
        let mut command = project.shell(&format!("exec {line}"));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut tool = command.spawn().unwrap();
        let name = line.split(' ').take(2).collect::<Vec<_>>().join(" ");
        let victim = self.find(tool.id() as i32, &family);
        let victim = victim.and_then(|victim| self.await_moment(project, &name, victim));
        let place = victim.map(|victim| {
            let place = match self.victim {
                Victim::Tool if name == "jsc-tick" && project.read("../trail").contains('w') => {
                    name + ", merging"
                }
                Victim::Tool => name,
                Victim::Supervisor => format!("supervisor, {}", step(project, &victim)),
                Victim::Notifier => "notify command".into(),
                Victim::Sender => "supervisor, notifying".into(),
            };
            if self.sweeping {
                victim.freeze_descendants();
                family.wipe_out()
            } else {
                victim.signal(Signal::KILL)
            }
            wait_until("it is dead", || !victim.is_alive());
            place
        });
        let killed = tool.wait().unwrap().signal() == Some(Signal::KILL.as_raw());
        place.filter(|_| killed || self.victim != Victim::Tool)
    }

    fn find(&self, pid: i32, family: &Family) -> Option<Process> {
        loop {
            let tool = Process::of(pid);
            let found = match self.victim {
                Victim::Tool => tool.clone().filter(|it| it.line().starts_with("jsc-")),
                _ => family.supervisor_of(""),
            };
            if found.is_some() || tool.is_none() {
                return found;
            }
            thread::sleep(GLANCE);
        }
    }

    /// Returns the process to kill, frozen, unless it has ended first.
    fn await_moment(&self, project: &Project, name: &str, victim: Process) -> Option<Process> {
        let wait = |is_time: &dyn Fn() -> bool| {
            let start = Instant::now();
            while !is_time() && victim.is_alive() {
                assert!(start.elapsed().as_secs() < 120, "`{}` hangs", victim.line());
                thread::sleep(GLANCE);
            }
        };
        if matches!(self.victim, Victim::Notifier | Victim::Sender) {
            wait(&|| project.read("../held").contains('\n'));
            let line = Process::of(project.lines("held").first()?.parse().unwrap())?;
            return Some(if self.victim == Victim::Sender { victim } else { line })
                .filter(Process::freeze);
        }
        let trail = || project.read("../trail");
        wait(&|| trail().len() >= self.letters);
        let key =
            format!("{:?} {name} {:?}", self.victim, trail().get(..self.letters)?.chars().last());
        let reach = *REACH.lock().unwrap().entry(key.clone()).or_insert(GLANCE * 20);
        thread::sleep(reach.mul_f64(self.fraction));
        let victim = Some(victim).filter(Process::freeze);
        let is_late = victim.is_none() || trail().len() > self.letters;
        REACH.lock().unwrap().insert(key, reach.mul_f64(if is_late { 0.7 } else { 1.1 }));
        victim
    }
}

/// The step that a frozen supervisor has last recorded.
fn step(project: &Project, supervisor: &Process) -> &'static str {
    let line = supervisor.line();
    let folder = line.split_once("--supervise ").map_or("", |(_, folder)| folder.trim_end());
    let record = fs::read(format!("{folder}/record.json")).unwrap_or_default();
    let record: Value = serde_json::from_slice(&record).unwrap_or_default();
    let steps = record["latest"]["steps"].as_array().into_iter().flatten();
    let steps: Vec<_> = steps.filter_map(|step| step["step"].as_str()).collect();
    let letter = project.read("../trail").pop();
    match steps.last().copied() {
        _ if letter == Some('n') => "notifying",
        _ if record.is_null() || !record["latest"]["end"].is_null() => "clean-up",
        None | Some("checkout") => "checkout",
        Some("merge") => "merge of the base",
        Some("setup") => "setup",
        Some("agent") if steps.contains(&"verify") => "fix round",
        Some("agent") => "agent",
        Some("verify") if letter == Some('v') => "verify",
        Some("verify") => "commit",
        Some("verify-base") => "base check",
        Some("verify-old-tests") => "old-tests check",
        _ if record["result"]["pushed"].is_null() => "push",
        _ => "pull request",
    }
}
