//! What the card of `jsc-review -i` has beside the sections of `show`, and the lines that earned a mark.

use super::advice::Advice;
use crate::checkout::bring::{Change, name_files};
use crate::checkout::ground::Ground;
use crate::results::{Need, Reader, Results, marks, overlap, work::Work};
use crate::store::{Context, RunDir};
use jsc_base::{Result, text};
use jsc_filters::wire::{Mark, MarkKind, Run};
use jsc_git::{Base, Branches, CommitId, Git, GitResult};
use std::collections::BTreeMap;

/// A larger change fits no screen, so its diff is not even read.
const DIFF_LINES_MAX: u64 = 200;
/// How many removed and how many added lines are quoted of each marked file.
const QUOTED_MAX: usize = 3;

/// What the verify command has shown of the work, in a sentence.
pub(crate) fn evidence(run: &Run) -> Option<String> {
    let verify = run.verify.as_ref().filter(|_| run.has_passed())?;
    let finding = match verify.proved {
        Some(true) => ", and fails without its code",
        Some(false) => ", but also without its code",
        None => "",
    };
    Some(format!("`{}` passes{finding}", text::clip(&text::one_line(&verify.line), 60)))
}

/// The diff without git's headers, if the change is small.
pub(crate) fn small_diff(git: &Git<'_>, run: &Run, range: [&CommitId; 2]) -> GitResult<String> {
    if run.changes.as_ref().is_none_or(|size| size.added + size.removed > DIFF_LINES_MAX) {
        return Ok(String::new());
    }
    Ok(without_headers(&git.short_patch(range)?))
}

/// Leaves of each file's header only its name and what has become of the file.
fn without_headers(patch: &str) -> String {
    let (mut lines, mut is_in_hunk) = (Vec::<String>::new(), false);
    for line in patch.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            let name = names.rsplit_once(" b/").map_or(names, |(_, name)| name);
            lines.push(format!("@ {name}"));
            is_in_hunk = false;
        } else if line.starts_with("@@") {
            lines.extend(is_in_hunk.then(|| " …".into()));
            is_in_hunk = true;
        } else if is_in_hunk {
            lines.extend((!line.starts_with('\\') && !line.trim().is_empty()).then(|| line.into()));
        } else if let Some(heading) = lines.last_mut() {
            let remarks = ["new file", "deleted file", "new mode", "rename from", "Binary"];
            match remarks.into_iter().find(|remark| line.starts_with(remark)) {
                Some("new mode" | "rename from") => *heading += &format!(", {line}"),
                Some(remark) => *heading += &format!(", {}", remark.to_lowercase()),
                None => {}
            }
        }
    }
    lines.join("\n")
}

/// The few lines of each marked file that a person has to see: what was removed, what took its place,
/// and what switches a test off. A credential is not quoted.
pub(crate) fn marked_lines(
    git: &Git<'_>,
    marks: &[Mark],
    range: [&CommitId; 2],
) -> GitResult<String> {
    use MarkKind::{Ci, Hooks, Removal, Submodule, Tests};
    let quoted =
        marks.iter().filter(|mark| matches!(mark.mark, Tests | Ci | Hooks | Removal | Submodule));
    let paths =
        Vec::from_iter(quoted.flat_map(|mark| &mark.paths).map(|path| format!(":(literal){path}")));
    if paths.is_empty() {
        return Ok(String::new());
    }
    let mut files = BTreeMap::<String, Quote>::new();
    git.scan_diff(range, &paths, |line| {
        files.entry(line.path.into()).or_default().take(line.is_added, line.text);
    })?;
    Ok(Vec::from_iter(files.iter().map(|(path, quote)| quote.text(path))).join("\n"))
}

#[derive(Default)]
struct Quote {
    /// How many lines were removed, and how many added.
    counts: [usize; 2],
    telling: Vec<String>,
    /// The first lines that were added, which serve if no other tells anything.
    first_added: Vec<String>,
    /// How many of the next added lines stand in the place of removed ones that are quoted.
    replacing: usize,
}

