//! The decision as a table. Each row changes one given, in which `tidy` is on and never ran.

use super::{Origin, basis, decide};
use crate::plan::{Check, Snapshot, Target, check::Work};
use crate::store::file::damage;
use crate::store::history::{AttemptCost, DeliveredResume, NoCommitStreak};
use crate::store::{
    History, ObservedRun, OpenRun, Record, RecurrenceSetting, Settings, UsageLimit,
};
use jsc_base::{DAY, Time};
use jsc_filters::wire::{Agent, Decision, Job, Problem, RunState};
use jsc_git::Branch;
use serde_json::{from_value, json};

const HOUR: i64 = 3600;

/// So many seconds after 09:00 UTC, which is now.
fn at(seconds: i64) -> Time {
    Time::from_epoch(1_798_189_200 + seconds).unwrap()
}

fn broken() -> Problem {
    damage("/state/file".as_ref(), "it is damaged")
}

struct Given {
    job: Job,
    snapshot: Snapshot,
    check: Check,
    origin: Origin,
}

impl Given {
    fn new() -> Given {
        let every = Some("1h".parse().unwrap());
        let (cap, able_agents) = (1, vec![Agent::ClaudeCode]);
        let job = Job { every, cap, able_agents, ..Job::unscheduled("tidy") };
        let snapshot = Snapshot::empty(at(0));
        let mut given = Given { job, snapshot, check: Check::SKIPPED, origin: Origin::Schedule };
        given.settings().on = Some(true);
        given.history().switched_on = Some(at(-7 * DAY));
        given
    }

    fn settings(&mut self) -> &mut Settings {
        self.snapshot.settings.jobs.entry("tidy".into()).or_default()
    }

    fn history(&mut self) -> &mut History {
        self.snapshot.live.ledger.history("tidy")
    }

    fn off(&mut self) -> &mut Given {
        self.settings().on = Some(false);
        self
    }

    fn forced(&mut self) -> &mut Given {
        self.origin = Origin::Person;
        self
    }

    fn on_codex(&mut self) -> &mut Given {
        self.settings().agent = Some(Agent::Codex);
        self
    }

    fn history_gone(&mut self) -> &mut Given {
        *self.history() = History::default();
        self
    }

    fn started(&mut self, seconds: i64) -> &mut Given {
        self.history().count_start(at(seconds));
        self
    }

    fn cron(&mut self, text: &str, switched_on: i64) -> &mut Given {
        self.settings().recurrence = Some(RecurrenceSetting::Cron(text.into()));
        self.job.timezone = Some("UTC".into());
        self.history().switched_on = Some(at(switched_on));
        self
    }

    fn cap(&mut self, cap: u32) -> &mut Given {
        self.settings().agents = Some(cap);
        self
    }

    fn running(&mut self, job: &str) -> &mut Given {
        let open = json!({"run": "1-a", "attempt": 0, "command": job,
                          "started_at": at(-DAY), "since": at(-DAY), "moved": true});
        self.snapshot.live.ledger.open.push(from_value::<OpenRun>(open).unwrap());
        self
    }

    fn check(&mut self, check: Check) -> &mut Given {
        (self.job.when, self.check) = (Some("check".into()), check);
        self
    }

    fn items<const N: usize>(&mut self, items: [Work; N]) -> &mut Given {
        self.job.each = true;
        self.check(Check::Found(items.into()))
    }

    fn delivered_resumes(&mut self, since: i64) -> &mut Given {
        let delivered_resumes =
            DeliveredResume { run: "1-a".into(), found: "digest".into(), since: at(since) };
        self.history().delivered_resumes.push(delivered_resumes);
        self
    }

    /// No schedule, and a check that finds work.
    fn check_only(&mut self) -> &mut Given {
        self.settings().recurrence = Some(RecurrenceSetting::Work);
        self.check(Check::Found(vec![work(Target::Whole)]))
    }

    fn no_brake(&mut self) -> &mut Given {
        self.settings().brake = Some(false);
        self
    }

    fn failed(&mut self, times: u32, seconds: i64) -> &mut Given {
        (self.history().failures, self.history().failed_at) = (times, Some(at(seconds)));
        self
    }

    fn no_commit_streaks(&mut self, runs: u32, found: &str) -> &mut Given {
        let streak = NoCommitStreak { found: found.into(), runs, at: at(0) };
        self.history().no_commit_streaks.insert(String::new(), streak);
        self
    }

    fn limited(&mut self, agent: Agent, reset: i64) -> &mut Given {
        let limit = UsageLimit::new("1-a", Some(at(reset)), at(-DAY));
        self.snapshot.limits.insert(agent, Ok(limit));
        self
    }

    /// So many attempts at that time, of a dollar each.
    fn spent(&mut self, attempts: usize, seconds: i64) -> &mut Given {
        let cost = AttemptCost { started_at: at(seconds).epoch(), usd: Some(1.0) };
        self.history().spent.extend(vec![cost; attempts]);
        self
    }

