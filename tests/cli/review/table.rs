//! What the list and `show` look like.

use super::*;

fn morning() -> Project {
    let mut project =
        project("--verify 'test ! -f bad || { echo It broke.; exit 1; }' --fix-rounds 0");
    for job in [&adds("a"), &adds("bad"), "echo 'QUESTION: Which name?'", "echo Oh. >&2; exit 4"] {
        project.run_now("tidy", job);
    }
    project.at(8 * HOUR);
    project
}

#[test]
fn a_pipe_gets_the_plain_table_or_nothing() {
    let want = "\
run  verify    size   title
3    question  -      Which name?
1    passed    +1 -0  Add a
2    failed    +1 -0  Add bad
4    failed    -      the runner exited 4: Oh.

next  jsc-review show 1
or    jsc-review reply 3 'YOUR ANSWER'
or    jsc-review retry 4
or    jsc-review merge 1
or    jsc-review -i
";
    let project = morning();
    project.sh("jsc-review").success().stdout(want).stderr("");
    project.on_terminal(80, "NO_COLOR=1 jsc-review").stdout(want);
    let colours = ["\x1b[32mpassed", "\x1b[31mfailed", "\x1b[1;36mquestion"];
    project.on_terminal(80, "jsc-review").prints(&colours);
    project.sh("jsc-review drop 1 2 3 4").success();
    project.sh("jsc-review").success().silent();
    project.on_terminal(80, "jsc-review").success().prints(&["Nothing waits"]);
}

#[test]
fn show_has_what_a_decision_needs() {
    let project = morning();
    let shown = project.sh("jsc-review show 1").success();
    assert!(!shown.text().contains("\n+a\n"));
    shown.prints(&["passed after 1 round", " Add a\n", "a | 1 +", "jsc-review merge 1"]);
    project.sh("jsc-review show 1 -p").prints(&["\n+a\n"]);
    project.sh("jsc-review show 2").prints(&["failed at verify", "    It broke.", "retry 2"]);
    project.sh("jsc-review show 3").prints(&["Which name?", "reply 3"]);
}

#[test]
fn a_hostile_title_stays_on_its_line_and_off_the_terminal() {
    let (project, name) = (Project::new(), "long-".repeat(10) + "name");
    project.on(&name, "{every: 1d}");
    let title = format!(r"\033]0;x\007\033[2J\r\342\200\256{}", "宽 ".repeat(100));
    let commit =
        format!(r#"printf '{title}' >"$(printf '\033c')"; git add -A; git commit -qm "$(cat ?c)""#);
    for job in [
        commit,
        format!(r"printf 'QUESTION: {title}\nmore\n'"),
        format!("printf '{title}' >&2; exit 1"),
    ] {
        project.run_now(&name, &job);
    }
    let is_safe = |text: &str| !text.contains(['\x1b', '\x07', '\r', '\u{202e}']);
    for (columns, flags) in [(80, ""), (80, "--all"), (140, "")] {
        let screen = project.on_terminal(columns, &format!("NO_COLOR=1 jsc-review {flags}")).text();
        let width = |line: &str| line.chars().count() + line.matches('宽').count();
        assert!(
            is_safe(&screen) && screen.lines().take(4).all(|it| width(it) <= columns.into()),
            "{screen}"
        );
        assert_eq!(screen.lines().take_while(|line| !line.is_empty()).count(), 4, "{screen}");
    }
    for verb in ["show 1 -p", "show 2", "show 3", "merge 1"] {
        let screen =
            project.on_terminal(80, &format!("GIT_PAGER=cat jsc-review {verb}")).success().text();
        assert!(is_safe(&screen), "{verb}: {screen:?}");
    }
}
