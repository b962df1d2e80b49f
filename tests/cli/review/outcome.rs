//! `review` follows git, however the person merged.

use super::*;

fn two_commits() -> String {
    format!("{} && {}", edits("3", "three"), edits("7", "seven"))
}

#[test]
fn every_way_of_merging_counts_even_after_the_same_lines_have_changed_again() {
    for way in [
        "git merge -q --no-edit $B",
        "git rebase -q main $B && git checkout -q main && git merge -q --ff-only $B",
        "git cherry-pick main..$B",
        "git merge -q --squash $B && git commit -qm squashed",
        "git merge -q --squash $B && echo x >more && git add more && git commit -qm squashed",
    ] {
        let project = project("");
        let branch = result(&project, &two_commits());
        project.sh(&edits("5", "five")).success();
        assert_eq!(reviews(&project), ["open"]);
        project.sh(&format!("B={branch}; {way} && {}", edits("three", "drei"))).success();
        assert_eq!(reviews(&project), ["merged"], "{way}");
        project.git(&format!("branch -D {branch}"));
        assert_eq!(reviews(&project), ["merged"], "{way}");
    }
}

#[test]
fn a_fast_forward_counts_until_it_is_undone_with_loose_or_packed_refs() {
    for pack in ["true", "git pack-refs --all"] {
        let project = project("");
        let branch = result(&project, &two_commits());
        let steps = [
            ("true".into(), "open"),
            (format!("git merge -q --ff-only {branch}"), "merged"),
            ("git reset -q --hard origin/main".into(), "open"),
            (format!("git branch -D {branch}"), "dropped"),
        ];
        for (step, review) in steps {
            project.sh(&format!("{step} && {pack}")).success();
            assert_eq!(reviews(&project), [review], "{step} && {pack}");
        }
    }
}

#[test]
fn half_of_a_result_or_a_change_that_was_undone_before_it_is_no_merge() {
    let project = project("");
    project.sh(&format!("{} && git revert --no-edit HEAD", edits("3", "three"))).success();
    let branch = result(project.push(), &two_commits());
    project.git(&format!("cherry-pick {branch}"));
    assert_eq!(reviews(&project), ["open"]);
}

#[test]
fn binary_files_modes_and_odd_names_are_recognised_in_a_squash() {
    for change in [
        r"printf '\0\1\2' >blob",
        "chmod +x code",
        "git mv code moved",
        "git rm -q code",
        ": >empty; ln -s code link",
        "printf 'no end' >>code",
        r#"echo x >'a b'; echo x >'*'; echo x >./-rf; echo x >':(top)'; echo x >é"#,
        r#"echo x >'q"uote'; echo x >"$(printf 'new\nline\t')""#,
    ] {
        let project = project("");
        let branch = result(&project, &format!("{change}; git add -A; git commit -qm odd"));
        project.sh(&adds("other")).success();
        assert_eq!(reviews(&project), ["open"], "{change}");
        project.sh(&format!("git merge -q --squash {branch} && git commit -qm all")).success();
        assert_eq!(reviews(&project), ["merged"], "{change}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_recognised_in_a_squash() {
    let project = project("");
    let branch = result(&project, r#"echo x >"$(printf 'a\377')"; git add -A; git commit -qm odd"#);
    project.sh(&format!("git merge -q --squash {branch} && git commit -qm all")).success();
    assert_eq!(reviews(&project), ["merged"]);
}

#[test]
fn other_bytes_in_the_same_binary_file_are_no_merge() {
    let project = project("");
    let writes = |bytes| format!("printf '{bytes}' >blob; git add blob; git commit -qm blob");
    result(&project, &writes(r"\0\1"));
    project.sh(&writes(r"\0\2")).success();
    assert_eq!(reviews(&project), ["open"]);
    project.sh("jsc-review").prints(&["[binary, conflicts] blob"]);
}

#[test]
fn a_merge_on_origin_is_known_only_after_a_fetch() {
    let project = project("--verify true --publish branch");
    let branch = result(&project, &two_commits());
    let squash = format!("git merge -q --squash origin/{branch} && git commit -qm squashed");
    on_origin(&project, &format!("{squash} && git push -q origin :{branch}"));
    assert_eq!(listed(&project), ["1"]);
    project.sh("jsc-review --fetch").success().silent();
    assert_eq!(reviews(&project), ["merged"]);
}

#[test]
fn an_origin_that_cannot_be_reached_is_reported_beside_the_list() {
    let project = project("");
    result(&project, &adds("a"));
    project
        .sh("rm -rf ../origin.git; jsc-review --fetch")
        .prints(&["Add a"])
        .says(&["out of date"]);
}

#[test]
fn the_forge_says_whether_a_pull_request_was_closed_or_merged() {
    for (state, review) in [("OPEN", "open"), ("CLOSED", "dropped"), ("MERGED", "merged")] {
        let project = project("--verify true --publish pr").with_forge();
        result(&project, &adds("a"));
        project.write("../pr-state", state).sh("jsc-review; jsc-status; jsc-tick").success();
        assert_eq!(project.gh_calls("pr view"), 0);
        project.sh("jsc-review --fetch").success();
        assert_eq!(reviews(&project), [review]);
    }
}

#[test]
fn a_renamed_default_branch_is_followed() {
    let project = project("");
    let first = result(&project, &adds("a"));
    result(&project, &adds("b"));
    project.git(&format!("push -q origin {first}:main"));
    project.git("-C ../origin.git branch -m main trunk");
    project.git("branch -m main trunk");
    project.sh("jsc-review --fetch merge 2").success().prints(&["into trunk"]);
    assert_eq!(
        (reviews(&project), project.read("b")),
        (vec!["merged".to_owned(); 2], "b\n".into())
    );
}

#[test]
fn a_damaged_index_is_made_again() {
    let project = project("");
    let branch = result(&project, &adds("a"));
    result(&project, &adds("b"));
    project.git(&format!("merge -q {branch}"));
    assert_eq!(listed(&project), ["2"]);
    let index = project.state("results.jsonl");
    let whole = fs::read(&index).unwrap();
    for bytes in [&b""[..], b"{}\n[]\n", b"\xff\0", &whole[..40], &whole[..whole.len() - 9]] {
        fs::write(&index, bytes).unwrap();
        assert_eq!(project.runs("review"), ["merged", "open"]);
        fs::write(&index, bytes).unwrap();
        assert_eq!(listed(&project), ["2"]);
    }
}

#[test]
fn a_squash_that_was_cleaned_up_stays_merged_once_git_has_forgotten_the_branch() {
    let mut project = project("");
    let branch = result(&project, &two_commits());
    project.sh(&format!("git merge -q --squash {branch} && git commit -qm all")).success();
    project.sh("jsc-review clean").success();
    project.at(31 * DAY).sh("jsc-review clean").success();
    project.sh("git reflog expire --expire=now --all && git gc -q --prune=now").success();
    assert_eq!(reviews(&project), ["merged"]);
}
