//! What the sandbox has refused a command, worded with the command that would allow it.

use jsc_base::{child::quote, text::first_few};
use jsc_sandbox::Refusals;
use serde::{Deserialize, Serialize};
use std::fmt;

/// How many of each kind a message names. The log has all of them.
const MOST: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refused {
    /// The job whose settings would have to change.
    #[serde(rename = "command")]
    pub job: String,
    #[serde(flatten)]
    pub refusals: Refusals,
}

impl Refused {
    /// One line of the log for each refusal.
    pub(crate) fn log_lines(&self) -> impl Iterator<Item = String> {
        let Refusals { hosts, exposable, private } = &self.refusals;
        hosts.iter().chain(exposable).chain(private).map(|it| format!("[refused: {it}]"))
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Refusals { hosts, exposable, private } = &self.refusals;
        let (mut names, mut flags) = (Vec::new(), String::new());
        for (flag, values) in [("--reach", hosts), ("--expose", exposable)] {
            names.extend(first_few(values.clone(), MOST));
            flags.extend(values.iter().take(MOST).map(|value| format!(" {flag} {}", quote(value))));
        }
        let mut sentences = Vec::new();
        if !names.is_empty() {
            let (names, job) = (names.join(", "), quote(&self.job));
            sentences.push(format!("{names}, which `jsc-set {job}{flags}` would allow"));
        }
        if !private.is_empty() {
            let names = first_few(private.clone(), MOST).join(", ");
            sentences.push(format!("{names}, which is not safe to let in"));
        }
        write!(f, "the sandbox refused {}", sentences.join(", and "))
    }
}
