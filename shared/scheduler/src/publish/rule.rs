//! Decides whether an outward action is allowed. Pure.

use crate::store::{Publish, VerifyFailure};
use jsc_base::Error;
use jsc_filters::wire::{Mark, MarkKind};
use jsc_git::CommitId;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    /// Move the branch that the run's item named, in the user's repository.
    MoveItemBranch,
    Push,
    /// Open a pull request, or rewrite its text.
    Propose,
    MergeOnForge,
    /// Merge the run's change for the base in the user's repository.
    MergeHere,
    /// Move that base to merges that have been allowed, or to a revert.
    MoveBase,
    /// Push the base after merges into it.
    PushBase,
    Close,
    /// Delete the branch on the remote.
    Delete,
}

impl Action {
    /// Whether it takes the run's commits somewhere.
    pub(super) fn adds_work(self) -> bool {
        matches!(
            self,
            Action::MoveItemBranch | Action::Push | Action::MergeOnForge | Action::MergeHere
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Asker {
    /// The run itself, straight after its agent. It goes on even if its job is switched off.
    Run,
    /// A later tick, with nobody there.
    Tick,
    Person,
}

/// Everything that the decision depends on.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub asker: Asker,
    pub is_on: bool,
    /// The lower of the level that the run began with and the one that is set now.
    pub level: Publish,
    /// The commit that the action is about.
    pub head: CommitId,
    /// The commit that passed the run's last round.
    pub passed: Option<CommitId>,
    /// Whether jsc made the branch, or opened the pull request, that the action would change.
    pub is_ours: bool,
    pub marks: Vec<Mark>,
    /// What the forge says, if it has been asked.
    pub forge: Option<OnForge>,
    pub cargo: Cargo,
}

/// What speaks against the commits that an action would take along.
#[derive(Clone, Debug, Default)]
pub(super) struct Cargo {
    /// What the change holds that must never leave, unless a person has overridden that.
    pub forbidden: Option<VerifyFailure>,
    /// A dropped run that the work builds on.
    pub dropped: Option<String>,
    /// A run that the work builds on, and that the action's target does not have.
    pub unmerged_parent: Option<String>,
    /// A commit that would reach the remote, and is neither in its base nor the run's own.
    pub foreign: Option<CommitId>,
}

/// How old a pull request's commit must be, so that its checks have had time to appear.
const SETTLES_IN: i64 = 600;

#[derive(Clone, Debug)]
pub(super) struct OnForge {
    /// Its head is the commit that jsc pushed, and it goes to the run's base.
    pub is_as_pushed: bool,
    pub is_draft: bool,
    pub age: i64,
    pub has_pending_checks: bool,
    /// The look before this one found the same set of checks.
    pub has_same_checks: bool,
    /// A rule of the base asks for an approval that it lacks.
    pub lacks_approval: bool,
    /// The work has passed on the base as that is now.
    pub has_passed_on_base: bool,
    /// A rule of the base asks for a branch that is up to date, and this one is not.
    pub is_behind: bool,
    /// The forge has already accepted a request to merge this commit.
    pub is_queued: bool,
}

impl OnForge {
    fn refusal(&self) -> Option<Refusal> {
        let is_young = self.age < SETTLES_IN;
        let refusals = [
            // The forge may take a moment to notice the run's own push.
            (!self.is_as_pushed && !is_young, Refusal::Moved),
            (self.is_draft, Refusal::Draft),
            (self.is_queued, Refusal::Queued),
            (is_young || self.has_pending_checks || !self.has_same_checks, Refusal::Unsettled),
            (self.lacks_approval, Refusal::Unapproved),
            (!self.has_passed_on_base, Refusal::BaseMoved),
            // It comes last, so that an update is made only when it is all that the merge lacks.
            (self.is_behind, Refusal::Behind),
        ];
        refusals.into_iter().find_map(|(applies, refusal)| applies.then_some(refusal))
    }
}

/// The permission for one action on one commit.
#[derive(Debug)]
pub(crate) struct Checked {
    head: CommitId,
}

impl Checked {
    pub(crate) fn head(&self) -> &CommitId {
        &self.head
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Refusal {
    NeedsPerson,
    Off,
    Level(Publish),
    NotOurs,
    NotVerified,
    Marked(Vec<Mark>),
    Forbidden(VerifyFailure),
    HoldsDropped(String),
    AwaitsParent(String),
    Foreign(CommitId),
    /// The facts could not be gathered, for this reason.
    Unknown(String),
    Moved,
    Draft,
    Queued,
    Unsettled,
    Unapproved,
    BaseMoved,
    Behind,
}

impl Refusal {
    /// Whether it passes by itself, so that nobody need hear of it.
    pub(crate) fn is_momentary(&self) -> bool {
        matches!(self, Refusal::Unsettled | Refusal::BaseMoved)
    }

    /// Whether it stands until the run has another attempt.
    pub(crate) fn is_final(&self) -> bool {
        matches!(self, Refusal::NotOurs | Refusal::NotVerified | Refusal::Moved)
    }
}

pub(super) fn permit(action: Action, case: &Case) -> Result<Checked, Refusal> {
    use Action::*;
    let level = match action {
        MoveItemBranch => Some(Publish::Nothing),
        Push => Some(Publish::Branch),
        Propose => Some(Publish::Pr),
        MergeOnForge => Some(Publish::Merge),
        MergeHere | MoveBase | PushBase | Close | Delete => None,
    };
    let cargo = if action.adds_work() { case.cargo.clone() } else { Cargo::default() };
    let refusals = [
        (level.is_none() && case.asker != Asker::Person).then_some(Refusal::NeedsPerson),
        (case.asker == Asker::Tick && !case.is_on).then_some(Refusal::Off),
        (level > Some(case.level)).then_some(Refusal::Level(case.level)),
        (matches!(action, Propose | MergeOnForge | Close | Delete) && !case.is_ours)
            .then_some(Refusal::NotOurs),
        (level.is_some() && case.passed.as_ref() != Some(&case.head))
            .then_some(Refusal::NotVerified),
        (action == MergeOnForge && !case.marks.is_empty())
            .then(|| Refusal::Marked(case.marks.clone())),
        (matches!(action, Push | Propose))
            .then(|| case.marks.iter().find(|mark| mark.mark == MarkKind::Submodule))
            .flatten()
            .map(|mark| Refusal::Marked(vec![mark.clone()])),
        cargo.forbidden.map(Refusal::Forbidden),
        cargo.dropped.map(Refusal::HoldsDropped),
        cargo.unmerged_parent.map(Refusal::AwaitsParent),
        cargo.foreign.filter(|_| matches!(action, Push | MergeOnForge)).map(Refusal::Foreign),
        case.forge.as_ref().filter(|_| action == MergeOnForge).and_then(OnForge::refusal),
    ];
    refusals.into_iter().flatten().next().map_or(Ok(Checked { head: case.head.clone() }), Err)
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::NeedsPerson => f.write_str("only a person can ask for that"),
            Refusal::Off => f.write_str("its job is off"),
            Refusal::Level(level) => write!(f, "--publish is {level} now"),
            Refusal::NotOurs => f.write_str("it is somebody else's"),
            Refusal::NotVerified => f.write_str("that commit is not the one that passed"),
            Refusal::Marked(marks) => {
                write!(f, "it needs a person, since it is marked {}", Mark::words(marks))
            }
            Refusal::Forbidden(failure) => failure.fmt(f),
            Refusal::Moved => f.write_str(
                "its branch has moved from the verified commit, or it goes to another base",
            ),
            Refusal::Draft => f.write_str("it is a draft"),
            Refusal::Queued => f.write_str("the forge has been asked to merge it, and has not"),
            Refusal::Unsettled => f.write_str("its checks have not finished"),
            Refusal::Unapproved => f.write_str("it waits for an approval"),
            Refusal::Behind => f.write_str("its branch has to be up to date with the base"),
            Refusal::BaseMoved => {
                f.write_str("it has not been verified on the base as that is now")
            }
            Refusal::AwaitsParent(run) => {
                write!(f, "it builds on {run}, which has to be merged first")
            }
            Refusal::Foreign(commit) => write!(
                f,
                "it would take along the commit {}, which is neither the run's own nor in the remote's base",
                commit.short()
            ),
            Refusal::Unknown(cause) => f.write_str(cause),
            Refusal::HoldsDropped(run) => {
                write!(f, "it builds on commits of {run}, which was dropped")
            }
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Error {
        Error::refusal(refusal.to_string())
    }
}

#[test]
fn each_action_is_refused_for_its_own_reasons() {
    use Action::*;
    let id = |digit: &str| digit.repeat(40).parse::<CommitId>().unwrap();
    let good = Case {
        asker: Asker::Tick,
        is_on: true,
        level: Publish::Merge,
        head: id("a"),
        passed: Some(id("a")),
        is_ours: true,
        marks: Vec::new(),
        forge: None,
        cargo: Cargo::default(),
    };
    let by_person = Case { asker: Asker::Person, ..good.clone() };
    let ready = OnForge {
        is_as_pushed: true,
        is_draft: false,
        age: 600,
        has_pending_checks: false,
        has_same_checks: true,
        lacks_approval: false,
        has_passed_on_base: true,
        is_behind: false,
        is_queued: false,
    };
    let on = |forge| Case { forge: Some(forge), ..good.clone() };
    let with = |cargo| Case { cargo, ..by_person.clone() };
    let actions = [MoveItemBranch, Push, Propose, MergeOnForge, MergeHere, PushBase, Close, Delete];
    // Each column is an action, in the order above. A dot allows it, and a letter names the refusal.
    for (case, expected) in [
        (good.clone(), "....pppp"),
        (by_person.clone(), "........"),
        (
            with(Cargo { forbidden: Some(VerifyFailure::CommitRefused), ..Cargo::default() }),
            "ff.ff...",
        ),
        (on(ready.clone()), "....pppp"),
        (on(OnForge { is_as_pushed: false, ..ready.clone() }), "...hpppp"),
        (on(OnForge { is_draft: true, ..ready.clone() }), "...rpppp"),
        (on(OnForge { is_queued: true, ..ready.clone() }), "...qpppp"),
        (on(OnForge { age: 599, ..ready.clone() }), "...wpppp"),
        (on(OnForge { has_pending_checks: true, ..ready.clone() }), "...wpppp"),
        (on(OnForge { has_same_checks: false, ..ready.clone() }), "...wpppp"),
        (on(OnForge { has_passed_on_base: false, ..ready.clone() }), "...bpppp"),
        (on(OnForge { is_behind: true, ..ready.clone() }), "...upppp"),
        (on(OnForge { is_behind: true, has_passed_on_base: false, ..ready.clone() }), "...bpppp"),
        (on(OnForge { is_behind: true, lacks_approval: true, ..ready.clone() }), "...npppp"),
        (Case { is_on: false, ..good.clone() }, "oooopppp"),
        (Case { is_on: false, asker: Asker::Run, ..good.clone() }, "....pppp"),
        (Case { is_on: false, ..by_person.clone() }, "........"),
        (Case { level: Publish::Pr, ..good.clone() }, "...lpppp"),
        (Case { level: Publish::Branch, ..good.clone() }, "..llpppp"),
        (Case { level: Publish::Commit, ..by_person.clone() }, ".lll...."),
        (Case { is_ours: false, ..by_person.clone() }, "..tt..tt"),
        (Case { passed: None, ..by_person.clone() }, "vvvv...."),
        (Case { passed: Some(id("b")), ..good.clone() }, "vvvvpppp"),
        (
            Case {
                marks: vec![Mark::new(jsc_filters::wire::runs::MarkKind::Ci)],
                ..by_person.clone()
            },
            "...m....",
        ),
        (with(Cargo { dropped: Some("1".into()), ..Cargo::default() }), "dd.dd..."),
        (with(Cargo { unmerged_parent: Some("1".into()), ..Cargo::default() }), "aa.aa..."),
        (with(Cargo { foreign: Some(id("b")), ..Cargo::default() }), ".x.x...."),
    ] {
        let letter = |action| match permit(action, &case) {
            Ok(_) => '.',
            Err(Refusal::NeedsPerson) => 'p',
            Err(Refusal::Off) => 'o',
            Err(Refusal::Level(_)) => 'l',
            Err(Refusal::NotOurs) => 't',
            Err(Refusal::NotVerified) => 'v',
            Err(Refusal::Marked(_)) => 'm',
            Err(Refusal::Forbidden(_)) => 'f',
            Err(Refusal::Moved) => 'h',
            Err(Refusal::Draft) => 'r',
            Err(Refusal::Queued) => 'q',
            Err(Refusal::Unsettled) => 'w',
            Err(Refusal::Unapproved) => 'n',
            Err(Refusal::BaseMoved) => 'b',
            Err(Refusal::Behind) => 'u',
            Err(Refusal::HoldsDropped(_)) => 'd',
            Err(Refusal::AwaitsParent(_)) => 'a',
            Err(Refusal::Foreign(_)) => 'x',
            Err(Refusal::Unknown(_)) => '?',
        };
        assert_eq!(String::from_iter(actions.map(letter)), expected, "{case:?}");
        assert_eq!(letter(MoveBase), letter(PushBase), "{case:?}");
    }
}
