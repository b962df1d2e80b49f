//! `jsc-ctl` carries out a verb, then prints a verdict for each session and what the verb costs.

use super::scope::Scope;
use crate::fleet::{handoff, pause, stop};
use jsc_base::{Document, Exit, Input, Result, output::say};
use jsc_filters::wire::Verdicts;
use std::time::Duration;

/// What to do to the fleet.
#[derive(Debug)]
pub enum Verb {
    /// Hold everything, and wait this many seconds for the gates to confirm it.
    Pause(Option<u64>),
    /// Lift a pause or a wait.
    Resume,
    /// Suspend jsc's runs until this time.
    ResumeAt(String),
    /// Write a brief for this run, or the caller's session, with this note.
    Handoff(Option<String>, Option<Input>),
    /// End this run.
    Stop(String),
}

impl Verb {
    /// Carries out the verb, and prints the verdicts.
    pub fn run(&self, json: bool) -> Result<Exit> {
        let (verdicts, exit) = match self {
            Verb::Pause(wait) => pause::pause(Duration::from_secs(wait.unwrap_or(10)))?,
            Verb::Resume => pause::resume()?,
            Verb::ResumeAt(when) => pause::resume_at(when)?,
            Verb::Stop(run) => stop::stop(&Scope::All.find_run(run)?)?,
            Verb::Handoff(run, note) => handoff::handoff(
                run.as_ref().map(|run| Scope::All.find_run(run)).transpose()?.as_ref(),
                note.as_ref(),
            )?,
        };
        if json { Document::of(&verdicts)?.print() } else { self.tell(&verdicts) }.map(|()| exit)
    }

    fn tell(&self, verdicts: &Verdicts) -> Result<()> {
        match (self, verdicts.until) {
            (Verb::Pause(_), _) => say("Nothing new starts until `jsc-ctl resume`.")?,
            (Verb::Resume, _) => say("Work goes on. No pause is in force.")?,
            (_, Some(until)) => say(format_args!(
                "Nothing starts before {}. The first tick after that continues the work.",
                until.local()
            ))?,
            _ => {}
        }
        for judged in &verdicts.verdicts {
            let message =
                judged.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
            let (verdict, name) = (judged.verdict.to_string(), &judged.name);
            let id = judged.task.as_ref().unwrap_or(&judged.id);
            say(format_args!("{verdict:11} {name} ({id}){message}"))?;
        }
        if let Some(brief) = &verdicts.brief {
            say("`jsc-start --from BRIEF` begins a fresh conversation from this brief:")?;
            say(brief)?;
        }
        say(format_args!("Cost: {}", verdicts.cost))
    }
}
