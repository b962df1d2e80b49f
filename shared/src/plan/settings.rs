//! Resolves a command's settings from its own picks, then the project's, then its row.

use super::pace::Pace;
use crate::store::picks::{CheckoutKind, PacePick, Permissions, Picks, PicksFile, Publish};
use crate::store::record::RunConfig;
use crate::wire::schedule::Command;

const MAX_RUNTIME: i64 = 2 * 3600;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub pace: Pace,
    pub cap: u32,
    /// Whether the command waits after failures, and after runs that made no commit.
    pub brake: bool,
    pub checkout: CheckoutKind,
    pub config: RunConfig,
}

impl Settings {
    pub(crate) fn of(command: &Command, picks: &PicksFile) -> Settings {
        let own = picks.commands.get(&command.name);
        let layers = || own.into_iter().chain([&picks.project]);
        fn first<'a, T>(
            layers: impl IntoIterator<Item = &'a Picks>,
            pick: impl Fn(&'a Picks) -> Option<T>,
        ) -> Option<T> {
            layers.into_iter().find_map(pick)
        }
        let agent = first(layers(), |picks| picks.agent).unwrap_or(command.home_agent);
        let model = first(layers(), |picks| picks.models.get(&agent));
        // A row's deadline overrides the project's, since the row's author knows how long its work
        // takes.
        let max_runtime = |picks: &Picks| picks.max_runtime.map(|span| span.seconds());
        let max_runtime =
            first(own, max_runtime).or(command.max_runtime_seconds).or(max_runtime(&picks.project));
        let usable = |pace: &&PacePick| **pace != PacePick::Work || command.when.is_some();
        Settings {
            pace: pace(first(layers(), |picks| picks.pace.as_ref().filter(usable)), command),
            cap: first(layers(), |picks| picks.agents).unwrap_or(command.cap),
            brake: first(layers(), |picks| picks.brake).unwrap_or(true),
            checkout: first(layers(), |picks| picks.checkout).unwrap_or(CheckoutKind::Fresh),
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
        None => {
            command.every.map(Pace::Every).or(command.cron.as_ref().map(cron)).unwrap_or(Pace::Work)
        }
    }
}
