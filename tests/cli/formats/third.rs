//! Format 3, with a queue: one task is merged, one builds on it, one came to nothing and blocks
//! another, and one has been removed.

use super::unpack;
use crate::support::{Checks, json};

#[test]
fn the_queue_goes_on_where_it_was() {
    let project = unpack("format-3");
    project
        .sh("git fast-import --quiet --force <../repo.fast-export && git reset -q --hard")
        .success();
    project.sh("cp ../jsc-id .git && git remote remove origin").success();
    project.sh("jsc-queue --json").success().json_has(json!({"items": [
        {"id": "q1", "state": "merged"},
        {"id": "q2", "state": "review", "after": ["q1"]},
        {"id": "q3", "state": "review"},
        {"id": "q4", "state": "blocked"},
    ]}));
    project.sh("jsc-queue -f ../todo.md && jsc-queue 'One more'").success().stdout("q6\n");
    project.sh("jsc-review merge q2 --squash").success();
    assert_eq!(project.read("code"), "2\n");
}
