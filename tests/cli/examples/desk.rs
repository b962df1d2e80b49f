//! The machine that the examples take for granted.

use crate::support::{Checks, NOW, Project, Value};
use assert_cmd::assert::Assert;

/// It notes its arguments in `claude-asked`. As a run, it does the project's job, for 25 cents.
const CLAUDE: &str = r#"case $1 in
agents) exec cat "$DESK/roster" ;;
auth) exit ;;
esac
echo "$*" >"$DESK/claude-asked"
[ -n "$JSC_RUN" ] || exit 0
echo '{"type":"system","subtype":"init","session_id":"talk"}'
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"On it."}]}}'
said=$(. "$DESK/runner") || exit
said=$(echo "$said" | sed 's/"/\\"/g')
printf '{"type":"result","is_error":false,"result":"%s","total_cost_usd":0.25}\n' "$said""#;

/// Whatever is listed is the file `listed`.
const GH: &str = r#"[ "$1" = auth ] && echo made-up-token && exit
while [ $# -gt 0 ] && [ "$1" != --jq ]; do shift; done
[ $# = 0 ] || exec jq -c "$2" "$DESK/listed"
cat "$DESK/listed""#;

const CRONTAB: &str = r#"[ "$1" = -l ] && exec cat "$DESK/crontab"
cat >"$DESK/crontab""#;

/// Every host is this sandbox.
const SSH: &str = r#"shift; cd && exec sh -c "$*""#;

/// A project with its state in `~/.jsc`, an assistant, an open issue, and stand-ins for `claude`,
/// `gh`, `crontab` and `ssh`. The sandbox is off, so that those can read and leave notes in `$DESK`.
pub fn desk() -> Project {
    let mut project = Project::new();
    project.env("JSC_HOME", None);
    project.set("--sandbox off");
    for (name, lines) in [("claude", CLAUDE), ("gh", GH), ("crontab", CRONTAB), ("ssh", SSH)] {
        project.script(name, lines);
    }
    project.write("../roster", "[]").write("../crontab", "");
    project.write("../listed", r#"[{"number":7,"title":"It crashes"}]"#);
    for (file, text) in [
        ("heartbeat", &*format!("ts={NOW}")),
        ("tasks/backup", "title=Back up\nkind=check\nstate=pending\ndue=2026-12-01\nfail_count=3"),
        ("tasks/taxes", "title=File taxes\nkind=todo\nstate=pending\ndue=2026-12-01"),
    ] {
        project.write(&format!("../home/.jsc/assistant/{file}"), text);
    }
    project
}

/// The same, with the daily skill `tidy` pushed and on.
pub fn desk_with_tidy() -> Project {
    let desk = desk();
    desk.on("tidy", "{every: 1d}");
    desk
}

pub trait Reader {
    /// Types an example. Each of its commands must succeed, and none may complain.
    fn follow(&self, example: &str) -> Assert;
    /// The same for one with a command that tells a person its news on standard error.
    fn follow_with_notes(&self, example: &str) -> Assert;
    /// The same for one that needs jq; `None`, with a notice, on a machine that has none.
    fn follow_with_jq(&self, example: &str) -> Option<Assert>;
    /// Writes a shell script into the project.
    fn own_script(&self, name: &str, lines: &str) -> &Self;
    /// The settings of a job, or for `""` of the project.
    fn settings(&self, command: &str) -> Value;
}

impl Reader for Project {
    #[track_caller]
    fn follow(&self, example: &str) -> Assert {
        let done = self.follow_with_notes(example);
        let said = String::from_utf8_lossy(&done.get_output().stderr).into_owned();
        let is_progress = |line: &str| example.contains("--rehearse") && line.starts_with("...  ");
        assert!(said.lines().all(is_progress), "{example}\ncomplained:\n{said}");
        done
    }

    #[track_caller]
    fn follow_with_notes(&self, example: &str) -> Assert {
        self.sh(&format!("set -e\n{example}")).success()
    }

    #[track_caller]
    fn follow_with_jq(&self, example: &str) -> Option<Assert> {
        self.lend("jq").then(|| self.follow(example))
    }

    fn own_script(&self, name: &str, lines: &str) -> &Self {
        let line = format!("cat >{name} && chmod +x {name}");
        self.feed(&line, format!("#!/bin/sh\n{lines}\n")).success();
        self
    }

    fn settings(&self, command: &str) -> Value {
        self.sh(&format!("jsc-set {command}")).json()["picks"][0].take()
    }
}