impl Quote {
    fn take(&mut self, is_added: bool, line: &[u8]) {
        self.counts[usize::from(is_added)] += 1;
        let sign = if is_added { '+' } else { '-' };
        let quoted = format!("{sign}{}", text::clip(text::lossy(line).trim_end(), 200));
        let has_room =
            |lines: &[String], most| lines.iter().filter(|it| it.starts_with(sign)).count() < most;
        if line.trim_ascii().is_empty() {
        } else if !is_added {
            if has_room(&self.telling, QUOTED_MAX) {
                self.telling.push(quoted);
                self.replacing += 1;
            }
        } else if (self.replacing > 0 || marks::switches_a_test_off(line))
            && has_room(&self.telling, 2 * QUOTED_MAX)
        {
            self.telling.push(quoted);
            self.replacing = self.replacing.saturating_sub(1);
        } else if has_room(&self.first_added, QUOTED_MAX) {
            self.first_added.push(quoted);
        }
    }

    fn text(&self, path: &str) -> String {
        let lines = if self.telling.is_empty() { &self.first_added } else { &self.telling };
        let [removed, added] = self.counts;
        format!("@ {path}, {} of the lines +{added} -{removed}\n{}", lines.len(), lines.join("\n"))
    }
}

/// Says with which of the accepted results this one conflicts, if it does.
pub(crate) fn clash(
    context: &Context,
    dir: &RunDir,
    accepted: &[RunDir],
) -> Result<Option<String>> {
    let Some(repo) = context.repo()?.filter(|_| !accepted.is_empty()) else { return Ok(None) };
    let (record, results) =
        (dir.require()?.record, Results::read(context, Need::All, Reader::Acts)?);
    let base = Base::find(&repo, &Branches::read(&repo)?, record.config.base.as_deref());
    let tips = base.map(|base| base.tips()).unwrap_or_default();
    let (Some(head), Some(tip)) =
        (results.get(dir.id()).and_then(|entry| entry.work()), tips.first())
    else {
        return Ok(None);
    };
    let mut others = Vec::from_iter(accepted.iter().filter_map(|other| results.get(other.id())));
    others.retain(|other| other.run.target == record.config.base);
    let work = Work::of_result(&repo.git, &record, head, &tips)?;
    let touching = overlap::touching(&repo.git, &work, &others)?;
    if touching.is_empty() {
        return Ok(None);
    }
    let is_accepted = |id: &str| accepted.iter().any(|other| other.id() == id);
    let mut ground =
        Ground::build(repo, &record, &results, tip, &touching, |entry| is_accepted(&entry.run.id))?;
    let conflicts =
        ground.try_change(&Change::new(&repo.git, &record, &work, "Try the merge".into()))?;
    if conflicts.is_empty() {
        return Ok(None);
    }
    let dirs =
        Vec::from_iter(touching.iter().filter_map(|entry| RunDir::of(repo.state, &entry.run.id)));
    let names = text::first_few(Advice::of_each(&dirs).iter().map(Advice::to_string).collect(), 5);
    Ok(Some(format!("It conflicts with {} in {}", names.join(", "), name_files(conflicts))))
}

#[test]
fn a_patch_keeps_its_lines_and_loses_its_headers() {
    let patch = "diff --git a/a b/a\nindex 1..2 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n--- old\n+new\n@@ -9 +9 @@\n+\n\
        \\ No newline at end of file\ndiff --git a/b b/c d\nrename from b\nrename to c d\n\
        diff --git a/e b/e\nnew file mode 100644\nBinary files /dev/null and b/e differ\n";
    assert_eq!(
        without_headers(patch),
        "@ a\n--- old\n+new\n …\n+\n@ c d, rename from b\n@ e, new file, binary"
    );
}
