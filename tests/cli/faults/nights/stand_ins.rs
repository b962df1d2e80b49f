//! The programs around a verified run. Each keeps its own account in `$DESK`, and adds one letter to
//! `trail` as it begins, so that a kill can be aimed at the time after it.

use crate::support::Project;

/// What the agent does in one night.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plot {
    Passes,
    NeedsAFix,
    Fails,
    EditsTests,
    Asks,
    /// It passes, and a tick is to merge its pull request.
    Lands,
}

impl Plot {
    pub const ALL: [Plot; 6] =
        [Plot::Passes, Plot::NeedsAFix, Plot::Fails, Plot::EditsTests, Plot::Asks, Plot::Lands];

    pub fn job(self) -> &'static str {
        match self {
            Plot::Passes | Plot::Lands => r#"git add . && git commit -qm "Add $file""#,
            Plot::NeedsAFix => "if [ -e broken ]; then rm broken; else : >broken; fi",
            Plot::Fails => ": >broken",
            Plot::EditsTests => "echo $file >>test",
            Plot::Asks => "echo 'QUESTION: Which name?'",
        }
    }

    /// The trail of a run that nothing disturbs.
    pub fn trail(self) -> &'static str {
        match self {
            Plot::Passes | Plot::Lands => "sacvplon",
            Plot::NeedsAFix => "sacvacvplon",
            Plot::Fails => "sacvacvsvn",
            Plot::EditsTests => "sacvsvplon",
            Plot::Asks => "sacn",
        }
    }
}

/// It leaves a server running, as the agent and the verify command do.
const SETUP: &str = r#"printf s >>"$DESK/trail"; sleep 600 >/dev/null 2>&1 &"#;

/// Each call writes a file of its own, which must never be lost.
const AGENT: &str = r#"printf a >>"$DESK/trail"; echo "$JSC_RUN $PPID" >>"$DESK/diary"
sleep 600 >/dev/null 2>&1 &
file=work-$JSC_RUN-$$; echo $file >$file; echo $file >>"$DESK/written"
. "$DESK/job""#;

const VERIFY: &str = r#"printf v >>"$DESK/trail"; sleep 600 >/dev/null 2>&1 &
[ ! -e broken ] && git rev-parse HEAD >>"$DESK/passed""#;

/// It waits for as long as `hold-before` or `hold-after` exists, on that side of the delivery.
const NOTIFIER: &str = r#"printf n >>"$DESK/trail"; read -r event || exit
hold() { while [ -e "$DESK/hold-$1" ]; do echo $$ >>"$DESK/held"; sleep 0.05; done; }
hold before; printf '%s\n' "$event" >>"$DESK/events"; hold after"#;

/// A forge with a pull request for each branch, whose URL ends in the branch. Unlike a real one, it
/// would open a second. A merge is only noted, beside the pushes.
const GH: &str = r#"cd "$DESK"; at=https://forge.invalid
state() {
    if grep -qx "$1" merged; then echo MERGED; elif grep -qx "$1" closed; then echo CLOSED; else echo OPEN; fi
}
case "$1 $2" in
"pr list") printf l >>trail
    if grep -qx "$4" opened; then echo "[{\"url\":\"$at/$4\",\"state\":\"$(state "$4")\"}]"; else echo '[]'; fi ;;
"pr create") printf o >>trail; echo "$4" >>opened; echo "$at/$4" ;;
"pr view") printf w >>trail
    echo "{\"state\":\"$(state "${3#$at/}")\",\"statusCheckRollup\":[{\"state\":\"SUCCESS\"}]}" ;;
"repo view") echo {} ;;
"pr merge") printf m >>trail; echo "refs/heads/main $6" >>pushed; echo "${3#$at/}" >>merged ;;
"pr close") printf x >>trail; echo "${3#$at/}" >>closed ;;
esac"#;

const HOOKS: [(&str, &str); 3] = [
    (".git/hooks/pre-commit", r#"printf c >>"$DESK/trail""#),
    (".git/hooks/pre-push", r#"[ -z "$JSC_RUN" ] || printf p >>"$DESK/trail""#),
    ("../origin.git/hooks/update", r#"echo "$1 $3" >>../pushed"#),
];

const PICKS: &str = r#"--setup '. "$DESK/setup"' --verify '. "$DESK/verify"' --fix-rounds 1 \
    --notify '. "$DESK/notifier"' --publish pr --max-runtime 1h"#;

pub fn install(project: &Project) {
    for (path, lines) in HOOKS {
        // A child writes it, for the reason given in `toolbox::detach`.
        project.feed(&format!("cat >{path}; chmod 755 {path}"), format!("#!/bin/sh\n{lines}\n"));
    }
    project.write("../setup", SETUP).write("../runner", AGENT).write("../verify", VERIFY);
    project.write("../notifier", NOTIFIER);
    for account in ["opened", "closed", "merged"] {
        project.write(&format!("../{account}"), "");
    }
    project.set(PICKS).script("gh", GH);
}
