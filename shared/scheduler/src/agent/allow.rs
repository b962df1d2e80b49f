//! Turns `--allow` values into Claude Code's permission rules, and a denied tool call into the
//! values that would allow it.

use crate::store::{Permissions, Publish, RunConfig};
use jsc_base::child::quote;
use serde_json::Value;
use std::path::Path;

/// The shell commands that an agent needs in order to commit.
const COMMIT: [&str; 4] = ["git add", "git commit", "git mv", "git rm"];
/// Commands that Claude Code runs without a rule. When it denies one, the cause is a path outside
/// the checkout.
#[rustfmt::skip]
const NEED_NO_RULE: [&str; 18] = [
    "cd", "echo", "cat", "ls", "touch", "mkdir", "pwd", "true", "grep", "head", "tail", "wc",
    "sort", "uniq", "git status", "git diff", "git log", "git show",
];
/// Words that begin shell syntax, which a rule for a command does not match.
const KEYWORDS: [&str; 7] = ["for", "while", "until", "if", "case", "{", "!"];
/// The longest value that is advised.
const ADVICE_MAX: usize = 120;

/// Returns the shell commands that a publish level allows.
pub(super) fn publish_commands(publish: Publish) -> impl Iterator<Item = &'static str> {
    COMMIT.into_iter().filter(move |_| publish >= Publish::Commit)
}

/// Whether a value has the form of Claude Code's own rules, such as `WebFetch`, `mcp__db` or
/// `Edit,Bash(make)`. A program such as `Rscript` has that form too.
pub(super) fn names_tools(value: &str) -> bool {
    let is_tool = |name: &str| {
        name.starts_with("mcp__")
            || (name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphanumeric))
    };
    let names = value.split_once('(').map_or(value, |(names, _)| names);
    names.replace(", ", ",").split([',', ' ']).all(is_tool)
}

/// Whether a value is a rule for this tool, or for some of its calls.
pub(super) fn names_tool(value: &str, tool: &str) -> bool {
    let mut rules = value.split([',', ' ']);
    names_tools(value) && rules.any(|rule| rule.split('(').next() == Some(tool))
}

/// Returns the rules for the `permissions.allow` setting that let Claude Code run a shell command,
/// with any arguments after it. A `*` in the line matches any text.
///
/// Claude Code matches each command of a line separately, so each gets a rule. Whatever syntax the
/// line uses, it is also allowed as `sh -c 'LINE'`.
pub(crate) fn shell_rules(line: &str) -> Vec<String> {
    let mut patterns = vec![line.to_owned()];
    let commands = simple_commands(line);
    if commands.len() > 1 {
        patterns.extend(commands.iter().map(|command| (*command).to_owned()));
    }
    if let Some(last) = commands.last() {
        // Claude Code reads a final `:*` as "with any arguments", and not as a wildcard.
        patterns.push(format!("{last}{}", if last.ends_with('*') { "*" } else { " *" }));
    }
    // A wildcard inside the quotes would match any script.
    if !line.contains('*') {
        patterns.push(format!("sh -c {}", quote(line)));
    }
    let escape = |text: &str| text.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)");
    patterns.iter().map(|pattern| format!("Bash({})", escape(pattern))).collect()
}

/// Whether one of the `--allow` values permits a call with these words. A value's words must begin
/// the call, and one that ends in `*` matches the beginning of a word.
pub(crate) fn permits(values: &[String], call: &[&str]) -> bool {
    let lines = values
        .iter()
        .map(|it| it.strip_prefix("Bash(").and_then(|it| it.strip_suffix(')')).unwrap_or(it));
    lines
        .flat_map(simple_commands)
        .filter_map(|rule| shlex::split(rule.trim_end_matches(":*").trim_end_matches(" *")))
        .any(|rule| {
            let matches = |(rule, word): (&String, &&str)| {
                rule.strip_suffix('*').map_or(rule == word, |start| word.starts_with(start))
            };
            !rule.is_empty() && rule.len() <= call.len() && rule.iter().zip(call).all(matches)
        })
}

/// Splits a shell command at the operators and newlines that are outside quotes. It stops at the text
/// of a here-document.
fn simple_commands(line: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    let mut has_here_document = false;
    let mut chars = line.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, open_quote) {
            (_, Some(open)) if c == open => open_quote = None,
            ('\\', None | Some('"')) => drop(chars.next()),
            (_, Some(_)) => {}
            ('\'' | '"', None) => open_quote = Some(c),
            ('<', None) => has_here_document |= line[at..].starts_with("<<"),
            // The ampersand of `2>&1` or `&>file` belongs to a redirection.
            ('&', None) if line[..at].ends_with(['>', '<']) || line[at..].starts_with("&>") => {}
            ('&' | '|' | ';' | '\n', None) => {
                commands.push(line[start..at].trim());
                start = at + 1;
                if c == '\n' && has_here_document {
                    start = line.len();
                    break;
                }
            }
            _ => {}
        }
    }
    commands.push(line[start..].trim());
    commands.retain(|command| !command.is_empty());
    commands
}

/// Returns the `--allow` values that would let a denied call through. There are none if the call
/// was denied for a reason that no such value removes.
pub(super) fn advice(tool: &str, input: &Value, config: &RunConfig) -> Vec<String> {
    let is_allowed = config.allow.iter().any(|value| value == tool);
    if is_allowed || config.permissions == Permissions::Full {
        return Vec::new();
    }
    if let ("Bash", Some(line)) = (tool, input["command"].as_str()) {
        return advice_for_command(line, config);
    }
    // Claude Code guards these folders against edits, whatever the rules say.
    let path = Path::new(input["file_path"].as_str().unwrap_or_default());
    if tool != "Read" && path.iter().any(|part| part == ".claude" || part == ".git") {
        return Vec::new();
    }
    vec![tool.into()]
}

