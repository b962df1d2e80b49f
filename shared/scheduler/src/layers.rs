//! A test that each layer imports only from the layers below it.

use std::{fs, path::Path};

/// The layers, from the top down. Layers on one line do not import each other.
const ORDER: [&[&str]; 11] = [
    &["cli"],
    &["fleet", "review"],
    &["start"],
    &["run"],
    &["publish"],
    &["checkout"],
    &["agent", "share"],
    &["plan"],
    &["results"],
    &["store", "timer"],
    &["program"],
];

fn rank(layer: &str) -> Option<usize> {
    ORDER.iter().position(|line| line.contains(&layer))
}

/// The first name of each path in what follows a `::`, which is one path or a `{…}` group of them.
fn first_names(rest: &str) -> Vec<&str> {
    fn name(path: &str) -> &str {
        let path = path.trim_start();
        &path[..path.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(path.len())]
    }
    let Some(group) = rest.strip_prefix('{') else { return vec![name(rest)] };
    let (mut names, mut depth) = (vec![name(group)], 0);
    for (at, c) in group.char_indices() {
        match c {
            '{' => depth += 1,
            '}' if depth == 0 => break,
            '}' => depth -= 1,
            ',' if depth == 0 && !group[at + 1..].trim_start().starts_with('}') => {
                names.push(name(&group[at + 1..]));
            }
            _ => {}
        }
    }
    names
}

/// What a module that is `depth` levels below the crate's root takes from that root, whether
/// through `crate::` or through enough of `super::`. A glob comes back as an empty name.
fn imports(source: &str, depth: usize) -> Vec<&str> {
    let climb = "super::".repeat(depth);
    // An inline module, such as `tests`, is one level deeper than its file.
    let is_inline = |at: &usize| {
        source[at + "mod ".len()..].trim_start_matches(char::is_alphanumeric).starts_with(" {")
    };
    let inline = source.match_indices("mod ").map(|(at, _)| at).find(is_inline);
    let (outer, inner) = source.split_at(inline.unwrap_or(source.len()));
    let climbs = [(outer, climb.clone()), (inner, climb + "super::")];
    let mut rests: Vec<_> = source.split("crate::").skip(1).collect();
    for (text, climb) in climbs {
        rests.extend(text.match_indices(&climb).map(|(at, _)| &text[at + climb.len()..]));
    }
    rests.into_iter().flat_map(first_names).collect()
}

fn check(path: &Path, layer: &str, depth: usize) {
    if path.is_dir() {
        for entry in path.read_dir().unwrap() {
            let path = entry.unwrap().path();
            check(&path, layer, depth + usize::from(!path.ends_with("mod.rs")));
        }
        return;
    }
    for other in imports(&fs::read_to_string(path).unwrap(), depth) {
        let is_allowed = other == layer || rank(other) > rank(layer);
        assert!(is_allowed, "{} imports from `{other}`", path.display());
    }
}

#[test]
fn imports_point_down() {
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let layer = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() && layer != "properties" {
            assert!(rank(layer).is_some(), "`{layer}` has no place in the order");
            check(&path, layer, 1);
        }
    }
}

#[test]
fn every_kind_of_import_is_seen() {
    let source = "use crate::a::X; use crate::{b::{Y, Z}, c,\n}; use super::sibling;
                  use super::super::d; fn f() { crate::e::g(); super::super::{f::h, g}; }
                  use crate::*; mod tests { use super::super::own; use super::super::super::h; }";
    assert_eq!(imports(source, 2), ["a", "b", "c", "e", "", "d", "f", "g", "h"]);
}
