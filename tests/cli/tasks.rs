use crate::support::fixtures::{MIB, as_people_save, padded};
use crate::support::{Checks, Sandbox, Value, json};

fn one(task: Value) -> Value {
    json!({"tasks": [task]})
}

fn files(names: &str) -> Value {
    json!({"tasks": names.split(' ').map(|file| json!({"file": file})).collect::<Value>()})
}

#[test]
fn the_record_has_every_key() {
    let text = "id=b\nkind=CHECK\ntitle=每日 Backup\nstate=Pending\nnext_run=2026-12-25 09:01\nfail_count=03\norigin=User";
    Sandbox::new().feed("jsc-tasks -", text).success().json_has(json!({"problems": [], "tasks": [{
        "file": "-", "id": "b", "kind": "check", "title": "每日 Backup", "action": null, "trigger": null,
        "recur": null, "repo": null, "due": null, "state": "pending", "last_run": null,
        "next_run": "2026-12-25 09:01", "fail_count": 3, "fail_count_text": "03", "origin": "user",
        "overdue": false, "problem": null,
    }]}));
}

#[test]
fn lines_are_read_as_people_write_them() {
    let sandbox = Sandbox::new();
    for (text, want) in [
        ("\n# title=no\n \t title \t= yes \t\n", json!({"title": "yes"})),
        ("TITLE=a\nFail-Count=2", json!({"title": "a", "fail_count": 2})),
        ("action=a=b # c", json!({"action": "a=b # c"})),
        ("title=old\nTitle=new", json!({"title": "new"})),
        ("title=\" a \"\nid='b'", json!({"title": " a ", "id": "b"})),
        ("title=\"a\" and b\nid=\"", json!({"title": "\"a\" and b", "id": "\""})),
        ("id=a\ntitle=old\ntitle=\nrepo=\"\"", json!({"title": null, "repo": null})),
        ("id=a\nfail_count=", json!({"fail_count": null, "problem": null})),
        ("id=a\nfail_count=1.5", json!({"fail_count": null, "problem": {"code": "bad-value"}})),
        ("colour=red\nprose", json!({"title": "-", "problem": {"code": "no-keys"}})),
    ] {
        sandbox.feed("jsc-tasks -", text).success().json_has(one(want));
    }
    let want = json!({"title": "caf\u{fffd}", "problem": {"code": "not-utf8"}});
    sandbox.feed("jsc-tasks -", b"title=caf\xe9").json_has(one(want));
}

#[test]
fn every_way_of_saving_reads_the_same() {
    let sandbox = Sandbox::new();
    let text = "title=備份 🚀\nstate=pending\nfail_count=2\n";
    let clean = sandbox.feed("jsc-tasks -", text).json_has(one(json!({"fail_count": 2}))).text();
    for saved in as_people_save(text) {
        sandbox.feed("jsc-tasks -", saved).stdout(clean.clone());
    }
}

#[test]
fn overdue_is_now_or_past_in_every_form_of_time() {
    let mut sandbox = Sandbox::new();
    sandbox.env("TZ", Some("CST-8"));
    for (now, later) in [
        ("1798189200", "1798189201"),
        ("2026-12-25T09:00:00Z", "2026-12-25T09:00:01Z"),
        ("2026-12-25T04:00:00-05:00", "2026-12-25T04:00:01-05:00"),
        ("2026-12-25 17:00:00", "2026-12-25 17:00:01"),
        ("2026/12/25 17:00", "2026/12/25 17:01"),
        ("2026-12-25", "2026-12-26"),
    ] {
        for (text, overdue) in [
            (format!("state=pending\nnext_run={now}\ndue={later}"), true),
            (format!("state=pending\nnext_run={later}\ndue={now}"), false),
            (format!("state=pending\ndue={now}"), true),
            (format!("state=done\ndue={now}"), false),
        ] {
            sandbox
                .feed("jsc-tasks -", text)
                .json_has(one(json!({"overdue": overdue, "problem": null})));
        }
    }
    for time in ["2026-02-30", "2026-12-25 25:00", "tomorrow", "5m"] {
        let run = sandbox.feed("jsc-tasks -", format!("state=pending\ndue={time}"));
        run.json_has(one(json!({"overdue": null, "problem": {"code": "bad-value"}})));
    }
}

