//! A stand-in for `gh`, which keeps one pull request in files under `$DESK`.

use super::Project;

pub const PR_URL: &str = "https://forge.invalid/o/r/pull/7";

/// `pr-state` exists once the pull request does. While `gh-fails` exists, `pr create` fails after it
/// has opened the pull request.
const GH: &str = r#"cd "$DESK"; echo "$1 $2" >>gh-calls; url=https://forge.invalid/o/r/pull/7
case "$1 $2" in
"pr list") if [ -f pr-state ]; then echo "[{\"url\":\"$url\",\"state\":\"$(cat pr-state)\"}]"; else echo '[]'; fi ;;
"pr create" | "pr edit")
    printf '%s\n' "$@" >>pr-args; cat >pr-body; echo OPEN >pr-state
    [ ! -f gh-fails ] || { echo 'HTTP 502' >&2; exit 1; }; echo $url ;;
"pr view") echo "{\"state\":\"$(cat pr-state)\",\"statusCheckRollup\":[$(cat pr-checks 2>/dev/null)]}" ;;
"pr merge") echo "$@" >pr-merge; echo MERGED >pr-state ;;
"pr close") echo CLOSED >pr-state ;;
"repo view") echo '{"squashMergeAllowed":true}' ;;
esac"#;

impl Project {
    pub fn with_forge(self) -> Project {
        self.script("gh", GH);
        self
    }

    /// How often `gh` was called with these two words.
    pub fn gh_calls(&self, words: &str) -> usize {
        self.lines("gh-calls").iter().filter(|call| *call == words).count()
    }
}
