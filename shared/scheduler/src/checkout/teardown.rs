//! The teardown command, which undoes what a setup command has made outside its checkout.
//!
//! It is written down before the setup command runs, so that whoever clears up after a crash runs it too.

use super::Checkout;
use crate::program::{Role, Site, Wait};
use crate::store::Confinement;
use jsc_base::{Bounds, Limit, Result, atomic, read_regular, text};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Serialize, Deserialize)]
struct Pending {
    line: String,
    variables: Vec<(String, String)>,
    confinement: Confinement,
}

impl Checkout<'_> {
    /// Notes that the command is due, with the variables that the setup command gets at this site.
    pub(crate) fn owe_teardown(&self, line: Option<&str>, site: &Site<'_>) -> Result<()> {
        let Some(line) = line else { return Ok(()) };
        let pending = Pending {
            line: line.into(),
            variables: site.variables.clone(),
            confinement: self.confinement.clone(),
        };
        atomic::write(&self.own_file("teardown"), &crate::store::file::bytes(&pending)?)
    }

    /// Runs the command if it is due, once. Returns what it printed, and how it failed if it did.
    pub(crate) fn tear_down(&self) -> Option<String> {
        let path = self.own_file("teardown");
        let Pending { line, variables, confinement } =
            serde_json::from_slice(&read_regular(&path, Limit::mib(1)).ok()?).ok()?;
        let site = Checkout { confinement, sandbox: Default::default(), ..self.clone() }
            .site()
            .map(|site| Site { variables, ..site });
        let bounds =
            Bounds { timeout: TIMEOUT, limit: Limit::kib(64), keeps_end: true, interrupt: None };
        let ran = site.map(|site| site.shell(Role::Teardown, &line).run(Wait::Within(bounds)));
        let _ = atomic::remove(&path);
        let account = match ran {
            Ok(ran) if ran.succeeded() => text::lossy(&ran.stdout).into(),
            Ok(ran) => format!("{}[the teardown command {}]", text::lossy(&ran.stdout), ran.status),
            Err(error) => format!("[the teardown command could not be run: {error}]"),
        };
        Some(self.repo.git.env.redact(format!("[teardown: {line}]\n{account}").trim_end()))
    }
}
