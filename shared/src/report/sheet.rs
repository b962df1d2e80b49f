//! Concatenated documents, gathered under their keys. Records stay unparsed until they are shown.

use super::record::{Field, LooseRecord};
use crate::base::json;
use crate::base::text::quote;
use indexmap::IndexMap;
use serde_json::{Number, value::RawValue};

/// Keys whose value is one thing, and no count.
const SINGLE: [&str; 4] = ["heartbeat", "scheduler", "daemon", "pause"];
/// Keys that hold records of a known shape.
const SHAPED: [&str; 8] =
    ["sessions", "tasks", "agents", "commands", "decisions", "runs", "unreadable", "problems"];
const BOOKKEEPING: [&str; 2] = ["root", "clashes"];

#[derive(Debug, Default)]
pub(super) struct Sheet<'a> {
    /// The values under each key, in the order that the keys first came.
    keys: IndexMap<String, Values<'a>>,
    pub is_empty: bool,
    /// Input that is missing or was not understood.
    pub faults: Vec<String>,
    /// Keys that hold nothing that can be counted.
    pub ignored: Vec<String>,
}

#[derive(Debug, Default)]
pub(super) struct Values<'a>(Vec<&'a RawValue>);

impl<'a> Sheet<'a> {
    pub(super) fn read(input: &'a str, expected: &[String]) -> Sheet<'a> {
        let mut sheet = Sheet { is_empty: true, ..Sheet::default() };
        for document in serde_json::Deserializer::from_str(input).into_iter::<&RawValue>() {
            sheet.is_empty = false;
            let fault = match document {
                Ok(document) if json::entries(document, |key, value| sheet.add(key, value)) => {
                    continue;
                }
                Ok(other) => {
                    format!("{} is no JSON object: put it under a key", quote(other.get()))
                }
                Err(error) => format!("it is not JSON ({error})"),
            };
            sheet.faults.push(format!("the input is shown only up to where {fault}"));
            break;
        }
        for key in expected {
            if !sheet.keys.contains_key(key) {
                sheet.faults.push(format!(
                    "expected {}, which the input lacks: did its stage fail?",
                    quote(key)
                ));
                sheet.add(key, RawValue::NULL);
            }
        }
        sheet
    }

    fn add(&mut self, key: &str, mut value: &'a RawValue) {
        let countable = value.get().starts_with(|c: char| "[n-".contains(c) || c.is_ascii_digit());
        if !countable && !SINGLE.contains(&key) && !BOOKKEEPING.contains(&key) {
            let complaint = format!("{} is no list, number or null", quote(key));
            if SHAPED.contains(&key) {
                self.faults.push(format!("{complaint}, so it shows as ?"));
                value = RawValue::NULL;
            } else {
                self.ignored.push(format!("{complaint}, so it is not counted"));
                self.keys.entry(key.into()).or_default();
                return;
            }
        }
        self.keys.entry(key.into()).or_default().0.push(value);
    }

    pub(super) fn get(&self, key: &str) -> &Values<'a> {
        const NONE: &Values<'_> = &Values(Vec::new());
        self.keys.get(key).unwrap_or(NONE)
    }

    /// The keys that count something, in input order.
    pub(super) fn counted(&self) -> impl Iterator<Item = (&str, &Values<'a>)> {
        let counts = |key: &str| !SINGLE.contains(&key) && !BOOKKEEPING.contains(&key);
        let keys = self.keys.iter().map(|(key, values)| (key.as_str(), values));
        keys.filter(move |(key, values)| counts(key) && values.is_supplied())
    }

    /// The counts that are no shape of ours.
    pub(super) fn others(&self) -> impl Iterator<Item = (&str, &Values<'a>)> {
        self.counted().filter(|(key, _)| !SHAPED.contains(key))
    }

    /// Whether any key but `agents`, which nothing can count, was given as `null`.
    pub(super) fn has_null(&self) -> bool {
        let matters = |key: &str| key != "agents" && !BOOKKEEPING.contains(&key);
        self.keys.iter().any(|(key, values)| matters(key) && values.has_null())
    }

    /// Whether some of the commands could not be looked for.
    pub(super) fn lacks_commands(&self) -> bool {
        let mut lacks = self.get("commands").has_null() || self.get("decisions").has_null();
        self.get("problems").each(|problem| lacks |= problem.code.is("unlistable"));
        lacks
    }
}

impl<'a> Values<'a> {
    pub(super) fn is_supplied(&self) -> bool {
        !self.0.is_empty()
    }

    pub(super) fn has_null(&self) -> bool {
        self.0.iter().any(|value| value.get() == "null")
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = Field<'a>> {
        self.0.iter().map(|value| Field(Some(value)))
    }

    /// Every record of every list.
    pub(super) fn each(&self, mut visit: impl FnMut(&LooseRecord<'a>)) {
        for list in &self.0 {
            json::items(list, |item| visit(&LooseRecord::read(item)));
        }
    }

    /// The sum of the numbers and of the lists' lengths; `None` if any of it is unknown.
    pub(super) fn count(&self) -> Option<Number> {
        self.sum(|list| {
            let mut length = 0;
            json::items(list, |_| length += 1);
            length
        })
    }

    /// The same, with a list counting for `length`.
    pub(super) fn sum(&self, mut length: impl FnMut(&'a RawValue) -> u64) -> Option<Number> {
        let counts = self.0.iter().map(|value| match value.get() {
            list if list.starts_with('[') => Some(length(value).into()),
            number => number.parse().ok(),
        });
        counts.reduce(|a, b| add(&a?, &b?))?.map(|total| add(&total, &0.into()).unwrap_or(total))
    }
}

/// Whole numbers stay exact, and `2.0` is 2.
fn add(a: &Number, b: &Number) -> Option<Number> {
    if let Some(sum) = a.as_i128().zip(b.as_i128()).and_then(|(a, b)| Number::from_i128(a + b)) {
        return Some(sum);
    }
    let sum = a.as_f64()? + b.as_f64()?;
    if sum.fract() == 0.0 && sum.abs() < 1e15 {
        Some((sum as i64).into())
    } else {
        Number::from_f64(sum)
    }
}
