//! Adds and removes jsc's line in the user's crontab. Every other line stays, byte for byte.

use super::units::{LONGEST_LINE, TAG, TickCommand};
use bstr::ByteSlice;
use jsc_base::child::{self, Status};
use jsc_base::{Error, Exit, Finished, Limit, Result, output, text};
use jsc_filters::sources::heartbeat;
use std::{process::Command, time::Duration};

fn crontab(argument: &str, stdin: &[u8]) -> Finished {
    let mut crontab = Command::new("crontab");
    crontab.arg(argument).env("LC_ALL", "C");
    child::run(&mut crontab, stdin, Duration::from_secs(30), Limit::mib(4))
}

/// Reads the crontab. One that cannot be read is an error, because treating it as empty would erase
/// it at the next write.
fn read() -> Result<Vec<u8>> {
    let listed = crontab("-l", b"");
    if listed.succeeded()
        || ["no crontab", "No such file"].iter().any(|none| listed.stderr.contains_str(none))
    {
        return Ok(listed.stdout);
    }
    let fix = if matches!(listed.status, Status::NotStarted(_)) {
        ": install cron, or see --print and --loop"
    } else {
        ""
    };
    Err(Error::input(format!("`crontab -l` {}{fix}", listed.account())))
}

fn is_ours(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(format!(" {TAG}").as_bytes())
        && !line.trim_ascii_start().starts_with(b"#")
}

/// Replaces jsc's line with `ours`, or removes it, and returns whether the crontab changed.
fn replace(ours: Option<&str>) -> Result<bool> {
    let old = read()?;
    let mut new: Vec<u8> =
        old.lines_with_terminator().filter(|line| !is_ours(line)).flatten().copied().collect();
    if let Some(line) = ours {
        new.extend(new.last().filter(|last| **last != b'\n').map(|_| b'\n'));
        new.extend(line.bytes().chain(*b"\n"));
    }
    if new == old {
        return Ok(false);
    }
    let written = crontab("-", &new);
    if written.succeeded() {
        return Ok(true);
    }
    let fix = if ours.is_some_and(|line| line.len() > LONGEST_LINE) {
        "; cron's lines end at 1,000 bytes, so try a shorter PATH"
    } else {
        ""
    };
    Err(Error::new(Exit::WRITE_FAILED, format!("`crontab -` {}{fix}", written.account())))
}

/// Adds the line, or brings it up to date.
pub fn install() -> Result<Exit> {
    let call = TickCommand::current()?;
    let line = call.cron_line();
    let verb = if replace(Some(&line))? { "added to" } else { "already in" };
    output::say(format_args!("{verb} your crontab: {line}"))?;
    call.left_behind().iter().for_each(output::warn);
    keychain_warning(std::env::consts::OS).iter().for_each(output::warn);
    Ok(Exit::DONE)
}

/// A rehearsal cannot find this fault, because it runs in the user's session.
pub(crate) fn keychain_warning(system: &str) -> Option<&'static str> {
    (system == "macos").then_some(
        "cron cannot read the Keychain, where Claude Code and gh keep their logins: put \
         CLAUDE_CODE_OAUTH_TOKEN, from `claude setup-token`, and GH_TOKEN in $JSC_HOME/env",
    )
}

/// Removes the line.
pub fn uninstall() -> Result<Exit> {
    let said = if replace(None)? {
        "removed from your crontab; runs in flight go on, and settings and logs stay"
    } else {
        "your crontab has no jsc-tick line"
    };
    output::say(said).map(|()| Exit::DONE)
}

/// Returns the command of the installed line.
pub(crate) fn installed() -> Option<TickCommand> {
    let crontab = read().ok()?;
    let line = text::lossy(crontab.lines().find(|line| is_ours(line))?).replace(r"\%", "%");
    TickCommand::from_words(&shlex::split(&line)?)
}

/// Returns a warning if the line is not installed and there has been no recent tick.
pub(crate) fn missing_clock() -> Option<&'static str> {
    let ticking = heartbeat::Query { scheduler: true, ..Default::default() }.is_fresh();
    (!ticking && installed().is_none()).then_some(
        "no clock is installed, so nothing starts by itself: `jsc-tick --install` adds one to cron",
    )
}

#[test]
fn only_macos_is_warned_of_its_keychain() {
    assert!(keychain_warning("macos").is_some_and(|it| it.contains("claude setup-token")));
    assert_eq!(keychain_warning("linux"), None);
}
