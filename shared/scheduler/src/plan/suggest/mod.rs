//! Suggests the setup and verify commands that suit a project's files. Nothing is set unasked.

mod node;
mod python;
#[cfg(test)]
mod tests;

use jsc_base::{child::quote, text};
use jsc_git::Repo;

/// The files and folders at the top of a project.
struct Top<'a> {
    names: Vec<String>,
    read: &'a dyn Fn(&str) -> String,
}

struct Suggestion {
    setup: Option<String>,
    verify: String,
}

/// The tools that fetch what they need as they test, each after the file that it is known by.
const SELF_CONTAINED: [(&str, &str); 9] = [
    ("Cargo.toml", "cargo test --workspace"),
    ("go.mod", "go test ./..."),
    ("mvnw", "./mvnw -B test"),
    ("pom.xml", "mvn -B test"),
    ("gradlew", "./gradlew test"),
    ("build.gradle", "gradle test"),
    ("build.gradle.kts", "gradle test"),
    ("settings.gradle", "gradle test"),
    ("settings.gradle.kts", "gradle test"),
];

impl Top<'_> {
    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    /// A file's text, which is empty if there is no such file.
    fn text(&self, name: &str) -> String {
        if self.has(name) { (self.read)(name) } else { String::new() }
    }
}

fn self_contained(top: &Top<'_>) -> Option<Suggestion> {
    let (file, verify) = SELF_CONTAINED.into_iter().find(|(file, _)| top.has(file))?;
    // A lock file that the setup command makes is not taken for the agent's work.
    let lacks_lock_file = file == "Cargo.toml" && !top.has("Cargo.lock");
    Some(Suggestion { setup: lacks_lock_file.then(|| "cargo fetch".into()), verify: verify.into() })
}

fn make(top: &Top<'_>) -> Option<Suggestion> {
    let file = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| top.has(name))?;
    let rules = top.text(file);
    let is_defined = |target: &&str| rules.lines().any(|line| is_rule_for(target, line));
    let target = ["test", "check", "tests"].into_iter().find(is_defined)?;
    Some(Suggestion { setup: None, verify: format!("make {target}") })
}

fn is_rule_for(target: &str, line: &str) -> bool {
    let Some((targets, rest)) = line.split_once(':') else { return false };
    let is_assignment = targets.contains('=') || rest.trim_start_matches(':').starts_with('=');
    !is_assignment
        && !line.starts_with(['\t', '#'])
        && targets.split_whitespace().any(|name| name == target)
}

fn jsc_set_command(top: &Top<'_>) -> Option<String> {
    // The order matters. A project in a compiled language often has a list of Python packages for its
    // manual, and any project may have a `package.json` for its formatter.
    let kinds = [node::with_script, self_contained, python::suggest, make, node::without_script];
    let suggestion = kinds.iter().find_map(|kind| kind(top))?;
    let verify = quote(&suggestion.verify);
    Some(match &suggestion.setup {
        Some(setup) => format!("jsc-set --setup {} --verify {verify}", quote(setup)),
        None => format!("jsc-set --verify {verify}"),
    })
}

/// The sentence for a project with no verify command, if the files of its base suggest one.
pub(crate) fn advice(repo: &Repo<'_>, base: Option<&str>) -> Option<String> {
    let (_, commit) = repo.start_point(base)?;
    let names = repo.git.names_at_top(&commit).ok()?;
    let read = |name: &str| {
        let bytes = repo.git.file_in(&commit, name).unwrap_or_default();
        text::decode(&bytes).text.into_owned()
    };
    let command = jsc_set_command(&Top { names, read: &read })?;
    Some(format!("nothing verifies the work; this suits the project's files: {command}"))
}
