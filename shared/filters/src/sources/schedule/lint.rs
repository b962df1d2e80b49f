//! Warns about checks that are valid but would start runs, and so spend money, by mistake.

use crate::wire::{Code, Job, Problem};

/// The jsc tools that always print something, each with the flags that make it print only on a
/// match.
const SOURCES: [(&str, &[&str]); 6] = [
    ("jsc-heartbeat", &["--stale", "--quiet", "-q"]),
    ("jsc-tasks", &["--failing", "--overdue", "--broken", "--state", "--kind", "--since"]),
    ("jsc-runs", &["--failing", "--command", "--state", "--review", "--for", "--since", "--log"]),
    ("jsc-schedule", &["--match"]),
    ("jsc-sessions", &[]),
    ("jsc-status", &[]),
];

pub(super) fn always_due(job: &Job, path: &str) -> Option<Problem> {
    let when = job.when.as_deref()?;
    let piped = when.strip_suffix("jsc-due").and_then(|rest| rest.trim_end().strip_suffix('|'));
    let line = piped.unwrap_or(when);
    if line.contains(['|', ';', '&', '\n', '>', '`', '(']) {
        return None;
    }
    let mut words = line.split_whitespace().skip_while(|word| word.contains('='));
    let program = words.next()?.rsplit('/').next()?;
    let (_, selecting) = SOURCES.iter().find(|(source, _)| *source == program)?;
    if words.any(|word| selecting.contains(&word.split('=').next().unwrap_or(word))) {
        return None;
    }
    let fix = selecting
        .first()
        .map_or("filter its output".into(), |flag| format!("add a flag such as {flag}"));
    let message =
        format!("`{}` is due at every tick, as {program} always prints something: {fix}", job.name);
    Some(Problem::new(Code::AlwaysDue, message, path))
}
