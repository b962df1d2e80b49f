//! Reads the formats of settings files into one kind of tree, and writes them from it. Pure.

use saphyr_parser::{Event, Parser};
use serde_json::{Map, Value};

type Table = Map<String, Value>;

/// How deep a file's tables may be nested. No setting that is copied lies deeper.
const DEPTH_MAX: usize = 16;
const TOO_DEEP: &str = "it is nested too deeply";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// Lines of `key=value`, perhaps under `[section]` headings.
    Ini,
    /// Lines of `key value`, as Yarn 1 has them.
    Words,
    Toml,
    Yaml,
    Xml,
}

impl Format {
    /// The error says why the text is not in this format. It quotes no value, as one may be a secret.
    pub(super) fn read(self, text: &str) -> Result<Value, String> {
        match self {
            Format::Ini => Ok(read_ini(text).into()),
            Format::Words => Ok(read_words(text).into()),
            Format::Toml => toml::from_str(text).map_err(|error| {
                let before = text.bytes().take(error.span().map_or(0, |span| span.start));
                let line = before.filter(|byte| *byte == b'\n').count() + 1;
                format!("line {line} is not valid TOML: {}", error.message())
            }),
            Format::Yaml => read_yaml_document(text),
            Format::Xml => {
                let document = roxmltree::Document::parse(text)
                    .map_err(|error| format!("it is not valid XML: {error}"))?;
                read_xml(document.root(), 0).ok_or(TOO_DEEP.into())
            }
        }
    }

    pub(super) fn write(self, tree: &Table) -> String {
        let mut text = String::new();
        match self {
            Format::Ini => write_ini(tree, &mut text),
            Format::Words => text.extend(
                tree.iter().map(|(key, value)| format!("{} {value}\n", Value::from(&**key))),
            ),
            Format::Toml => text = toml::to_string(tree).unwrap_or_default(),
            Format::Yaml => write_yaml(tree, "", &mut text),
            Format::Xml => write_xml(tree, &mut text),
        }
        text
    }
}

/// The lines that say something, without their comments, which may hold anything.
fn without_comments(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    for line in text.lines() {
        let begins_word = |at: &usize| *at == 0 || line[..*at].ends_with(char::is_whitespace);
        let comment = line.match_indices(['#', ';']).map(|(at, _)| at).find(begins_word);
        let said = line[..comment.unwrap_or(line.len())].trim_end();
        if !said.is_empty() {
            lines.push(said);
        }
    }
    lines
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

fn read_ini(text: &str) -> Table {
    let mut entries: Vec<(Option<&str>, &str, String)> = Vec::new();
    let mut section = None;
    for line in without_comments(text) {
        if let Some(name) = line.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = Some(name);
            continue;
        }
        // Under a heading, a colon separates too, and an indented line continues a list.
        let separators: &[char] = if section.is_some() { &['=', ':'] } else { &['='] };
        let pair = line.split_once(separators).filter(|(_, value)| !value.starts_with("//"));
        match (pair, entries.last_mut()) {
            (Some((key, value)), _) => entries.push((section, key.trim(), unquoted(value).into())),
            (None, Some((Some(_), _, value))) if line.starts_with([' ', '\t']) => {
                *value = format!("{value} {}", line.trim()).trim().into();
            }
            _ => {}
        }
    }
    let mut tree = Table::new();
    for (section, key, value) in entries {
        let table = match section {
            Some(name) => tree.entry(name).or_insert(Table::new().into()).as_object_mut(),
            None => Some(&mut tree),
        };
        if let Some(table) = table {
            table.insert(key.into(), value.into());
        }
    }
    tree
}

fn write_ini(tree: &Table, text: &mut String) {
    for (key, value) in tree {
        match value {
            Value::Object(section) => {
                *text += &format!("[{key}]\n");
                write_ini(section, text);
            }
            _ => *text += &format!("{key}={}\n", value.as_str().unwrap_or_default()),
        }
    }
}

