//! Suggests the setup and verify commands that suit a project's files. Nothing is set unasked.

use jsc_base::{child::quote, text};
use jsc_git::Repo;
use serde_json::Value;

/// The files at the top of a project.
struct Top<'a> {
    names: Vec<String>,
    read: &'a dyn Fn(&str) -> String,
}

/// A setup command, which may be empty, and a verify command.
type Lines = (String, &'static str);

impl Top<'_> {
    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    fn node(&self) -> Option<Lines> {
        let package: Value = serde_json::from_str(&(self.read)("package.json")).ok()?;
        // `npm init` writes a script that only fails.
        let has_script = package["scripts"]["test"]
            .as_str()
            .is_some_and(|line| !line.contains("no test specified"));
        let (setup, verify) = if self.has("bun.lock") || self.has("bun.lockb") {
            ("bun install --frozen-lockfile", if has_script { "bun run test" } else { "bun test" })
        } else if !has_script {
            return None;
        } else if self.has("pnpm-lock.yaml") {
            ("pnpm install --frozen-lockfile", "pnpm test")
        } else if self.has("yarn.lock") && self.has(".yarnrc.yml") {
            ("yarn install --immutable", "yarn test")
        } else if self.has("yarn.lock") {
            ("yarn install --frozen-lockfile", "yarn test")
        } else if self.has("package-lock.json") || self.has("npm-shrinkwrap.json") {
            ("npm ci", "npm test")
        } else {
            ("npm install --no-package-lock", "npm test")
        };
        Some((setup.into(), verify))
    }

    fn python(&self) -> Option<Lines> {
        if self.has("uv.lock") {
            return Some(("uv sync --locked".into(), "uv run --with pytest python -m pytest"));
        } else if self.has("poetry.lock") {
            return Some(("poetry install".into(), "poetry run python -m pytest"));
        }
        let lists = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
        let mut wanted = String::from_iter(
            lists.iter().filter(|list| self.has(list)).map(|list| format!(" -r {list}")),
        );
        if self.has("setup.py") || (self.read)("pyproject.toml").contains("[project]") {
            wanted += " -e .";
        }
        let setup = format!("python3 -m venv .venv && .venv/bin/pip install pytest{wanted}");
        (!wanted.is_empty()).then_some((setup, ".venv/bin/python -m pytest"))
    }

    /// These tools fetch what they need as they test.
    fn self_contained(&self) -> Option<Lines> {
        let tools = [
            ("Cargo.toml", "cargo test --workspace"),
            ("go.mod", "go test ./..."),
            ("mvnw", "./mvnw -B test"),
            ("pom.xml", "mvn -B test"),
            ("gradlew", "./gradlew test"),
            ("build.gradle", "gradle test"),
            ("build.gradle.kts", "gradle test"),
        ];
        tools
            .into_iter()
            .find(|(file, _)| self.has(file))
            .map(|(_, verify)| (String::new(), verify))
    }

    fn make(&self) -> Option<Lines> {
        let rules = ["GNUmakefile", "makefile", "Makefile"]
            .into_iter()
            .find(|name| self.has(name))
            .map(self.read)?;
        let has_target = |target: &str| rules.lines().any(|line| line.starts_with(target));
        let targets = [("test:", "make test"), ("check:", "make check")];
        targets
            .into_iter()
            .find(|(target, _)| has_target(target))
            .map(|(_, verify)| (String::new(), verify))
    }

    fn command(&self) -> Option<String> {
        // A project in a compiled language often has a list of Python packages for its manual.
        let (setup, verify) = self
            .node()
            .or_else(|| self.self_contained())
            .or_else(|| self.python())
            .or_else(|| self.make())?;
        let setup = if setup.is_empty() { setup } else { format!(" --setup {}", quote(&setup)) };
        Some(format!("jsc-set{setup} --verify {}", quote(verify)))
    }
}

/// The sentence for a project with no verify command, if the files of its base suggest one.
pub(crate) fn advice(repo: &Repo<'_>, base: Option<&str>) -> Option<String> {
    let (git, commit) = (&repo.git, &repo.start_point(base)?.1);
    let names = git.names_at_top(commit).ok()?;
    let read =
        |name: &str| text::decode(&git.file_in(commit, name).unwrap_or_default()).text.into_owned();
    let command = Top { names, read: &read }.command()?;
    Some(format!("nothing verifies the work; this suits the project's files: {command}"))
}

#[test]
fn each_kind_of_project_gets_its_own_lines() {
    let read = |name: &str| match name {
        "package.json" => r#"{"scripts": {"test": "tape"}}"#.into(),
        "Makefile" => "all:\r\ncheck: all\r\n".to_owned(),
        _ => String::new(),
    };
    for (names, expected) in [
        ("package.json package-lock.json", " --setup 'npm ci' --verify 'npm test'"),
        (
            "package.json yarn.lock .yarnrc.yml",
            " --setup 'yarn install --immutable' --verify 'yarn test'",
        ),
        (
            "package.json bun.lock",
            " --setup 'bun install --frozen-lockfile' --verify 'bun run test'",
        ),
        ("poetry.lock", " --setup 'poetry install' --verify 'poetry run python -m pytest'"),
        ("go.mod requirements.txt Makefile", " --verify 'go test ./...'"),
        ("pom.xml mvnw", " --verify './mvnw -B test'"),
        ("Makefile", " --verify 'make check'"),
        ("README.md", ""),
    ] {
        let read = |name: &str| if names.contains(name) { read(name) } else { String::new() };
        let command =
            Top { names: names.split(' ').map(String::from).collect(), read: &read }.command();
        assert_eq!(command.unwrap_or("jsc-set".into()), format!("jsc-set{expected}"));
    }
}
