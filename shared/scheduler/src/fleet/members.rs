//! Finds the fleet's members: jsc's runs in every project, and the sessions in Claude Code's
//! roster.

use crate::program::{Program, Role, Site, Wait};
use crate::store::{Fleet, GateRecords, LiveLedger, ObservedRun, RunDir, project::all_states};
use jsc_base::Environment;
use jsc_base::places::{absolute, user_home};
use jsc_base::{Input, Limit, Result, Time, digest, show, text};
use jsc_filters::sources::roster::{self, Row};
use jsc_filters::wire::{
    Code, Problem, RunState, Session, SessionState, SessionVerdict, Source, Verdict,
};
use std::path::{Path, PathBuf};
use std::time::Duration;

const ROSTER_TIME: Duration = Duration::from_secs(5);
const ROSTER_SIZE: Limit = Limit::mib(64);

/// Where the roster comes from.
#[derive(Debug, Default)]
pub enum Roster {
    /// Ask `claude`, if this machine has it.
    #[default]
    Claude,
    /// Use no roster.
    None,
    /// Read a file or standard input.
    Input(Input),
    /// Read the output of a shell command.
    Command(String),
}

pub(crate) struct OwnRun {
    pub dir: RunDir,
    pub run: ObservedRun,
}

/// Returns the runs in flight and the lost runs whose jobs have not run since, with a problem
/// for each file that could not be read.
pub(crate) fn own_runs() -> Result<(Vec<OwnRun>, Vec<Problem>)> {
    let (mut runs, mut problems) = (Vec::new(), Vec::new());
    for state in all_states()? {
        let live = match LiveLedger::read(&state) {
            Ok(live) => live,
            Err(problem) => {
                problems.push(problem);
                continue;
            }
        };
        let lost = live.ledger.jobs.values().flat_map(|history| &history.lost);
        let lost: Vec<_> = lost.filter_map(|id| RunDir::of(&state, id)?.observe().ok()?).collect();
        let own = |run: ObservedRun| Some(OwnRun { dir: RunDir::of(&state, &run.record.id)?, run });
        runs.extend(live.in_flight.into_iter().chain(lost).filter_map(own));
        problems.extend(live.damaged.into_iter().map(|(_, problem)| problem));
    }
    Ok((runs, problems))
}

impl OwnRun {
    pub(crate) fn holds(&self, fleet: &Fleet) -> GateRecords {
        GateRecords::of_run(fleet, &self.run.record.id)
    }

    pub(crate) fn session(&self, fleet: &Fleet) -> Session {
        let record = &self.run.record;
        let (state, detail) = match self.run.state {
            RunState::Suspended => (SessionState::Paused, Some("suspended")),
            RunState::Running if self.holds(fleet).is_holding() => {
                (SessionState::Paused, Some("waiting at the gate"))
            }
            RunState::Running => {
                (SessionState::Live, self.run.orphaned.then_some("its supervisor is gone"))
            }
            _ => (SessionState::Absent, Some("lost")),
        };
        Session {
            id: record.id.clone(),
            name: record.job.clone(),
            task: record.task().map(String::from),
            state,
            detail: detail.map(String::from),
            source: Source::Run,
            verified: true,
            cwd: Some(show(record.folder())),
            started_at: Some(record.started_at()),
        }
    }

    /// Whether a roster row is this run. Claude Code's roster includes the runs that jsc starts.
    fn is(&self, row: &Row) -> bool {
        let record = &self.run.record;
        let same_process = || {
            self.run.state == RunState::Running
                && record.latest.process().is_some_and(|agent| Some(agent.pid) == row.pid)
        };
        (row.session_id.is_some() && row.session_id == record.conversation) || same_process()
    }
}

/// A session that jsc did not start.
pub(crate) struct OtherSession {
    pub session: Session,
    /// The id under which the gate keeps its records of the session.
    pub conversation: Option<String>,
}

impl OtherSession {
    pub(crate) fn verdict(&self, verdict: Verdict, message: Option<String>) -> SessionVerdict {
        let Session { id, name, .. } = self.session.clone();
        SessionVerdict { id, name, task: None, verdict, message }
    }

    pub(crate) fn is_held(&self, fleet: &Fleet, pause: Option<&str>) -> bool {
        let holds = self.conversation.as_ref().map(|id| GateRecords::of_session(fleet, id));
        holds.is_some_and(|holds| {
            holds.is_holding() || (pause.is_some() && holds.turn_ended().as_deref() == pause)
        })
    }
}

impl Roster {
    pub(crate) fn read(&self) -> Result<Result<Vec<Row>, Problem>> {
        let printed = |line: Program<'_>, name: &str| {
            let finished = line.run(Wait::Answer(ROSTER_TIME, ROSTER_SIZE));
            let failure = (!finished.succeeded()).then(|| format!("it {}", finished.account()));
            (name.to_owned(), failure.map_or(Ok(finished.stdout), Err))
        };
        let (source, bytes) = match self {
            Roster::None => return Ok(Ok(Vec::new())),
            Roster::Input(input) => {
                (input.name(), input.try_read(ROSTER_SIZE).map_err(|error| error.to_string()))
            }
            Roster::Command(line) => {
                printed(Site::here(&Environment::inherited()?).shell(Role::Check, line), line)
            }
            Roster::Claude => {
                let env = Environment::inherited()?;
                let Ok(claude) = env.find("claude").map(|it| show(&it)) else {
                    return Ok(Ok(Vec::new()));
                };
                printed(
                    Site::here(&env).program(Role::Check, [&claude, "agents", "--json", "--all"]),
                    &claude,
                )
            }
        };
        let rows = bytes.and_then(|bytes| roster::parse(&text::decode(&bytes).text));
        Ok(rows.map_err(|why| {
            Problem::new(Code::Unreadable, format!("the roster cannot be read: {why}"), source)
        }))
    }
}

/// Returns the roster's sessions that have not finished and are not jsc's runs. A session's socket
/// shows whether it is alive.
pub(crate) fn foreign(
    rows: &[Row],
    own: &[OwnRun],
    sockets: Option<&Path>,
    now: Time,
) -> Vec<OtherSession> {
    let usual = usual_sockets().filter(|dir| dir.is_dir());
    let alive = |row: &Row| match (row.socket()?, sockets) {
        (socket, Some(dir)) => Some(dir.join(socket).exists()),
        // Claude Code leaves a killed session's socket behind, but drops its pid from the roster.
        (socket, None) => Some(usual.as_ref()?.join(socket).exists() && row.pid.is_some()),
    };
    let rows = rows.iter().filter(|row| !row.is_over(now) && !own.iter().any(|run| run.is(row)));
    rows.map(|row| OtherSession {
        session: row.judge(alive(row)),
        conversation: row.session_id.clone(),
    })
    .collect()
}

pub(crate) fn claude_config_dir() -> Option<PathBuf> {
    let env = Environment::inherited().ok()?;
    let named = env.get("CLAUDE_CONFIG_DIR").map(|dir| absolute(Path::new(&dir)));
    named.or_else(|| Some(user_home().ok()?.join(".claude")))
}

/// Returns the folder in which Claude Code keeps its sockets. It is under `/tmp` regardless of
/// `$TMPDIR`, and is named for the user and the configuration folder.
fn usual_sockets() -> Option<PathBuf> {
    let hash = digest::hex(show(&claude_config_dir()?));
    Some(format!("/tmp/cc-daemon-{}/{}/rv", rustix::process::getuid().as_raw(), &hash[..8]).into())
}
