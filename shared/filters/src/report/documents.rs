//! The report's input: the values of concatenated documents, grouped by top-level key. Records are
//! not parsed until they are shown.

use super::record::{Field, LooseRecord};
use indexmap::IndexMap;
use jsc_base::{json, text::quote};
use serde_json::{Number, value::RawValue};

/// Keys that hold a single value and are not counted.
const SINGLE_VALUED: [&str; 4] = ["heartbeat", "scheduler", "daemon", "pause"];
/// Keys that hold records of a known shape.
const RECORD_KEYS: [&str; 8] =
    ["sessions", "tasks", "agents", "commands", "decisions", "runs", "unreadable", "problems"];
const IGNORED_KEYS: [&str; 2] = ["root", "clashes"];

#[derive(Debug, Default)]
pub(super) struct Documents<'a> {
    /// The values under each key, in the order in which the keys first appeared.
    keys: IndexMap<String, Values<'a>>,
    pub is_empty: bool,
    /// Error messages about input that is missing or was not understood.
    pub faults: Vec<String>,
    /// Warnings about keys whose values cannot be counted.
    pub ignored: Vec<String>,
}

#[derive(Debug, Default)]
pub(super) struct Values<'a>(Vec<&'a RawValue>);

impl<'a> Documents<'a> {
    pub(super) fn read(input: &'a str, expected: &[String]) -> Documents<'a> {
        let mut documents = Documents { is_empty: true, ..Documents::default() };
        for document in serde_json::Deserializer::from_str(input).into_iter::<&RawValue>() {
            documents.is_empty = false;
            let fault = match document {
                Ok(document) if json::entries(document, |key, value| documents.add(key, value)) => {
                    continue;
                }
                Ok(other) => {
                    format!("{} is not a JSON object: put it under a key", quote(other.get()))
                }
                Err(error) => format!("what follows is not JSON ({error})"),
            };
            documents.faults.push(format!("the input is shown only up to an error: {fault}"));
            break;
        }
        for key in expected {
            if !documents.keys.contains_key(key) {
                documents.faults.push(format!(
                    "expected {}, which the input lacks: did its stage fail?",
                    quote(key)
                ));
                documents.add(key, RawValue::NULL);
            }
        }
        documents
    }

    fn add(&mut self, key: &str, mut value: &'a RawValue) {
        let countable = value.get().starts_with(|c: char| "[n-".contains(c) || c.is_ascii_digit());
        if !countable && !SINGLE_VALUED.contains(&key) && !IGNORED_KEYS.contains(&key) {
            let message = format!("{} is not a list, a number or null", quote(key));
            if RECORD_KEYS.contains(&key) {
                self.faults.push(format!("{message}, so it shows as ?"));
                value = RawValue::NULL;
            } else {
                self.ignored.push(format!("{message}, so it is not counted"));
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

    /// Returns the keys that are shown as counts, in input order.
    pub(super) fn counted(&self) -> impl Iterator<Item = (&str, &Values<'a>)> {
        let counts = |key: &str| !SINGLE_VALUED.contains(&key) && !IGNORED_KEYS.contains(&key);
        let keys = self.keys.iter().map(|(key, values)| (key.as_str(), values));
        keys.filter(move |(key, values)| counts(key) && values.is_supplied())
    }

    /// Returns the counted keys that jsc's own tools do not produce.
    pub(super) fn others(&self) -> impl Iterator<Item = (&str, &Values<'a>)> {
        self.counted().filter(|(key, _)| !RECORD_KEYS.contains(key))
    }

    /// Whether any key was given as `null`. `agents` is exempt, because `jsc-sessions` always
    /// reports it as unknown.
    pub(super) fn has_null(&self) -> bool {
        let matters = |key: &str| key != "agents" && !IGNORED_KEYS.contains(&key);
        self.keys.iter().any(|(key, values)| matters(key) && values.has_null())
    }

    /// Whether the list of jobs may be incomplete, as when a skills folder could not be listed.
    pub(super) fn lacks_jobs(&self) -> bool {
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

    /// Calls `visit` on every record of every list.
    pub(super) fn each(&self, mut visit: impl FnMut(&LooseRecord<'a>)) {
        for list in &self.0 {
            json::items(list, |item| visit(&LooseRecord::read(item)));
        }
    }

    /// Returns the sum of the numbers and of the lists' lengths, or `None` if any value is unknown.
    pub(super) fn count(&self) -> Option<Number> {
        self.sum(|list| {
            let mut length = 0;
            json::items(list, |_| length += 1);
            length
        })
    }

    /// Like [`Self::count`], but calls `length` to find how much each list counts for.
    pub(super) fn sum(&self, mut length: impl FnMut(&'a RawValue) -> u64) -> Option<Number> {
        let counts = self.0.iter().map(|value| match value.get() {
            list if list.starts_with('[') => Some(length(value).into()),
            number => number.parse().ok(),
        });
        counts.reduce(|a, b| add(&a?, &b?))?.map(|total| add(&total, &0.into()).unwrap_or(total))
    }
}

/// Adds two JSON numbers. Integers stay exact, and a whole result such as `2.0` becomes `2`.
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
