//! Rewrites YAML 1.2 so that a YAML 1.1 scanner reads it correctly, keeping the line numbers. It
//! also detects syntax that only 1.1 allows.
//!
//! This only splits the text into tokens. Errors in both versions are left for the parser to find.

use std::fmt::Write;

const BLANKS: [char; 2] = [' ', '\t'];
const FLOW: [char; 5] = [',', '[', ']', '{', '}'];

#[derive(Default)]
pub(super) struct Respelled {
    pub source: String,
    /// The first error that the parser would miss: its line (counted from 0), its cause and its
    /// fix.
    pub fault: Option<(usize, &'static str, &'static str)>,
}

#[derive(Default)]
struct Scanner<'a> {
    yaml: &'a str,
    at: usize,
    line_start: usize,
    indent: usize,
    /// How many `[` and `{` are open.
    depth: usize,
    /// The minimum indent for continuation lines of the current value.
    min_indent: usize,
    /// The column of the current node, which is a key if a colon follows it.
    node: Option<usize>,
    /// Whether the last token was unquoted text, which the next line may continue.
    in_plain: bool,
    out: Respelled,
}

pub(super) fn respell(yaml: &str) -> Respelled {
    let mut scanner = Scanner { yaml, ..Scanner::default() };
    while let Some(first) = scanner.rest().chars().next() {
        scanner.token(first);
    }
    scanner.out
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn line_of(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

fn is_blank_or_comment(line: &str) -> bool {
    matches!(line.trim_start_matches(BLANKS).chars().next(), None | Some('#' | '\n'))
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.yaml[self.at..]
    }

    fn take(&mut self, length: usize) -> &'a str {
        self.at += length;
        &self.yaml[self.at - length..self.at]
    }

    fn copy(&mut self, length: usize) {
        let token = self.take(length);
        self.out.source += token;
    }

    fn refuse(&mut self, cause: &'static str, fix: &'static str) {
        let line = || self.yaml[..self.at].matches('\n').count();
        self.out.fault.get_or_insert_with(|| (line(), cause, fix));
    }

    fn refuse_comment(&mut self) {
        self.refuse("a comment touches a value", "put a blank before the #");
    }

    fn ends_word(&self, c: char) -> bool {
        c == '\n' || BLANKS.contains(&c) || (self.depth > 0 && FLOW.contains(&c))
    }

    /// Whether the one-byte character at the start of `text` is a token by itself.
    fn is_alone(&self, text: &str) -> bool {
        text[1..].chars().next().is_none_or(|c| self.ends_word(c))
    }

    fn token(&mut self, first: char) {
        let (rest, column) = (self.rest(), self.at - self.line_start);
        match first {
            '\n' => return self.line_end(self.depth > 0 && !is_blank_or_comment(&rest[1..])),
            ' ' | '\t' => return self.blanks(),
            _ => {}
        }
        let continues = std::mem::take(&mut self.in_plain)
            && (self.depth > 0 || self.indent >= self.min_indent);
        match first {
            '#' => {
                if column > 0 && !self.yaml[..self.at].ends_with(BLANKS) {
                    self.refuse_comment();
                }
                self.copy(line_of(rest).len());
            }
            _ if continues && self.plain_length() > 0 => self.plain(),
            '-' | '?' | ':' if self.is_alone(rest) || (first == ':' && self.depth > 0) => {
                if self.depth == 0 {
                    self.min_indent = self.node.take().unwrap_or(column) + 1;
                }
                self.copy(1);
            }
            _ => {
                self.node.get_or_insert(column);
                self.value(first);
            }
        }
    }

    fn value(&mut self, first: char) {
        match first {
            '"' | '\'' => self.quoted(first),
            '&' | '*' | '!' => self.property(first),
            '|' | '>' => self.block(),
            '[' | '{' => {
                self.depth += 1;
                self.copy(1);
            }
            ']' | '}' => {
                self.depth = self.depth.saturating_sub(1);
                self.copy(1);
            }
            ',' => self.copy(1),
            _ => self.plain(),
        }
    }

    /// Copies a newline and checks the next line's indent. A value's continuation lines must be
    /// indented further than its key, except that the outermost closing bracket may line up with
    /// the key.
    fn line_end(&mut self, inside_value: bool) {
        self.copy(1);
        self.line_start = self.at;
        if self.depth == 0 {
            self.node = None;
        }
        self.indent = indent(self.rest());
        let closes = self.depth == 1 && self.rest()[self.indent..].starts_with([']', '}']);
        if inside_value && self.indent + usize::from(closes) < self.min_indent {
            self.refuse(
                "a value continues on a line that is not indented enough",
                "indent the line further",
            );
        }
    }

    /// Copies spaces and tabs. Before a comment or the end of a line, tabs become spaces, because
    /// they are not indentation there.
    fn blanks(&mut self) {
        let rest = self.rest();
        let length = rest.len() - rest.trim_start_matches(BLANKS).len();
        if is_blank_or_comment(rest) {
            let blanks = self.take(length).replace('\t', " ");
            self.out.source += &blanks;
        } else {
            self.copy(length);
        }
    }

    fn plain_length(&self) -> usize {
        let rest = self.rest();
        let ends = |&(at, c): &(usize, char)| match c {
            ':' => self.is_alone(&rest[at..]),
            ' ' | '\t' => rest[at + 1..].starts_with('#'),
            _ => self.ends_word(c),
        };
        rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)
    }

    fn plain(&mut self) {
        self.copy(self.plain_length());
        self.in_plain = true;
    }

    /// Copies a tag, anchor or alias. The scanner accepts only ASCII letters and digits in an
    /// anchor's name, so other characters are encoded.
    fn property(&mut self, sign: char) {
        let ends = |c| self.ends_word(c) || (sign != '!' && FLOW.contains(&c));
        let length = self.rest().find(ends).unwrap_or(self.rest().len());
        if sign == '!' {
            return self.copy(length);
        }
        self.copy(1);
        for c in self.take(length - 1).chars() {
            if c.is_ascii_alphanumeric() {
                self.out.source.push(c);
            } else {
                let _ = write!(self.out.source, "_{:x}_", c as u32);
            }
        }
    }

    fn quoted(&mut self, quote: char) {
        self.copy(1);
        while let Some(c) = self.rest().chars().next() {
            let after = &self.rest()[c.len_utf8()..];
            match c {
                '\n' => self.line_end(!line_of(after).trim_matches(BLANKS).is_empty()),
                '\'' if quote == c && after.starts_with(c) => self.copy(2),
                '\\' if quote == '"' && after.starts_with(['"', '\\']) => self.copy(2),
                '\\' if quote == '"' => self.escape(),
                _ if c == quote => return self.copy(1),
                _ => self.copy(c.len_utf8()),
            }
        }
    }

    /// Copies an escape sequence. JSON writers escape an emoji as two surrogates, which the scanner
    /// refuses, so a pair becomes one `\U` escape.
    fn escape(&mut self) {
        let rest = self.rest();
        let unit =
            |at: usize| u16::from_str_radix(rest.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
        let (c, length) = match char::decode_utf16([0, 6].into_iter().map_while(unit)).next() {
            Some(Ok(c)) if c.len_utf16() == 2 => (c, 12),
            Some(Err(_)) => (char::REPLACEMENT_CHARACTER, 6),
            _ => return self.copy(1),
        };
        self.take(length);
        let _ = write!(self.out.source, "\\U{:08x}", c as u32);
    }

    /// Copies a block scalar. The scanner cannot detect the indent of a block whose text starts
    /// with a tab, so an explicit indent is added to its header.
    fn block(&mut self) {
        let mut lines = self.rest().split('\n');
        let header = lines.next().unwrap_or_default();
        let min_indent = self.min_indent;
        let lines =
            lines.take_while(|line| indent(line) >= min_indent || indent(line) == line.len());
        let first = lines.clone().find(|line| indent(line) < line.len()).unwrap_or_default();
        let signs = header[1..].trim_start_matches(|c| "+-123456789".contains(c));
        let has_explicit_indent = header[..header.len() - signs.len()].contains(char::is_numeric);
        if signs.starts_with('#') {
            self.refuse_comment();
        }
        self.copy(1);
        if first[indent(first)..].starts_with('\t') && !has_explicit_indent {
            let _ = write!(self.out.source, "{}", indent(first) + 1 - min_indent);
        }
        self.copy(header.len() - 1 + lines.map(|line| line.len() + 1).sum::<usize>());
        if self.rest().get(1..).is_some_and(|next| next[indent(next)..].starts_with('\t')) {
            self.line_end(false);
            self.refuse("a tab indents a line of a block", "indent with spaces, not tabs");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Node, parse};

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
    fn the_parsers_own_limits_are_not_blamed_on_quoting() {
        for yaml in ["a: &a [*a]".into(), "[".repeat(200) + &"]".repeat(200)] {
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
            "a: \"x\ny\"",
            "a: [x,\ny]",
            "a: [[x\n]]",
            "- a: {x: 1,\n  y: 2}",
            "\na: 'x'#y",
            "a: |\n\t",
            "\na: |#",
            "\na: &[",
        ] {
            assert_eq!(read(yaml), Err(Some(2)), "{yaml:?}");
        }
    }
}
