//! `jsc-tick`: passes over one project or all, once or for a while.

mod pass;
pub(crate) mod rehearse;

use crate::base::atomic;
use crate::base::clock::Time;
use crate::base::exit::{Exit, Result};
use crate::base::json::Document;
use crate::base::output;
use crate::base::parallel;
use crate::base::places::jsc_home;
use crate::base::span::Span;
use crate::cli::scope::Scope;
use crate::fleet::revival;
use crate::plan::planner::Planner;
use crate::report::Report;
use crate::start::started::Started;
use crate::store::context::Context;
use crate::store::project::Project;
use crate::wire::plan::Plan;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

const MINUTE: Duration = Duration::from_secs(60);

/// How to tick.
#[derive(Debug)]
pub struct Tick {
    /// The projects.
    pub scope: Scope,
    /// Print each pass's decisions as JSON.
    pub json: bool,
    /// Print them as a table.
    pub verbose: bool,
    /// Stay until the runs end.
    pub wait: bool,
    /// Stay this long, if a row wants its check run between ticks.
    pub stay: Option<Span>,
    /// Stay for good, and tick every minute.
    pub forever: bool,
    /// How many seconds a check may take.
    pub check_timeout: Option<u64>,
}

/// A look at one command that is due between two ticks.
struct ExtraCheck {
    project: Project,
    command: String,
    rate: Duration,
    at: Instant,
}

impl Tick {
    /// Ticks, and continues the suspended runs whose wait is over.
    pub fn run(&self) -> Result<Exit> {
        if !self.forever {
            return Ok(self
                .minute(self.stay.map_or(Duration::ZERO, Span::duration))?
                .finish(self.wait));
        }
        self.scope.projects()?;
        // Each minute has its own thread, so that a slow check makes nothing else late.
        thread::scope(|threads| {
            loop {
                let tick = || {
                    self.minute(MINUTE)
                        .map_or_else(output::warn, |started| _ = started.finish(false))
                };
                if let Err(error) = thread::Builder::new().spawn_scoped(threads, tick) {
                    output::warn(format_args!("this minute's tick is left out: {error}"));
                }
                thread::sleep(MINUTE);
            }
        })
    }

    /// One tick, and the looks that fall within `stay`.
    fn minute(&self, stay: Duration) -> Result<Started> {
        let began = Instant::now();
        let mut started = Started::default();
        let projects = self.scope.projects()?;
        started.errors.extend(write_pulse().err());
        let (wishes, wished) = mpsc::channel();
        let passes = |wishes: Sender<ExtraCheck>| {
            parallel::map(&projects, projects.len(), |project| match project {
                Ok(project) => self.pass(project, None, |command, rate| {
                    let _ = wishes.send(ExtraCheck {
                        project: project.clone(),
                        command: command.into(),
                        rate,
                        at: began + rate,
                    });
                }),
                Err(error) => error.clone().into(),
            })
        };
        let done = thread::scope(|threads| {
            let look_after = move || self.keep_looking(&wished, began + stay);
            let looks = (!stay.is_zero())
                .then(|| thread::Builder::new().spawn_scoped(threads, look_after).ok())
                .flatten();
            let mut done = passes(wishes);
            let mut revived = revival::after_tick(done.iter().any(|pass| pass.to_revive));
            for run in revived.runs.iter().filter(|_| self.is_telling()) {
                revived.errors.extend(output::say(format_args!("run {} goes on", run.id())).err());
            }
            done.push(revived);
            done.extend(looks.and_then(|looks| looks.join().ok()).unwrap_or_default());
            done
        });
        done.into_iter().for_each(|more| started.absorb(more));
        Ok(started)
    }

    /// Takes the looks that the passes wish for, each at its rate, until `end`.
    fn keep_looking(&self, wished: &mpsc::Receiver<ExtraCheck>, end: Instant) -> Vec<Started> {
        thread::scope(|threads| {
            let (mut looks, mut taken): (Vec<ExtraCheck>, _) = (Vec::new(), Vec::new());
            loop {
                looks.retain(|look| look.at < end);
                let next = looks.iter_mut().min_by_key(|look| look.at);
                let left = next
                    .as_ref()
                    .map_or(MINUTE, |look| look.at.saturating_duration_since(Instant::now()));
                match (wished.recv_timeout(left), next) {
                    (Ok(look), _) => looks.push(look),
                    (Err(RecvTimeoutError::Disconnected), None) => break,
                    (Err(RecvTimeoutError::Timeout), None) => {}
                    (Err(_), Some(look)) => {
                        thread::sleep(look.at.saturating_duration_since(Instant::now()));
                        look.at += look.rate;
                        let (project, command) = (look.project.clone(), look.command.clone());
                        let look = move || self.pass(&project, Some(&command), |_, _| {});
                        taken.extend(thread::Builder::new().spawn_scoped(threads, look));
                    }
                }
            }
            taken.into_iter().filter_map(|look| look.join().ok()).collect()
        })
    }

    fn pass(
        &self,
        project: &Project,
        only: Option<&str>,
        wish: impl Fn(&str, Duration),
    ) -> Started {
        let context = Context::new(project.clone());
        match pass::run(&Planner::new(&context, self.check_timeout), only, wish) {
            Ok(mut pass) => {
                pass.started.errors.extend(self.show(&pass.plan).err());
                pass.started
            }
            Err(error) => error.into(),
        }
    }

    /// Whether a person is reading.
    fn is_telling(&self) -> bool {
        !self.json && (self.verbose || output::is_terminal())
    }

    fn show(&self, plan: &Plan) -> Result<()> {
        if self.json {
            return Document::of(plan)?.print();
        }
        if self.is_telling() {
            let _together = std::io::stdout().lock();
            if matches!(self.scope, Scope::All) {
                output::say(&plan.root)?;
            }
            Report::table().of_documents(&[Document::of(plan)?])?;
        }
        Ok(())
    }
}

fn write_pulse() -> Result<()> {
    let pulse = format!("ts={}\npid={}\ncli=jsc-tick\n", Time::now()?.epoch(), std::process::id());
    atomic::write_unsynced(&jsc_home()?.join("scheduler/heartbeat"), pulse.as_bytes())
}
