//! Escapes untrusted text, so that it cannot send control sequences to the terminal.

use bstr::ByteSlice;
use std::{borrow::Cow, fmt::Write};

/// Whether `c` is a control character, a line or paragraph separator, or a character that changes
/// the direction of text.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes every unsafe character, including newlines, so that the result is one line.
pub(crate) fn line(text: &str) -> Cow<'_, str> {
    escape_if(text, is_unsafe)
}

/// Like [`line()`], but keeps newlines and tabs.
pub(crate) fn block(text: &str) -> Cow<'_, str> {
    escape_if(text, |c| is_unsafe(c) && c != '\n' && c != '\t')
}

fn escape_if(text: &str, must_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&must_escape) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if must_escape(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// Escapes the unsafe characters that JSON allows unescaped. The JSON's meaning does not change.
pub(crate) fn json(json: &str) -> Cow<'_, str> {
    let raw = |c: char| c >= '\u{7f}' && is_unsafe(c);
    if FIRST_BYTES.iter().all(|lead| json.as_bytes().find_byte(*lead).is_none())
        || !json.contains(raw)
    {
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

/// The first UTF-8 bytes of the characters that [`json`] escapes. Most documents contain none of
/// them, so searching for these first is faster.
const FIRST_BYTES: [u8; 4] = [0x7f, 0xc2, 0xd8, 0xe2];

pub(super) const fn may_start_unsafe(byte: u8) -> bool {
    byte == FIRST_BYTES[0]
        || byte == FIRST_BYTES[1]
        || byte == FIRST_BYTES[2]
        || byte == FIRST_BYTES[3]
}
