//! The kinds of field that hold a setting: how a flag sets each, and how each adopts an older value.

use super::Budget;
use jsc_base::{Args, Error, Flag, Result};
use std::collections::BTreeMap;

/// The value of a flag that removes its setting.
pub(crate) const WITHDRAW: &str = "default";

/// A value, or the reason why a text is not one.
pub(crate) type Parsed<T> = Result<T, String>;

pub(crate) trait Set<T> {
    /// Changes the setting as the flag says, if it was given.
    fn set(&mut self, args: &Args, flag: &Flag, parse: impl Fn(&str) -> Parsed<T>) -> Result<()>;
}

impl<T> Set<T> for Option<T> {
    fn set(&mut self, args: &Args, flag: &Flag, parse: impl Fn(&str) -> Parsed<T>) -> Result<()> {
        let parse_with_hint = |text: &str| {
            parse(text).map_err(|why| match &*text.to_lowercase() {
                "off" | "none" | "no" | "never" | "unset" => {
                    format!("`{text}` is not a value: `{WITHDRAW}` removes the setting")
                }
                _ => why,
            })
        };
        let read = |text: &str| (text != WITHDRAW).then(|| parse_with_hint(text)).transpose();
        if let Some(value) = args.get_with(flag, read)? {
            *self = value;
        }
        Ok(())
    }
}

/// Each value is added to the list, and `default` empties it.
impl<T: PartialEq> Set<T> for Vec<T> {
    fn set(&mut self, args: &Args, flag: &Flag, parse: impl Fn(&str) -> Parsed<T>) -> Result<()> {
        for text in args.texts(flag)? {
            if text.trim() == WITHDRAW {
                self.clear();
                continue;
            }
            let value = parse(&text).map_err(|why| Error::usage(format!("{flag}: {why}")))?;
            self.retain(|earlier| *earlier != value);
            self.push(value);
        }
        Ok(())
    }
}

pub(super) trait Adopt {
    /// Takes from `old` whatever has not been set here.
    fn adopt(&mut self, old: Self);
}

impl<T> Adopt for Option<T> {
    fn adopt(&mut self, old: Self) {
        *self = self.take().or(old);
    }
}

impl<T: PartialEq> Adopt for Vec<T> {
    fn adopt(&mut self, mut old: Self) {
        old.retain(|item| !self.contains(item));
        self.splice(..0, old);
    }
}

impl<K: Ord, V> Adopt for BTreeMap<K, V> {
    fn adopt(&mut self, mut old: Self) {
        old.append(self);
        *self = old;
    }
}

impl Adopt for Budget {
    fn adopt(&mut self, old: Self) {
        self.runs_per_day.adopt(old.runs_per_day);
        self.usd_per_day.adopt(old.usd_per_day);
        self.max_running.adopt(old.max_running);
    }
}
