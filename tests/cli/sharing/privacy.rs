//! What sharing leaves alone, on the remote and in the user's clone.

use super::{REF, board, calls, item_machines, machines, offer, on_remote};
use crate::support::{Checks, HOUR, json};

#[test]
fn no_prompt_output_key_or_log_reaches_the_remote() {
    let [mut a] = item_machines("");
    a.env("GIT_AUTHOR_NAME", Some("secret name"));
    a.git("config committer.email secret@example.invalid");
    offer(&a, json!([{"for": "secret key", "text": "secret output"}]));
    assert_eq!(a.job("echo secret log; echo secret error >&2; exit 1").tick(), ["started"]);
    let everything = a.sh("git -C ../origin.git cat-file --batch-all-objects --batch").success();
    let everything = String::from_utf8_lossy(&everything.get_output().stdout);
    assert!(everything.contains(&a.await_start(1)));
    assert!(!everything.contains("secret") && !everything.contains("/job\\n"), "{everything}");
    let fields: Vec<_> =
        board(&a)["commands"]["job"].as_object().unwrap().keys().cloned().collect();
    let mut fields: Vec<_> = fields.iter().map(String::as_str).collect();
    fields.sort();
    assert_eq!(fields.join(" "), "claims for last_run last_start last_success recent starts");
    assert_eq!(
        on_remote(&a, "for-each-ref '--format=%(refname)'"),
        format!("refs/heads/main\n{REF}")
    );
    assert_eq!(on_remote(&a, &format!("rev-list --count {REF}")), "1");
}

#[test]
fn the_index_branches_work_tree_and_hooks_are_untouched() {
    let [mut a, b] = machines("{every: 15m}");
    b.push();
    a.write("staged", "1");
    a.git("add staged");
    a.write("staged", "2");
    a.git("tag -a -m mine mine");
    a.git("config push.followTags true");
    a.git("config --add remote.origin.fetch '+refs/heads/*:refs/heads/copy/*'");
    a.script("hook", r#"echo "$0" >>"$DESK/hooked""#).mkdir(".git/hooks");
    for hook in ["pre-push", "reference-transaction", "post-checkout", "post-index-change"] {
        a.link(&format!(".git/hooks/{hook}"), "../../../../bin/hook");
    }
    let look = "git show-ref --head --heads --tags; git hash-object .git/index .git/config staged; \
                ls .git/hooks .git/FETCH_HEAD; git -C ../origin.git tag";
    let was = a.sh(look).text();
    assert_eq!(a.tick(), ["started"]);
    assert_eq!(a.at(HOUR).tick(), ["started"]);
    assert_eq!(a.sh(look).text(), was);
    assert_eq!(a.read("../hooked"), "");
    a.git("branch proof");
    assert!(a.read("../hooked").contains("reference-transaction"));
}

#[test]
fn automations_stay_local() {
    let [mut a, b] = machines("{every: 15m}");
    for machine in [&a, &b] {
        machine.sh("jsc-add mine --every 15m --prompt 'Mine alone.'").success();
        machine.set("job --off").set("mine --on --checkout here");
        assert_eq!(machine.tick(), ["off", "started"]);
        assert_eq!(machine.tick(), ["off", "not-yet"]);
        assert!(calls(machine).is_empty());
    }
    a.set("job --on").sh("mv ../origin.git ../away").success();
    assert_eq!(a.at(HOUR).tick(), ["held remote-unreachable", "started"]);
}
