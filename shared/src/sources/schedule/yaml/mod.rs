//! Parses YAML 1.2 (core schema), within size limits, into a tree that records each key's line.
//!
//! The underlying parser follows YAML 1.1's scanning rules and has no limits of its own. This
//! module adds the limits, and corrects the differences that can affect a schedule.

mod respell;

use super::Fault;
use crate::base::input::Limit;
use crate::wire::problem::Code;
use serde::de::{self, DeserializeSeed, VariantAccess, Visitor};
use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

pub(super) const SIZE: Limit = Limit::kib(64);
const ALIASES: usize = 100;
/// The limit on nested `[` and `{`, because scanning time is quadratic in their depth.
const OPEN_BRACKETS: usize = 1000;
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
    check_limits(yaml)?;
    let masked = yaml.contains(needs_mask) && !yaml.contains(|c| unmask(c) != c);
    let respell::Respelled { mut source, fault } = respell::respell(yaml);
    if masked {
        source = source.chars().map(mask).collect();
    }
    // Add a final newline, so that a block scalar at the very end keeps its own.
    source.push('\n');
    let reader = Reader {
        source: &source,
        line_ends: source.match_indices('\n').map(|(at, _)| at).collect(),
        first_line,
        masked,
        last_text: Cell::new(0),
        budget: Cell::new(EXPANSION.0),
        fault: Cell::new(None),
    };
    let node =
        reader.deserialize(serde_yaml::Deserializer::from_str(&source)).map_err(|error| {
            reader.fault.take().unwrap_or_else(|| {
                let cause = error.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                let at = error.location().map_or(0, |at| at.line().saturating_sub(1));
                let at = at.min(yaml.matches('\n').count());
                not_yaml(cause, fix_for(cause, yaml, at)).at(first_line + at)
            })
        })?;
    fault.map_or(Ok(node), |(at, cause, fix)| Err(not_yaml(cause, fix).at(first_line + at)))
}

fn not_yaml(cause: &str, fix: &str) -> Fault {
    Fault::new(Code::NotYaml, format!("the front matter is not YAML ({cause}): {fix}"))
}

fn fix_for(cause: &str, yaml: &str, at: usize) -> &'static str {
    let line = yaml.lines().nth(at).unwrap_or_default();
    // The parser may report an error one line late, so look at the previous line too.
    let mut near = yaml.lines().take(at + 1).skip(at.saturating_sub(1));
    if cause.ends_with("limit exceeded") {
        "nest at most 128 levels, and put no alias inside an anchored value"
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "indent with spaces, not tabs"
    } else if near.any(|line| line.starts_with('\u{a0}') || line.contains(":\u{a0}")) {
        "retype the no-break spaces (U+00A0) as plain ones"
    } else {
        "check the indent, and quote a value that holds `: ` or starts with a symbol"
    }
}

fn too_large(what: impl fmt::Display) -> Fault {
    Fault::new(Code::TooLarge, format!("the front matter is over the limit of {what}: shorten it"))
}

fn check_limits(yaml: &str) -> Result<(), Fault> {
    if yaml.len() > SIZE.0 {
        return Err(too_large(SIZE));
    }
    if yaml.contains('*') && yaml.contains('&') {
        let words = || yaml.split([' ', '\t', '\n', ',', '[', ']', '{', '}', ':']);
        let anchors: HashSet<_> = words().filter_map(|word| word.strip_prefix('&')).collect();
        let aliases = words().filter_map(|word| word.strip_prefix('*'));
        if aliases.filter(|name| !name.is_empty() && anchors.contains(name)).count() > ALIASES {
            return Err(too_large(format_args!("{ALIASES} aliases")));
        }
    }
    let open = yaml.bytes().try_fold(0usize, |open, b| match b {
        b'[' | b'{' => (open < OPEN_BRACKETS).then_some(open + 1),
        b']' | b'}' => Some(open.saturating_sub(1)),
        _ => Some(open),
    });
    open.map(drop).ok_or_else(|| too_large(format_args!("{OPEN_BRACKETS} open brackets")))
}

