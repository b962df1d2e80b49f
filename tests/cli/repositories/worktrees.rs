//! A worktree has what the project's checkout has, and goes if the run changed nothing.

use super::{after, doing, worktrees};
use crate::support::{Checks, Project, Sandbox, mentions};

/// A project with a submodule at `path`, made by the shell command `fill`.
pub(super) fn with_submodule(path: &str, fill: &str) -> Project {
    let project = Project::new();
    // `git submodule` is a shell script that needs more utilities than a sandbox has.
    let add = format!(
        "git init -q ../lib && (cd ../lib && {fill} && git add . && git commit -qm lib) && \
         git clone -q ../lib {path} && git config -f .gitmodules submodule.lib.path {path} && \
         git config -f .gitmodules submodule.lib.url \"$DESK/lib\" && git add . 2>/dev/null"
    );
    project.sh(&add).success();
    project.push();
    project
}

#[test]
fn a_submodule_is_checked_out_without_its_remote_and_does_not_keep_the_worktree() {
    let project = with_submodule("vendor/lib", "echo 1 >code");
    project.sh("rm -rf ../lib").success();
    assert_eq!(worktrees(&after(project, "test -f vendor/lib/code")), 1);
}

#[test]
fn a_skill_in_a_submodule_is_found() {
    let skill = r"mkdir -p skills/kit && printf -- '---\nschedule: {every: 1d}\n---\nGo.\n' >skills/kit/SKILL.md";
    let project = with_submodule(".claude", skill);
    project.set("kit --on").job("test -f .claude/skills/kit/SKILL.md").tick();
    assert_eq!(project.runs("state"), ["ok"]);
}

#[test]
fn a_commit_in_a_submodule_is_brought_out_and_an_uncommitted_file_is_set_aside() {
    for (job, expected, said) in [
        ("git -C lib commit -q --allow-empty -m work && git commit -qam bump", "", "submodule lib"),
        ("echo idea >lib/draft", "idea\n", "set aside"),
    ] {
        let project = after(with_submodule("lib", "echo 1 >code"), job);
        assert_eq!((worktrees(&project), &*project.set_aside("lib/draft")), (1, expected), "{job}");
        mentions(&project.runs("message")[0], &[said]);
    }
}

#[test]
fn a_filter_finds_its_key_in_gits_directory() {
    let project = Project::new();
    project.write(".git/git-crypt/key", "").write(".gitattributes", "secret filter=crypt\n");
    project.write(
        "../crypt",
        r#"test -e "$(git rev-parse --git-dir)/git-crypt/key" && tr a-z n-za-m"#,
    );
    for key in ["smudge", "clean"] {
        project.git(&format!(r#"config filter.crypt.{key} 'sh "$DESK/crypt"'"#));
    }
    project.write("secret", "plain\n").sh("git config filter.crypt.required true").success();
    project.push();
    let project = after(project, "grep -q plain secret");
    assert!(worktrees(&project) == 1 && project.path(".git/git-crypt/key").exists());
}

#[test]
fn a_filters_missing_program_is_named_by_the_run_and_the_rehearsal() {
    let project = Project::new();
    project.write(".gitattributes", "*.bin filter=big\n").write("a.bin", "data");
    project
        .push()
        .sh("git config filter.big.process git-bigfiles && git config filter.big.required true")
        .success();
    let project = doing(project, "");
    project.sh("jsc-tick --rehearse").code(1).prints(&["git-bigfiles", "--checkout here"]);
    project.tick();
    mentions(&project.runs("message")[0], &["git-bigfiles", "--checkout here"]);
    assert_eq!(worktrees(&project), 1);
}

#[test]
fn hooks_under_a_relative_path_apply_to_the_runs_commits() {
    for folder in [".husky/_", "untracked", ".git/mine", "../outside"] {
        let project = Project::new();
        let hook = format!("{folder}/pre-commit");
        project
            .write(".husky/_/.gitignore", "*")
            .write(&hook, "#!/bin/sh\nexit 1\n")
            .chmod(&hook, 0o755);
        project.git(&format!("config core.hooksPath {folder}"));
        let project = after(project, "! git commit -q --allow-empty -m past");
        assert_eq!(worktrees(&project), 1, "{folder}");
    }
}

#[test]
fn a_rehearsal_finds_that_commits_cannot_be_signed() {
    let project = doing(Project::new(), "");
    project.script("gpg", "echo 'gpg: cannot open /dev/tty' >&2; exit 2");
    project.sh("jsc-tick --rehearse").success();
    project.git("config commit.gpgSign yes");
    project.sh("jsc-tick --rehearse").code(1).prints(&["cannot be signed", "commit.gpgsign false"]);
}

#[test]
fn a_file_that_is_born_dirty_is_no_work_unless_the_run_changes_it() {
    for (job, expected) in [("", ""), ("echo more >>build.bat", "open")] {
        let project = Project::new();
        project
            .write("build.bat", "echo hi\r\n")
            .sh("git add . && git commit -qm script")
            .success();
        project.write(".gitattributes", "*.bat text eol=crlf\n");
        project.sh("git add .gitattributes && git commit -qm attributes && git push -q").success();
        assert_eq!(after(project, job).runs("review"), [expected], "{job}");
    }
}

#[test]
fn a_read_only_folder_does_not_keep_a_worktree() {
    let project = Project::inside(Sandbox::unprivileged());
    project.write(".gitignore", ".cache\n");
    project.push();
    let project =
        after(project, "mkdir -p .cache/mod && touch .cache/mod/f && chmod 555 .cache/mod");
    assert_eq!(project.runs("checkout"), [""]);
}

#[test]
fn a_runs_commits_set_off_no_gc() {
    after(
        Project::new(),
        r#"[ "$(git config gc.auto) $(git config maintenance.auto)" = "0 false" ]"#,
    );
}

#[test]
fn old_temporary_files_and_briefs_are_cleared_after_a_run() {
    let project = doing(Project::new(), "");
    let state = project.state("").display().to_string();
    let files = "mkdir briefs && touch .tmpNew briefs/new.md && touch -t 202001010000 .tmpOld briefs/old.md";
    project.sh(&format!("cd '{state}' && {files}")).success();
    project.tick();
    let left = [".tmpNew", "briefs/new.md", ".tmpOld", "briefs/old.md"]
        .map(|it| project.state(it).exists());
    assert_eq!(left, [true, true, false, false]);
}

/// Git compares sizes and whole seconds, so this edit would be missed if the files were dated wrongly.
#[test]
fn an_edit_of_the_same_size_right_after_the_checkout_is_seen() {
    let project = Project::new();
    project.write("code", "old\n").push();
    let project = after(project, "echo new >code");
    assert_eq!(project.last_run()["changes"]["uncommitted"], 1);
}
