//! A run's whole way, from its checkout to the merge, with the real programs that repositories use.

use super::doing;
use crate::support::{Checks, Project, Value, has, json, mentions};

const EDIT: &str = "echo better >>src/code && git commit -qam 'Improve the code'";
const IS_EDITED: &str = "grep -q better src/code";

/// A project with two commits of `src/code` and `docs/guide`, whose origin is a `file://` URL.
fn project() -> Project {
    with_history(Project::new())
}

fn with_history(project: Project) -> Project {
    project.git(r#"remote set-url origin "file://$DESK/origin.git""#);
    for text in ["first\n", "second\n"] {
        project.write("src/code", text).write("docs/guide", text).push();
    }
    project
}

/// Replaces the clone with one that is made with these options, and forgets the old one's state.
fn clone_again(project: &Project, options: &str) {
    project.git("-C ../origin.git config uploadpack.allowFilter true");
    let clone = format!(r#"git clone -q {options} "file://$DESK/origin.git" repo"#);
    project.sh(&format!("cd .. && rm -rf repo jsc && {clone}")).success();
    project.set(r#"--runner '. "$DESK/runner"'"#);
}

/// Puts the runner, the lines and the hooks in the sandbox, if this machine has one.
pub(super) fn confined(project: Project) -> Project {
    let project = doing(project, "");
    project.set(r#"--sandbox all --expose DESK --expose ../job --runner '. "$DESK/job"'"#);
    if crate::landlock::is_missing(&project) {
        project.set("--sandbox off");
    }
    project
}

/// Makes one run, and returns it.
fn run(project: Project, job: &str, verify: &str) -> (Project, Value) {
    let project = doing(project, job);
    assert_eq!(project.set(&format!("--publish branch --verify '{verify}'")).tick(), ["started"]);
    let run = project.last_run();
    (project, run)
}

/// Makes one run, and checks that it was verified and pushed. Returns its branch.
#[track_caller]
fn pushed(project: Project, job: &str, verify: &str) -> (Project, String) {
    let (project, run) = run(project, job, verify);
    assert_eq!(run["state"], "ok", "{run}\n{}", project.sh("jsc-runs --log 1").text());
    has(&run, json!({"verify": {"outcome": "passed"}}));
    let branch = run["branch"].as_str().unwrap().to_owned();
    assert_eq!(on_origin(&project, &format!("rev-parse {branch}")), run["changes"]["head"]);
    (project, branch)
}

/// Merges the run into a `main` that has moved on, and pushes that.
#[track_caller]
fn merge(project: &Project) {
    project.sh("echo mine >mine && git add mine && git commit -qm Mine && git push -q").success();
    project.sh("jsc-review merge 1 --push").success();
    has(&project.last_run(), json!({"review": "merged"}));
    assert_eq!(on_origin(project, "rev-parse main"), project.git("rev-parse main"));
    assert_eq!(project.git("status --porcelain --ignore-submodules"), "");
    project.git("fsck --no-dangling");
}

#[track_caller]
fn on_origin(project: &Project, words: &str) -> String {
    project.git(&format!("-C ../origin.git {words}"))
}

#[track_caller]
fn edits_the_code(project: Project, before: &str) -> Project {
    let (project, _) = pushed(project, &format!("{before} && {EDIT}"), IS_EDITED);
    merge(&project);
    assert_eq!(project.read("src/code"), "second\nbetter\n");
    assert_eq!(on_origin(&project, "show main:docs/guide"), "second");
    project
}

#[test]
fn lfs_objects_reach_the_users_store_and_the_origin() {
    let project = confined(project());
    if !project.lend("git-lfs") {
        return;
    }
    project.sh("git lfs install && git lfs track '*.bin'").success();
    project.write("old.bin", "old data\n").push();
    let job = "grep -q 'old data' old.bin && echo 'new data' >new.bin && git add new.bin && \
               git commit -qm 'Add data'";
    let (project, branch) =
        pushed(project, job, "grep -q old.data old.bin && grep -q new.data new.bin");
    mentions(&on_origin(&project, &format!("show {branch}:new.bin")), &["oid sha256:"]);
    for store in [".git", "../origin.git"] {
        project.sh(&format!("grep -rq 'new data' {store}/lfs/objects")).success();
    }
    merge(&project);
    assert_eq!(project.read("new.bin"), "new data\n");
}

#[test]
fn an_uncommitted_lfs_file_is_kept_and_put_back() {
    let project = confined(project());
    if !project.lend("git-lfs") {
        return;
    }
    project.sh("git lfs install && git lfs track '*.bin'").success();
    project.write("old.bin", "old data\n").push().set("--publish nothing");
    project.run_now("tidy", "echo 'new data' >new.bin");
    project.job("rm old.bin && git checkout -q old.bin && cat old.bin new.bin");
    project.sh("jsc-review reply 1 --wait Again.").success();
    assert_eq!(project.last_run()["answer"], "old data\nnew data");
    project
        .feed("jsc-review open 1", "cat old.bin new.bin")
        .success()
        .stdout("old data\nnew data\n");
}

#[test]
fn git_crypt_files_are_plain_in_a_run_and_encrypted_in_its_commits() {
    let project = confined(project());
    if !project.lend("git-crypt") {
        return;
    }
    project.sh("git-crypt init").success();
    project.write(".gitattributes", "vault filter=git-crypt diff=git-crypt\n");
    project.write("vault", "plain\n").push();
    let job = "grep -q plain vault && echo added >>vault && git commit -qam 'Add to the vault'";
    let (project, branch) = pushed(project, job, "grep -q plain vault && grep -q added vault");
    let is_encrypted = |name: &str| {
        let stored = project.sh(&format!("git -C ../origin.git cat-file blob {name}:vault"));
        stored.get_output().stdout.starts_with(b"\0GITCRYPT")
    };
    assert!(is_encrypted(&branch));
    merge(&project);
    assert!(is_encrypted("main"));
    assert_eq!(project.read("vault"), "plain\nadded\n");
}

/// Husky's layout: git runs the ignored scripts in `.husky/_`, which run the committed ones above.
fn with_husky() -> Project {
    let project = confined(project());
    project.write(".husky/_/.gitignore", "*\n");
    project.write(".husky/_/h", r#"exec sh -e "${0%/_/*}/${0##*/}" "$@""#);
    for hook in ["pre-commit", "pre-push"] {
        let path = format!(".husky/_/{hook}");
        project.write(&path, "#!/bin/sh\n. \"${0%/*}/h\"\n").chmod(&path, 0o755);
    }
    project.write(".husky/pre-commit", "git diff --cached --name-only >linted; git add linted\n");
    project.write(".husky/pre-push", "! test -e unfit || { echo unfit to push >&2; exit 1; }\n");
    project.push().git("config core.hooksPath .husky/_");
    project
}

#[test]
fn huskys_pre_commit_hook_runs_on_a_runs_commit() {
    let (project, branch) = pushed(with_husky(), EDIT, IS_EDITED);
    assert_eq!(on_origin(&project, &format!("show {branch}:linted")), "src/code");
    project.sh("jsc-review merge 1 --push").success();
    assert_eq!(on_origin(&project, "show main:linted"), "src/code");
}

#[test]
fn huskys_pre_push_hook_can_refuse_a_runs_push() {
    let job = format!("touch unfit && git add unfit && {EDIT}");
    let (project, run) = run(with_husky(), &job, IS_EDITED);
    has(&run, json!({"state": "failed", "step": "publish"}));
    project.sh("jsc-runs --log 1").prints(&["unfit to push"]);
    assert_eq!(on_origin(&project, "branch --list 'jsc/*'"), "");
}

/// Checks that every commit of a run with this job is signed where it is pushed and merged.
#[track_caller]
fn is_signed(job: &str) {
    let project = project();
    if !project.lend("ssh-keygen") {
        return;
    }
    let sign = r#"mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id &&
        echo "test@example.invalid $(cat ~/.ssh/id.pub)" >~/.ssh/signers &&
        git config --global gpg.format ssh && git config --global user.signingKey ~/.ssh/id &&
        git config --global gpg.ssh.allowedSignersFile ~/.ssh/signers &&
        git config commit.gpgSign true"#;
    project.sh(sign).success();
    let base = project.git("rev-parse main");
    let (project, branch) = pushed(project, job, IS_EDITED);
    let all_verify = |tip: &str| {
        let verdicts = on_origin(&project, &format!("log '--format=%G? %s' {base}..{tip}"));
        assert!(
            !verdicts.is_empty() && verdicts.lines().all(|it| it.starts_with('G')),
            "{verdicts}"
        );
    };
    all_verify(&branch);
    merge(&project);
    all_verify("main");
}

#[test]
fn the_agents_commit_jscs_own_and_the_merge_are_signed() {
    is_signed(&format!("{EDIT} && echo more >>docs/guide"));
}

#[test]
fn a_commit_that_the_agent_could_not_sign_is_signed() {
    is_signed(&format!("{EDIT} --no-gpg-sign"));
}

#[test]
fn a_sparse_clone_gives_a_sparse_checkout() {
    let project = project();
    project.git("sparse-checkout set src");
    assert!(!edits_the_code(project, "test ! -e docs").path("docs").exists());
}

#[test]
fn a_shallow_clone_stays_shallow() {
    let project = project();
    clone_again(&project, "--depth 1");
    let project = edits_the_code(project, "git log >/dev/null");
    assert_eq!(project.git("rev-parse --is-shallow-repository"), "true");
}

#[test]
fn a_blobless_clone_fetches_the_files_that_a_run_needs() {
    let project = project();
    clone_again(&project, "--filter=blob:none");
    let newer = "git clone -q origin.git other && cd other && echo news >news && git add news && \
                 git commit -qm News && git push -q";
    project.sh(&format!("cd .. && {newer}")).success();
    let (project, _) = pushed(project, &format!("grep -q news news && {EDIT}"), IS_EDITED);
    project.git("pull -q");
    merge(&project);
    assert_eq!(project.read("src/code"), "second\nbetter\n");
}

#[test]
fn a_sparse_blobless_clone_fetches_nothing_outside_its_cone() {
    let project = project();
    project.write("docs/large", "never needed\n").push();
    let blob = project.git("rev-parse main:docs/large");
    clone_again(&project, "--filter=blob:none --sparse");
    project.git("sparse-checkout set src");
    let project = edits_the_code(project, "test ! -e docs");
    mentions(&project.git("rev-list --objects --missing=print main"), &[&format!("?{blob}")]);
}

#[test]
fn a_sha_256_repository_works_shared() {
    let project = Project::new();
    let anew = "cd .. && rm -rf origin.git repo jsc && export GIT_DEFAULT_HASH=sha256 && \
                git init -q --bare origin.git && git init -q repo && cd repo && \
                git remote add origin ../origin.git && git commit -q --allow-empty -m first && \
                git push -qu origin main";
    project.sh(anew).success();
    project.set(r#"--share --runner '. "$DESK/runner"'"#).skill("tidy", "{every: 1d}");
    let project = edits_the_code(with_history(project), "true");
    assert_eq!(on_origin(&project, "rev-parse refs/jsc/runs").len(), 64);
}

#[test]
fn a_commit_in_a_submodule_is_verified_and_outlives_the_merge() {
    let project = project();
    // `git submodule` is a shell script.
    assert!(["basename", "uname"].iter().all(|program| project.lend(program)));
    let add = r#"git config --global protocol.file.allow always && git init -q ../lib &&
        echo first >../lib/code && git -C ../lib add code && git -C ../lib commit -qm lib &&
        git submodule --quiet add "file://$DESK/lib" lib"#;
    project.sh(add).success();
    project.push();
    let job = "echo better >>lib/code && git -C lib commit -qam Better && git commit -qam Bump";
    let (project, run) = run(project, job, "grep -q better lib/code");
    has(&run, json!({"verify": {"outcome": "passed"}, "marks": [{"mark": "submodule"}]}));
    assert_eq!(on_origin(&project, "branch --list 'jsc*'"), "");
    let commit = project.git(&format!("rev-parse {}:lib", run["branch"].as_str().unwrap()));
    // Once the user has pushed the submodule's commit, the base can follow.
    project.git(&format!("-C lib push -q origin {commit}:refs/heads/better"));
    merge(&project);
    assert_eq!(project.git("rev-parse main:lib"), commit);
    project.git("submodule --quiet update --no-fetch");
    assert_eq!(project.read("lib/code"), "first\nbetter\n");
}

#[test]
fn a_runner_cannot_change_the_users_refs_stash_config_or_hooks() {
    let project = project();
    let mine = "git branch keep && git tag v1 && echo draft >>src/code && git stash -q";
    project.sh(mine).success();
    let look = "git rev-parse main keep v1; git stash list; cat .git/config; ls .git/hooks; \
                git status --porcelain";
    let before = project.sh(look).text();
    let job = format!(
        r#"{EDIT}
        git update-ref refs/heads/main HEAD; git branch -D keep; git tag -d v1; git stash clear
        git config alias.planted status
        hooks=$(git rev-parse --git-common-dir)/hooks; mkdir -p "$hooks"; echo : >"$hooks/post-merge""#
    );
    let (project, _) = pushed(project, &job, IS_EDITED);
    assert_eq!(project.sh(look).text(), before);
}

#[test]
fn git_lists_no_worktree_for_a_run_in_flight_or_an_ended_one() {
    let project = doing(project(), "echo draft >draft; exit 1");
    project.hold().tick();
    project.await_start(1);
    assert_eq!(project.git("worktree list").lines().count(), 1);
    assert_eq!(project.release().in_snapshot("draft"), "draft");
    assert_eq!(project.git("worktree list").lines().count(), 1);
}
