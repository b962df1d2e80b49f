//! Sums the runs of a `runs` document by job, project or day.

use super::{documents::Documents, record::LooseRecord};
use crate::wire::{RunState, words};
use jsc_base::zone;
use serde::Serialize;
use std::collections::BTreeMap;

words! {
    pub(super) enum Grouping {
        Job = "command",
        Project = "project",
        Day = "day",
    }
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Group {
    pub key: Option<String>,
    pub runs: u64,
    pub failed: u64,
    /// These three are `None` if a run has no `review` key, as when a script has left it out.
    pub open: Option<u64>,
    pub merged: Option<u64>,
    pub dropped: Option<u64>,
    /// The sum of the costs that are known.
    pub cost_usd: Option<f64>,
    pub usd_per_merged: Option<f64>,
    /// How many runs have no known cost.
    pub cost_unknown: u64,
}

/// Returns the groups in the order of their keys, or `None` if the runs are unknown.
pub(super) fn sum(documents: &Documents<'_>, by: Grouping) -> Option<Vec<Group>> {
    // `jsc-runs` prints nothing if it selects nothing.
    let runs = documents.get("runs");
    if runs.has_null() || !(runs.is_supplied() || documents.is_empty) {
        return None;
    }
    let mut groups = BTreeMap::new();
    runs.each(|run| {
        let key = match by {
            Grouping::Job => run.command.text().map(String::from),
            Grouping::Project => run.project.text().map(String::from),
            Grouping::Day => {
                run.started_at.time().map(|time| time.in_zone(zone::local()).date().to_string())
            }
        };
        groups.entry(key.clone()).or_insert_with(|| Group::new(key)).add(run);
    });
    let rounded = |usd: f64| (usd * 1e6).round() / 1e6;
    for group in groups.values_mut() {
        let both = group.cost_usd.zip(group.merged.filter(|it| *it > 0));
        group.usd_per_merged = both.map(|(usd, merged)| rounded(usd / merged as f64));
        group.cost_usd = group.cost_usd.map(rounded);
    }
    Some(groups.into_values().collect())
}

impl Group {
    fn new(key: Option<String>) -> Group {
        Group { key, open: Some(0), merged: Some(0), dropped: Some(0), ..Group::default() }
    }

    fn add(&mut self, run: &LooseRecord<'_>) {
        self.runs += 1;
        self.failed += u64::from(
            run.state.text().and_then(|state| state.parse().ok()).is_some_and(RunState::is_failure),
        );
        for (count, review) in
            [(&mut self.open, "open"), (&mut self.merged, "merged"), (&mut self.dropped, "dropped")]
        {
            *count = run.review.0.and(*count).map(|count| count + u64::from(run.review.is(review)));
        }
        match run.cost_usd.number().filter(|usd| usd.is_finite()) {
            Some(usd) => *self.cost_usd.get_or_insert(0.0) += usd,
            None => self.cost_unknown += 1,
        }
    }
}
