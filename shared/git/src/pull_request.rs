//! What `gh pr view` says of a pull request, and what that adds up to. Pure.

use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PrState {
    Open,
    Merged,
    Closed,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PrStatus {
    pub state: PrState,
    #[serde(default)]
    pub url: String,
    pub head_ref_oid: Option<String>,
    pub base_ref_name: Option<String>,
    #[serde(default)]
    pub is_draft: bool,
    #[serde(default)]
    pub is_cross_repository: bool,
    #[serde(default)]
    pub head_repository_owner: Value,

    pub body: Option<String>,
    /// `CLEAN`, `BEHIND`, `UNSTABLE` and the like.
    pub merge_state_status: Option<String>,
    pub review_decision: Option<String>,
    pub reviews: Option<Vec<Value>>,
    pub status_check_rollup: Option<Vec<Value>>,
    /// The login may not read the checks, as a fine-grained token cannot in a private repository.
    #[serde(skip)]
    pub hides_checks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Checks {
    Passed,
    Pending,
    Failed,
}

fn field<'a>(value: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter().filter_map(|key| value[key].as_str()).find(|it| !it.is_empty()).unwrap_or_default()
}

/// A check run has a `conclusion` once it is complete, and a commit status has a `state`.
fn judge(check: &Value) -> Checks {
    match field(check, &["conclusion", "state"]) {
        "SUCCESS" | "NEUTRAL" | "SKIPPED" => Checks::Passed,
        "" | "PENDING" | "EXPECTED" | "STALE" => Checks::Pending,
        _ => Checks::Failed,
    }
}

impl PrStatus {
    /// The newest run of each check, required or not, by its name. One that is unfinished may lack a
    /// time, and counts as the newest. A workflow that runs for both a push and a pull request has two
    /// checks of one name, so an older failure stands unless the forge finds the pull request clean.
    pub fn newest_checks(&self) -> BTreeMap<String, (Checks, &Value)> {
        let mut all: Vec<_> = self.status_check_rollup.iter().flatten().collect();
        all.sort_by_key(|it| {
            (
                field(it, &["conclusion", "state"]).is_empty(),
                field(it, &["startedAt", "createdAt"]),
                judge(it),
            )
        });
        let name = |check: &Value| {
            format!("{} {}", field(check, &["workflowName"]), field(check, &["name", "context"]))
                .trim()
                .to_owned()
        };
        let is_clean = matches!(self.merge_state_status.as_deref(), Some("CLEAN" | "HAS_HOOKS"));
        let mut newest = BTreeMap::<_, (Checks, &Value)>::new();
        for check in all {
            let stands = |(state, older): &(Checks, &Value)| {
                *state == Checks::Failed
                    && field(older, &["conclusion"]) != "CANCELLED"
                    && !is_clean
            };
            if !newest.get(&name(check)).is_some_and(stands) {
                newest.insert(name(check), (judge(check), check));
            }
        }
        if self.hides_checks {
            let summary = match self.merge_state_status.as_deref() {
                Some("CLEAN" | "HAS_HOOKS") => Checks::Passed,
                Some("UNSTABLE") => Checks::Failed,
                _ => Checks::Pending,
            };
            newest.insert("the forge's summary".into(), (summary, &Value::Null));
        }
        newest
    }

    /// The worst state of the checks, or `None` if there are none.
    pub fn checks(&self) -> Option<Checks> {
        self.newest_checks().into_values().map(|(state, _)| state).max()
    }

    /// Whether the base has moved on, and has a rule that a branch must be up to date to be merged.
    pub fn is_behind(&self) -> bool {
        self.merge_state_status.as_deref() == Some("BEHIND")
    }

    /// Whether a rule of the base asks for an approval that the pull request lacks.
    pub fn lacks_approval(&self) -> bool {
        self.review_decision.as_deref() == Some("REVIEW_REQUIRED")
    }

    /// Whether any reviewer's latest verdict asks for changes. A comment is no verdict.
    pub fn wants_changes(&self) -> bool {
        let verdicts = self
            .reviews
            .iter()
            .flatten()
            .filter(|it| !["COMMENTED", "PENDING"].contains(&field(it, &["state"])));
        let latest: BTreeMap<_, _> =
            verdicts.map(|it| (field(&it["author"], &["login"]), field(it, &["state"]))).collect();
        latest
            .into_values()
            .chain(self.review_decision.as_deref())
            .any(|it| it == "CHANGES_REQUESTED")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn status(key: &str, list: Value) -> PrStatus {
        serde_json::from_value(json!({ "state": "OPEN", key: list })).unwrap()
    }

    #[test]
    fn the_newest_run_of_each_check_counts_and_the_worst_of_those_decides() {
        let run = |name, conclusion, at| json!({ "name": name, "conclusion": conclusion, "startedAt": at });
        for (rollup, expected) in [
            (json!(null), None),
            (
                json!([run("a", "SKIPPED", "1"), { "context": "b", "state": "SUCCESS" }]),
                Some(Checks::Passed),
            ),
            (json!([run("a", "SUCCESS", "2"), run("a", "CANCELLED", "1")]), Some(Checks::Passed)),
            (json!([run("a", "SUCCESS", "2"), run("a", "FAILURE", "1")]), Some(Checks::Failed)),
            (json!([run("a", "", ""), run("a", "SUCCESS", "1")]), Some(Checks::Pending)),
            (json!([run("a", "SUCCESS", "2"), run("b", "FAILURE", "1")]), Some(Checks::Failed)),
        ] {
            assert_eq!(status("statusCheckRollup", rollup.clone()).checks(), expected, "{rollup}");
        }
    }

    #[test]
    fn a_request_for_changes_stands_until_its_author_approves() {
        let wants = |reviews: &[(&str, &str)]| {
            let list = reviews
                .iter()
                .map(|(login, state)| json!({ "author": { "login": login }, "state": state }));
            status("reviews", list.collect()).wants_changes()
        };
        assert!(wants(&[("a", "CHANGES_REQUESTED"), ("a", "COMMENTED"), ("b", "APPROVED")]));
        assert!(!wants(&[("a", "CHANGES_REQUESTED"), ("a", "APPROVED")]));
    }
}
