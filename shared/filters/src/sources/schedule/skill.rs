//! Parses the jobs in one skill's text.

use super::front_matter::{self, FrontMatter};
use super::yaml::{self, Entry, Node};
use super::{AUTOMATIONS_DIR, Fault, lint, row};
use crate::sources::{Cron, not_utf8};
use crate::wire::{Agent, Code, Job, Problem, schedule::Unreadable};
use bstr::ByteSlice;
use jsc_base::{Decoded, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Ours,
    /// Accept only what the node scheduler also reads.
    Portable,
}

/// Where a skill or an automation was found.
#[derive(Debug)]
pub struct Place<'a> {
    pub skill: &'a str,
    /// The file's path relative to the project's root, as jobs show it.
    pub file: String,
    /// The file's absolute path, as problems show it.
    pub path: String,
    pub dir: &'a str,
    pub dirs: Vec<&'a str>,
}

impl Place<'_> {
    pub(super) fn is_own(&self) -> bool {
        self.dir == AUTOMATIONS_DIR
    }

    pub(super) fn able_agents(&self) -> Vec<Agent> {
        let able = |agent: &Agent| self.is_own() || self.dirs.contains(&agent.skills_dir());
        Agent::ALL.into_iter().filter(able).collect()
    }

    pub(super) fn refuse(&self, fault: Fault) -> Unreadable {
        let Fault { code, key, row, line, mut message } = fault;
        if let Some(row) = row {
            message = format!("row {row}: {message}");
        }
        Unreadable {
            skill: self.skill.into(),
            own: self.is_own(),
            file: self.file.clone(),
            code,
            key,
            row,
            line,
            message,
        }
    }
}

/// The jobs that a file defines, and any warnings about it.
#[derive(Debug, Default)]
pub struct Scheduled {
    pub jobs: Vec<Job>,
    pub problems: Vec<Problem>,
}

/// Parses a skill's schedule. An error in one row makes the whole schedule unreadable. A file
/// without a schedule is never an error, because agents accept front matter that is not valid YAML.
pub fn parse(file: &Decoded<'_>, place: &Place<'_>, dialect: Dialect) -> Result<Scheduled, Fault> {
    let Some(front) = front_matter::find(&file.text).filter(|front| may_schedule(front.yaml))
    else {
        return Ok(Scheduled::default());
    };
    let Some((top, loose)) = top_level(&front)? else { return Ok(Scheduled::default()) };
    let Some(schedule) = schedule_entry(&top)? else { return Ok(Scheduled::default()) };
    let mut jobs = rows(schedule, place, dialect)?;
    if dialect == Dialect::Portable {
        if let Some(oddity) = front_matter::odd_encoding(file.encoding).or(front.oddity) {
            return Err(row::not_portable(&format!("a file with {oddity}")).at(1));
        }
        if let Some(fault) = loose {
            return Err(Fault { code: Code::NotPortable, ..fault });
        }
    }
    let description = top.iter().find(|entry| entry.key == "description");
    let description = description.and_then(|entry| entry.value.untagged().text()).map(text::trim);
    for job in &mut jobs {
        job.description = description.filter(|text| !text.is_empty()).map(String::from);
    }
    let mut problems: Vec<_> =
        jobs.iter().filter_map(|c| lint::always_due(c, &place.path)).collect();
    problems.extend(loose.map(|fault| {
        let message =
            format!("line {}: {}; the schedule was read", fault.line.unwrap_or(1), fault.message);
        Problem::new(Code::LooseYaml, message, &place.path)
    }));
    if file.lossy && front.yaml.contains(char::REPLACEMENT_CHARACTER) {
        problems.push(not_utf8(&place.path));
    }
    Ok(Scheduled { jobs, problems })
}

/// Returns the text after the front matter, in the form in which an agent receives it.
pub fn body(file: &str) -> String {
    let body = front_matter::find(file).and_then(|front| front.body).unwrap_or(file);
    text::trim(&text::unix_lines(body).replace('\0', "")).into()
}

/// Whether the YAML might have a `schedule` key. Most skills do not, and skip the YAML parser.
/// Escapes count as a match, because they could spell the key.
fn may_schedule(yaml: &str) -> bool {
    ["chedule", "CHEDULE", "\\x", "\\u", "\\U"]
        .iter()
        .any(|sign| yaml.as_bytes().contains_str(sign))
}

type TopLevel = (Vec<Entry>, Option<Fault>);

