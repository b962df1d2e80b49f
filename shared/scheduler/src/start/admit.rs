//! The one way in. Every attempt, whoever asks for it, is decided and recorded here, under the
//! project's lock and against the state as it is then.
//!
//! Nothing slow is done under that lock. Whatever is slow (the remote, the canary, a switch of
//! branches) is waited for without it, and then the request is decided again from the start.

use super::proof::{Proof, Subject};
use super::record::{Draft, enter};
use super::{launch::RecordedAttempt, reconcile};
use crate::plan::decide::{Rule, decide};
use crate::plan::{Check, JobSettings, Origin, Snapshot, check::Work, wait_out_switch};
use crate::results::Reader;
use crate::share;
use crate::store::{Budget, Context, Locked, settings::lock_global};
use jsc_base::{Lock, Result, jsc_home};
use jsc_filters::wire::{Decision, Job};

pub(crate) use crate::plan::decide::Refusal;

/// How often a request waits for git to finish in the project's folder, before it is refused.
const SWITCH_WAITS: u32 = 5;

/// A request for an attempt. Both methods are called with the project's lock held, perhaps more than
/// once, and must neither wait nor use the network.
pub(crate) trait Request {
    /// Reads what is asked for, and refuses it if it no longer makes sense.
    fn examine(&mut self, context: &Context, snapshot: &mut Snapshot) -> Result<Examined>;

    /// Writes out the attempt, once the decision has allowed it.
    fn draft(
        &mut self,
        context: &Context,
        snapshot: &mut Snapshot,
        candidate: Candidate,
    ) -> Result<Draft>;
}

pub(crate) type Examined = std::result::Result<Candidate, Refusal>;

/// What the decision is asked about.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub job: Job,
    pub origin: Origin,
    pub work: Work,
}

pub(crate) enum Admission {
    Recorded(Box<RecordedAttempt>),
    Refused(Refusal),
}

/// What comes of deciding a request once.
enum Verdict {
    Allowed(Box<Candidate>),
    Refused(Refusal),
    /// Git may be switching branches, so the schedule could be from either.
    MidSwitch,
    /// It is allowed if this sandbox holds.
    Unproved(Box<Subject>),
}

/// Decides a request and, if it may start, records its attempt. The caller then launches it.
pub(crate) fn admit(context: &Context, request: &mut impl Request) -> Result<Admission> {
    let mut claims = None;
    let mut proof = None;
    let mut lost_races = 0;
    let mut switch_waits = 0;
    while lost_races < share::TRIES {
        let locked = context.project.lock()?;
        let (mut snapshot, machine_lock) = read_state(context, &locked)?;
        let candidate = match decide_on(context, request, &mut snapshot, &mut proof)? {
            Verdict::Allowed(candidate) => *candidate,
            Verdict::Refused(refusal) => return Ok(Admission::Refused(refusal)),
            Verdict::MidSwitch if switch_waits == SWITCH_WAITS => return Ok(git_is_busy()),
            Verdict::MidSwitch => {
                drop((locked, machine_lock));
                wait_out_switch(&context.project);
                switch_waits += 1;
                continue;
            }
            Verdict::Unproved(subject) => {
                drop((locked, machine_lock));
                proof = Some(subject.prove(context));
                continue;
            }
        };
        if !(candidate.origin.obeys(Rule::Sharing) && snapshot.is_shared(&candidate.job)) {
            let draft = request.draft(context, &mut snapshot, candidate)?;
            return record(context, &locked, &mut snapshot, draft);
        }
        let Some(claims) = &claims else {
            // Its holder may be waiting for the remote, which nobody does under the project's lock.
            drop((locked, machine_lock));
            claims = share::Claims::lock(context)?;
            lost_races += u32::from(claims.is_none());
            continue;
        };
        let cap = JobSettings::of(&candidate.job, &snapshot.settings).cap;
        let draft = request.draft(context, &mut snapshot, candidate)?;
        drop(machine_lock);
        if claims.claim(locked, &snapshot, &draft.record, draft.open.as_ref(), cap)? {
            return record_claimed(context, request, snapshot, draft, proof);
        }
        // Whoever loses the race for the shared ref decides again, by what the winner wrote.
        lost_races += 1;
        share::sleep_before_retry(lost_races);
    }
    Ok(Admission::Refused(Refusal::stale("other machines kept moving the shared ref")))
}

