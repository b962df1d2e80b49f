//! The part of GitHub's API that `gh` uses for pull requests. A GraphQL request is recognised by
//! the fields that it names, and gets whole objects, from which `gh` takes what it asked for.

use super::super::http::{Message, Response};
use super::repository::Repository;
use super::{Check, Fault, HOST, Method, PrState, PullRequest, Rule, State};
use serde_json::{Value, json};
use std::io::{self, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

/// GitHub's answer to a field that `gh pr edit` asks for in versions before 2.82.1.
const PROJECTS_ARE_GONE: &str =
    "Projects (classic) is being deprecated in favor of the new Projects experience";

pub(super) fn serve(mut stream: &UnixStream, state: &Mutex<State>) -> io::Result<()> {
    let message = Message::read(&mut BufReader::new(stream))?;
    let body: Value = serde_json::from_slice(&message.body).unwrap_or_default();
    let state = &mut *state.lock().unwrap();
    state.hosts.extend(message.header("host:").map(String::from));
    let patched = message
        .path("patch")
        .and_then(|path| path.strip_prefix("/repos/owner/project/pulls/")?.parse::<usize>().ok());
    let response = if message.header("authorization:") != Some("token dummy-credential") {
        refusal(401, "Bad credentials")
    } else if matches!(message.path("post"), Some("/graphql" | "/api/graphql")) {
        graphql(state, body["query"].as_str().unwrap(), &body["variables"])
    } else if let Some(number) = patched {
        match state.repository.edit(number, body["title"].as_str(), body["body"].as_str()) {
            Ok(()) => Response::json(200, &json!({"number": number})),
            Err(why) => refusal(404, &why),
        }
    } else {
        let found = message.path("get").and_then(|path| get(&state.repository, path));
        found.unwrap_or_else(|| refusal(404, "Not Found"))
    };
    stream.write_all(response.to_string().as_bytes())
}

fn get(repository: &Repository, path: &str) -> Option<Response> {
    let path = path.strip_prefix("/repos/owner/project").unwrap_or(path);
    let found = match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["user"] => json!({"login": "owner"}),
        ["collaborators", ..] if repository.rules.contains(&Rule::ReadOnly) => {
            return Some(refusal(403, "Must have push access to view collaborator permission."));
        }
        ["collaborators", login, "permission"] if can_push(login) => json!({"permission": "write"}),
        ["collaborators", _, "permission"] => json!({"permission": "read"}),
        ["issues", number, "comments"] => {
            let comments = repository.find(number.parse().ok()?).ok()?.comments.iter().enumerate();
            let described = comments.map(
                |(id, (author, text))| json!({"id": id, "user": {"login": author}, "body": text}),
            );
            described.collect()
        }
        ["pulls", _, "comments" | "reviews"] => json!([]),
        ["actions", "jobs", job, "logs"] => {
            // The runner prints each step's command in colour.
            let step = "\x1b[36;1mmake\x1b[0m check";
            let log =
                format!("{step}\n##[error]Job {job} found a fault.\nCleaning up the runner.\n");
            return Some(Response::new(200, "text/plain", log));
        }
        _ => return None,
    };
    Some(Response::json(200, &found))
}

fn can_push(login: &str) -> bool {
    ["owner", "writer"].contains(&login)
}

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"message": message}))
}

fn graphql(state: &mut State, query: &str, variables: &Value) -> Response {
    state.requests.push(query.into());
    let due = state.faults.iter().position(|(field, _)| query.contains(field));
    if let Some(at) = due {
        if state.faults.remove(at).1 == Fault::LosesTheAnswer {
            resolve(&mut state.repository, query, variables).unwrap();
        }
        return refusal(502, "Bad Gateway");
    }
    let answer = match resolve(&mut state.repository, query, variables) {
        Ok(data) => json!({"data": data}),
        Err(message) => json!({"errors": [{"message": message}]}),
    };
    Response::json(200, &answer)
}

fn resolve(repository: &mut Repository, query: &str, variables: &Value) -> Result<Value, String> {
    let input = |key: &str| variables["input"][key].as_str();
    let text = |key: &str| input(key).unwrap_or_default();
    let number = text("pullRequestId").parse().unwrap_or_default();
    let names = |field: &str| query.contains(&format!("{field}("));
    if names("projectCards") {
        Err(PROJECTS_ARE_GONE.into())
    } else if repository.hides_checks && query.contains("statusCheckRollup") {
        Err("Resource not accessible by personal access token".into())
    } else if query.starts_with("query PullRequestProjectItems") {
        // `gh` refuses an answer to this one that has more than it asked for.
        Ok(json!({}))
    } else if names("createPullRequest") {
        let number = repository.open(
            text("headRefName"),
            text("baseRefName"),
            text("title"),
            text("body"),
        )?;
        let pr = describe(repository, repository.find(number)?);
        Ok(json!({"createPullRequest": {"pullRequest": pr}}))
    } else if names("updatePullRequest") {
        repository.edit(number, input("title"), input("body")).map(|()| json!({}))
    } else if names("closePullRequest") {
        repository.close(number).map(|()| json!({}))
    } else if names("enablePullRequestAutoMerge") {
        if !repository.rules.contains(&Rule::AutoMerge) {
            return Err("Auto merge is not allowed for this repository".into());
        }
        repository.enqueue(number, input("expectedHeadOid")).map(|()| json!({}))
    } else if names("enqueuePullRequest") {
        let number = variables["id"].as_str().unwrap().parse().unwrap();
        repository.enqueue(number, variables["head"].as_str()).map(|()| json!({}))
    } else if names("mergePullRequest") {
        if repository.rules.contains(&Rule::ReadOnly) {
            return Err("contributor does not have the correct permissions".into());
        }
        if repository.rules.contains(&Rule::MergeQueue) {
            return Err("Changes must be made through the merge queue".into());
        }
        let method = match text("mergeMethod") {
            "SQUASH" => Method::Squash,
            "REBASE" => Method::Rebase,
            _ => Method::Merge,
        };
        repository.merge(number, method, input("expectedHeadOid")).map(|()| json!({}))
    } else if names("pullRequests") {
        Ok(json!({"repository": {"pullRequests": list(repository, variables)}}))
    } else if names("pullRequest") {
        let number = variables["pr_number"].as_u64().or(variables["number"].as_u64());
        let pr = repository.find(number.unwrap() as usize)?;
        Ok(json!({"repository": {"pullRequest": describe(repository, pr)}}))
    } else if names("repository") {
        Ok(json!({"repository": describe_repository(repository)}))
    } else if query.contains("PullRequest: __type(") {
        Ok(json!({"PullRequest": {"fields": [{"name": "isInMergeQueue"}]}}))
    } else if names("__type") {
        Ok(json!({}))
    } else {
        Err(format!("the mock does not know this request: {query}"))
    }
}

