//! The table of `jsc-report --by`.

use super::Style;
use super::grid::{Cell, Grid, Tone};
use crate::report::groups::{Group, Grouping};
use crate::report::{dollars, line::or_unknown};

pub(in crate::report) fn render(groups: Option<&[Group]>, by: Grouping, style: Style) -> String {
    let Some(groups) = groups else { return "runs  ?\n".into() };
    let name = if by == Grouping::Job { "job".into() } else { by.to_string() };
    let mut grid =
        Grid::headed(&[&name, "runs", "failed", "open", "merged", "dropped", "cost", "per merge"])
            .clipping(&[0]);
    for group in groups {
        let count = |count: Option<u64>| Cell::new(or_unknown(count));
        let money = |usd: Option<f64>| match usd {
            Some(usd) if group.cost_unknown > 0 => Cell::new(format!("{} + ?", dollars(usd))),
            usd => Cell::new(or_unknown(usd.map(dollars))),
        };
        grid.push(vec![
            Cell::new(or_unknown(group.key.as_ref())),
            count(Some(group.runs)),
            count(Some(group.failed)).toned(if group.failed > 0 { Tone::Bad } else { Tone::Plain }),
            count(group.open),
            count(group.merged),
            count(group.dropped),
            money(group.cost_usd),
            if group.merged == Some(0) { Cell::new("-") } else { money(group.usd_per_merged) },
        ]);
    }
    grid.render(style)
}
