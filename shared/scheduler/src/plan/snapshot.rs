//! Everything that a decision depends on besides the job and its check, read at one moment.

use crate::results::{Need, Reader, Results};
use crate::store::pause::PauseState;
use crate::store::project::all_states;
use crate::store::shared_state::{RunOwner, Shared};
use crate::store::{
    Budget, Claim, Context, Fleet, History, LiveLedger, Loaded, SettingsFile, Share, TickNotes,
    Usage, UsageLimit, file, keys,
};
use jsc_base::Environment;
use jsc_base::{Result, Time};
use jsc_filters::wire::{Agent, Job, Problem};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub now: Time,
    pub settings: SettingsFile,
    pub live: LiveLedger,
    pub seen: TickNotes,
    pub pause_state: PauseState,
    pub limits: BTreeMap<Agent, Loaded<UsageLimit>>,
    /// Each agent's usage figures. They are read only if a reserve is set.
    pub usage: BTreeMap<Agent, Loaded<Usage>>,
    /// What has changed in the files of each pinned job.
    pub changed: BTreeMap<String, String>,
    /// The jobs that must not run with what is checked out. See [`super::note_strangers`].
    pub strangers: BTreeMap<String, super::Stranger>,
    /// `None` unless the project is shared, and its file can be read.
    pub share: Option<Share>,
    pub share_damage: Option<Problem>,
    /// The settings cannot be read, and are empty here.
    pub settings_damage: Option<Problem>,
    /// The ledger cannot be read, and is empty here.
    pub ledger_damage: Option<Problem>,
    /// `$JSC_HOME/env` cannot be read.
    pub env_damage: Option<Problem>,
    /// Why the sandbox did not hold when each of these jobs last tried to start.
    pub no_sandbox: BTreeMap<String, String>,
    /// A job was read while git may have been switching branches, so `strangers` cannot be trusted.
    pub is_mid_switch: bool,
    /// The other files that cannot be read.
    pub other_damage: Vec<Problem>,
    /// The job of each open result. See [`Snapshot::complete`].
    pub open_results: Loaded<Vec<String>>,
    /// The ledgers of the machine's other projects. See [`Snapshot::complete`].
    pub other_projects: Vec<Loaded<LiveLedger>>,
}

fn split<T: Default>(loaded: Loaded<T>) -> (T, Option<Problem>) {
    loaded.map_or_else(|problem| (T::default(), Some(problem)), |value| (value, None))
}

impl Snapshot {
    pub(crate) fn read(context: &Context) -> Result<Snapshot> {
        let project = &context.project;
        let (settings, settings_damage) = split(SettingsFile::load(&project.state));
        let (live, ledger_damage) = split(LiveLedger::read(&project.state));
        let (seen, seen_damage) = split(TickNotes::load(&project.state));

        let (mut limits, mut usage) = (BTreeMap::new(), BTreeMap::new());
        for agent in Agent::ALL {
            if settings.any(|settings| settings.reserve.is_some()) {
                usage.extend(Usage::load(agent)?.transpose().map(|figures| (agent, figures)));
            }
            limits.extend(UsageLimit::load(agent)?.transpose().map(|limit| (agent, limit)));
        }
        let changes =
            |name: &String| Some((name.clone(), settings.pin(name)?.changes(&project.root)?));
        let changed = settings.on().filter_map(changes).collect();
        let (mut share, share_damage) =
            split(settings.shared_ref.as_ref().map(|_| Share::load(&project.state)).transpose());
        if let Some(share) = &mut share {
            context.update_view(share);
        }
        let no_sandbox = std::fs::read(crate::store::paths::no_sandbox(&project.state))
            .ok()
            .and_then(|it| serde_json::from_slice(&it).ok())
            .unwrap_or_default();
        let env_damage = Environment::damage()?.map(Problem::from);
        // The clock is read last, so that no time in the files can be later than `now`.
        let now = Time::now()?;
        let pause_state = Fleet::here()?.pause_state(now);
        let limit_damage =
            limits.values().filter_map(|limit: &Loaded<_>| limit.as_ref().err().cloned());
        let other_damage = [seen_damage, pause_state.damage.clone(), share_damage.clone()]
            .into_iter()
            .flatten()
            .chain(limit_damage)
            .collect();
        #[rustfmt::skip]
        let snapshot = Snapshot {
            now, settings, live, seen, pause_state, limits, usage, changed, share, share_damage, settings_damage,
            ledger_damage, env_damage, other_damage,
            open_results: Ok(Vec::new()), other_projects: Vec::new(), strangers: BTreeMap::new(), no_sandbox,
            is_mid_switch: false,
        };
        Ok(snapshot)
    }

    /// Adds what only `--max-open` and the machine's budgets need. That is too costly for an idle tick,
    /// and until it is added those two rules hold nothing back that this project's ledger would not.
    pub(crate) fn complete(mut self, context: &Context, reader: Reader) -> Result<Snapshot> {
        let state = &context.project.state;
        if self.settings.any(|settings| settings.max_open.is_some()) {
            let results = Results::read_with(context, &self.live, Need::Waiting, reader);
            self.open_results = results
                .map(|results| results.open().map(|entry| entry.run.job.clone()).collect())
                .map_err(|error| {
                    file::damage(state, format!("the open results cannot be counted: {error}"))
                });
        }
        if self.settings.global.budget != Budget::default() {
            self.other_projects = all_states()?
                .iter()
                .filter(|other| *other != state)
                .map(|other| LiveLedger::read(other))
                .collect();
        }
        Ok(self)
    }

