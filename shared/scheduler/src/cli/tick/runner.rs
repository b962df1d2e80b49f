//! Finds a program that a `--runner` command needs and that is not installed, without running the command.

use crate::program::Site;
use jsc_base::Environment;
use jsc_base::child;
use std::path::Path;

/// These start the program that is named after them.
const WRAPPERS: [&str; 4] = ["exec", "command", "env", "nohup"];

/// The shell is asked, since only it knows its builtins and keywords.
pub(super) fn missing_program(line: &str, env: &Environment, root: &Path) -> Option<String> {
    programs(line).into_iter().find(|program| {
        let args = ["-c", r#"command -v "$1""#, "sh", program];
        let answer = Site::new(env, root).ask(child::SHELL.as_ref(), &args);
        matches!(answer.status, child::Status::Exited(1..))
    })
}

/// The programs that the command is sure to need: those of its first pipeline, after any `cd`. What
/// comes later may be installed or defined by what came before.
fn programs(mut line: &str) -> Vec<String> {
    let mut found = Vec::new();
    while let Some((command, rest)) = first_command(line.trim_start()) {
        let words = shlex::split(command).unwrap_or_default();
        let is_prefix = |word: &&String| word.contains('=') || WRAPPERS.contains(&word.as_str());
        let (prefix, words) = words.split_at(words.iter().take_while(is_prefix).count());
        let is_unclear =
            |word: &String| word.starts_with("PATH=") || word.contains(['(', '`', '{']);
        let is_definition = words.get(1).is_some_and(|word| word.starts_with('('));
        if prefix.iter().any(is_unclear) || is_definition || rest.starts_with("||") {
            break;
        }
        let program = words.first().map_or("cd", String::as_str);
        let is_literal = program.chars().all(|c| c.is_alphanumeric() || "/._-+ ".contains(c));
        // A relative path is one in the run's checkout, which the setup command may fill.
        let is_relative = program.contains('/') && !program.starts_with('/');
        if is_literal && !is_relative && !program.starts_with('-') && program != "cd" {
            found.push(program.into());
        }
        let is_plain = program != "case" && !command.contains(['(', '`', '{', '<', '>', '#']);
        if !is_plain || rest.is_empty() || !(rest.starts_with('|') || program == "cd") {
            break;
        }
        line = rest.trim_start_matches(['|', '&', ';', '\n']);
    }
    found
}

/// Splits a command before its first operator that is not quoted.
fn first_command(line: &str) -> Option<(&str, &str)> {
    let ends = line.match_indices(['|', '&', ';', '\n']).map(|(at, _)| at).chain([line.len()]);
    ends.map(|at| line.split_at(at)).find(|(command, _)| shlex::split(command).is_some())
}

#[test]
fn only_programs_that_are_sure_to_be_needed_are_named() {
    for (line, want) in [
        ("agent --yes", "agent"),
        ("A=1 B='x y' exec env C=2 '/opt/my agent' 2>&1", "/opt/my agent"),
        ("cd sub && jq '.a | .b' | agent; later", "jq,agent"),
        ("A=1; agent \"$(cat | other)\"", "agent"),
        ("npm i -g agent && agent", "npm"),
        ("case $A in a|b|c) agent;; esac", "case"),
        ("./agent | bin/agent | $AGENT | ~/agent", ""),
        ("PATH=bin:$PATH agent", ""),
        ("A=$(echo b c) agent", ""),
        ("agent || other", ""),
        ("f () { agent; }; f", ""),
        ("(agent)", ""),
        ("env -i agent", ""),
        ("# a | b", ""),
        ("agent 'unclosed", ""),
    ] {
        assert_eq!(programs(line).join(","), want, "{line}");
    }
}
