use crate::support::{Checks, Sandbox, Value, json, mismatch};

const ITEMS: &str = r#"[
    {"for": "issue 7", "text": "one"},
    {"for": "issue 8", "text": "it's \"quoted\"\nand \u0000 odd", "branch": "fix"},
    {"run": "r1", "text": "go on"}
]"#;

fn merged() -> Value {
    json!([
        {"run": "r1", "text": "go on"},
        {"for": "issue 7", "text": "one"},
        {"for": "issue 8", "text": "it's \"quoted\"\nand \0 odd", "branch": "fix"},
    ])
}

#[test]
fn list_puts_resumes_first_and_reads_back_the_same() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.feed("jsc-each --list", ITEMS).success().json(), merged());
    let direct = sandbox.feed("jsc-each", ITEMS).success().text();
    sandbox.feed("jsc-each --list | jsc-each", ITEMS).stdout(direct);
}

#[test]
fn nul_ends_each_item_and_is_nowhere_else() {
    let printed = Sandbox::new().feed("jsc-each -0", ITEMS).success().text();
    let items = printed.strip_suffix('\0').unwrap().split('\0');
    let items: Value = items.map(|item| serde_json::from_str::<Value>(item).unwrap()).collect();
    assert_eq!(mismatch(&merged(), &items), None);
}

#[test]
fn no_work_is_empty_in_every_form() {
    let sandbox = Sandbox::new();
    sandbox.feed("jsc-each", "null").success().json_has(json!({"resumes": [], "starts": []}));
    sandbox.feed("jsc-each --list", "\n").success().stdout("[]\n");
    sandbox.feed("jsc-each -0", "{}").success().silent();
}

#[test]
fn a_refusal_names_the_item_and_its_fault() {
    let sandbox = Sandbox::new();
    for (item, fault) in [
        (r#"{"for": "b"}"#, "text"),
        (r#"{"text": "t"}"#, "for"),
        (r#"{"run": "r", "text": "t", "branch": "b"}"#, "branch"),
        ("7", "object"),
    ] {
        for line in ["jsc-each", "jsc-each --list", "jsc-each -0"] {
            let run = sandbox.feed(line, format!(r#"[{{"for": "a", "text": "t"}}, {item}]"#));
            run.code(3).stdout("").says(&["item 2", fault]);
        }
    }
    sandbox.feed("jsc-each", "three issues").code(3).stdout("").says(&["JSON"]);
}

#[test]
fn depth_in_a_key_that_is_not_ours_is_no_limit() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let run =
        Sandbox::new().feed("jsc-each", format!(r#"[{{"for":"a","text":"t","more":{deep}}}]"#));
    run.success().json_has(json!({"starts": [{"for": "a", "text": "t", "branch": null}]}));
}

#[test]
fn a_list_for_each_page_gets_a_hint_to_join_them() {
    let project = crate::support::Project::new();
    let pages = "echo []; echo []";
    project.sh(&format!("({pages}) | jsc-each")).code(3).says(&["jq -s add"]);
    project.sh(&format!("({pages}) | jsc-due -q --why")).success().says(&["jq -s add"]);
    project.on("watch", &format!("{{when: '{pages}'}}"));
    project.sh("jsc-tick --rehearse").prints(&["the check found work, but", "jq -s add"]);
    project.sh("echo '[] and more' | jsc-each").code(3).says(&["print the list alone"]);
}