/// The pull requests of a branch that are in the wanted states, newest first.
fn list(repository: &Repository, variables: &Value) -> Value {
    let given = |keys: [&str; 2]| keys.into_iter().find_map(|key| variables.get(key));
    let branch = given(["headBranch", "headRefName"]);
    let states = given(["state", "states"]).and_then(Value::as_array);
    let nodes: Vec<_> = (repository.prs.iter().rev())
        .map(|pr| describe(repository, pr))
        .filter(|pr| branch.is_none_or(|branch| *branch == pr["headRefName"]))
        .filter(|pr| states.is_none_or(|states| states.contains(&pr["state"])))
        .collect();
    json!({"totalCount": nodes.len(), "nodes": nodes})
}

fn describe_repository(repository: &Repository) -> Value {
    let allows = |method| repository.allowed.contains(&method);
    json!({
        "id": "project", "name": "project", "owner": {"login": "owner"},
        "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"},
        "mergeCommitAllowed": allows(Method::Merge),
        "squashMergeAllowed": allows(Method::Squash),
        "rebaseMergeAllowed": allows(Method::Rebase),
    })
}

fn describe(repository: &Repository, pr: &PullRequest) -> Value {
    let state = match pr.state {
        PrState::Open => "OPEN",
        PrState::Closed => "CLOSED",
        PrState::Merged(_) => "MERGED",
    };
    let head = repository.head(pr).ok();
    let checks: Vec<_> = pr.checks.iter().enumerate().map(describe_check).collect();
    let review = |(author, state): &(&str, &str)| json!({"author": {"login": author}, "state": state, "authorCanPushToRepository": can_push(author)});
    let reviews = Vec::from_iter(pr.reviews.iter().map(review));
    let has_failed =
        |check: &Check| matches!(check, Check::Concluded("FAILURE") | Check::Superseded("FAILURE"));
    let lacks_approval = repository.rules.contains(&Rule::Approval)
        && !pr.reviews.iter().any(|(_, verdict)| *verdict == "APPROVED");
    let summary = if repository.is_behind(pr) {
        "BEHIND"
    } else if lacks_approval {
        "BLOCKED"
    } else if pr.checks.iter().any(has_failed) {
        "UNSTABLE"
    } else {
        "CLEAN"
    };
    let owner = if pr.is_from_fork { "contributor" } else { "owner" };
    let rollup = (!checks.is_empty()).then(|| json!({"contexts": {"nodes": checks}}));
    let commits = json!({"nodes": [{"commit": {"oid": head, "statusCheckRollup": rollup}}]});
    json!({
        "id": pr.number.to_string(), "number": pr.number, "url": pr.url(), "state": state,
        "title": pr.title, "body": pr.body, "baseRefName": pr.base, "headRefName": pr.branch,
        "headRefOid": head, "headRepositoryOwner": {"login": owner}, "mergeStateStatus": summary,
        "isCrossRepository": pr.is_from_fork, "isInMergeQueue": pr.is_queued,
        "isMergeQueueEnabled": repository.rules.contains(&Rule::MergeQueue),
        "reviewDecision": lacks_approval.then_some("REVIEW_REQUIRED"),
        "commits": commits, "statusCheckRollup": commits,
        "isDraft": pr.is_draft, "reviews": {"nodes": reviews},
    })
}

/// A check has its place in the list for its name and for the number of its job.
fn describe_check((place, check): (usize, &Check)) -> Value {
    let run = |job: usize, status: &str, conclusion: Option<&str>, hour: &str| {
        json!({
            "__typename": "CheckRun", "name": format!("check-{job}"), "status": status,
            "conclusion": conclusion, "startedAt": format!("2026-12-25T{hour}:00:00Z"),
            "detailsUrl": format!("http://{HOST}/owner/project/actions/runs/1/job/{job}"),
        })
    };
    match *check {
        Check::Running => run(place, "IN_PROGRESS", None, "09"),
        Check::Concluded(conclusion) => run(place, "COMPLETED", Some(conclusion), "09"),
        Check::Superseded(conclusion) => run(0, "COMPLETED", Some(conclusion), "08"),
        Check::Status(state) => {
            json!({"__typename": "StatusContext", "context": format!("check-{place}"), "state": state})
        }
    }
}
