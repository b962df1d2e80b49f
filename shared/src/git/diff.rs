//! Compares commits. Only plumbing commands are used, so the user's diff settings have no effect.

use super::command::Git;
use super::commit::CommitId;
use super::error::GitResult;

/// The files and lines that differ between two commits.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct DiffStat {
    pub paths: Vec<String>,
    pub added: u64,
    pub removed: u64,
}

impl DiffStat {
    /// Parses `--numstat -z`, whose entries are `ADDED<TAB>REMOVED<TAB>PATH\0`. For a rename the path
    /// is empty, and `OLD\0NEW\0` follows. A binary file has `-` for both counts.
    pub(crate) fn parse(listed: &str) -> DiffStat {
        let mut stat = DiffStat::default();
        let mut fields = listed.split_terminator('\0');
        while let Some(entry) = fields.next() {
            let [added, removed, path] = entry.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                continue;
            };
            stat.added = stat.added.saturating_add(added.parse().unwrap_or(0));
            stat.removed = stat.removed.saturating_add(removed.parse().unwrap_or(0));
            let path = if path.is_empty() { fields.nth(1).unwrap_or_default() } else { path };
            stat.paths.push(path.into());
        }
        stat
    }
}

impl Git<'_> {
    pub(crate) fn diff_stat(&self, base: &CommitId, head: &CommitId) -> GitResult<DiffStat> {
        let listed = self.read(&["diff-tree", "-r", "-M", "-z", "--numstat", base, head])?;
        Ok(DiffStat::parse(&listed))
    }

    /// The subjects of the commits that `head` has and `base` lacks, oldest first.
    pub(crate) fn subjects(&self, base: &CommitId, head: &CommitId) -> GitResult<Vec<String>> {
        let range = format!("{base}..{head}");
        let listed = self.look_up(&[
            "rev-list",
            "--reverse",
            "--encoding=UTF-8",
            "--format=-%s",
            &range,
            "--",
        ])?;
        Ok(listed.lines().filter_map(|line| line.strip_prefix('-')).map(String::from).collect())
    }

    /// The paths that match the pathspecs and differ between two commits. `kinds` holds the letters
    /// of git's `--diff-filter`.
    pub(crate) fn changed_paths(
        &self,
        [base, head]: [&CommitId; 2],
        kinds: &str,
        pathspecs: &[impl AsRef<str>],
    ) -> GitResult<Vec<String>> {
        let filter = format!("--diff-filter={kinds}");
        let mut args =
            vec!["diff-tree", "-r", "-z", "--name-only", "--no-renames", &filter, base, head, "--"];
        args.extend(pathspecs.iter().map(AsRef::as_ref));
        Ok(self.read(&args)?.split_terminator('\0').map(String::from).collect())
    }

    pub(crate) fn merge_base(&self, one: &CommitId, other: &CommitId) -> Option<CommitId> {
        self.look_up(&["merge-base", one, other]).ok()?.parse().ok()
    }
}

#[test]
fn a_numstat_counts_renames_and_binary_files_once() {
    let stat = DiffStat::parse("3\t1\ta\tb\0-\t-\tlogo.png\x002\t0\t\0old\0new\0");
    assert_eq!(
        stat,
        DiffStat {
            paths: vec!["a\tb".into(), "logo.png".into(), "new".into()],
            added: 5,
            removed: 1
        }
    );
}