    fn runs_per_day(&mut self, most: u32) -> &mut Given {
        self.settings().budget.runs_per_day = Some(most);
        self
    }

    fn usd_per_day(&mut self, most: f64) -> &mut Given {
        self.settings().budget.usd_per_day = Some(most);
        self
    }

    fn project_max_running(&mut self, most: u32) -> &mut Given {
        self.snapshot.settings.project.budget.max_running = Some(most);
        self
    }

    fn decide(&self) -> Vec<Decision> {
        decide(&self.job, &self.snapshot, &self.check, self.origin)
    }
}

fn work(target: Target) -> Work {
    Work { target, printed: Some("news".into()), found: Some("digest".into()), ..Work::default() }
}

fn item(branch: Branch) -> Work {
    let mut item = work(Target::New { key: "a".into(), branch: None, after: Vec::new() });
    item.facts.branch = branch;
    item
}

fn fresh() -> Work {
    item(Branch::Free)
}

fn had(state: Option<RunState>) -> Work {
    let mut item = fresh();
    item.facts.earlier = Ok(Some(("1-a".into(), state)));
    item
}

fn resume(state: Option<RunState>) -> Work {
    let mut item = work(Target::Resume { run: "1-a".into() });
    let run = |state| ObservedRun { record: Record::example(Agent::Codex), state, orphaned: false };
    item.facts.run = Ok(state.map(run).map(Box::new));
    item
}

