//! The man pages, the completions and the README say what the tools do.

use std::path::{Path, PathBuf};
use std::{fs, process::Command};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const REGENERATE: &str = "is behind its flag table: run `make generate`";

fn built() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_jsc-status")).parent().unwrap()
}

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

fn tools() -> Vec<String> {
    files("bins").map(|path| path.file_stem().unwrap().to_str().unwrap().into()).collect()
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn generated(tool: &str, what: &str) -> String {
    printed(Command::new(built().join(tool)).env_clear().args(["--generate", what]))
}

#[test]
fn completions_come_from_the_flag_tables() {
    let tools = tools();
    for (shell, prefix, suffix) in [("bash", "", ""), ("zsh", "_", ""), ("fish", "", ".fish")] {
        for tool in &tools {
            let path = format!("completions/{shell}/{prefix}{tool}{suffix}");
            assert_eq!(read(&path), generated(tool, shell), "{path} {REGENERATE}");
        }
        assert_eq!(
            files(&format!("completions/{shell}")).count(),
            tools.len(),
            "a {shell} file has no tool"
        );
    }
}

#[test]
fn man_options_come_from_the_flag_tables() {
    for tool in tools() {
        let page = read(&format!("man/{tool}.1"));
        let from_mark = page.lines().skip_while(|line| !line.starts_with(r#".\" BEGIN OPTIONS"#));
        let options: Vec<_> =
            from_mark.skip(1).take_while(|line| *line != r#".\" END OPTIONS"#).collect();
        assert_eq!(options.join("\n") + "\n", generated(&tool, "man"), "man/{tool}.1 {REGENERATE}");
    }
}

#[test]
fn every_tool_has_a_whole_page_and_is_introduced() {
    let (suite, readme) = (read("man/jsc.7").replace(r"\-", "-"), read("README.md"));
    for tool in tools() {
        let page = read(&format!("man/{tool}.1"));
        for section in
            ["NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXIT STATUS", "EXAMPLES", "SEE ALSO"]
        {
            assert!(page.contains(&format!("\n.SH {section}\n")), "man/{tool}.1 lacks {section}");
        }
        assert!(suite.contains(&format!(".BR {tool} (1)")), "jsc(7) does not list {tool}");
        assert!(readme.contains(&format!("`{tool}`")), "the README does not list {tool}");
    }
}

/// The text with the random half of each run id, as in `1-9f3c1a2b7d0e`, made the same.
fn without_chance(text: &str) -> String {
    let masked = |part: &str| match part.split_at_checked(12) {
        Some((id, rest)) if id.bytes().all(|b| b.is_ascii_hexdigit()) => format!("ID{rest}"),
        _ => part.into(),
    };
    text.split('-').map(masked).collect::<Vec<_>>().join("-")
}

/// Each `$ command` in the README's console blocks, with its output, stands whole in the demo.
#[test]
fn the_readme_shows_what_the_demo_prints() {
    let home = tempfile::tempdir().unwrap();
    let mut demo = Command::new("/bin/sh");
    demo.arg(Path::new(ROOT).join("docs/demo.sh")).arg(built());
    demo.env_clear().env("HOME", home.path()).env("PATH", std::env::var_os("PATH").unwrap());
    let demo = printed(&mut demo);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0, "the demo wrote to the home folder");

    let steps = |text: &str| -> Vec<String> {
        let text = without_chance(text);
        format!("\n{text}")
            .split("\n$ ")
            .skip(1)
            .map(|step| step.split("\n# ").next().unwrap().trim_end().into())
            .collect()
    };
    let readme = read("README.md");
    let blocks = readme.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let (shown, real): (Vec<_>, _) = (blocks.flat_map(steps).collect(), steps(&demo));
    assert!(!shown.is_empty(), "the README shows no output");
    for step in shown {
        assert!(real.contains(&step), "the README shows\n$ {step}\n\nbut the demo prints\n{demo}");
    }
}
