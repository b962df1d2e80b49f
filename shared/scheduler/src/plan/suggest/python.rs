//! The suggestions for a Python project. All use pytest, which runs unittest's tests too.

use super::{Suggestion, Top};
use serde_json::Value;

/// What projects call the extra, the group or the list that their tests need, in the order of choice.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

pub(super) fn suggest(top: &Top<'_>) -> Option<Suggestion> {
    let pyproject: Value = toml::from_str(&top.text("pyproject.toml")).unwrap_or_default();
    let backend = pyproject["build-system"]["build-backend"].as_str().unwrap_or_default();
    let tools = &pyproject["tool"];
    // `uv init` writes a `.python-version`, and a project that pip is not meant to build.
    let is_uv_application = top.has(".python-version")
        && pyproject["project"].is_object()
        && !is_built(top, &pyproject);
    if top.has("uv.lock") {
        Some(uv(&pyproject, "uv sync --locked"))
    } else if top.has("poetry.lock") || tools["poetry"].is_object() || backend.starts_with("poetry")
    {
        Some(poetry(top, &pyproject))
    } else if tools["uv"].is_object() || backend == "uv_build" || is_uv_application {
        Some(uv(&pyproject, "uv sync"))
    } else {
        pip(top, &pyproject)
    }
}

fn is_built(top: &Top<'_>, pyproject: &Value) -> bool {
    top.has("setup.py") || pyproject["build-system"].is_object()
}

/// The key of a table of extras or groups that the tests need.
fn for_tests(table: &Value) -> Option<&'static str> {
    FOR_TESTS.into_iter().find(|name| !table[name].is_null())
}

fn extra(pyproject: &Value) -> Option<&'static str> {
    for_tests(&pyproject["project"]["optional-dependencies"])
}

fn group(pyproject: &Value) -> Option<&'static str> {
    for_tests(&pyproject["dependency-groups"])
}

fn uv(pyproject: &Value, sync: &str) -> Suggestion {
    let mut setup = sync.to_owned();
    if let Some(extra) = extra(pyproject) {
        setup += &format!(" --extra {extra}");
    }
    if let Some(group) = group(pyproject).filter(|group| *group != "dev") {
        setup += &format!(" --group {group}");
    }
    Suggestion { setup: Some(setup), verify: "uv run --with pytest python -m pytest".into() }
}

fn poetry(top: &Top<'_>, pyproject: &Value) -> Suggestion {
    let own = &pyproject["tool"]["poetry"];
    // Otherwise every checkout would leave an environment behind in the cache.
    let mut setup = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install".to_owned();
    if !has_poetry_package(top, pyproject) {
        setup += " --no-root";
    }
    if let Some(extra) = extra(pyproject).or(for_tests(&own["extras"])) {
        setup += &format!(" --extras {extra}");
    }
    if let Some(group) = for_tests(&own["group"]).or(group(pyproject)) {
        setup += &format!(" --with {group}");
    }
    if !top.text("pyproject.toml").contains("pytest") {
        setup += " && poetry run pip install pytest";
    }
    Suggestion { setup: Some(setup), verify: "poetry run python -m pytest".into() }
}

/// `poetry init` declares a package even where there is none, and `poetry install` then fails.
fn has_poetry_package(top: &Top<'_>, pyproject: &Value) -> bool {
    let own = &pyproject["tool"]["poetry"];
    let name = pyproject["project"]["name"].as_str().or(own["name"].as_str()).unwrap_or_default();
    let module = name.to_lowercase().replace(['-', '.'], "_");
    own["packages"].is_array()
        || top.has("src")
        || top.has(&module)
        || top.has(&format!("{module}.py"))
}

fn pip(top: &Top<'_>, pyproject: &Value) -> Option<Suggestion> {
    let mut wanted = String::new();
    for list in top.names.iter().filter(|name| is_list_for_tests(name)) {
        wanted += &format!(" -r {list}");
    }
    if is_built(top, pyproject) || (pyproject["project"].is_object() && wanted.is_empty()) {
        match extra(pyproject).or_else(|| setuptools_extra(top)) {
            Some(extra) => wanted += &format!(" -e \".[{extra}]\""),
            None => wanted += " -e .",
        }
    }
    let mut setup = "python3 -m venv .venv".to_owned();
    if let Some(group) = group(pyproject) {
        // Groups need pip 25.1, which is newer than the one that most Pythons bring.
        setup += " && .venv/bin/pip install --upgrade pip";
        wanted += &format!(" --group {group}");
    }
    if wanted.is_empty() {
        return None;
    }
    setup += &format!(" && .venv/bin/pip install pytest{wanted}");
    Some(Suggestion { setup: Some(setup), verify: ".venv/bin/python -m pytest".into() })
}

/// Whether a file is `requirements.txt`, or named like `requirements-dev.txt` or `test_requirements.txt`.
fn is_list_for_tests(name: &str) -> bool {
    let Some(stem) = name.strip_suffix(".txt") else { return false };
    match stem.split_once(['-', '_', '.']) {
        Some(("requirements", purpose) | (purpose, "requirements")) => FOR_TESTS.contains(&purpose),
        _ => stem == "requirements",
    }
}

/// A `setup.py` is a program, so this is a guess. Pip only warns of an extra that does not exist.
fn setuptools_extra(top: &Top<'_>) -> Option<&'static str> {
    let text = top.text("setup.py") + &top.text("setup.cfg");
    let (_, extras) = text.split_once("extras_require")?;
    let extras = extras.replace(['"', '\'', ' '], "");
    let is_key =
        |name: &&str| extras.contains(&format!("{name}:")) || extras.contains(&format!("{name}="));
    FOR_TESTS.into_iter().find(is_key)
}
