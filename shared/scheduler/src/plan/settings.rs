//! Resolves a job's settings from its own settings, then the project's, the machine's and its row.

use super::{Recurrence, Snapshot};
use crate::store::{
    CheckoutKind, RecurrenceSetting, RunConfig, SettingsFile,
    settings::{AgentChoice, ranks::Ranks},
};
use jsc_filters::sources::Window;
use jsc_filters::wire::{Agent, Job, queue::TaskSettings};

#[derive(Clone, Debug)]
pub(crate) struct JobSettings {
    pub recurrence: Recurrence,
    pub cap: u32,
    /// Whether the job waits after failures, and after runs that made no commit.
    pub brake: bool,
    pub follow: bool,
    pub checkout: CheckoutKind,
    pub window: Option<Window>,
    pub reserve: Option<u32>,
    pub retries: u32,
    pub config: RunConfig,
    /// What a run starts with while its agent is at the usage limit.
    pub fallback: Option<RunConfig>,
    /// The usual agent, if that is at its limit and `config` is therefore the fallback's.
    pub stands_in_for: Option<Agent>,
}

impl JobSettings {
    pub(crate) fn of(job: &Job, settings: &SettingsFile) -> JobSettings {
        let ranks = Ranks::of(job, settings);
        let recurrences = ranks.setting(|settings| &settings.recurrence);
        let usable = |recurrence: &&RecurrenceSetting| {
            **recurrence != RecurrenceSetting::Work || job.when.is_some()
        };
        let chosen = match job.at {
            // A default schedule must not make a job repeat that was meant to run once.
            Some(_) => recurrences.own.and_then(Option::as_ref).filter(usable),
            None => recurrences.all().flatten().find(usable),
        };
        let config = RunConfig::of(ranks);
        // A limit holds all of an agent's models, and never a runner.
        let fallback = ranks.setting(|settings| &settings.fallback).first();
        let fallback =
            fallback.filter(|choice| choice.agent != config.agent && config.runner.is_none());
        JobSettings {
            recurrence: recurrence(chosen, job),
            cap: ranks.setting(|settings| &settings.agents).first().unwrap_or(job.cap),
            brake: ranks.setting(|settings| &settings.brake).first().unwrap_or(true),
            follow: ranks.setting(|settings| &settings.follow).first().unwrap_or(false),
            checkout: ranks
                .setting(|settings| &settings.checkout)
                .first()
                .unwrap_or(CheckoutKind::Fresh),
            window: ranks.setting(|settings| &settings.window).first(),
            reserve: ranks.setting(|settings| &settings.reserve).first(),
            retries: ranks.setting(|settings| &settings.retries).first().unwrap_or(0),
            config,
            fallback: fallback.map(|choice| ranks.config_with(choice)),
            stands_in_for: None,
        }
    }

    /// The settings of a task that has some of its own. One that names its agent waits for that agent,
    /// and so has no fallback.
    pub(crate) fn of_task(job: &Job, file: &SettingsFile, task: &TaskSettings) -> JobSettings {
        let mut settings = JobSettings::of(job, file);
        if let Some(agent) = task.agent {
            let choice = AgentChoice { agent, model: task.model.clone() };
            settings.config = Ranks::of(job, file).config_with(choice);
            settings.fallback = None;
        }
        if task.effort.is_some() {
            settings.config.effort.clone_from(&task.effort);
        }
        if let Some(span) = task.max_runtime {
            settings.config.max_runtime_seconds = span.seconds();
            if let Some(fallback) = &mut settings.fallback {
                fallback.max_runtime_seconds = span.seconds();
            }
        }
        settings
    }

    /// The settings that a new run would start with now. If the fallback is at its limit too, they are
    /// those of the agent whose limit ends first.
    pub(crate) fn for_new_run(job: &Job, snapshot: &Snapshot, task: &TaskSettings) -> JobSettings {
        let mut settings = JobSettings::of_task(job, &snapshot.settings, task);
        let free_from = |agent| match snapshot.limits.get(&agent) {
            Some(Ok(limit)) => limit.until.max(snapshot.now),
            _ => snapshot.now,
        };
        let usual = settings.config.agent;
        let stand_in = settings.fallback.take_if(|fallback| {
            job.able_agents.contains(&fallback.agent)
                && free_from(fallback.agent) < free_from(usual)
        });
        if let Some(config) = stand_in {
            settings.config = config;
            settings.stands_in_for = Some(usual);
        }
        settings
    }
}

fn recurrence(setting: Option<&RecurrenceSetting>, job: &Job) -> Recurrence {
    let cron = |text: &String| Recurrence::Cron { text: text.clone(), zone: job.timezone.clone() };
    match setting {
        Some(RecurrenceSetting::Work) => Recurrence::Work,
        Some(RecurrenceSetting::Every(span)) => Recurrence::Every(*span),
        Some(RecurrenceSetting::Cron(text)) => cron(text),
        None => {
            let repeating = job.every.map(Recurrence::Every).or(job.cron.as_ref().map(cron));
            repeating.or(job.at.map(Recurrence::Once)).unwrap_or(Recurrence::Work)
        }
    }
}
