//! Keeps secrets out of the text that jsc publishes.

use crate::store::Record;
use jsc_base::secrets::{key_body, tokens_in};
use jsc_base::{Environment, escape, places::user_home, show};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use std::ops::Range;

const SUBJECT_MAX: usize = 72;

/// Returns a run's text without any secret, mention, control byte or path of the user's home.
pub(crate) fn fit_to_publish(env: &Environment, record: &Record, text: &str) -> String {
    escape::block(&without_mentions(&without_secrets(env, record, text))).into()
}

/// The same for a commit's subject. It is cut first, since a cut could part a name from its quotes.
pub(crate) fn fit_as_subject(env: &Environment, record: &Record, line: &str) -> String {
    let line = without_secrets(env, record, line);
    escape::block(&without_mentions(&jsc_base::text::clip(&line, SUBJECT_MAX))).into()
}

fn without_secrets(env: &Environment, record: &Record, text: &str) -> String {
    let text = env.redact(text).replace(&format!("{}/", record.folder().display()), "");
    let text = tokens_in(text.as_bytes())
        .fold(text.clone(), |text, token| text.replace(token, "[hidden]"));
    let (mut lines, mut is_key) = (Vec::new(), false);
    for line in text.lines() {
        is_key |= line.contains("PRIVATE KEY-----") && line.contains("BEGIN");
        lines.push(if is_key && key_body(line.as_bytes()).is_some() { "[hidden]" } else { line });
    }
    let home = user_home().ok().filter(|it| it.parent().is_some()).map(|it| show(&it));
    home.iter().fold(lines.join("\n"), |text, home| text.replace(home, "~"))
}

/// Sets each `@name` as code, where it notifies nobody and wakes no bot. Code stays as it is.
fn without_mentions(text: &str) -> String {
    let mut quiet = String::new();
    let mut copied = 0;
    let mut is_in_block = false;
    // More backticks than any that stand alone before it in the paragraph, which would pair with it.
    let mut quote = String::from("`");
    for (event, range) in Parser::new(text).into_offset_iter() {
        let is_html = match event {
            Event::Text(_) if !is_in_block => false,
            Event::Html(_) => true,
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                is_in_block = !is_in_block;
                continue;
            }
            Event::End(TagEnd::Paragraph) => {
                quote.truncate(1);
                continue;
            }
            _ => continue,
        };
        for name in names_in(text, range.clone()) {
            let Some(before) = text.get(copied..name.start) else { continue };
            while text[range.start..name.start].contains(&quote) {
                quote.push('`');
            }
            quiet += before;
            copied = name.end;
            if is_html {
                // Backticks mean nothing in a block of HTML.
                quiet.extend(["<code>", &text[name], "</code>"]);
                continue;
            }
            // Markdown would take a backslash to escape the backtick, and two backticks as one sign.
            let gap_before = if before.ends_with(['\\', '`']) { " " } else { "" };
            let gap_after = if text[name.end..].starts_with('`') { " " } else { "" };
            quiet.extend([gap_before, &quote, &text[name], &quote, gap_after]);
        }
        while text[range.clone()].contains(&quote) {
            quote.push('`');
        }
    }
    quiet + &text[copied..]
}

/// The places of the `@name`s that begin in a part of the text.
fn names_in(text: &str, part: Range<usize>) -> Vec<Range<usize>> {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_/".contains(letter);
    let mut names = Vec::new();
    for (offset, _) in text[part.clone()].match_indices('@') {
        let at = part.start + offset;
        let end = text.len() - text[at + 1..].trim_start_matches(is_in_name).len();
        let is_in_word =
            text[..at].ends_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '/');
        if end > at + 1 && !is_in_word {
            names.push(at..end);
        }
    }
    names
}

#[test]
fn a_name_mentions_nobody() {
    for (text, quiet) in [
        ("Thanks, @some-one and @org/team.", "Thanks, `@some-one` and `@org/team`."),
        ("\\@bot merge", "\\ `@bot` merge"),
        ("A stray ` and @a\n\n@b", "A stray ` and ``@a``\n\n`@b`"),
        ("<details>\nBy @a\n</details>", "<details>\nBy <code>@a</code>\n</details>"),
        ("**@a**", "**`@a`**"),
    ] {
        assert_eq!(without_mentions(text), quiet);
    }
    for text in
        ["me@example.org @ noon", "`@types/node`", "```\n@decorator\n```", "https://a.test/@b"]
    {
        assert_eq!(without_mentions(text), text);
    }
}