fn git_is_busy() -> Admission {
    Admission::Refused(Refusal::stale(
        "git is busy in the project's folder, and may be switching branches",
    ))
}

/// The project's lock was released for the push, so a pause or a setting may have come in between. The
/// request is decided once more, against the shared ref as it was before the claim. If it is refused
/// now, the next tick gives the claim back.
fn record_claimed(
    context: &Context,
    request: &mut impl Request,
    before: Snapshot,
    draft: Draft,
    mut proof: Option<Proof>,
) -> Result<Admission> {
    for _ in 0..SWITCH_WAITS {
        let locked = context.project.lock()?;
        let (snapshot, machine_lock) = read_state(context, &locked)?;
        let mut snapshot = Snapshot { share: before.share.clone(), ..snapshot };
        match decide_on(context, request, &mut snapshot, &mut proof)? {
            Verdict::Allowed(_) => {
                let sequence = &mut snapshot.live.ledger.sequence;
                *sequence = before.live.ledger.sequence.max(*sequence);
                return record(context, &locked, &mut snapshot, draft);
            }
            Verdict::Refused(refusal) => return Ok(Admission::Refused(refusal)),
            Verdict::Unproved(_) => {
                let why = "the job's agent or sandbox has been changed meanwhile";
                return Ok(Admission::Refused(Refusal::stale(why)));
            }
            Verdict::MidSwitch => {
                drop((locked, machine_lock));
                wait_out_switch(&context.project);
            }
        }
    }
    Ok(git_is_busy())
}

/// Under a budget of the machine's, its projects take turns, or two could both use its last run.
fn read_state(context: &Context, locked: &Locked) -> Result<(Snapshot, Option<Lock>)> {
    let snapshot = reconcile::close_ended_runs(context, locked)?;
    let has_budget = snapshot.settings.global.budget != Budget::default();
    let lock = if has_budget { Some(lock_global(&jsc_home()?)?) } else { None };
    Ok((snapshot.complete(context, Reader::Acts)?, lock))
}

fn record(
    context: &Context,
    locked: &Locked,
    snapshot: &mut Snapshot,
    draft: Draft,
) -> Result<Admission> {
    enter(context, locked, snapshot, draft).map(|recorded| Admission::Recorded(Box::new(recorded)))
}

/// Decides a request, given the latest proof of a sandbox.
fn decide_on(
    context: &Context,
    request: &mut impl Request,
    snapshot: &mut Snapshot,
    proof: &mut Option<Proof>,
) -> Result<Verdict> {
    let examined = request.examine(context, snapshot)?;
    if snapshot.is_mid_switch {
        return Ok(Verdict::MidSwitch);
    }
    let candidate = match examined.and_then(|candidate| allow(candidate, snapshot)) {
        Ok(candidate) => candidate,
        Err(refusal) => return Ok(Verdict::Refused(refusal)),
    };
    // A run keeps the agent that it began with.
    let config = match &candidate.work.facts.run {
        Ok(Some(run)) => run.record.config.clone(),
        _ => JobSettings::for_new_run(&candidate.job, snapshot, &candidate.work.facts.task).config,
    };
    let subject = Subject::of(&candidate.job, &snapshot.settings, config);
    let proof = match proof {
        Some(proof) if proof.is_of(&subject) => proof,
        _ if subject.is_slow_to_prove() => return Ok(Verdict::Unproved(Box::new(subject))),
        _ => proof.insert(subject.prove(context)),
    };
    proof.remember(context, &mut snapshot.no_sandbox)?;
    Ok(match snapshot.sandbox_refusal(&candidate.job.name) {
        Some(refusal) => Verdict::Refused(refusal),
        None => Verdict::Allowed(Box::new(candidate)),
    })
}

/// Puts the candidate to the same decision that `jsc-plan` shows.
fn allow(candidate: Candidate, snapshot: &Snapshot) -> Examined {
    let check = Check::Found(vec![candidate.work.clone()]);
    let decisions = decide(&candidate.job, snapshot, &check, candidate.origin);
    match decisions.into_iter().find(|decision| !decision.outcome.asks_for_run()) {
        Some(Decision { outcome, code, message, next, run, .. }) => {
            Err(Refusal { outcome, code, message, next, run, settled: false })
        }
        None => Ok(candidate),
    }
}
