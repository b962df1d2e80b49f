//! One kill: whom it is aimed at, when it falls, and whether it hit.

use super::processes::{Family, Process};
use super::stage::Stage;
use crate::support::wait_until;
use rustix::process::Signal;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

const GLANCE: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Victim {
    /// The tool that the line runs.
    Tool,
    /// The supervisor of the run with this number, which the line starts.
    Supervisor(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Blow {
    pub victim: Victim,
    /// From when the victim appears.
    pub delay: Duration,
    /// Git, the agents and all the rest die with it, as when a container is killed.
    pub sweeping: bool,
}

pub enum Outcome {
    /// The victim was waiting for these command lines.
    Hit(Vec<String>),
    /// The victim was done after this long.
    Missed(Duration),
}

impl Blow {
    pub fn strike(&self, stage: &mut Stage, line: &str) -> Outcome {
        let family = Family::of(stage);
        let mut command = stage.shell(&format!("exec {line}"));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut tool = command.spawn().unwrap();
        let victim = self.find(tool.id() as i32, &family);
        let appeared = Instant::now();
        while appeared.elapsed() < self.delay && victim.as_ref().is_some_and(Process::is_alive) {
            thread::sleep(self.delay.saturating_sub(appeared.elapsed()).min(GLANCE * 4));
        }
        let lasted = appeared.elapsed();
        let victim = victim.filter(|victim| victim.is_alive() && victim.freeze());
        let children = victim.as_ref().map(Process::children).unwrap_or_default();
        if let Some(victim) = &victim {
            if self.sweeping {
                victim.freeze_descendants();
                family.wipe_out()
            } else {
                victim.signal(Signal::KILL)
            }
            wait_until("it is dead", || !victim.is_alive());
            stage.supervisors.extend((self.victim != Victim::Tool).then_some(victim.pid));
        }
        let killed = tool.wait().unwrap().signal() == Some(Signal::KILL.as_raw());
        match victim {
            Some(_) if killed || self.victim != Victim::Tool => Outcome::Hit(children),
            _ => Outcome::Missed(lasted),
        }
    }

    fn find(&self, pid: i32, family: &Family) -> Option<Process> {
        loop {
            let tool = Process::of(pid);
            let found = match self.victim {
                // Not while it is still the shell.
                Victim::Tool => tool.clone().filter(|it| it.line().starts_with("jsc-")),
                Victim::Supervisor(number) => family.supervisor(number),
            };
            if found.is_some() || tool.is_none() {
                return found;
            }
            thread::sleep(GLANCE);
        }
    }
}