/// Whether the scanner would refuse `c` or read it as a line ending. Such characters are moved to
/// Unicode's private plane 16 before parsing, and moved back afterwards.
fn needs_mask(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

const PLANE_16: u32 = 0x10_0000;

fn mask(c: char) -> char {
    if !needs_mask(c) {
        return c;
    }
    char::from_u32(PLANE_16 + c as u32).unwrap_or(c)
}

fn unmask(c: char) -> char {
    (c as u32)
        .checked_sub(PLANE_16)
        .and_then(char::from_u32)
        .filter(|c| needs_mask(*c))
        .unwrap_or(c)
}

struct Reader<'a> {
    source: &'a str,
    line_ends: Vec<usize>,
    first_line: usize,
    masked: bool,
    /// The offset in `source` of the end of the last string that the parser borrowed from it.
    last_text: Cell<usize>,
    budget: Cell<usize>,
    fault: Cell<Option<Fault>>,
}

impl Reader<'_> {
    fn fail<E: de::Error>(&self, fault: Fault) -> E {
        self.fault.set(Some(fault));
        E::custom("refused")
    }

    /// Returns the source after `key:`. It is valid only right after a key has been read.
    fn after_key(&self) -> &str {
        let rest = self.source.get(self.last_text.get()..).unwrap_or_default();
        rest.trim_start_matches(['"', '\'', ':', ' ', '\t'])
    }

    fn spend<E: de::Error>(&self, weight: usize) -> Result<(), E> {
        let left = self.budget.get().checked_sub(weight);
        let over = || self.fail(too_large(format_args!("{EXPANSION} with its aliases expanded")));
        left.map(|left| self.budget.set(left)).ok_or_else(over)
    }
}

impl<'de> DeserializeSeed<'de> for &Reader<'de> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        self.spend(NODE_WEIGHT)?;
        from.deserialize_any(self)
    }
}

macro_rules! numbers {
    ($($visit:ident: $kind:ty),+) => {$(
        fn $visit<E>(self, number: $kind) -> Result<Node, E> {
            Ok(Node::Number(number as f64))
        }
    )+};
}

impl<'de> Visitor<'de> for &Reader<'de> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    numbers!(visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Bool(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        self.spend(text.len())?;
        Ok(Node::Text(if self.masked { text.chars().map(unmask).collect() } else { text.into() }))
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Node, E> {
        let start = text.as_ptr().addr().wrapping_sub(self.source.as_ptr().addr());
        let Some(before) = self.source.get(..start) else { return self.visit_str(text) };
        self.last_text.set(start + text.len());
        // Unquoted, `015` and `1e999` are numbers in YAML 1.2, but the parser returns them as text.
        let plain = !before.ends_with(['"', '\'']) && !before.trim_end().ends_with("!!str");
        match text.parse() {
            Ok(number) if plain && text.contains(|c: char| c.is_ascii_digit()) => {
                Ok(Node::Number(number))
            }
            _ => self.visit_str(text),
        }
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| list.next_element_seed(self).transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        while let Some(key) = map.next_key_seed(self)? {
            let line =
                self.first_line + self.line_ends.partition_point(|end| *end < self.last_text.get());
            let is_text = key.text().is_some();
            let is_scalar = !matches!(key, Node::List(_) | Node::Map(_));
            let key = key.to_string();
            if is_scalar && !seen.insert((is_text, key.clone())) {
                return Err(
                    self.fail(not_yaml(&format!("`{key}` is repeated"), "keep one").at(line))
                );
            }
            let written = self.after_key();
            let value = match map.next_value_seed(self)? {
                Node::Number(number) => old_style_integer(written).unwrap_or(Node::Number(number)),
                value => value,
            };
            entries.push(Entry { key, line, value });
        }
        Ok(Node::Map(entries))
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<Node, A::Error> {
        let (de::IgnoredAny, inner) = tagged.variant()?;
        Ok(Node::Tagged(Box::new(inner.newtype_variant_seed(self)?)))
    }
}

/// Returns the value as text if it is written like `0b11` or `+0x1`. The parser reads those as
/// numbers, but in YAML 1.2 they are text.
fn old_style_integer(written: &str) -> Option<Node> {
    let unsigned = written.trim_start_matches(['+', '-']);
    let signed = unsigned.len() < written.len();
    let old = unsigned.starts_with("0b")
        || (signed && (unsigned.starts_with("0x") || unsigned.starts_with("0o")));
    if !old {
        return None;
    }
    let word = written.split([' ', '\t', '\n', ',', '}', ']']).next()?;
    Some(Node::Text(word.into()))
}
