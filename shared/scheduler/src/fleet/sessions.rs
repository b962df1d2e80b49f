//! `jsc-sessions` lists the runs and sessions on this machine, with their current states.

use super::members::{self, OtherSession};
use crate::plan::check::TIMEOUT;
use crate::program::{Role, Site, Wait};
use crate::store::Fleet;
use jsc_base::Environment;
use jsc_base::child::Status;
use jsc_base::{Document, Error, Exit, Limit, Result, Time, output};
use jsc_filters::wire::{Code, Problem, SessionState, fleet::Sessions};
use std::path::PathBuf;

pub use members::Roster;

/// Where to look for sessions.
#[derive(Debug, Default)]
pub struct Query {
    /// Where the roster comes from.
    pub roster: Roster,
    /// A shell command that says whether the daemon is up.
    pub health: Option<String>,
    /// The folder of background sessions' sockets.
    pub sockets: Option<PathBuf>,
}

impl Query {
    /// Prints the sessions.
    pub fn run(&self) -> Result<Exit> {
        let (sessions, exit) = self.list()?;
        sessions.problems.iter().for_each(output::warn);
        Document::of(&sessions)?.print().map(|()| exit)
    }

    /// Returns the document of the sessions, including any problems in reading them.
    pub fn document(&self) -> Result<Document> {
        Document::of(&self.list()?.0)
    }

    fn list(&self) -> Result<(Sessions, Exit)> {
        let mut document = Sessions::default();
        if let Some(line) = &self.health {
            let env = Environment::inherited()?;
            let wait = Wait::Answer(TIMEOUT, Limit::mib(4));
            let finished = Site::here(&env).shell(Role::Check, line).run(wait);
            let exit = match finished.status {
                Status::Exited(code) => Exit(code as u8),
                _ => Exit::BAD_INPUT,
            };
            document.daemon = Some(match exit {
                Exit::DONE => Some("up"),
                Exit::DAEMON_DOWN => Some("down"),
                _ => None,
            });
            if exit != Exit::DONE {
                let message = format!("the health check {}", finished.account());
                document.problems.push(Problem::new(Code::Unhealthy, message, line));
                return Ok((document, exit));
            }
        }
        if let Some(dir) = &self.sockets {
            dir.read_dir().map_err(|error| Error::reading(dir, &error))?;
        }
        let rows = self.roster.read()?;
        let (own, problems) = members::own_runs()?;
        document.problems = problems;
        let rows = rows.map_err(|problem| document.problems.push(problem));
        // After any problem no sessions are listed, because a partial list would look complete.
        let (Ok(rows), []) = (rows, &document.problems[..]) else {
            return Ok((document, Exit::BAD_INPUT));
        };
        let (fleet, now) = (Fleet::here()?, Time::now()?);
        let pause_state = fleet.pause_state(now);
        let with_gate = |foreign: OtherSession| {
            let held = foreign.session.state != SessionState::Absent
                && foreign.is_held(&fleet, pause_state.pause.map(|_| &*pause_state.id));
            let mut session = foreign.session;
            if held {
                session.state = SessionState::Paused;
                session.detail = Some("waiting at the gate".into());
            }
            session
        };
        let foreign =
            members::foreign(&rows, &own, self.sockets.as_deref(), now).into_iter().map(with_gate);
        document.sessions =
            Some(own.iter().map(|run| run.session(&fleet)).chain(foreign).collect());
        Ok((document, Exit::DONE))
    }
}
