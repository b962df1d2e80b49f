//! Who asks for an attempt, and which rules each of them may ignore.

/// The ways in which an attempt comes to be asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    /// The schedule asks for a new run, or a check asks for a resume.
    Schedule,
    /// The same, after an earlier item of the same check has just moved the schedule.
    LaterItem,
    /// A person asks, with `jsc-start --now` or `jsc-plan --force`.
    Person,
    /// A person continues a run with `jsc-review reply`.
    Reply,
    /// A person updates a run with `jsc-review update`. The results of one job are updated together.
    Update,
    /// A person starts a run from a handoff's brief.
    Brief,
    /// A suspended run continues. It has kept its slot and its claim.
    Revival,
    /// A tick continues a run that has ended: after a usage limit or an outage, or to keep its result ready to merge.
    FollowUp,
    /// A tick repeats a publish step that failed. No agent starts.
    Republish,
    /// The night's verify of the morning's merge. It calls no agent, so no budget holds it.
    LastVerify,
}

/// The rules that can keep an attempt from starting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    /// The job is on.
    Switch,
    /// The agent's folder has the skill.
    Skill,
    Pause,
    /// No file that the decision depends on is damaged.
    IntactState,
    /// The skill is unchanged since it was pinned, is not a stranger's, and is present in an item's branch.
    Pin,
    /// The waits after failures, after runs without progress, and for a failing base.
    Backoff,
    UsageLimit,
    Budget,
    Recurrence,
    Cap,
    /// The start is claimed on the shared ref, and other machines' runs count.
    Sharing,
    /// `--max-open`.
    Review,
    Window,
    Reserve,
}

impl Origin {
    pub(crate) fn obeys(self, rule: Rule) -> bool {
        use Rule::*;
        let ignored: &[Rule] = match self {
            Origin::Schedule => &[],
            Origin::LaterItem => &[Recurrence],
            Origin::FollowUp => &[Skill, Backoff, Recurrence, Review],
            Origin::Person => {
                &[Switch, Pin, Backoff, UsageLimit, Budget, Recurrence, Review, Window, Reserve]
            }
            Origin::Reply => &[
                Switch, Skill, Pin, Backoff, UsageLimit, Budget, Recurrence, Review, Window,
                Reserve,
            ],
            Origin::Update => return matches!(rule, Pause | IntactState),
            // During a pause the gate still holds the run's tool calls.
            Origin::Brief => return matches!(rule, Cap | Window | Reserve),
            Origin::Republish => return rule == Pause,
            Origin::LastVerify => return matches!(rule, Switch | Pause | Window),
            Origin::Revival => &[
                Switch,
                Skill,
                IntactState,
                Pin,
                Backoff,
                Budget,
                Recurrence,
                Cap,
                Sharing,
                Review,
            ],
        };
        !ignored.contains(&rule)
    }
}