/// The outcome, its code, the seconds to `next`, and `more` where `$LAST_RUN` must stay.
fn summary(decision: &Decision) -> String {
    let words = [
        Some(decision.outcome.to_string()),
        decision.code.map(|code| code.to_string()),
        decision.next.map(|next| next.since(at(0)).to_string()),
        decision.more.then(|| "more".into()),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

type Row = (&'static str, fn(&mut Given) -> &mut Given, &'static str);

#[rustfmt::skip]
const TABLE: &[Row] = &[
    ("never started", |g| g, "start"),
    ("off", |g| g.off(), "off"),
    ("off comes before the agent", |g| g.off().on_codex(), "off"),
    ("the agent comes before a hold", |g| g.on_codex().history_gone(), "wrong-agent"),
    ("lost history", |g| g.history_gone(), "held damaged-state"),
    ("damaged picks", |g| { g.snapshot.settings_damage = Some(broken()); g.off() }, "held damaged-state"),
    ("its own damaged run", |g| { g.snapshot.live.damaged.push(("tidy".into(), broken())); g }, "held damaged-state"),
    ("another's damaged run", |g| { g.snapshot.live.damaged.push(("lint".into(), broken())); g }, "start"),

    ("a second early", |g| g.started(1 - HOUR), "not-yet 1"),
    ("on the second", |g| g.started(-HOUR), "start"),
    ("a start in the future", |g| g.started(400 * DAY), "not-yet 3600"),
    ("cron, switched on since", |g| g.cron("0 8 * * *", -60), "not-yet 82800"),
    ("cron, on the second", |g| g.cron("0 9 * * *", -60), "start"),
    ("cron, missed for days", |g| g.cron("0 8 * * *", -7 * DAY).started(-6 * DAY), "start"),
    ("cron, made up for", |g| g.cron("0 8 * * *", -7 * DAY).started(-60), "not-yet 82800"),
    ("cron, off in between", |g| g.cron("0 8 * * *", -60).started(-6 * DAY), "not-yet 82800"),

    ("the schedule comes before the cap", |g| g.started(0).running("tidy"), "not-yet 3600"),
    ("the cap comes before the check", |g| g.running("tidy").check(Check::SKIPPED), "cap-reached"),
    ("a slot to spare", |g| g.running("tidy").cap(2), "start"),
    ("another's run", |g| g.running("lint"), "start"),

    ("no check was run", |g| g.check(Check::SKIPPED), "unchecked"),
    ("a failed check", |g| g.check(Check::Failed("127".into())), "check-failed"),
    ("no work", |g| g.check(Check::NoWork("none".into())), "no-work"),
    ("work", |g| g.check(Check::Found(vec![work(Target::Whole)])), "start"),

    ("force, off and early", |g| g.forced().off().started(0), "start"),
    ("force, at the cap", |g| g.forced().running("tidy"), "cap-reached"),
    ("force, without work", |g| g.forced().check(Check::NoWork("none".into())), "no-work"),
    ("force, with lost history", |g| g.forced().history_gone(), "held damaged-state"),

    ("items within the cap", |g| g.cap(2).items([fresh(), fresh()]), "start more, start"),
    ("items past the cap", |g| g.items([fresh(), fresh()]), "start more, cap-reached"),
    ("a used key takes no slot", |g| g.items([had(Some(RunState::Ok)), fresh()]), "skipped, start"),
    ("a failed key", |g| g.items([had(Some(RunState::Failed))]), "skipped"),
    ("a failed key, forced", |g| g.forced().items([had(Some(RunState::Lost))]), "start"),
    ("a pruned key, forced", |g| g.forced().items([had(None)]), "skipped"),
    ("a missing branch", |g| g.items([item(Branch::Missing), fresh()]), "skipped, start"),
    ("a busy branch", |g| g.items([item(Branch::CheckedOut("/x".into())), fresh()]), "skipped, start more"),
    ("an unfetched branch", |g| g.items([item(Branch::Unknown("down".into())), fresh()]), "skipped, start more"),

    ("a resume", |g| g.items([resume(Some(RunState::Failed))]), "resume"),
    ("a resume of no run", |g| g.items([resume(None), fresh()]), "skipped, start"),
    ("a resume in flight", |g| g.items([resume(Some(RunState::Running)), fresh()]), "skipped, start more"),
    ("the same words", |g| g.delivered_resumes(-7 * DAY).items([resume(Some(RunState::Ok))]), "skipped"),
    ("the same words, later", |g| g.delivered_resumes(-8 * DAY).items([resume(Some(RunState::Ok))]), "resume"),

    ("one failure", |g| g.failed(1, -59), "held backoff 1"),
    ("one failure, on the second", |g| g.failed(1, -60), "start"),
    ("the top of the ladder", |g| g.failed(40, 0), "held backoff 21600"),
    ("a failure in the future", |g| g.failed(1, DAY), "held backoff 60"),
    ("a brake comes before the pace", |g| g.failed(2, 0).started(0), "held backoff 120"),
    ("failures, unbraked", |g| g.failed(5, 0).no_brake(), "start"),

    ("two fruitless runs", |g| g.check_only().no_commit_streaks(2, "digest"), "start"),
    ("three", |g| g.check_only().no_commit_streaks(3, "digest"), "held no-progress 60"),
    ("five", |g| g.check_only().no_commit_streaks(5, "digest"), "held no-progress 240"),
    ("five, on other output", |g| g.check_only().no_commit_streaks(5, "other"), "start"),
    ("five, unchecked", |g| g.check_only().no_commit_streaks(5, "digest").check(Check::SKIPPED), "held no-progress 240"),
    ("five, unbraked", |g| g.check_only().no_commit_streaks(5, "digest").no_brake(), "start"),
    ("five, with a pace", |g| g.no_commit_streaks(5, "digest").check(Check::Found(vec![work(Target::Whole)])), "start"),

    ("a usage limit", |g| g.no_brake().limited(Agent::ClaudeCode, 1), "held usage-limit 1"),
    ("at its reset", |g| g.limited(Agent::ClaudeCode, 0), "start"),
    ("the other agent's", |g| g.limited(Agent::Codex, HOUR), "start"),
    ("that of a resume's agent", |g| g.limited(Agent::Codex, 1).items([resume(Some(RunState::Ok)), fresh()]), "held usage-limit 1, start more"),

    ("99 runs without a pace", |g| g.check_only().spent(99, 0), "start"),
    ("100", |g| g.check_only().no_brake().spent(100, 0), "held budget 86400"),
    ("100, a day ago", |g| g.check_only().spent(100, -DAY), "start"),
    ("100, with more allowed", |g| g.check_only().spent(100, 0).runs_per_day(101), "start"),
    ("100, with a pace", |g| g.spent(100, 0), "start"),
    ("a budget that was lowered", |g| g.spent(2, -HOUR).spent(2, -60).runs_per_day(2), "held budget 86340"),
    ("items past a budget", |g| g.cap(3).runs_per_day(1).items([fresh(), fresh()]), "start more, held budget 86400"),
    ("dollars to spare", |g| g.spent(2, 0).usd_per_day(2.01), "start"),
    ("dollars spent", |g| g.spent(1, -HOUR).spent(1, 0).usd_per_day(2.0), "held budget 82800"),
    ("the project's runs in flight", |g| g.running("lint").project_max_running(1), "held budget"),

    ("force, under every brake", |g| g.forced().check_only().failed(3, 0).no_commit_streaks(3, "digest").limited(Agent::ClaudeCode, HOUR).spent(100, 0), "start"),
];

#[test]
fn the_table_holds() {
    for (name, change, want) in TABLE {
        let decisions = change(&mut Given::new()).decide();
        assert_eq!(decisions.iter().map(summary).collect::<Vec<_>>().join(", "), *want, "{name}");
        for decision in decisions {
            assert_eq!(decision.text.is_some(), decision.outcome.asks_for_run(), "{name}");
            assert!(!decision.message.is_empty(), "{name}");
        }
    }
}

#[test]
fn a_resume_is_on_its_records_agent() {
    let decisions = Given::new().items([resume(Some(RunState::Ok))]).decide();
    assert_eq!(decisions[0].agent, Agent::Codex);
}

#[test]
fn the_basis_moves_with_the_row_and_with_a_start() {
    let mut given = Given::new();
    let first = basis(&given.job, 0);
    assert_eq!(given.decide()[0].basis, first);
    assert_ne!(given.started(-DAY).decide()[0].basis, first);
    assert_ne!(basis(&given.check(Check::SKIPPED).job, 0), first);
}