#[test]
fn only_regular_files_and_links_to_them_are_listed_in_byte_order() {
    let sandbox = Sandbox::new();
    for name in ["b", "é", "B", "10", "9", ".hidden", "nested/deeper"] {
        sandbox.write(&format!("book/{name}"), "id=x");
    }
    sandbox.link("book/link", "b").link("book/folder", "nested").link("book/device", "/dev/zero");
    sandbox
        .sh("mkfifo book/fifo; jsc-tasks book")
        .success()
        .json_has(files(".hidden 10 9 B b link é"));
    sandbox.sh("jsc-tasks book/b").success().json_has(files("b"));
}

#[test]
fn a_large_book_keeps_its_order() {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..2500).map(|number| format!("{number:04}")).collect();
    for name in &names {
        sandbox.task(name, "id=x");
    }
    sandbox.sh("jsc-tasks").success().json_has(files(&names.join(" ")));
}

#[test]
fn one_bad_file_hides_no_other() {
    let sandbox = Sandbox::new();
    sandbox.task("a", padded("title=fits", MIB)).task("b", padded("title=too long", MIB + 1));
    sandbox.task("c", [0, 0xff, 0]).task("d", "").task("e", "title=fine");
    sandbox.link("jsc/assistant/tasks/dangling", "nowhere");
    sandbox.sh("jsc-tasks").success().prints(&["1 MiB", "dangling"]).json_has(json!({"tasks": [
        {"title": "fits", "problem": null},
        {"title": "b", "problem": {"code": "too-large", "path": sandbox.path("jsc/assistant/tasks/b")}},
        {"title": "c", "problem": {"code": "no-keys"}},
        {"title": "d", "problem": {"code": "no-keys"}},
        {"title": "fine", "problem": null},
    ]}));
}

#[test]
fn selecting_flags_all_apply_together() {
    let sandbox = Sandbox::new();
    sandbox.task(
        "a",
        "kind=check\nstate=pending\ndue=2026-01-01\nfail_count=2\nlast_run=2026-12-25 08:55",
    );
    sandbox.task(
        "b",
        "kind=todo\nstate=pending\ndue=2026-01-01\nfail_count=0\nlast_run=2026-12-25 08:54:59",
    );
    sandbox.task("c", "kind=check\nstate=paused\nfail_count=1").task("d", "prose");
    for (flags, selected) in [
        ("--failing", "a c"),
        ("--overdue", "a b"),
        ("--broken", "d"),
        ("--state paused", "c"),
        ("--state PENDING", "a b"),
        ("--kind check", "a c"),
        ("--since 5m", "a"),
        ("--since 2026-12-25", "a b"),
        ("--failing --overdue", "a"),
        ("--kind todo --state pending --since 1h", "b"),
    ] {
        sandbox.sh(&format!("jsc-tasks {flags}")).success().json_has(files(selected));
    }
    sandbox.sh("jsc-tasks --failing --kind todo").success().stdout("");
}

#[test]
fn a_record_that_cannot_be_judged_is_named_on_stderr() {
    let sandbox = Sandbox::new();
    sandbox.task("odd-one", "state=pending\ndue=soon\nfail_count=many\nlast_run=lately");
    for (flag, value) in [("--failing", "many"), ("--overdue", "soon"), ("--since 1h", "lately")] {
        sandbox.sh(&format!("jsc-tasks {flag}")).success().stdout("").says(&["odd-one", value]);
    }
    sandbox.sh("jsc-tasks --state pending").success().stderr("").json_has(files("odd-one"));
}

#[test]
fn no_book_selects_nothing_but_an_unreadable_one_is_no_answer() {
    let sandbox = Sandbox::unprivileged();
    sandbox.sh("jsc-tasks --failing").success().silent();
    sandbox.write("task", "fail_count=1").chmod("task", 0o000);
    sandbox.sh("jsc-tasks --failing task").code(3).stdout("").says(&["ermission denied"]);
    sandbox.write("jsc/assistant/tasks", "a file, not a folder");
    sandbox.sh("jsc-tasks").success().json_has(json!({"tasks": null, "problems": [{}]}));
    sandbox.sh("jsc-tasks --overdue").code(3).stdout("");
}