fn advice_for_command(line: &str, config: &RunConfig) -> Vec<String> {
    let mut allowed: Vec<&str> =
        publish_commands(config.agent_publish()).chain(NEED_NO_RULE).collect();
    allowed.extend(config.allow.iter().flat_map(|value| simple_commands(value).pop()));
    let refused = simple_commands(line).into_iter().filter(|command| {
        !allowed.iter().any(|prefix| match prefix.strip_suffix('*') {
            Some(prefix) => command.starts_with(prefix),
            None => format!("{command} ").starts_with(&format!("{prefix} ")),
        })
    });
    refused.map(command_name).collect::<Option<_>>().unwrap_or_default()
}

/// Returns the start of a command: its variable assignments, its program and its subcommands.
/// Returns `None` if a rule for that start would not match the command.
pub(crate) fn command_name(command: &str) -> Option<String> {
    let mut words = command.split_whitespace().peekable();
    let mut name = Vec::new();
    while let Some(assignment) = words.next_if(|word| word.contains('=')) {
        name.push(assignment);
    }
    let program = words.next()?;
    name.push(program);
    let is_subcommand = |word: &&str| {
        !word.starts_with('-') && word.bytes().all(|b| b.is_ascii_lowercase() || b == b'-')
    };
    name.extend(words.take_while(is_subcommand).take(if program == "gh" { 2 } else { 1 }));
    let name = name.join(" ");
    let is_plain = !name.contains(['$', '`', '(', ')', '<', '>', '\'', '"', '*', '#', '\\']);
    (is_plain && name.len() <= ADVICE_MAX && !KEYWORDS.contains(&program)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Record;
    use jsc_filters::wire::Agent;
    use serde_json::json;

    #[test]
    fn a_line_is_split_only_at_its_operators() {
        assert_eq!(
            simple_commands("a 2>&1 | b 'c;d' && e \\; f"),
            ["a 2>&1", "b 'c;d'", "e \\; f"]
        );
        assert_eq!(simple_commands("a <<END | b\nrm x\nEND"), ["a <<END", "b"]);
    }

    #[test]
    fn only_the_last_command_of_a_line_takes_arguments() {
        let rules = ["Bash(a && b)", "Bash(a)", "Bash(b)", "Bash(b *)", "Bash(sh -c 'a && b')"];
        assert_eq!(shell_rules("a && b"), rules);
    }

    #[test]
    fn a_rule_permits_the_calls_that_begin_with_its_words() {
        for (rule, call, is_permitted) in [
            ("gh issue view", "gh issue view", true),
            ("gh issue view", "gh issue view 7 --json title", true),
            ("gh issue view", "gh issue", false),
            ("gh issue view", "gh issue viewer", false),
            ("gh issue view", "gh issue delete view", false),
            ("gh issue view", "gh 'issue view'", false),
            ("gh issue view", "glab issue view", false),
            ("gh", "gh pr merge 7", true),
            ("gh issue *", "gh issue edit 7", true),
            ("gh issue *", "gh pr edit 7", false),
            ("gh * view", "gh pr view", true),
            ("gh * view", "gh pr merge view", false),
            ("gh api repos/a/b/*", "gh api repos/a/b/issues", true),
            ("gh api repos/a/b/*", "gh api repos/a/c/issues", false),
            ("gh issue comment -b 'a b'", "gh issue comment -b 'a b' 7", true),
            ("Bash(gh issue view:*)", "gh issue view 7", true),
            ("Bash(gh issue view *)", "gh issue view 7", true),
            ("make && gh run view | tail", "gh run view 7", true),
            ("echo 'a; gh'", "gh pr merge", false),
            ("Bash", "gh pr merge", false),
            ("Bash()", "gh pr merge", false),
            ("gh 'pr", "gh pr", false),
            ("", "gh", false),
        ] {
            let words = shlex::split(call).unwrap();
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            assert_eq!(permits(&[rule.into()], &words), is_permitted, "{rule}: {call}");
        }
    }

    #[test]
    fn tools_are_told_from_shell_commands() {
        for value in ["WebFetch", "mcp__db__get-row", "Bash(npm test)", "Edit, Write", "Rscript"] {
            assert!(names_tools(value), "{value}");
        }
        for value in ["make", "FOO=1 make", "Rscript a.R", "Rscript -e 'f(1)'", "R --args Bash"] {
            assert!(!names_tools(value), "{value}");
        }
    }

    #[test]
    fn advice_is_given_only_where_it_helps() {
        let mut config = Record::example(Agent::ClaudeCode).config;
        config.allow = vec!["make".into(), "npm run test:*".into(), "WebFetch".into()];
        for (line, values) in [
            ("Rscript a.R", &["Rscript"][..]),
            ("FOO=1 make test", &["FOO=1 make test"]),
            ("makepkg -s 2>&1 | tail && lsof -i", &["makepkg", "lsof"]),
            ("echo 'a; rm b' > /etc/motd", &[]),
            ("make > /etc/motd", &[]),
            ("npm run test:unit", &[]),
            ("for f in *; do lint $f; done", &[]),
            ("$EDITOR x", &[]),
        ] {
            assert_eq!(advice("Bash", &json!({ "command": line }), &config), values, "{line}");
        }
        let write = |path: &str| advice("Write", &json!({ "file_path": path }), &config);
        assert_eq!(write("/srv/note"), ["Write"]);
        assert!(write("/repo/.claude/settings.json").is_empty());
        assert!(advice("WebFetch", &json!({}), &config).is_empty());
    }
}
