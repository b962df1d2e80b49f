//! Parses YAML 1.2 (core schema), within size limits, into a tree that records each key's line.

mod mask;

use super::Fault;
use crate::wire::Code;
use jsc_base::Limit;
use saphyr_parser::{Event, Parser, ScalarStyle, Span, Tag};
use std::collections::{HashMap, HashSet};
use std::fmt;

pub(super) const SIZE: Limit = Limit::kib(64);
const ALIASES: usize = 100;
const DEPTH: usize = 128;
/// The limit on the document's size with aliases expanded. Each value counts as [`NODE_WEIGHT`]
/// bytes plus its text.
const EXPANSION: Limit = Limit::mib(16);
const NODE_WEIGHT: usize = 64;

#[derive(Debug)]
pub(super) enum Node {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
    /// A value that began with `!`, which YAML read as a tag and removed.
    Tagged(Box<Node>),
}

#[derive(Debug)]
pub(super) struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Node,
}

impl Node {
    pub(super) fn text(&self) -> Option<&str> {
        if let Node::Text(text) = self { Some(text) } else { None }
    }

    pub(super) fn untagged(&self) -> &Node {
        if let Node::Tagged(inner) = self { inner } else { self }
    }
}

/// Formats a value as JavaScript's `String()` does. So `[1h]` is a valid interval, as it is for the
/// node scheduler.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Node::Null => f.write_str("null"),
            Node::Bool(value) => value.fmt(f),
            Node::Number(value) => value.fmt(f),
            Node::Text(text) => f.write_str(text),
            Node::Tagged(inner) => inner.fmt(f),
            Node::List(items) if items.len() == 1 => items[0].fmt(f),
            Node::List(_) => f.write_str("[…]"),
            Node::Map(_) => f.write_str("{…}"),
        }
    }
}

/// Parses `yaml`, which must have LF line endings and starts on line `first_line` of its file.
pub(super) fn parse(yaml: &str, first_line: usize) -> Result<Node, Fault> {
    if yaml.len() > SIZE.0 {
        return Err(too_large(SIZE));
    }
    let masked = mask::mask(yaml);
    // Add a final newline, so that a block scalar at the very end keeps its own.
    let source = format!("{}\n", masked.as_deref().unwrap_or(yaml));
    let events: Vec<_> =
        Parser::new_from_str(&source).collect::<Result<_, _>>().map_err(|error| {
            if error.info().ends_with("limit exceeded") {
                return too_deep();
            }
            let at = error.marker().line().saturating_sub(1).min(yaml.matches('\n').count());
            not_yaml(error.info(), fix_for(yaml, at)).at(first_line + at)
        })?;
    if events.iter().filter(|(event, _)| matches!(event, Event::Alias(_))).count() > ALIASES {
        return Err(too_large(format_args!("{ALIASES} aliases")));
    }
    let mut tree = Tree {
        events: &events,
        first_line,
        is_masked: masked.is_some(),
        anchors: HashMap::new(),
        budget: EXPANSION.0,
    };
    let mut documents =
        (0..events.len()).filter(|at| matches!(events[*at].0, Event::DocumentStart(_)));
    match (documents.next(), documents.next()) {
        (_, Some(second)) => {
            Err(not_yaml("it contains a second document", "remove the line of three dots")
                .at(tree.line(second)))
        }
        (Some(first), None) => tree.node(&mut (first + 1), 0),
        (None, None) => Ok(Node::Null),
    }
}

fn not_yaml(cause: &str, fix: &str) -> Fault {
    Fault::new(Code::NotYaml, format!("the front matter is not YAML ({cause}): {fix}"))
}

fn fix_for(yaml: &str, at: usize) -> &'static str {
    let line = yaml.lines().nth(at).unwrap_or_default();
    // The parser may report an error one line late, so look at the previous line too.
    let mut near = yaml.lines().take(at + 1).skip(at.saturating_sub(1));
    if line.trim_start_matches(' ').starts_with('\t') {
        "indent with spaces, not tabs"
    } else if near.any(|line| line.starts_with('\u{a0}') || line.contains(":\u{a0}")) {
        "retype the no-break spaces (U+00A0) as plain ones"
    } else {
        "check the indent, and quote a value that contains `: ` or starts with a symbol"
    }
}

