//! Runs the recorded examples in `tests/cases`. Each line there is a JSON object:
//!
//! | Key | Holds |
//! |---|---|
//! | `name` | what the case shows |
//! | `files` | by path: a text, or `{"text"}`, `{"hex"}`, `{"link"}` or `{"dir"}`, any with a `mode` |
//! | `env` | variables beyond the sandbox's; `null` unsets, and `@` stands for the case's folder |
//! | `stdin` | a text or `{"hex"}` |
//! | `run` | a line of `sh` |
//! | `exit` | its status, 0 if left out |
//! | `out`, `json` | all of stdout; a part of it as JSON |
//! | `has`, `err_has`, `lacks` | texts on stdout; on stderr; on neither |

use crate::support::{Sandbox, Value, mismatch};
use std::process::Output;

macro_rules! groups {
    ($($group:ident)*) => {$(
        #[test]
        fn $group() {
            run_all(include_str!(concat!("../cases/", stringify!($group), ".jsonl")));
        }
    )*};
}

groups!(due each heartbeat report schedule tasks);

fn run_all(lines: &str) {
    assert!(!lines.is_empty());
    let mut failures = Vec::new();
    for (at, line) in lines.lines().enumerate() {
        let case: Value = serde_json::from_str(line).unwrap();
        let run = prepare(&case).feed(case["run"].as_str().unwrap(), bytes(&case["stdin"]));
        let faults = faults(&case, run.get_output());
        if !faults.is_empty() {
            failures.push(format!(
                "line {}, {}: {}\n{run}",
                at + 1,
                case["name"],
                faults.join("; ")
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn prepare(case: &Value) -> Sandbox {
    let entries = |key: &str| case[key].as_object().into_iter().flatten();
    let modes: Vec<_> =
        entries("files").filter_map(|(path, file)| Some((path, file["mode"].as_u64()?))).collect();
    let mut sandbox = if modes.is_empty() { Sandbox::new() } else { Sandbox::unprivileged() };
    for (path, file) in entries("files") {
        match file["link"].as_str() {
            Some(target) => sandbox.link(path, target),
            None if file["dir"] == true => sandbox.mkdir(path),
            None => sandbox.write(path, bytes(file)),
        };
    }
    for (path, mode) in modes {
        sandbox.chmod(path, mode.try_into().unwrap());
    }
    let folder = sandbox.path("").display().to_string();
    for (name, value) in entries("env") {
        sandbox.env(name, value.as_str().map(|value| value.replace('@', &folder)).as_deref());
    }
    sandbox
}

fn bytes(value: &Value) -> Vec<u8> {
    let Some(hex) = value["hex"].as_str() else {
        return value.as_str().or(value["text"].as_str()).unwrap_or_default().into();
    };
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn faults(case: &Value, output: &Output) -> Vec<String> {
    let (out, err) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let mut faults = Vec::new();
    let exit = case["exit"].as_i64().unwrap_or(0);
    if output.status.code().map(i64::from) != Some(exit) {
        faults.push(format!("want exit {exit}"));
    }
    if case["out"].as_str().is_some_and(|want| want != out) {
        faults.push(format!("want stdout {}", case["out"]));
    }
    let both = format!("{out}{err}");
    for (key, stream, wanted) in
        [("has", &*out, true), ("err_has", &err, true), ("lacks", &both, false)]
    {
        let texts = case[key].as_array().into_iter().flatten();
        let wrong = texts.filter(|text| stream.contains(text.as_str().unwrap()) != wanted);
        faults.extend(wrong.map(|text| format!("fails {key} {text}")));
    }
    if let Some(want) = case.get("json") {
        faults.extend(match serde_json::from_str(&out) {
            Ok(got) => mismatch(want, &got),
            Err(error) => Some(format!("stdout is not JSON: {error}")),
        });
    }
    faults
}