/// Parses the front matter's top-level entries. If the YAML is invalid only outside the schedule,
/// the schedule is still parsed, and the error is returned with it.
fn top_level(front: &FrontMatter<'_>) -> Result<Option<TopLevel>, Fault> {
    let source = text::unix_lines(front.yaml);
    let parsed = match front.body {
        Some(_) => yaml::parse(&source, front.first_line),
        None => {
            let message = "the front matter never closes: end it with a line of three dashes";
            Err(Fault::new(Code::Unclosed, message).at(front.first_line - 1))
        }
    };
    let fault = match parsed {
        Ok(Node::Map(entries)) => return Ok(Some((entries, None))),
        Ok(_) => return Ok(None),
        Err(fault) => fault,
    };
    if !source.lines().any(|line| starts_key(line, "schedule")) {
        return Ok(None);
    }
    if fault.code != Code::NotYaml {
        return Err(fault);
    }
    let Node::Map(mut entries) =
        yaml::parse(&keep_only_key(&source, "schedule"), front.first_line)?
    else {
        return Err(fault);
    };
    entries.extend(loose_description(&source));
    Ok(Some((entries, Some(fault))))
}

/// Whether the line starts the top-level `key`, in any case, quoted or not.
fn starts_key(line: &str, key: &str) -> bool {
    let written =
        line.split_once(':').map(|(written, _)| written.trim_end().trim_matches(['"', '\'']));
    written.is_some_and(|written| written.eq_ignore_ascii_case(key))
}

/// Blanks every line outside the blocks of `key`, so that the remaining lines keep their numbers. A
/// block extends to the next top-level key, so a stray line before that key is an error in the
/// block.
fn keep_only_key(source: &str, key: &str) -> String {
    let mut inside = false;
    let kept = source.lines().map(|line| {
        if line.starts_with(|c: char| c.is_alphanumeric() || "\"'_".contains(c))
            && line.contains(':')
        {
            inside = starts_key(line, key);
        }
        if inside { line } else { "" }
    });
    kept.collect::<Vec<_>>().join("\n")
}

/// Recovers the description from front matter that is not valid YAML. It is parsed on its own if
/// possible, and otherwise taken as plain text.
fn loose_description(source: &str) -> Option<Entry> {
    let block = keep_only_key(source, "description");
    if let Ok(Node::Map(mut entries)) = yaml::parse(&block, 1) {
        return entries.pop();
    }
    let words: Vec<_> = block.split_once(':')?.1.split_whitespace().collect();
    Some(Entry { key: "description".into(), line: 0, value: Node::Text(words.join(" ")) })
}

fn schedule_entry(top: &[Entry]) -> Result<Option<&Entry>, Fault> {
    if let Some(entry) = top.iter().find(|entry| entry.key == "schedule") {
        return Ok(Some(entry));
    }
    let Some(entry) = top.iter().find(|entry| entry.key.eq_ignore_ascii_case("schedule")) else {
        return Ok(None);
    };
    let message = format!("unknown key `{}`: write `schedule`, in lower case", entry.key);
    Err(Fault::new(Code::UnknownKey, message).under(entry))
}

fn rows(schedule: &Entry, place: &Place<'_>, dialect: Dialect) -> Result<Vec<Job>, Fault> {
    let rows = match schedule.value.untagged() {
        Node::Text(cron) if cron.parse::<Cron>().is_ok() => {
            let entry =
                Entry { key: "cron".into(), line: schedule.line, value: Node::Text(cron.clone()) };
            return Ok(vec![row::parse(&[entry], place, dialect)?]);
        }
        Node::Null => &[],
        Node::List(rows) => rows.as_slice(),
        row => std::slice::from_ref(row),
    };
    if rows.is_empty() {
        let message = "the schedule is empty: put `every`, `cron` or `when` under it, indented";
        return Err(Fault::new(Code::NoRow, message).at(schedule.line));
    }
    let mut jobs: Vec<Job> = Vec::new();
    for (index, node) in rows.iter().enumerate() {
        let (parsed, first) = match node.untagged() {
            Node::Map(entries) => (row::parse(entries, place, dialect), entries.first()),
            other => (Err(not_a_row(other)), None),
        };
        let line = first.map_or(schedule.line, |entry| entry.line);
        let number = (rows.len() > 1).then_some(index + 1);
        let job = parsed.map_err(|fault| Fault {
            row: number,
            line: fault.line.or(Some(line)),
            ..fault
        })?;
        if jobs.iter().any(|earlier| earlier.name == job.name) {
            let message = format!("two rows are named `{}`: give each its own `word`", job.name);
            return Err(Fault::new(Code::DuplicateName, message).at(line));
        }
        jobs.push(job);
    }
    Ok(jobs)
}

fn not_a_row(node: &Node) -> Fault {
    let found = row::describe(node);
    let cron =
        node.text().filter(|text| text.contains('*')).and_then(|text| text.parse::<Cron>().err());
    let message = format!("expected keys such as `every: 1d`, found {found}");
    Fault::new(Code::RowNotMap, cron.unwrap_or(message))
}
