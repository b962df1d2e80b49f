//! Text as people save it, and small things to do with it.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16,
}

/// A text file without its byte-order mark. Its line ends are as they were.
#[derive(Debug)]
pub(crate) struct Decoded<'a> {
    pub text: Cow<'a, str>,
    pub encoding: Encoding,
    /// Some bytes were no text, and became U+FFFD.
    pub lossy: bool,
}

pub(crate) fn decode(bytes: &[u8]) -> Decoded<'_> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => utf8(rest, Encoding::Utf8WithBom),
        _ => utf8(bytes, Encoding::Utf8),
    }
}

fn utf8(bytes: &[u8], encoding: Encoding) -> Decoded<'_> {
    let text = lossy(bytes);
    Decoded { lossy: matches!(text, Cow::Owned(_)), text, encoding }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Decoded<'static> {
    let (pairs, odd) = bytes.as_chunks();
    let mut lossy = false;
    let mut replaced = || {
        lossy = true;
        char::REPLACEMENT_CHARACTER
    };
    let mut text: String = char::decode_utf16(pairs.iter().map(|pair| unit(*pair)))
        .map(|c| c.unwrap_or_else(|_| replaced()))
        .collect();
    text.extend(odd.iter().map(|_| replaced()));
    Decoded { text: Cow::Owned(text), encoding: Encoding::Utf16, lossy }
}

/// `String::from_utf8_lossy`, but as fast as `from_utf8` on clean text.
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// CRLF and CR line ends as LF.
pub(crate) fn unix_lines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
    } else {
        Cow::Borrowed(text)
    }
}

/// White space as JavaScript has it, which is what schedules and checks are specified in:
/// Unicode's, with the byte-order mark and without NEL.
pub(crate) fn is_blank(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(is_blank)
}

/// `text` in at most `most` code points, the last of them `…` if anything was cut.
pub(crate) fn clip(text: &str, most: usize) -> Cow<'_, str> {
    let mut past = text.char_indices().skip(most.saturating_sub(1));
    match (past.next(), past.next()) {
        (Some((end, _)), Some(_)) => Cow::Owned(format!("{}…", &text[..end])),
        _ => Cow::Borrowed(text),
    }
}

/// A value from a file, quoted for a message.
pub(crate) fn quote(value: &str) -> String {
    format!("`{}`", clip(value, 60))
}

/// A number of decimal digits and nothing else.
pub(crate) fn digits<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|b| b.is_ascii_digit()).then(|| text.parse().ok()).flatten()
}

/// The choice that is the fewest slips of the finger away from `typed`.
pub(crate) fn nearest<'a>(
    typed: &str,
    choices: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = clip(typed, 100).to_lowercase();
    choices.into_iter().min_by_key(|choice| {
        let related = choice.starts_with(&typed) || (choice.len() > 3 && typed.contains(choice));
        let distance = strsim::damerau_levenshtein(&typed, choice);
        if related { distance.min(2) } else { distance }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clip_counts_the_ellipsis() {
        assert_eq!(clip("一二三", 3), "一二三");
        assert_eq!(clip("一二三四", 3), "一二…");
    }

    #[test]
    fn utf16_cut_short_is_lossy() {
        let decoded = decode(&[0xff, 0xfe, b'a', 0, b'b']);
        assert_eq!((&*decoded.text, decoded.lossy), ("a\u{fffd}", true));
    }
}
