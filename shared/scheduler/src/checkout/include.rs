//! Copies the ignored files that `.worktreeinclude` names, such as `.env`, into a new checkout.

use jsc_base::{Error, Limit, Result, input::is_link, read_regular, text};
use jsc_git::{Git, GitResult};
use std::{collections::HashSet, fs, path::Path};

const FILE: &str = ".worktreeinclude";

/// Copies the files that match and that git ignores. Returns those that were left out, because they
/// are links or the checkout has its own.
pub(super) fn copy(project: &Git<'_>, checkout: &Path) -> Result<Vec<String>> {
    let path = project.dir.join(FILE);
    let bytes = match read_regular(&path, Limit::kib(64)) {
        Err(error) if error.is_missing() => return Ok(Vec::new()),
        read => read.map_err(|error| error.at(&path))?,
    };
    let text = text::unix_lines(&text::decode(&bytes).text).into_owned();
    let patterns: Vec<_> = text
        .lines()
        .map(without_trailing_blanks)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    if patterns.iter().any(|pattern| pattern.contains('\0')) {
        let path = path.display();
        return Err(Error::input(format!(
            "{path} contains a NUL character: save it as UTF-8 text"
        )));
    }
    let mut left_out = Vec::new();
    for file in matching(project, &patterns)? {
        if project.interrupt.is_some_and(|asked| asked()) {
            return Err(Error::input(format!("copying the files in {FILE} was interrupted")));
        }
        if !copy_into(project.dir, checkout, &file)? {
            left_out.push(file);
        }
    }
    Ok(left_out)
}

/// As in `.gitignore`, a space at the end of a line counts if a backslash comes before it.
fn without_trailing_blanks(line: &str) -> &str {
    let trimmed = line.trim_end();
    let is_escaped = (trimmed.len() - trimmed.trim_end_matches('\\').len()) % 2 == 1
        && line[trimmed.len()..].starts_with(' ');
    &line[..trimmed.len() + usize::from(is_escaped)]
}

/// A folder that is ignored as a whole is searched only if a pattern names it, so that `.env` does
/// not bring along `node_modules/x/.env`.
fn matching(project: &Git<'_>, patterns: &[&str]) -> GitResult<Vec<String>> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let excludes: Vec<_> = patterns.iter().map(|pattern| format!("--exclude={pattern}")).collect();
    let excludes: Vec<_> = excludes.iter().map(String::as_str).collect();
    let list = |options: &[&[&str]]| -> GitResult<HashSet<String>> {
        project.untracked(&[&["--ignored"][..], &options.concat()].concat()).map(HashSet::from_iter)
    };
    let ignored = list(&[&["--exclude-standard", "--directory"]])?;
    let matched_folders = list(&[&excludes, &["--directory"]])?;
    let is_wanted = |file: &String| {
        let mut is_named = false;
        for (at, _) in file.match_indices('/') {
            let (folder, name) = (&file[..=at], file[..at].rsplit('/').next());
            is_named |= matched_folders.contains(folder)
                || patterns.iter().any(|pattern| pattern.split('/').any(|part| Some(part) == name));
            if is_named && ignored.contains(folder) {
                return true;
            }
        }
        ignored.contains(file)
    };
    Ok(list(&[&excludes])?.into_iter().filter(is_wanted).collect())
}

/// Copies one file with its mode, and says whether it did. Only a regular file is copied, nothing in
/// the checkout is replaced, and no link there is followed, so the copy stays inside the checkout.
pub(super) fn copy_into(project: &Path, checkout: &Path, file: &str) -> Result<bool> {
    let (source, target) = (project.join(file), checkout.join(file));
    let mut on_the_way = target.ancestors().take_while(|path| *path != checkout);
    if !source.symlink_metadata().is_ok_and(|found| found.is_file())
        || on_the_way.any(is_link)
        || target.exists()
    {
        return Ok(false);
    }
    let copied = fs::create_dir_all(target.parent().unwrap_or(checkout))
        .and_then(|()| fs::copy(&source, &target));
    copied.map(|_| true).map_err(|error| Error::writing(&target, &error))
}
