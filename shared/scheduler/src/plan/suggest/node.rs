//! The suggestions for a project that has a `package.json`.

use super::{Suggestion, Top};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Npm,
    Pnpm,
    Yarn1,
    /// Yarn 2 and later, whose flags differ.
    Yarn,
    Bun,
}

/// The test runners that need no script, each with the arguments that make it run once.
const RUNNERS: [(&str, &str); 3] = [("vitest", " run"), ("jest", ""), ("mocha", "")];

impl Manager {
    /// The one that `packageManager` names, or else the one whose files are there.
    fn of(top: &Top<'_>, package: &Value) -> Manager {
        let named = package["packageManager"].as_str().unwrap_or_default();
        match named.split_once('@') {
            Some(("npm", _)) => Manager::Npm,
            Some(("pnpm", _)) => Manager::Pnpm,
            Some(("bun", _)) => Manager::Bun,
            Some(("yarn", version)) if version.starts_with("1.") => Manager::Yarn1,
            Some(("yarn", _)) => Manager::Yarn,
            _ if Manager::Bun.is_locked(top) => Manager::Bun,
            _ if Manager::Pnpm.is_locked(top) => Manager::Pnpm,
            _ if top.text("yarn.lock").contains("__metadata:") => Manager::Yarn,
            _ if Manager::Yarn1.is_locked(top) => Manager::Yarn1,
            _ if Manager::Npm.is_locked(top) => Manager::Npm,
            _ if top.has("pnpm-workspace.yaml") => Manager::Pnpm,
            _ if top.has(".yarnrc.yml") => Manager::Yarn,
            _ if top.has("bunfig.toml") || package["devDependencies"]["@types/bun"].is_string() => {
                Manager::Bun
            }
            _ => Manager::Npm,
        }
    }

    fn is_locked(self, top: &Top<'_>) -> bool {
        match self {
            Manager::Npm => top.has("package-lock.json") || top.has("npm-shrinkwrap.json"),
            Manager::Pnpm => top.has("pnpm-lock.yaml"),
            Manager::Yarn1 | Manager::Yarn => top.has("yarn.lock"),
            Manager::Bun => top.has("bun.lock") || top.has("bun.lockb"),
        }
    }

    fn install(self, top: &Top<'_>) -> &'static str {
        match (self, self.is_locked(top)) {
            (Manager::Npm, true) => "npm ci",
            (Manager::Npm, false) => "npm install",
            (Manager::Pnpm, true) => "pnpm install --frozen-lockfile",
            (Manager::Pnpm, false) => "pnpm install",
            (Manager::Yarn1, true) => "yarn install --frozen-lockfile",
            (Manager::Yarn1, false) => "yarn install",
            (Manager::Yarn, true) => "yarn install --immutable",
            // With `CI` set, it would refuse to make a lock file.
            (Manager::Yarn, false) => "yarn install --no-immutable",
            (Manager::Bun, true) => "bun install --frozen-lockfile",
            (Manager::Bun, false) => "bun install",
        }
    }

    fn run_test_script(self) -> &'static str {
        match self {
            Manager::Npm => "npm test",
            Manager::Pnpm => "pnpm test",
            Manager::Yarn1 | Manager::Yarn => "yarn test",
            Manager::Bun => "bun run test",
        }
    }

    /// What goes before a program that needs the project's packages.
    fn launcher(self) -> &'static str {
        match self {
            Manager::Npm => "npx",
            Manager::Pnpm => "pnpm exec",
            Manager::Yarn1 | Manager::Yarn => "yarn",
            Manager::Bun => "bun run",
        }
    }
}

fn read_package(top: &Top<'_>) -> Option<Value> {
    serde_json::from_str(&top.text("package.json")).ok()
}

pub(super) fn with_script(top: &Top<'_>) -> Option<Suggestion> {
    let package = read_package(top)?;
    // `npm init` writes a script that only fails.
    if package["scripts"]["test"].as_str()?.contains("no test specified") {
        return None;
    }
    let manager = Manager::of(top, &package);
    let setup = Some(manager.install(top).into());
    Some(Suggestion { setup, verify: manager.run_test_script().into() })
}

/// Calls the test runner that the project depends on, or else the one that is built in.
pub(super) fn without_script(top: &Top<'_>) -> Option<Suggestion> {
    let package = read_package(top)?;
    let manager = Manager::of(top, &package);
    let runner = RUNNERS.into_iter().find(|(name, _)| package["devDependencies"][name].is_string());
    let verify = match (runner, manager) {
        (Some((name, arguments)), _) => format!("{} {name}{arguments}", manager.launcher()),
        (None, Manager::Bun) => "bun test".into(),
        // Node's own runner passes when it finds no test.
        (None, _) if !top.names.iter().any(|name| is_found_by_node(name)) => return None,
        (None, Manager::Yarn) => "yarn node --test".into(),
        (None, _) => "node --test".into(),
    };
    Some(Suggestion { setup: Some(manager.install(top).into()), verify })
}

fn is_found_by_node(name: &str) -> bool {
    match name.rsplit_once('.') {
        Some((stem, "js" | "mjs" | "cjs")) => stem == "test" || stem.ends_with(".test"),
        _ => name == "test",
    }
}