fn too_large(what: impl fmt::Display) -> Fault {
    Fault::new(Code::TooLarge, format!("the front matter is over the limit of {what}: shorten it"))
}

fn too_deep() -> Fault {
    too_large(format_args!("{DEPTH} levels of nesting"))
}

/// Builds nodes from the parser's events. An alias reads its anchor's events again.
struct Tree<'a> {
    events: &'a [(Event<'a>, Span)],
    first_line: usize,
    is_masked: bool,
    /// The first event of each anchored value, by the parser's number for the anchor.
    anchors: HashMap<usize, usize>,
    /// What is left of [`EXPANSION`].
    budget: usize,
}

impl<'a> Tree<'a> {
    fn event(&self, at: usize) -> &'a Event<'a> {
        self.events.get(at).map_or(&Event::StreamEnd, |(event, _)| event)
    }

    fn line(&self, at: usize) -> usize {
        self.first_line
            + self.events.get(at).map_or(0, |(_, span)| span.start.line().saturating_sub(1))
    }

    /// Reads the value that starts at the event `at`, and moves `at` past it.
    fn node(&mut self, at: &mut usize, depth: usize) -> Result<Node, Fault> {
        let (start, event) = (*at, self.event(*at));
        *at += 1;
        if depth > DEPTH {
            return Err(too_deep());
        }
        let (anchor, tag, length) = match event {
            Event::Scalar(text, _, anchor, tag) => (anchor, tag.as_deref(), text.len()),
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                (anchor, tag.as_deref(), 0)
            }
            Event::Alias(anchor) if self.anchors.contains_key(anchor) => {
                let mut anchored = self.anchors[anchor];
                return self.node(&mut anchored, depth);
            }
            _ => return Err(not_yaml("a value is missing", "add one").at(self.line(start))),
        };
        self.anchors.insert(*anchor, start);
        let spent = || too_large(format_args!("{EXPANSION} with its aliases expanded"));
        self.budget = self.budget.checked_sub(NODE_WEIGHT + length).ok_or_else(spent)?;
        let core_tag = tag.filter(|tag| tag.is_yaml_core_schema());
        let node = match event {
            Event::Scalar(text, style, ..) => {
                self.scalar(text, *style, core_tag).ok_or_else(|| {
                    not_yaml("a value is not of its tag's type", "remove the tag")
                        .at(self.line(start))
                })?
            }
            Event::SequenceStart(..) => self.list(at, depth + 1)?,
            _ => self.map(at, depth + 1)?,
        };
        Ok(if tag == core_tag { node } else { Node::Tagged(Box::new(node)) })
    }

    fn list(&mut self, at: &mut usize, depth: usize) -> Result<Node, Fault> {
        let mut items = Vec::new();
        while *self.event(*at) != Event::SequenceEnd {
            items.push(self.node(at, depth)?);
        }
        *at += 1;
        Ok(Node::List(items))
    }

    fn map(&mut self, at: &mut usize, depth: usize) -> Result<Node, Fault> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        while *self.event(*at) != Event::MappingEnd {
            let line = self.line(*at);
            let key = self.node(at, depth)?;
            let is_text = key.text().is_some();
            let is_scalar = !matches!(key, Node::List(_) | Node::Map(_));
            let key = key.to_string();
            if is_scalar && !seen.insert((is_text, key.clone())) {
                return Err(not_yaml(&format!("`{key}` is repeated"), "keep one").at(line));
            }
            entries.push(Entry { key, line, value: self.node(at, depth)? });
        }
        *at += 1;
        Ok(Node::Map(entries))
    }

    /// Returns `None` if the text cannot have the type that its tag names.
    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Option<Node> {
        match (tag.map(|tag| &*tag.suffix), unquoted(text)) {
            (None, Some(node)) if style == ScalarStyle::Plain => Some(node),
            (Some("null"), node) => node.filter(|node| matches!(node, Node::Null)),
            (Some("bool"), node) => node.filter(|node| matches!(node, Node::Bool(_))),
            (Some("int" | "float"), node) => node.filter(|node| matches!(node, Node::Number(_))),
            _ if self.is_masked => {
                Some(Node::Text(mask::unmask(text, style == ScalarStyle::DoubleQuoted)))
            }
            _ => Some(Node::Text(text.into())),
        }
    }
}