/// A switch or a number has to be written without quotes again.
fn scalar(text: &str) -> Value {
    match serde_json::from_str(text) {
        Ok(plain @ (Value::Bool(_) | Value::Number(_))) => plain,
        _ => text.into(),
    }
}

fn read_words(text: &str) -> Table {
    let pairs = without_comments(text).into_iter().filter_map(|line| line.trim().split_once(' '));
    pairs.map(|(key, value)| (unquoted(key).into(), scalar(unquoted(value)))).collect()
}

fn read_yaml_document(text: &str) -> Result<Value, String> {
    let mut events = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, _) = event.map_err(|error| {
            format!("line {} is not valid YAML: {}", error.marker().line(), error.info())
        })?;
        match event {
            Event::StreamStart | Event::DocumentStart(..) => {}
            Event::DocumentEnd | Event::StreamEnd => break,
            _ => events.push(event),
        }
    }
    let mut events = events.into_iter();
    let Some(first) = events.next() else { return Ok(Table::new().into()) };
    read_yaml(first, &mut events, 0).ok_or(TOO_DEEP.into())
}

/// Reads the value that begins with `first`. An alias is read as null, and so is never copied.
fn read_yaml<'a>(
    first: Event<'a>,
    rest: &mut impl Iterator<Item = Event<'a>>,
    depth: usize,
) -> Option<Value> {
    let is_table = match first {
        Event::Scalar(text, ..) => return Some(scalar(&text)),
        Event::MappingStart(..) if depth < DEPTH_MAX => true,
        Event::SequenceStart(..) if depth < DEPTH_MAX => false,
        Event::Alias(..) => return Some(Value::Null),
        _ => return None,
    };
    let mut items = Vec::new();
    loop {
        match rest.next()? {
            Event::MappingEnd | Event::SequenceEnd => break,
            event => items.push(read_yaml(event, rest, depth + 1)?),
        }
    }
    if !is_table {
        return Some(items.into());
    }
    let pairs =
        items.chunks_exact(2).filter_map(|pair| Some((pair[0].as_str()?.into(), pair[1].clone())));
    Some(pairs.collect::<Table>().into())
}

/// Bundler and RubyGems read only the block style. A JSON scalar is also one in YAML.
fn write_yaml(tree: &Table, indent: &str, text: &mut String) {
    for (key, value) in tree {
        let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "_-:/.".contains(c));
        *text += &format!(
            "{indent}{}:",
            if is_plain { key.clone() } else { Value::from(&**key).to_string() }
        );
        match value {
            Value::Object(table) => {
                *text += "\n";
                write_yaml(table, &format!("{indent}  "), text);
            }
            Value::Array(items) => {
                *text += "\n";
                text.extend(items.iter().map(|item| format!("{indent}- {item}\n")));
            }
            _ => *text += &format!(" {value}\n"),
        }
    }
}

/// An element is its text, or else a table that lists its children under their names.
fn read_xml(element: roxmltree::Node<'_, '_>, depth: usize) -> Option<Value> {
    if depth > DEPTH_MAX {
        return None;
    }
    let mut table = Table::new();
    for child in element.children().filter(roxmltree::Node::is_element) {
        let list = table.entry(child.tag_name().name()).or_insert(Value::Array(Vec::new()));
        list.as_array_mut()?.push(read_xml(child, depth + 1)?);
    }
    Some(if table.is_empty() {
        element.text().unwrap_or_default().trim().into()
    } else {
        table.into()
    })
}

fn write_xml(tree: &Table, text: &mut String) {
    for (name, elements) in tree {
        for element in elements.as_array().into_iter().flatten() {
            *text += &format!("<{name}>");
            match element {
                Value::Object(children) => write_xml(children, text),
                _ => {
                    *text += &element
                        .as_str()
                        .unwrap_or_default()
                        .replace('&', "&amp;")
                        .replace('<', "&lt;")
                }
            }
            *text += &format!("</{name}>\n");
        }
    }
}
