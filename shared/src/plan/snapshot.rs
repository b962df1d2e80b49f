//! Everything that a decision depends on besides the command and its check, read at one moment.

use crate::base::clock::Time;
use crate::base::exit::Result;
use crate::store::file::Loaded;
use crate::store::journal::Seen;
use crate::store::ledger::History;
use crate::store::pause::{Fleet, Halt};
use crate::store::picks::PicksFile;
use crate::store::project::Project;
use crate::store::standing::Standing;
use crate::wire::problem::Problem;

#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub now: Time,
    pub picks: PicksFile,
    pub standing: Standing,
    pub seen: Seen,
    pub halt: Halt,
    /// The picks cannot be read, and are empty here.
    pub picks_damage: Option<Problem>,
    /// The ledger cannot be read, and is empty here.
    pub ledger_damage: Option<Problem>,
    /// Damage that stops nothing.
    pub other_damage: Vec<Problem>,
}

fn split<T: Default>(loaded: Loaded<T>) -> (T, Option<Problem>) {
    loaded.map_or_else(|problem| (T::default(), Some(problem)), |value| (value, None))
}

impl Snapshot {
    pub(crate) fn read(project: &Project) -> Result<Snapshot> {
        let (picks, picks_damage) = split(PicksFile::load(&project.state));
        let (standing, ledger_damage) = split(Standing::read(&project.state));
        let (seen, seen_damage) = split(Seen::load(&project.state));

        // Last, so that nothing that was read can be later than now.
        let now = Time::now()?;
        let halt = Fleet::here()?.halt(now);
        let other_damage = seen_damage.into_iter().chain(halt.damage.clone()).collect();
        Ok(Snapshot { now, halt, picks, standing, seen, picks_damage, ledger_damage, other_damage })
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        let records = self.standing.damaged.iter().map(|(_, problem)| problem);
        self.picks_damage
            .iter()
            .chain(&self.ledger_damage)
            .chain(records)
            .chain(&self.other_damage)
            .cloned()
            .collect()
    }

    /// A command's history; empty if it has none.
    pub(crate) fn history(&self, command: &str) -> History {
        self.standing.ledger.commands.get(command).cloned().unwrap_or_default()
    }

    /// How many of a command's slots are taken.
    pub(crate) fn in_flight(&self, command: &str) -> usize {
        self.standing.ledger.open.iter().filter(|open| open.command == command).count()
    }
}
