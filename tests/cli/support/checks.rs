//! Assertions on what a command printed, beside `assert_cmd`'s own.

use assert_cmd::assert::Assert;
use predicates::str::contains;
use serde_json::Value;

pub trait Checks: Sized {
    /// Stdout, which must be UTF-8.
    fn text(&self) -> String;
    /// Stdout, which must be one JSON value.
    fn json(&self) -> Value;
    /// Stdout is JSON that has all of `want`: see [`mismatch`].
    fn json_has(self, want: Value) -> Self;
    /// Stdout holds each of `texts`.
    fn prints(self, texts: &[&str]) -> Self;
    /// Stderr holds each of `texts`.
    fn says(self, texts: &[&str]) -> Self;
    /// Both streams are empty.
    fn silent(self) -> Self;
}

impl Checks for Assert {
    #[track_caller]
    fn text(&self) -> String {
        String::from_utf8(self.get_output().stdout.clone()).expect("stdout is not UTF-8")
    }

    #[track_caller]
    fn json(&self) -> Value {
        match serde_json::from_slice(&self.get_output().stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON: {error}\n{self}"),
        }
    }

    #[track_caller]
    fn json_has(self, want: Value) -> Self {
        match mismatch(&want, &self.json()) {
            Some(why) => panic!("{why}\n{self}"),
            None => self,
        }
    }

    #[track_caller]
    fn prints(mut self, texts: &[&str]) -> Self {
        for text in texts {
            self = self.stdout(contains(*text));
        }
        self
    }

    #[track_caller]
    fn says(mut self, texts: &[&str]) -> Self {
        for text in texts {
            self = self.stderr(contains(*text));
        }
        self
    }

    #[track_caller]
    fn silent(self) -> Self {
        self.stdout("").stderr("")
    }
}

#[track_caller]
pub fn has(got: &Value, want: Value) {
    assert_eq!(mismatch(&want, got), None, "in {got}");
}

#[track_caller]
pub fn mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "no `{word}` in: {text}");
    }
}

/// The first place where `got` departs from `want`. An object may have more keys than are wanted;
/// a list must be exactly as long.
pub fn mismatch(want: &Value, got: &Value) -> Option<String> {
    match (want, got) {
        (Value::Object(want), Value::Object(got)) => want.iter().find_map(|(key, want)| {
            let why = got.get(key).map_or(Some(": missing".into()), |got| mismatch(want, got));
            why.map(|why| format!(".{key}{why}"))
        }),
        (Value::Array(want), Value::Array(got)) if want.len() == got.len() => {
            let mut pairs = want.iter().zip(got).enumerate();
            pairs
                .find_map(|(at, (want, got))| mismatch(want, got).map(|why| format!("[{at}]{why}")))
        }
        _ => (want != got)
            .then(|| format!(": want {:.400}, got {:.400}", want.to_string(), got.to_string())),
    }
}
