//! Makes a checkout, with everything in it that the project's own has.

use super::{Checkout, Kind, git_dir::Source, include, objects, settings, submodules};
use crate::store::Snapshot;
use jsc_base::{Error, Lock, Result, show};
use jsc_git::objects::{Range, Sender, alternate};
use jsc_git::{CommitId, Git};
use std::path::Path;

impl Checkout<'_> {
    pub(super) fn source(&self) -> Result<Source<'_>> {
        Source::new(self.repo.git, self.repo.config(), self.repo.state, Default::default())
    }

    /// Makes a run's checkout at `commit`, with the files of a snapshot that was taken there, or leaves
    /// nothing of it behind. Returns the files that `.worktreeinclude` names and that could not be copied.
    pub(super) fn create(
        &self,
        branch: &str,
        commit: &CommitId,
        snapshot: Option<&Snapshot>,
    ) -> Result<Vec<String>> {
        if self.may_hold_work() {
            let folder = self.folder.display();
            return Err(Error::input(format!(
                "{folder} is in the way of the run's checkout: move it"
            )));
        }
        self.while_unfinished(|fresh, lock| {
            fresh.repo.git.set_ref(fresh.repo.lock_git().as_ref(), &fresh.synced_ref(), commit)?;
            let left_out = fresh.fill(Some(branch), commit, lock)?;
            fresh.take_first_baseline()?;
            if let Some(snapshot) = snapshot {
                fresh.put_back(snapshot)?;
            }
            Ok(left_out)
        })
    }

    /// Clears away any remains, and calls `make`. If that fails, what it has made is cleared away too.
    pub(super) fn while_unfinished<T>(
        &self,
        make: impl FnOnce(&Checkout<'_>, &Lock) -> Result<T>,
    ) -> Result<T> {
        let lock = self.set_unfinished()?;
        self.clear_files()?;
        // The sandbox that `self` may have opened is gone with the remains.
        let made = make(&Checkout { sandbox: Default::default(), ..self.clone() }, &lock);
        if made.is_err() {
            self.clear()?;
        }
        self.set_finished().and(made)
    }

    pub(super) fn fill(
        &self,
        branch: Option<&str>,
        commit: &CommitId,
        lock: &Lock,
    ) -> Result<Vec<String>> {
        self.check_out(&self.source()?, branch, commit, lock)?;
        self.copy_untracked_files()
    }

    /// Copies the files that `.worktreeinclude` names, and returns those that it could not copy.
    pub(super) fn copy_untracked_files(&self) -> Result<Vec<String>> {
        // Tools such as husky keep their hooks in a folder that git ignores.
        if let Some(hooks) = settings::hooks_in_tree(self.repo.config()) {
            for file in self.repo.git.untracked(&["--", hooks])? {
                include::copy_into(self.repo.git.dir, &self.folder, &file)?;
            }
        }
        include::copy(&self.repo.git, &self.folder)
    }

    /// Makes the repository for the project or one of its submodules, and checks out its files.
    fn check_out(
        &self,
        source: &Source<'_>,
        branch: Option<&str>,
        commit: &CommitId,
        lock: &Lock,
    ) -> Result<()> {
        let folder = self.folder.join(&source.path);
        let (dot_git, borrowed) = (folder.join(".git"), source.store.objects());
        let packed_refs = source.git.packed_refs()?;
        let mut tips = objects::tips_in(&packed_refs);
        if folder != self.folder {
            // No branch of a submodule need have the commit that the project names.
            tips.insert(commit.clone());
        }
        let is_unused = || self.kind == Kind::Run && self.is_the_only_one();
        source.store.update(&source.git, &source.git_dir, &tips, &is_unused)?;
        source.init(&dot_git, &borrowed, &packed_refs, branch, commit)?;
        let git = Git { dir: &folder, ..source.git };
        if !tips.contains(commit) {
            let range = Range { wanted: &[commit], known: &Vec::from_iter(&tips) };
            git.copy_from(&source.git, Sender::Trusted, range, &self.staging())?;
        }
        if self.kind == Kind::Run {
            super::byproducts::ignore_products(&git, commit)?;
        }

        // What a partial clone or git-lfs has to download is kept where it serves later runs too.
        let lfs = format!("'lfs.storage={}'", show(&source.lfs_dir()).replace('\'', r"'\''"));
        let parameters = format!("{lfs} {}", settings::private(source.config));
        let variables = [
            alternate(&dot_git.join("objects")),
            ("GIT_CONFIG_PARAMETERS", parameters.trim().into()),
        ];
        let launcher = self.git().launcher;
        let writer = if settings::has_untrusted_filters(source.config) && !launcher.is_empty() {
            Git { launcher, ..git }
        } else {
            Git { objects: Some(&borrowed), variables: &variables, ..git }
        };
        let lfs_objects = source.lfs_dir().join("objects");
        if !writer.launcher.is_empty() {
            source.store.add_lfs_objects(&source.git, &lfs_objects, commit)?;
        }
        writer.check_out(lock).map_err(|error| {
Error::input(format!(
"the checkout failed: {error}. If a filter's program is missing, repeat `jsc-tick --install` \
 from a shell that finds it; or use --checkout here, which needs no checkout"
))
})?;
        source.store.add_lfs_objects(&source.git, &lfs_objects, commit)?;
        self.check_out_submodules(source, &folder, lock)
    }

    /// Checks out each submodule that the user has checked out. The network is needed only for a
    /// commit that they have not fetched yet.
    fn check_out_submodules(&self, source: &Source<'_>, folder: &Path, lock: &Lock) -> Result<()> {
        if !folder.join(".gitmodules").exists() {
            return Ok(());
        }
        for (path, commit) in (Git { dir: folder, ..source.git }).submodules()? {
            if source.git.dir.join(&path).join(".git").exists()
                && submodules::is_reached(folder, &path)
            {
                source.in_submodule(&path, |inner| {
                    inner.fetch_commit(&commit)?;
                    self.check_out(inner, None, &commit, lock)
                })?;
            }
        }
        Ok(())
    }

    /// Lets git in the checkout use these commits of the user's repository. It starts with only those
    /// that a branch or a tag led to when it was made.
    pub(crate) fn receive(&self, commits: &[&CommitId]) -> Result<()> {
        if self.shares_repository() {
            return Ok(());
        }
        self.copy_in(&self.source()?, &self.git(), commits)
    }

    /// Does that for the checkout's own repository or a submodule's.
    pub(super) fn copy_in(
        &self,
        source: &Source<'_>,
        git: &Git<'_>,
        commits: &[&CommitId],
    ) -> Result<()> {
        let present = git.present(commits)?;
        let wanted: Vec<_> =
            commits.iter().copied().filter(|commit| !present.contains(commit)).collect();
        if !wanted.is_empty() {
            let tips = source.store.tips();
            let range = Range { wanted: &wanted, known: &Vec::from_iter(&tips) };
            git.copy_from(&source.git, Sender::Trusted, range, &self.staging())?;
        }
        for commit in commits {
            source.store.add_lfs_objects(&source.git, &source.lfs_dir().join("objects"), commit)?;
        }
        Ok(())
    }
}