    /// The hold on a job whose sandbox was last found not to hold, unless that has been switched off.
    pub(crate) fn sandbox_refusal(&self, job: &str) -> Option<super::decide::Refusal> {
        let is_wanted =
            || self.settings.confinement(job).mode != crate::store::settings::SandboxMode::Off;
        let why = self.no_sandbox.get(job).filter(|_| is_wanted())?;
        Some(super::decide::Refusal::held(
            jsc_filters::wire::Hold::NoSandbox,
            format!("Held, because {why}."),
            None,
        ))
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        let records = self.live.damaged.iter().map(|(_, problem)| problem);
        self.settings_damage
            .iter()
            .chain(&self.ledger_damage)
            .chain(records)
            .chain(&self.env_damage)
            .chain(&self.other_damage)
            .cloned()
            .collect()
    }

    /// Whether the job's runs are claimed on the shared ref. Automations never are.
    pub(crate) fn is_shared(&self, job: &Job) -> bool {
        self.settings.shared_ref.is_some() && job.is_skill()
    }

    /// What the shared ref says of a job, as last seen.
    pub(crate) fn shared(&self, job: &Job) -> Option<&Shared> {
        if !self.is_shared(job) {
            return None;
        }
        self.share.as_ref()?.view.shared_state.jobs.get(&job.name)
    }

    /// Returns the job's name, followed by the names that it has adopted.
    fn names<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a String> {
        let former = self.settings.jobs.get(&job.name).map(|settings| &settings.former_names);
        std::iter::once(&job.name).chain(former.into_iter().flatten().rev())
    }

    /// Returns the hash under which a `for` key was used, which may be that of a former name.
    pub(crate) fn key_hash(&self, job: &Job, key: &str) -> String {
        let is_used = |hash: &String| {
            self.live.run_for(hash) != Ok(None) || self.shared_key(job, hash).is_some()
        };
        let own = keys::hash(&job.name, key);
        let used = self.names(job).skip(1).map(|name| keys::hash(name, key)).find(is_used);
        match used {
            Some(former) if !is_used(&own) => former,
            _ => own,
        }
    }

    /// Returns the run that the shared ref lists for a `for` key, under any of the job's names.
    pub(crate) fn shared_key(&self, job: &Job, hash: &str) -> Option<&RunOwner> {
        if !self.is_shared(job) {
            return None;
        }
        let jobs = &self.share.as_ref()?.view.shared_state.jobs;
        self.names(job).find_map(|name| jobs.get(name)?.keys.get(hash))
    }

    /// A job's history, with the starts of other machines.
    pub(crate) fn history(&self, job: &Job) -> History {
        let mut history = self.live.ledger.jobs.get(&job.name).cloned().unwrap_or_default();
        if let Some(shared) = self.shared(job) {
            history.starts = history.starts.wrapping_add(shared.starts);
            history.last_start = history.last_start.max(shared.last_start);
            history.last_run = history.last_run.max(shared.last_run);
            history.last_success = history.last_success.max(shared.last_success);
        }
        if let Some(since) = history.retry_since {
            history.last_run = history.last_run.min(Some(since));
            history.last_success = history.last_success.min(Some(since));
        }
        history
    }

    /// The slots of a job that other machines hold.
    pub(crate) fn foreign_claims(&self, job: &Job) -> impl Iterator<Item = &Claim> {
        let is_ours = |claim: &Claim| {
            self.share.as_ref().is_some_and(|share| share.is_ours(&claim.run))
                || self.live.was_open(&claim.run)
        };
        self.shared(job)
            .into_iter()
            .flat_map(|shared| shared.living(self.now))
            .filter(move |claim| !is_ours(claim))
    }

    /// How many of a job's slots this machine holds.
    pub(crate) fn in_flight(&self, job: &str) -> usize {
        self.live.ledger.open.iter().filter(|open| open.job == job).count()
    }
}

#[cfg(any(test, fuzzing))]
impl Snapshot {
    /// A project in which nothing has been set or run.
    pub(crate) fn empty(now: Time) -> Snapshot {
        Snapshot {
            now,
            settings: SettingsFile::default(),
            live: LiveLedger::default(),
            seen: TickNotes::default(),
            pause_state: PauseState::default(),
            limits: BTreeMap::new(),
            usage: BTreeMap::new(),
            changed: BTreeMap::new(),
            strangers: BTreeMap::new(),
            share: None,
            share_damage: None,
            settings_damage: None,
            ledger_damage: None,
            env_damage: None,
            other_damage: Vec::new(),
            no_sandbox: BTreeMap::new(),
            is_mid_switch: false,
            open_results: Ok(Vec::new()),
            other_projects: Vec::new(),
        }
    }
}