/// What the core schema makes of an unquoted value, unless that is text.
fn unquoted(text: &str) -> Option<Node> {
    let in_base = |prefix, base| {
        let digits = text.strip_prefix(prefix).filter(|digits: &&str| !digits.starts_with('+'))?;
        u128::from_str_radix(digits, base).ok().map(|number| number as f64)
    };
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Node::Null,
        "true" | "True" | "TRUE" => Node::Bool(true),
        "false" | "False" | "FALSE" => Node::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Node::Number(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Node::Number(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Node::Number(f64::NEG_INFINITY),
        // Rust would read the words `inf` and `nan` as numbers.
        _ if !text.contains(|c: char| c.is_ascii_digit()) => return None,
        _ => Node::Number(in_base("0x", 16).or(in_base("0o", 8)).or(text.parse().ok())?),
    })
}

#[cfg(test)]
mod tests {
    use super::{Node, parse};

    /// The last entry's value, or the line of the fault.
    fn read(yaml: &str) -> Result<String, Option<usize>> {
        match parse(yaml, 1).map_err(|fault| fault.line)? {
            Node::Map(entries) => Ok(entries.last().unwrap().value.to_string()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn what_only_yaml_1_2_allows_is_read() {
        for (yaml, value) in [
            ("a: 1\n\t\n \t# note\nb: x\n\t", "x"),
            ("a: x\n\t\n  y", "x\ny"),
            ("a: |\n  \tx\n  \t\n  \t# y", "\tx\n\t\n\t# y\n"),
            ("a: &é.1 x\nb: *é.1", "x"),
            (r#"a: "\ud83d\ude00 \\ud83d \ud83d""#, "😀 \\ud83d \u{fffd}"),
            ("a: x\0\u{1b}\u{85}\u{2028}\u{feff}y", "x\0\u{1b}\u{85}\u{2028}\u{feff}y"),
            ("a: [\n# note\n  x\n]", "x"),
        ] {
            assert_eq!(read(yaml).as_deref(), Ok(value), "{yaml:?}");
        }
    }

    #[test]
    fn a_no_break_space_is_named() {
        assert!(parse("a: 1\nb:\u{a0}2\nc: 3", 1).unwrap_err().message.contains("U+00A0"));
    }

    #[test]
    fn deep_or_endless_nesting_is_over_the_limit() {
        for yaml in [
            "a: &a [*a]".into(),
            "[".repeat(200) + &"]".repeat(200),
            "[".repeat(9000),
            "- ".repeat(9000),
        ] {
            assert!(parse(&yaml, 1).unwrap_err().message.contains("128 levels"), "{yaml}");
        }
    }

    #[test]
    fn text_that_looks_like_syntax_is_left_alone() {
        for (yaml, value) in [
            ("a: x\n  &y.z \"q\nb: x\n  *.md [", "x *.md ["),
            (r"a: '\ud83d''#'", r"\ud83d'#"),
            ("a: >\n  &y.z \"q\"#r", "&y.z \"q\"#r\n"),
        ] {
            assert_eq!(read(yaml).as_deref(), Ok(value), "{yaml:?}");
        }
    }

    #[test]
    fn what_only_yaml_1_1_allows_is_refused_at_its_line() {
        for yaml in [
            "\na: \"x\ny\"",
            "a: [x,\ny]",
            "- a: {x: 1,\n  y: 2}",
            "\na: 'x'#y",
            "\na: |\n\t",
            "\na: |#",
            "\na: &[",
        ] {
            assert_eq!(read(yaml), Err(Some(2)), "{yaml:?}");
        }
    }
}
