//! Resolves a command's settings from its own picks, then the project's, the machine's and its row.

use super::pace::Pace;
use crate::base::span::Span;
use crate::sources::window::Window;
use crate::store::picks::{CheckoutKind, PacePick, Permissions, Picks, PicksFile, Publish};
use crate::store::run_config::RunConfig;
use crate::wire::schedule::Command;

const MAX_RUNTIME: i64 = 2 * 3600;
const FIX_ROUNDS: u32 = 2;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub pace: Pace,
    pub cap: u32,
    /// Whether the command waits after failures, and after runs that made no commit.
    pub brake: bool,
    pub checkout: CheckoutKind,
    pub window: Option<Window>,
    pub reserve: Option<u32>,
    pub retries: u32,
    pub config: RunConfig,
}

impl Settings {
    pub(crate) fn of(command: &Command, picks: &PicksFile) -> Settings {
        let own = picks.commands.get(&command.name);
        let layers: Vec<_> = picks.layers(&command.name).collect();
        let layers = || layers.iter().copied();
        fn first<'a, T>(
            layers: impl IntoIterator<Item = &'a Picks>,
            pick: impl Fn(&'a Picks) -> Option<T>,
        ) -> Option<T> {
            layers.into_iter().find_map(pick)
        }
        let agent = first(layers(), |picks| picks.agent).unwrap_or(command.home_agent);
        let model = first(layers(), |picks| picks.models.get(&agent));
        // For these keys the row overrides the project's picks, since its author knows the work best.
        fn ranked<T>(
            own: Option<&Picks>,
            row: Option<T>,
            picks: &PicksFile,
            pick: impl Fn(&Picks) -> Option<T>,
        ) -> Option<T> {
            own.and_then(&pick)
                .or(row)
                .or_else(|| pick(&picks.project))
                .or_else(|| pick(&picks.global))
        }
        let max_runtime = ranked(own, command.max_runtime_seconds, picks, |picks| {
            picks.max_runtime.map(Span::seconds)
        });
        let protected = layers().flat_map(|picks| &picks.protect).chain(&command.protect);
        // A default pace must not make a command repeat that was meant to run once.
        let pace_layers: Vec<_> =
            if command.at.is_some() { own.into_iter().collect() } else { layers().collect() };
        let usable = |pace: &&PacePick| **pace != PacePick::Work || command.when.is_some();
        Settings {
            pace: pace(first(pace_layers, |picks| picks.pace.as_ref().filter(usable)), command),
            cap: first(layers(), |picks| picks.agents).unwrap_or(command.cap),
            brake: first(layers(), |picks| picks.brake).unwrap_or(true),
            checkout: first(layers(), |picks| picks.checkout).unwrap_or(CheckoutKind::Fresh),
            window: first(layers(), |picks| picks.window.clone()),
            reserve: first(layers(), |picks| picks.reserve),
            retries: first(layers(), |picks| picks.retries).unwrap_or(0),
            config: RunConfig {
                agent,
                model: model
                    .or(command.model.as_ref().filter(|_| agent == command.home_agent))
                    .cloned(),
                publish: first(layers(), |picks| picks.publish).unwrap_or(Publish::Commit),
                permissions: first(layers(), |picks| picks.permissions)
                    .unwrap_or(Permissions::Edit),
                allow: layers().flat_map(|picks| picks.allow.clone()).collect(),
                runner: first(layers(), |picks| picks.runner.clone()),
                max_runtime_seconds: max_runtime.unwrap_or(MAX_RUNTIME),
                base: ranked(own, command.base.clone(), picks, |picks| picks.base.clone()),
                setup: ranked(own, command.setup.clone(), picks, |picks| picks.setup.clone()),
                verify: ranked(own, command.verify.clone(), picks, |picks| picks.verify.clone()),
                fix_rounds: first(layers(), |picks| picks.fix_rounds).unwrap_or(FIX_ROUNDS),
                protect: protected.cloned().collect(),
                tests: layers()
                    .map(|picks| &picks.tests)
                    .find(|tests| !tests.is_empty())
                    .cloned()
                    .unwrap_or_default(),
                pr_with: first(layers(), |picks| picks.pr_with.clone()),
                usd_per_run: first(layers(), |picks| picks.usd_per_run),
                effort: first(layers(), |picks| picks.effort.clone()),
            },
        }
    }
}

fn pace(pick: Option<&PacePick>, command: &Command) -> Pace {
    let cron = |text: &String| Pace::Cron { text: text.clone(), zone: command.timezone.clone() };
    match pick {
        Some(PacePick::Work) => Pace::Work,
        Some(PacePick::Every(span)) => Pace::Every(*span),
        Some(PacePick::Cron(text)) => cron(text),
        None => command
            .every
            .map(Pace::Every)
            .or(command.cron.as_ref().map(cron))
            .or(command.at.map(Pace::Once))
            .unwrap_or(Pace::Work),
    }
}
