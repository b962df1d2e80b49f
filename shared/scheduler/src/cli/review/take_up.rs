//! Gives ended runs another attempt, for a reply or an update.

use super::failures::Failures;
use crate::cli::scope::Scope;
use crate::results::{Need, Reader, Results};
use crate::review::{Session, advice::Advice};
use crate::start::{again::Purpose, started::Started};
use crate::store::{Context, Note, ObservedRun, Placing, RunDir};
use jsc_base::{Error, Exit, Input, Limit, Result, output, text};

/// The reply that these operands give, which is on standard input if they are just `-`.
pub(super) fn read_reply(words: &[String]) -> Result<String> {
    let reply = if words == ["-"] {
        let bytes = Input::Stdin.unattended()?.read(Limit::mib(1))?;
        text::unix_lines(&text::decode(&bytes).text).into()
    } else {
        words.join(" ")
    };
    if reply.trim().is_empty() {
        return Err(Error::usage("the reply is empty"));
    }
    Ok(reply.trim().into())
}

/// Gives each run the reply, or else updates it, to come after the `accepted` ones.
pub(super) fn take_up(
    scope: &Scope,
    dirs: &[RunDir],
    accepted: &[RunDir],
    reply: Option<&str>,

    wait: bool,
) -> Result<Exit> {
    let mut failures = Failures::new();
    let mut runs = Vec::<RunDir>::new();
    for dir in &in_merge_order(scope, dirs)? {
        let before = accepted.iter().chain(&runs).filter(|other| other.state() == dir.state());
        let place =
            Placing { after: before.map(|other| other.id().into()).collect(), is_on_top: false };
        let purpose = reply.map_or(Purpose::Update(place), Purpose::Reply);
        match start(&scope.context_of(dir)?, dir, purpose) {
            Ok(dir) => {
                let name = Advice::of(&dir);
                let verb = if reply.is_some() { "continues" } else { "is being updated" };
                output::say(format_args!("{name} {verb}: `{} -f` follows it", name.log()))?;
                runs.push(dir);
            }
            Err(error) => failures.report(&error),
        }
    }
    failures.include(Started { runs: runs.clone(), ..Started::default() }.finish(wait));
    if wait {
        for dir in &runs {
            let name = Advice::of(dir);
            let ObservedRun { record, state, .. } = dir.require()?;
            match record.latest.notes.iter().find(|note| matches!(note, Note::NotUpdated { .. })) {
                Some(note) => failures.report(&Error::refusal(format!("{name}: {note}"))),
                None => output::say(format_args!(
                    "{name} {}: `{}` has the details",
                    state.predicate(),
                    name.review("show")
                ))?,
            }
        }
    }
    Ok(failures.exit())
}

fn in_merge_order(scope: &Scope, dirs: &[RunDir]) -> Result<Vec<RunDir>> {
    let mut dirs = dirs.to_vec();
    dirs.sort_by(|one, other| one.state().cmp(other.state()));
    for of_one_project in dirs.chunk_by_mut(|one, other| one.state() == other.state()) {
        let context = scope.context_of(&of_one_project[0])?;
        Results::read(&context, Need::All, Reader::Acts)?.sort(of_one_project, RunDir::id);
    }
    Ok(dirs)
}

fn start(context: &Context, dir: &RunDir, purpose: Purpose<'_>) -> Result<RunDir> {
    let session = Session::begin(context)?;
    session.take_up(&session.claim(dir)?, purpose)
}
