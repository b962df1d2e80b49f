//! The examples of jsc-review(1).

use super::desk::{Reader, desk_with_tidy};
use super::examples;
use crate::support::Checks;

#[test]
fn a_morning_as_the_page_has_it() {
    let [look, decide, take] = examples("man/jsc-review.1");
    let desk = desk_with_tidy();
    desk.set("--verify true");
    for job in ["echo 1 >one; echo One", "echo 2 >two", "echo 'QUESTION: Rename it?'"] {
        desk.run_now("tidy", job);
    }
    desk.follow(&look).prints(&["question", "+++ b/one"]);
    desk.job("echo 3 >three; echo Three").follow(&decide);
    desk.follow(&take).prints(&["would merge run 3", "pushed main"]);
    assert_eq!(desk.runs("review"), ["merged", "dropped", "merged"]);
    assert_eq!(desk.git("log -2 --format=%s origin/main"), "Three\nOne");
}
