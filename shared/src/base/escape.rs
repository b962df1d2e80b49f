//! Keeps text from files and strangers from driving the terminal.

use bstr::ByteSlice;
use std::{borrow::Cow, fmt::Write};

/// Controls, line and paragraph separators, and everything that changes the direction of text.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with every unsafe character spelled out.
pub(crate) fn line(text: &str) -> Cow<'_, str> {
    spell_out(text, is_unsafe)
}

/// The same for running text, which keeps its newlines and tabs.
pub(crate) fn block(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| is_unsafe(c) && c != '\n' && c != '\t')
}

fn spell_out(text: &str, spelled: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&spelled) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if spelled(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// JSON with the same meaning, in which the unsafe characters that JSON permits raw are escapes.
pub(crate) fn json(json: &str) -> Cow<'_, str> {
    let raw = |c: char| c >= '\u{7f}' && is_unsafe(c);
    if LEADS.iter().all(|lead| json.as_bytes().find_byte(*lead).is_none()) || !json.contains(raw) {
        return Cow::Borrowed(json);
    }
    let mut safe = String::with_capacity(json.len() + 16);
    for c in json.chars() {
        if raw(c) {
            let _ = write!(safe, "\\u{:04x}", c as u32);
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}

/// Every character that [`json`] escapes starts with one of these; most documents hold none.
const LEADS: [u8; 4] = [0x7f, 0xc2, 0xd8, 0xe2];

pub(super) const fn may_start_unsafe(byte: u8) -> bool {
    byte == LEADS[0] || byte == LEADS[1] || byte == LEADS[2] || byte == LEADS[3]
}
