//! Random graphs of tasks, with random outcomes and decisions.

use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::HashMap;

const OUTCOMES: [&str; 6] = [PASSES, PASSES, PASSES, "exit 1", "echo 'QUESTION: Why?'", "true"];
const PASSES: &str = r#"ls >"$JSC_FOR""#;
const VERBS: [&str; 5] = ["merge", "merge --squash", "merge", "drop", "reply"];

pub(super) fn seed() -> u64 {
    std::env::var("JSC_TEST_SEED").map_or(1, |seed| seed.parse().unwrap())
}

fn check(project: &Project, parents: &[Vec<String>], dropped: &[String]) {
    let (keys, reviews) = (project.runs("for"), project.runs("review"));
    let runs: HashMap<_, _> = keys.iter().zip(reviews.iter().enumerate()).collect();
    assert_eq!(runs.len(), keys.len(), "a task has started twice: {keys:?}");
    let table = project.sh("jsc-queue").success().text();
    for (id, parents) in (1..).map(|number| format!("q{number}")).zip(parents) {
        let run = runs.get(&id);
        for parent in parents.iter().filter(|_| run.is_some()) {
            assert!(
                runs.get(parent).is_some_and(|it| Some(it) < run),
                "{id} has started before {parent}"
            );
        }
        let is_merged = run.is_some_and(|(_, review)| *review == "merged");
        assert_eq!(project.path(&id).exists(), is_merged, "{id}");
        assert!(
            !is_merged || parents.iter().all(|it| project.read(&id).contains(it)),
            "{id} lacked its parents' work"
        );
        let line = table.lines().find(|line| line.starts_with(&format!("{id} ")));
        assert_eq!(line.is_none(), is_merged || dropped.contains(&id), "{id} in {table}");
        assert!(
            line.is_none_or(|it| it.split("  ").filter(|cell| !cell.is_empty()).count() == 4),
            "{id} has no reason in {table}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3,
        max_shrink_iters: 0,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(seed()),
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_task_starts_twice_or_early_and_each_is_decided_or_listed(
        tasks in prop::collection::vec((0..OUTCOMES.len(), any::<[u8; 2]>()), 5),
        decisions in prop::collection::vec((1..=5usize, 0..VERBS.len()), 6),
    ) {
        let (project, mut parents, mut dropped) = (project("--no-brake --agents 2 --verify true"), Vec::new(), Vec::new());
        for (number, (outcome, settings)) in tasks.iter().enumerate() {
            let own = settings.iter().map(|setting| usize::from(*setting) % (2 * number + 1)).filter(|it| *it < number);
            parents.push(Vec::from_iter(own.map(|it| format!("q{}", it + 1))));
            queue(&project, &String::from_iter(parents[number].iter().map(|it| format!(" --after {it}"))), OUTCOMES[*outcome]);
        }
        for (task, verb) in decisions {
            night(&project);
            check(&project, &parents, &dropped);
            let rest = if VERBS[verb] == "reply" { "- --wait" } else { "" };
            let done = project.feed(&format!("jsc-review {} q{task} {rest}", VERBS[verb]), PASSES).get_output().status.success();
            // A reply takes up a task again that was dropped without any work.
            dropped.retain(|id| !(done && VERBS[verb] == "reply" && *id == format!("q{task}")));
            dropped.extend((done && VERBS[verb] == "drop").then(|| format!("q{task}")));
        }
        night(&project);
        check(&project, &parents, &dropped);
    }
}
