//! Converts the files of earlier formats, where they differ from today's by more than new keys.
//!
//! The conversion happens in memory, and a file is rewritten only when something changes it. So a
//! supervisor of an earlier release can go on writing its record in its own format.

use super::{Prompt, Prompts, file};
use jsc_base::{Result, read_regular, text};
use serde::de::Error;
use serde_json::{Map, Value, json};
use std::path::PathBuf;

type Object = Map<String, Value>;

fn objects(list: Option<&mut Value>) -> impl Iterator<Item = &mut Object> {
    list.and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

fn take(object: &mut Object, key: &str) -> Value {
    object.remove(key).unwrap_or_default()
}

pub(super) fn record(bytes: &[u8], version: u64) -> serde_json::Result<Vec<u8>> {
    let mut record: Object = serde_json::from_slice(bytes)?;
    let (worktree, latest) = (take(&mut record, "worktree"), take(&mut record, "latest"));
    let Value::Array(mut attempts) = take(&mut record, "earlier") else {
        return Err(Error::missing_field("earlier"));
    };
    attempts.push(latest);
    for attempt in attempts.iter_mut().filter_map(Value::as_object_mut) {
        if version == 1 {
            attempt_of_format_1(attempt, worktree["path"].as_str());
        }
        let flags = [("republishes", "republish"), ("revives", "revival"), ("resumes", "resume")];
        let kind = flags.into_iter().find(|(flag, _)| take(attempt, flag) == true);
        attempt.insert("kind".into(), kind.map_or("work", |(_, kind)| kind).into());
        objects(attempt.get_mut("notes")).for_each(note);
        let reason = attempt.get_mut("end").and_then(|end| end.get_mut("reason"));
        reason.and_then(Value::as_object_mut).into_iter().for_each(note);
    }
    let has_committed = attempts.iter().any(|attempt| attempt["end"]["committed"] == true);
    record.insert("latest".into(), attempts.pop().into());
    record.insert("earlier".into(), attempts.into());
    let mut result = take(&mut record, "result").as_object().cloned().unwrap_or_default();
    let start = Some(take(&mut result, "base")).filter(|base| !base.is_null());
    result.insert("start".into(), start.unwrap_or(worktree["made_at"].clone()));
    result.get_mut("verify").and_then(|it| it.get_mut("failure")).into_iter().for_each(failure);
    record.insert("result".into(), result.into());
    let mut record = Value::Object(record);
    record["checkout"] = checkout(&record, &worktree, has_committed);
    serde_json::to_vec(&record)
}

/// A run on an item's branch used to commit there, and had no branch of its own. It is given the
/// name of one, unless only the item's branch can tell what the run's work was.
fn checkout(record: &Value, worktree: &Value, has_committed: bool) -> Value {
    let (path, branch, changes) =
        (&worktree["path"], &worktree["branch"], &record["result"]["changes"]);
    if worktree.is_null() {
        return Value::Null;
    } else if worktree["named"] != true {
        return json!({ "path": path, "branch": branch });
    }
    let [job, id] = ["command", "id"].map(|key| record[key].as_str().unwrap_or_default());
    let own = json!(format!("jsc/{job}-{id}").replace(' ', "-"));
    let own = if changes.is_null() && has_committed { branch } else { &own };
    let accepted = (changes["commits"].as_u64() > Some(0)).then_some(&changes["head"]);
    json!({ "path": path, "branch": own, "item": { "name": branch, "accepted": accepted } })
}

/// In format 1 an attempt was one agent process, and its end had one message, whose last clause
/// named a kept worktree.
fn attempt_of_format_1(attempt: &mut Object, worktree: Option<&str>) {
    let (process, accepted) = (take(attempt, "process"), take(attempt, "accepted"));
    let mut end = take(attempt, "end");
    if !process.is_null() || accepted == true {
        let step = json!({
            "step": "agent", "accepted": accepted, "conversation_gone": false, "process": process,
            "began_at": attempt.get("started_at"), "ended_at": end["at"],
        });
        attempt.insert("steps".into(), json!([step]));
    }
    if let Some(message) = end["message"].as_str().map(String::from) {
        let split =
            worktree.and_then(|path| message.split_once(&format!("the worktree {path} stays: ")));
        let reason = split.map_or(Some(&*message), |(before, _)| before.strip_suffix("; "));
        end["reason"] = reason.map(|text| json!({ "note": "text", "text": text })).into();
        let kept = split.map(|(_, cause)| json!({ "note": "checkout-kept", "path": worktree, "reason": { "error": cause } }));
        attempt.insert("notes".into(), Vec::from_iter(kept).into());
    }
    attempt.insert("end".into(), end);
}

/// Turns a note of a kind that no run makes any more into its text.
fn note(note: &mut Object) {
    note.get_mut("failure").into_iter().for_each(failure);
    let old = Value::Object(note.clone());
    let field = |key: &str| old[key].as_str().unwrap_or_default();
    let text = match field("note") {
        "worktree-kept" => {
            note.insert("note".into(), "checkout-kept".into());
            if field("reason") == "locked" {
                note.insert("reason".into(), json!({ "error": "it is locked" }));
            }
            return;
        }
        "rescued" => format!("commits that were on no branch are now on {}", field("branch")),
        "other-branch" => format!("the agent committed on the branch {}", field("branch")),
        "stashed" => format!(
            "the agent left work in the stash: `git stash show -p {}` shows it",
            field("commit")
        ),
        "verify-changed-files" => {
            format!("the verify line changed tracked files, which were restored: {}", old["paths"])
        }
        "branch-kept" if field("reason") == "not-the-runs" => {
            format!("the branch {} stays: jsc did not make it", field("branch"))
        }
        _ => return,
    };
    *note = Object::from_iter([("note".into(), "text".into()), ("text".into(), text.into())]);
}

fn failure(failure: &mut Value) {
    if let Some(branch) = failure["left-branch"].as_str() {
        *failure = json!({ "other": format!("the work is not on the run's branch, {branch}") });
    }
}

pub(super) fn ledger(bytes: &[u8]) -> serde_json::Result<Vec<u8>> {
    let mut ledger: Value = serde_json::from_slice(bytes)?;
    let jobs = ledger.get_mut("commands").and_then(Value::as_object_mut).into_iter().flatten();
    for end in jobs.filter_map(|(_, history)| history.get_mut("last_end")?.as_object_mut()) {
        objects(end.get_mut("notes")).for_each(note);
        if let Value::String(text) = take(end, "message") {
            end.insert("notes".into(), json!([{ "note": "text", "text": text }]));
        }
    }
    serde_json::to_vec(&ledger)
}

/// Format 1 stored a prompt as one text, in which one of these sentences began the data.
const DATA_OPENINGS: [&str; 3] = [
    "This run began because its check printed the output below.",
    "This run goes on because its check named it, with the output below.",
    "What follows is a record of the work so far.",
];

/// Reads an attempt's prompts from the files of format 1, whose paths `file` gives.
pub(super) fn prompts(file: impl Fn(&str) -> PathBuf) -> Result<Prompts> {
    let read = |path: PathBuf| {
        let bytes = read_regular(&path, file::SIZE).map_err(|error| error.at(&path))?;
        Ok(prompt(&text::lossy(&bytes)))
    };
    read(file("prompt")).map(|prompt| Prompts::new(prompt, read(file("fallback")).ok()))
}

fn prompt(text: &str) -> Prompt {
    let start = DATA_OPENINGS.iter().filter_map(|opening| text.find(opening)).min();
    Prompt::divide(text, start.unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_divides_into_its_reason_and_a_kept_checkout() {
        for (message, reason, kept) in [
            ("it exited 3; the worktree /w stays: dirty", json!("it exited 3"), json!("dirty")),
            ("the worktree /w stays: dirty", json!(null), json!("dirty")),
            ("the worktree /x stays: dirty", json!("the worktree /x stays: dirty"), json!(null)),
        ] {
            let mut attempt = Object::from_iter([("end".into(), json!({ "message": message }))]);
            attempt_of_format_1(&mut attempt, Some("/w"));
            assert_eq!(attempt["end"]["reason"]["text"], reason);
            assert_eq!(attempt["notes"][0]["reason"]["error"], kept);
        }
    }

    #[test]
    fn a_prompt_divides_at_its_first_opening() {
        let data = format!("{}\n@file {}", DATA_OPENINGS[1], DATA_OPENINGS[0]);
        let read = prompt(&format!("/tidy\n\n{data}"));
        assert_eq!(read, Prompt { instructions: "/tidy".into(), data });
        assert_eq!(prompt("/tidy").data, "");
    }
}
