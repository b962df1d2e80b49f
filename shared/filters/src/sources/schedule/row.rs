//! Parses one row of a schedule. Errors are checked in the same order as in the node scheduler, so
//! that both programs report the same one.

use super::skill::{Dialect, Place};
use super::yaml::{Entry, Node};
use super::{Fault, is_name};
use crate::sources::Cron;
use crate::wire::{Agent, Code, Job};
use jsc_base::branch_name;
use jsc_base::text::{digits, is_blank, nearest, quote, trim};
use jsc_base::{Span, Time, zone};

#[rustfmt::skip]
const KEYS: [&str; 18] = [
    "word", "every", "when", "waits-for", "check-every", "agents", "agent", "model", "each",
    "cron", "timezone", "max-runtime", "setup", "verify", "protect", "at", "base", "teardown",
];
/// The keys that the node scheduler lacks.
const OUR_KEYS: &[&str] = KEYS.split_at(9).1;
pub const MOST_AGENTS: u32 = 99;

struct Row<'a>(&'a [Entry]);

impl<'a> Row<'a> {
    fn entry(&self, key: &str) -> Option<&'a Entry> {
        self.0.iter().find(|entry| entry.key == key)
    }

    /// Parses the key's value with `read`, or returns `None` if the row lacks the key.
    fn get<T>(
        &self,
        key: &str,
        read: impl Fn(&'a Node) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        let Some(entry) = self.entry(key) else { return Ok(None) };
        let read = match entry.value {
            Node::Tagged(_) => {
                Err("YAML takes a leading `!` for a tag and drops it: quote the value".into())
            }
            _ => read(&entry.value),
        };
        read.map(Some)
            .map_err(|why| Fault::new(Code::BadValue, format!("{key}: {why}")).under(entry))
    }

    /// Like [`Self::get`], but any error just says that the value is not `expected`.
    fn expect<T>(
        &self,
        key: &str,
        expected: &str,
        read: impl Fn(&'a Node) -> Option<T>,
    ) -> Result<Option<T>, Fault> {
        self.get(key, |node| {
            read(node).ok_or_else(|| format!("expected {expected}, found {}", describe(node)))
        })
    }

    fn needs_when(&self, key: &str) -> Result<(), Fault> {
        let Some(entry) = self.entry(key) else { return Ok(()) };
        if self.entry("when").is_some() {
            return Ok(());
        }
        let message =
            format!("{key} needs a check, and the row has none: add `when`, or remove {key}");
        Err(Fault::new(Code::NeedsWhen, message).under(entry))
    }

    fn check_keys(&self) -> Result<(), Fault> {
        let unknown = self.0.iter().filter(|entry| !KEYS.contains(&&*entry.key));
        // Report the same key as the node scheduler does. JavaScript lists integer keys first.
        let Some(entry) = unknown.min_by_key(|entry| digits(&entry.key).unwrap_or(u64::MAX)) else {
            return Ok(());
        };
        let nearest = nearest(&entry.key, KEYS).unwrap_or_default();
        let message = match strsim::damerau_levenshtein(&entry.key.to_lowercase(), nearest) {
            0..=2 => format!("unknown key {}: did you mean `{nearest}`?", quote(&entry.key)),
            _ => format!(
                "unknown key {}: remove it (the nearest known key is `{nearest}`)",
                quote(&entry.key)
            ),
        };
        Err(Fault::new(Code::UnknownKey, message).under(entry))
    }

    fn check_portable(&self) -> Result<(), Fault> {
        let spelled_out = |entry: &Entry| {
            let written = entry.value.to_string();
            !["m", "h", "d", "w", "mo"]
                .contains(&written.trim_start_matches(|c: char| c.is_ascii_digit()))
        };
        self.0.iter().try_for_each(|entry| match &*entry.key {
            "every" if spelled_out(entry) => {
                Err(not_portable("a unit other than m, h, d, w or mo").under(entry))
            }
            key if OUR_KEYS.contains(&key) => Err(not_portable(&format!("`{key}`")).under(entry)),
            _ => Ok(()),
        })
    }
}

pub(super) fn not_portable(what: &str) -> Fault {
    Fault::new(Code::NotPortable, format!("the node scheduler does not read {what}"))
}

pub(super) fn describe(node: &Node) -> String {
    match node {
        Node::Null => "nothing".into(),
        Node::Number(number) => format!("the number {number}"),
        Node::Bool(value) => format!("the boolean {value}"),
        Node::List(_) => "a list".into(),
        Node::Map(_) => "a map".into(),
        Node::Text(_) | Node::Tagged(_) => format!("the text {}", quote(&node.to_string())),
    }
}

fn non_blank(node: &Node) -> Option<&str> {
    node.text().map(trim).filter(|text| !text.is_empty())
}

fn shell_line(node: &Node) -> Result<&str, String> {
    match non_blank(node) {
        Some(line) if line.contains('\0') => Err("it contains a NUL character: remove it".into()),
        Some(line) => Ok(line),
        None => Err(format!("expected a shell command (quote it), found {}", describe(node))),
    }
}

fn branch_name(node: &Node) -> Result<String, String> {
    let wrong_type = || format!("expected a branch name (quote it), found {}", describe(node));
    branch_name::parse(non_blank(node).ok_or_else(wrong_type)?)
}

fn patterns(node: &Node) -> Result<Vec<String>, String> {
    let items = if let Node::List(items) = node { items } else { std::slice::from_ref(node) };
    let pattern = |item| {
        let text = non_blank(item).ok_or_else(|| {
            format!("expected a path pattern (quote it), found {}", describe(item))
        })?;
        check_pathspec(text).map(|()| text.to_owned())
    };
    items.iter().map(pattern).collect()
}

/// Refuses a pattern that git would reject only after the agent has worked, and several patterns
/// written as one, which would match nothing.
pub fn check_pathspec(text: &str) -> Result<(), String> {
    // Git's own options, as in `:(glob,icase)`, are separated by commas.
    let after_options = text.strip_prefix(":(").and_then(|rest| rest.split_once(')'));
    let path = after_options.map_or(text, |(_, path)| path);
    if path.starts_with('/') || path.split('/').any(|part| part == "..") {
        Err("write the path from the top of the repository, such as src/api or '*.lock'".into())
    } else if path.contains([',', '\n']) {
        Err(format!(
            "{} would be one pattern: give each by itself, and write `?` for a comma in a name",
            quote(text)
        ))
    } else if text.contains('\0') {
        Err("it contains a NUL character: remove it".into())
    } else {
        Ok(())
    }
}

fn interval(node: &Node) -> Result<Span, String> {
    Span::interval(&node.to_string())
}

fn cap(node: &Node) -> Option<u32> {
    (1..=MOST_AGENTS).find(|cap| matches!(node, Node::Number(number) if *number == f64::from(*cap)))
}

fn check_every(node: &Node) -> Option<i64> {
    let written = node.to_string();
    let count = written.strip_suffix('s').filter(|count| count.len() == 2)?;
    digits(count).filter(|seconds| (10..60).contains(seconds))
}

pub(super) fn parse(entries: &[Entry], place: &Place<'_>, dialect: Dialect) -> Result<Job, Fault> {
    let row = Row(entries);
    row.check_keys()?;
    let word = row.expect("word", "one word of lower-case letters, digits and dashes", |node| {
        node.text().filter(|word| is_name(word))
    })?;
    let every = row.get("every", interval)?;
    let when = row.expect("when", "a shell command (quote it)", non_blank)?;
    let waits_for = row.expect("waits-for", "one line of text", |node| {
        non_blank(node).filter(|text| !text.contains('\n'))
    })?;
    let cap = row.expect("agents", "a whole number from 1 to 99", cap)?;
    let agent: Option<Agent> =
        row.expect("agent", "claude-code or codex", |node| node.text()?.parse().ok())?;
    let model = row.expect("model", "a model's id, in one word", |node| {
        node.text().filter(|id| !id.is_empty() && !id.contains(is_blank))
    })?;
    let cron = row.get("cron", |node| match (every, node.to_string()) {
        (Some(_), _) => Err("a row has `every` or `cron`, not both: remove one".into()),
        (None, _) if node.text().is_none() => {
            Err(format!("expected five fields in quotes, found {}", describe(node)))
        }
        (None, text) => text.parse::<Cron>().map(|_| trim(&text).to_owned()),
    })?;
    let timezone = row.get("timezone", |node| match node.text() {
        _ if cron.is_none() => {
            Err("the row has no `cron` for it to apply to: add `cron`, or remove `timezone`".into())
        }
        Some(name) if name == "local" || zone::named(name).is_some() => Ok(name),
        _ => Err(format!(
            "expected `local` or an IANA zone such as Asia/Taipei, found {}",
            describe(node)
        )),
    })?;
    let at = row.get("at", |node| {
        if every.is_some() || cron.is_some() {
            return Err("a row that runs once has no `every` or `cron`: remove one".into());
        }
        trim(&node.to_string()).parse::<Time>()
    })?;
    if when.is_none() && every.is_none() && cron.is_none() && at.is_none() {
        let message = "nothing says when to run: add `every`, `cron` or `when`";
        return Err(Fault::new(Code::NoTrigger, message));
    }
    row.needs_when("waits-for")?;
    let check_every_seconds = row.expect("check-every", "10s to 59s", check_every)?;
    row.needs_when("check-every")?;
    let each = row.expect("each", "true (or leave it out)", |node| {
        matches!(node, Node::Bool(true)).then_some(())
    })?;
    row.needs_when("each")?;
    let max_runtime = row.get("max-runtime", interval)?;
    let base = row.get("base", branch_name)?;
    let setup = row.get("setup", shell_line)?;
    let teardown = row.get("teardown", shell_line)?;
    let verify = row.get("verify", shell_line)?;
    let protect = row.get("protect", patterns)?;
    if dialect == Dialect::Portable {
        row.check_portable()?;
    }
    let name =
        word.map_or_else(|| place.skill.to_owned(), |word| format!("{} {word}", place.skill));
    let able_agents = place.able_agents();
    Ok(Job {
        prompt: format!("/{name}"),
        name,
        skill: place.skill.into(),
        description: None,
        file: place.file.clone(),
        dir: place.dir.into(),
        dirs: place.dirs.iter().map(|dir| (*dir).into()).collect(),
        every,
        every_seconds: every.map(Span::seconds),
        cron,
        timezone: timezone.map(String::from),
        at,
        when: when.map(String::from),
        waits_for: waits_for.map(String::from),
        check_every_seconds,
        each: each.is_some(),
        cap: cap.unwrap_or(1),
        max_runtime_seconds: max_runtime.map(Span::seconds),
        base,
        setup: setup.map(String::from),
        teardown: teardown.map(String::from),
        verify: verify.map(String::from),
        protect: protect.unwrap_or_default(),
        agent,
        model: model.map(String::from),
        home_agent: agent.or(able_agents.first().copied()).unwrap_or(Agent::ClaudeCode),
        able_agents,
        text: None,
        editable: false,
    })
}
