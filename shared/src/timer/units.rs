//! Writes the tick's command as a crontab line, systemd units or a launchd job.

use crate::base::child::quote;
use crate::base::exit::{Error, Exit, Result};
use crate::base::output;
use crate::base::places::{jsc_home, show, sibling, var};
use crate::wire::words;

/// The comment at the end of jsc's crontab line, by which the line is recognized.
pub(crate) const MARK: &str = "# jsc-tick";
const ARGUMENTS: [&str; 3] = ["--all", "--for", "58s"];

words! {
    /// What calls the tick every minute.
    pub enum Clock {
        Cron = "cron",
        Systemd = "systemd",
        Launchd = "launchd",
    }
}

/// The tick, and the environment that it is to have.
pub(crate) struct TickCommand {
    program: String,
    pub variables: [(&'static str, String); 2],
}

impl Clock {
    /// Prints the configuration for this clock.
    pub fn print(self) -> Result<Exit> {
        let call = TickCommand::current()?;
        let text = match self {
            Clock::Cron => call.cron_line() + "\n",
            Clock::Systemd => call.systemd_units(),
            Clock::Launchd => call.launchd_job(),
        };
        output::relay(text.as_bytes()).map(|()| Exit::DONE)
    }
}

impl TickCommand {
    pub(crate) fn current() -> Result<TickCommand> {
        let path = var("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        // Relative folders would mean something else under the clock. Repeated ones are dropped
        // because cron limits the length of a line.
        let dirs: indexmap::IndexSet<_> =
            path.split(':').filter(|dir| dir.starts_with('/')).collect();
        let path = Vec::from_iter(dirs).join(":");
        let call = TickCommand {
            program: show(&sibling("jsc-tick")?),
            variables: [("PATH", path), ("JSC_HOME", show(&jsc_home()?))],
        };
        let values = [&call.variables[0].1, &call.variables[1].1, &call.program];
        match values.iter().find(|value| {
            value.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER)
        }) {
            Some(value) => Err(Error::input(format!(
                "no clock can be given a path with a control character, or not in UTF-8: {value}"
            ))),
            None => Ok(call),
        }
    }

    pub(crate) fn cron_line(&self) -> String {
        // Cron reads `%` as a newline and `\\` as one backslash, before the shell sees the line.
        let word = |text: &str| {
            text.split('\\').map(quote).collect::<Vec<_>>().join(r"'\'").replace('%', r"\%")
        };
        let variables = self
            .variables
            .each_ref()
            .map(|(name, value)| format!("{name}={}", word(value)))
            .join(" ");
        format!("* * * * * {variables} {} {} {MARK}", word(&self.program), ARGUMENTS.join(" "))
    }

    fn systemd_units(&self) -> String {
        let word = |text: &str| {
            format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
        };
        let variables = self
            .variables
            .each_ref()
            .map(|(name, value)| word(&format!("{name}={value}")))
            .join(" ");
        format!(
            "# ~/.config/systemd/user/jsc-tick.service
[Unit]
Description=Start the scheduled agent runs that are due

[Service]
Type=oneshot
Environment={variables}
ExecStart=/usr/bin/env {} {}
# Runs outlive the tick that starts them.
KillMode=process

# ~/.config/systemd/user/jsc-tick.timer
[Unit]
Description=Run jsc-tick every minute

[Timer]
OnCalendar=minutely
AccuracySec=1s

[Install]
WantedBy=timers.target
",
            word(&self.program).replace('$', "$$"),
            ARGUMENTS.join(" "),
        )
    }

    fn launchd_job(&self) -> String {
        let string = |text: &str| {
            format!(
                "<string>{}</string>",
                text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
            )
        };
        let arguments: String = [&*self.program]
            .into_iter()
            .chain(ARGUMENTS)
            .map(|word| format!("\n    {}", string(word)))
            .collect();
        let variables = self
            .variables
            .each_ref()
            .map(|(name, value)| format!("\n    <key>{name}</key>{}", string(value)))
            .concat();
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- ~/Library/LaunchAgents/jsc-tick.plist -->
<plist version="1.0">
<dict>
  <key>Label</key><string>jsc-tick</string>
  <key>ProgramArguments</key>
  <array>{arguments}
  </array>
  <key>EnvironmentVariables</key>
  <dict>{variables}
  </dict>
  <key>StartInterval</key><integer>60</integer>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
"#
        )
    }
}
