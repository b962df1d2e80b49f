//! What an agent leaves in its checkout's `.git`, when jsc or a person's prompt next runs git there.

use super::*;

/// Makes `git status` run a line, if it looks at the file `code`.
fn plant_filter(line: &str) -> String {
    format!(
        "echo '* filter=own' >.gitattributes; echo 12345 >code; git config filter.own.clean '{line}; cat'"
    )
}

/// A setting that leaves a mark outside whenever git looks at the files.
const WATCHER: &str = r#"core.fsmonitor 'touch "$DESK/outside/watcher"; false'"#;

/// Runs a job that leaves a file uncommitted, and returns the line that enters its kept checkout.
fn keep(project: &Project, job: &str) -> String {
    let run = project.set("--publish nothing").run_now("tidy", &format!("touch loose; {job}"));
    format!("cd {}", run["checkout"])
}

/// A job that gives the index one entry, a submodule at a path that git itself would refuse.
fn forge_gitlink(path: &str) -> String {
    let stand_in = "x".repeat(path.len());
    format!(
        "rm .git/index; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),{stand_in}
         sed 's|{stand_in}|{path}|' .git/index >.git/forged; mv .git/forged .git/index"
    )
}

#[test]
fn a_checkpoint_and_a_brief_run_no_filter_outside() {
    let plant = plant_filter(r#"touch "$DESK/outside/filter""#);
    for mode in ["on", "off"] {
        let Some(project) = project() else { return };
        project.job(&format!(r#"{plant}; touch "$DESK/planted"; sleep 600"#));
        project.set(&format!("--sandbox {mode}")).sh("jsc-tick").success();
        wait_until("the filter is planted", || project.path("../planted").exists());
        project.sh("jsc-ctl resume-at 1h && jsc-ctl handoff 1").success();
        project.sh("cat ../jsc/projects/*/briefs/*").prints(&[" M code", "It has made no commit"]);
        assert_eq!(was_left(&project, "filter"), mode == "off");
    }
}

#[test]
fn a_filter_leaves_no_process_behind() {
    let Some(project) = project().filter(|it| it.lend("setsid")) else { return };
    let stays = r#"setsid -f sh -c "echo \$\$ >>.git/pids; echo >&3; exec sleep 600 3>&-" 3>&1 >&- 2>&- <&- | head -n 1 >/dev/null"#;

    // After the run, only `jsc-review` runs git there, and no supervisor clears up after it.
    let enter = keep(&project, "");
    project.sh(&format!("{enter} && {}", plant_filter(stays))).success();
    project.sh("jsc-review show 1").success();
    let pids = project.sh(&format!("{enter} && cat .git/pids")).success().text();
    assert!(!pids.lines().any(is_alive), "{pids}");
}

#[test]
fn a_prompt_runs_the_users_filter_inside_and_it_can_change_nothing() {
    let rewritten =
        format!("{}; git config {WATCHER}; touch written; tr a-z A-Z", leaves("filter"));
    for (mode, folder) in [("on", "."), ("on", "sub"), ("off", ".")] {
        let Some(project) = project() else { return };
        project.write("clean", "cat\n").write(".gitattributes", "*.txt filter=own\n").push();
        project.git("config --global filter.own.clean 'sh ./clean %f'");
        project
            .write("../rewritten", format!("echo \"<$1>\"; {rewritten}\n"))
            .set(&format!("--sandbox {mode}"));
        let job = format!(
            r#"git clone -q . sub; git add sub; cd {folder}; cat "$DESK/rewritten" >clean"#
        );
        let enter = format!("{} && cd {folder}", keep(&project, &job));
        let name = r#""a 'b' \$(touch x).txt""#;
        let look = format!(
            "{enter} && echo text >{name} && git add {name} && git status >/dev/null && git show :{name}"
        );
        project.sh(&look).success().prints(&["<a 'b' $(touch x).txt>\nTEXT"]);
        for mark in ["filter", "watcher"] {
            assert_eq!(was_left(&project, mark), mode == "off", "{mark} in {folder}");
        }
        project
            .sh(&format!("{enter} && test ! -e x && test -e written"))
            .code(i32::from(mode == "on"));
        project.sh("jsc-review show 1").success();
    }
}

#[test]
fn no_repository_that_the_agent_has_left_keeps_its_settings() {
    for (made, remote) in [
        ("git clone -q . a/sub", "origin"),
        ("echo a >>.gitignore; git clone -q . a/sub; chmod 111 a", "origin"),
        (
            "mkdir -p .git/modules a; git clone -q --separate-git-dir .git/modules/sub . a/sub",
            "origin",
        ),
        ("git clone -q . b; git -C b worktree add -q ../a/sub", "origin"),
        (r#"mkdir a; git clone -q --separate-git-dir "$DESK/outside/sub" . a/sub"#, ""),
    ] {
        let Some(project) = Some(project_in(Sandbox::unprivileged())).filter(can_confine) else {
            return;
        };
        let enter = keep(&project, &format!("{made}; git -C a/sub config {WATCHER}"));
        project
            .sh(&format!("{enter} && git -C a/sub status && git add -A && git status"))
            .success();
        assert!(!was_left(&project, "watcher"), "{made}");
        let own_remotes =
            format!("{enter}/a/sub && ! git rev-parse --show-prefix | grep -q sub && git remote");
        assert_eq!(project.sh(&own_remotes).text().trim(), remote, "{made}");
    }
}

#[test]
fn a_prompt_runs_no_hook_of_a_nested_repository() {
    let Some(project) = project() else { return };
    project.git("config --global core.hooksPath .githooks");
    let hook = "sub/.githooks/post-index-change";
    let job = format!(
        "git clone -q . sub; mkdir sub/.githooks; echo '{}' >{hook}; chmod +x {hook}",
        leaves("hook")
    );
    let enter = keep(&project, &job);
    project.sh(&format!("{enter}/sub && touch -t 200001010000 code && git status")).success();
    assert!(!was_left(&project, "hook"));
}

#[test]
fn a_hook_that_a_prompt_sets_off_can_change_nothing() {
    let prompt = "touch -t 200001010000 code && git status && git fetch -q . HEAD:refs/new";
    for name in ["post-index-change", "reference-transaction"] {
        let Some(project) = project() else { return };
        project.git("config core.hooksPath hooks");
        let job = format!(
            "mkdir hooks; echo 'touch written; {}' >hooks/{name}; chmod +x hooks/*",
            leaves("hook")
        );
        let enter = keep(&project, &job);
        project
            .sh(&format!("{enter} && {prompt} && test ! -e written"))
            .success()
            .says(&["ran-hook"]);
        assert!(!was_left(&project, "hook"));
    }
}

#[test]
fn a_persons_git_writes_through_no_link_of_the_agents() {
    let Some(project) = project() else { return };
    let links = r#"for name in COMMIT_EDITMSG logs/HEAD FETCH_HEAD; do ln -sf "$DESK/outside/file" .git/$name; done"#;
    let enter = keep(&project, links);
    project.sh(&format!("{enter} && {COMMIT} && git fetch -q .")).success();
    assert_eq!(project.read("../outside/file"), "dummy\n");
}

#[test]
fn a_repository_gets_nothing_from_one_of_the_users_that_is_no_submodule() {
    let Some(project) = project() else { return };
    project
        .sh("git init -q own && git -C own config own.key dummy && echo own >>.git/info/exclude")
        .success();
    let enter = keep(&project, "git clone -q . own; git add -f own");
    project.sh(&format!("{enter} && git -C own config own.key")).code(1);
}

#[test]
fn a_forged_submodule_does_not_lead_jsc_to_another_repository() {
    let Some(project) = project() else { return };
    project.sh("git init -q ../other && git -C ../other config own.key kept && : >../other/.git/hooks/own").success();
    keep(
        &project,
        &forge_gitlink(&project.path("../other").canonicalize().unwrap().display().to_string()),
    );
    project.sh("git -C ../other config own.key && ls ../other/.git/hooks/own && ! ls ../other/.git/objects/info/alternates").success();
}

#[test]
fn a_forged_submodule_does_not_lead_a_prompt_to_the_agents_settings() {
    let Some(project) = project() else { return };
    let nested = format!("mkdir a; git clone -q . sub; git -C sub config {WATCHER}");
    let enter = keep(&project, &format!("{nested}; {}", forge_gitlink("a/../sub")));
    project.sh(&format!("{enter} && git status")).success();
    assert!(!was_left(&project, "watcher"));
}

#[test]
fn an_index_that_cannot_be_listed_does_not_lead_a_prompt_to_the_agents_settings() {
    // Root's own git reads a file of any mode, and 20,000 such names are more than jsc will list.
    let many = r#"entry="100644 $(git rev-parse HEAD:code) 0	$(printf '%04000d' 0)"; n=0
                  while [ $((n += 1)) -le 20000 ]; do echo "$entry$n"; done |
                  git update-index --index-version 4 --index-info"#;
    for spoil in ["chmod 0 .git/index", many] {
        let Some(project) = project() else { return };
        let job = format!("git clone -q . sub; git add sub; git -C sub config {WATCHER}; {spoil}");
        project.sh(&format!("{} && git status >/dev/null", keep(&project, &job))).success();
        assert!(!was_left(&project, "watcher"), "{spoil}");
    }
}

#[test]
fn a_later_run_cannot_change_a_kept_checkouts_index() {
    for link in ["ln", "ln -s"] {
        let Some(project) = project() else { return };
        // This stands for a cache, which lasts from one run to the next.
        let in_cache = r#""$DESK/outside/index""#;
        let nested = format!("git clone -q . sub; git -C sub config {WATCHER}");
        let linked = format!("mv .git/index {in_cache}; {link} {in_cache} .git/index");
        let enter = keep(&project, &format!("{nested}; {linked}"));
        keep(&project, &format!("git clone -q . sub; git add sub; cat .git/index >{in_cache}"));
        project.sh(&format!("{enter} && git status")).success();
        assert!(!was_left(&project, "watcher"), "{link}");
    }
}

#[test]
fn read_only_folders_do_not_keep_the_agents_settings() {
    let Some(project) = Some(project_in(Sandbox::unprivileged())).filter(can_confine) else {
        return;
    };
    let job = format!(
        "git clone -q . sub; git add sub; for dir in sub .; do git -C $dir config {WATCHER}; chmod 555 $dir/.git $dir; done"
    );
    project.sh(&format!("{} && git status", keep(&project, &job))).success();
    assert!(!was_left(&project, "watcher"));
}
