//! Random graphs of tasks that conflict and are fitted, with random replies, marks and drops.
//! `$JSC_TEST_GRAPHS` says how many.

use super::fit::{KEEPS_BOTH, logged, whole_night};
use super::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use std::collections::BTreeSet;

const TASKS: usize = 5;

/// A task or a reply is a shell command that begins with a colon. In any other round the agent does what
/// its task has left for that.
const JOB: &str = r#"line=$(sed 1q "$DESK/$JSC_RUN.told")
case $line in
:*) ! grep -q '^<' log || . "$DESK/mend"; eval "$line" ;;
*) . "$DESK/later-$JSC_FOR" ;;
esac"#;
/// Notes each tree that passes.
const VERIFY: &str = r#"! grep -q '^[<=>]' log && { [ ! -e cat ] || [ ! -e dog ]; } &&
git rev-parse HEAD: >>"$DESK/passed""#;

/// Every line that a task writes begins with its id.
const LOGS: &str = ": ; echo $JSC_FOR >>log; echo $JSC_FOR >$JSC_FOR";
const WORK: &[&str] = &[
    LOGS,
    LOGS,
    LOGS,
    LOGS,
    ": ; echo $JSC_FOR >$JSC_FOR",
    ": ; echo $JSC_FOR >>log; echo $JSC_FOR >$JSC_FOR; : >cat",
    ": ; echo $JSC_FOR >>log; echo $JSC_FOR >$JSC_FOR; : >dog",
];
const MENDS: &str = r#". "$DESK/mend""#;
const LATER: &[&str] = &[MENDS, MENDS, MENDS, MENDS, MENDS, "exit 1", "git merge --abort"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Decision {
    Merge,
    Squash,
    MergePassed,
    Drop,
    Update,
    Reply,
    /// A reply that earns the result a mark, after others may have come to rest on it.
    Mark,
}

const DECISIONS: &[Decision] = {
    use Decision::*;
    &[Merge, Squash, MergePassed, Drop, Drop, Update, Reply, Reply, Mark]
};

impl Decision {
    fn line(self, id: &str) -> String {
        let reply = |work: &str| format!("jsc-review reply {id} ': ; {work}' --wait");
        match self {
            Decision::Merge => format!("jsc-review merge {id}"),
            Decision::Squash => format!("jsc-review merge --squash {id}"),
            Decision::MergePassed => "jsc-review merge --passed".into(),
            Decision::Drop => format!("jsc-review drop {id}"),
            Decision::Update => format!("jsc-review update {id} --wait"),
            Decision::Reply => reply("echo $JSC_FOR-$$ >>log"),
            Decision::Mark => reply("echo $JSC_FOR >>.gitlab-ci.yml"),
        }
    }
}

fn project() -> Project {
    let project = Project::new();
    let mend = format!("[ ! -e cat ] || rm -f dog; git add -A; {KEEPS_BOTH}; true");
    project.job(JOB).write("../mend", mend).write("../check", VERIFY).write("log", "top\n").push();
    project.sh(r#". "$DESK/check""#).success();
    project.set(r#"--no-brake --agents 2 --fix-rounds 1 --verify '. "$DESK/check"'"#);
    project
}

fn check(project: &Project, dropped: &BTreeSet<String>, story: &str) {
    let table = project.sh("jsc-queue").success().text();
    let story = format!("{story}{table}");
    assert!(project.lines("passed").contains(&project.git("rev-parse main:")), "untested: {story}");

    let (keys, reviews) = (project.runs("for"), project.runs("review"));
    assert_eq!(BTreeSet::from_iter(&keys).len(), keys.len(), "a task has started twice: {story}");
    let lines = logged(project);
    assert_eq!(BTreeSet::from_iter(&lines).len(), lines.len(), "{lines:?} after {story}");
    for id in (1..=TASKS).map(|number| format!("q{number}")) {
        let is_merged =
            keys.iter().zip(&reviews).any(|(key, review)| *key == id && review == "merged");
        let landed = project.sh(&format!("git grep -l {id} main")).text();
        assert_eq!(!landed.is_empty(), is_merged, "{id} is in `{landed}` after {story}");
        let has_logged = project.read(&format!("../task-{id}")).contains(">>log");
        assert_eq!(lines.contains(&id), is_merged && has_logged, "{id} in {lines:?} after {story}");

        let row = table.lines().find(|row| row.starts_with(&format!("{id} ")));
        assert_eq!(row.is_none(), is_merged || dropped.contains(&id), "{id} after {story}");
        let cells = row.map(|row| row.split("  ").filter(|cell| !cell.is_empty()).count());
        assert!(cells.is_none_or(|cells| cells == 4), "{id} has no reason after {story}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("JSC_TEST_GRAPHS").map_or(2, |count| count.parse().unwrap()),
        max_shrink_iters: 0,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(super::graphs::seed()),
        ..ProptestConfig::default()
    })]

    #[test]
    fn only_what_is_merged_lands_and_only_in_a_tree_that_has_passed(
        tasks in prop::collection::vec((select(WORK), select(LATER), any::<[u8; 2]>()), TASKS),
        decisions in prop::collection::vec((select(DECISIONS), 1..=TASKS), 5),
    ) {
        let project = project();
        for (before, (work, later, settings)) in tasks.iter().enumerate() {
            let parents = settings.iter().map(|setting| usize::from(*setting) % (2 * TASKS) + 1);
            let flags = parents.filter(|parent| *parent <= before).map(|parent| format!(" --after q{parent}"));
            let id = queue(&project, &String::from_iter(flags), work);
            project.write(&format!("../task-{id}"), work).write(&format!("../later-{id}"), later);
        }
        whole_night(&project);

        let (mut dropped, mut story) = (BTreeSet::new(), String::new());
        for (decision, number) in decisions.into_iter().chain([(Decision::MergePassed, 0)]) {
            let id = format!("q{number}");
            let line = decision.line(&id);
            let done = project.sh(&format!("{line} 2>&1"));
            story += &format!("$ {line}\n{}", done.text());
            if decision == Decision::Drop && done.get_output().status.success() {
                dropped.insert(id);
            }
            whole_night(&project);
            check(&project, &dropped, &story);
        }
    }
}
