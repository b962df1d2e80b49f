//! Holds the imports to the order of the layers.

use std::fs;
use std::path::Path;

/// Each layer, and all that it may import.
const LAYERS: [(&str, &[&str]); 8] = [
    ("fleet", &["run", "plan", "store", "sources", "report", "wire", "base"]),
    ("run", &["plan", "store", "sources", "report", "wire", "base"]),
    ("plan", &["store", "sources", "wire", "base"]),
    ("store", &["sources", "wire", "base"]),
    ("sources", &["wire", "base"]),
    ("report", &["wire", "base"]),
    ("wire", &["base"]),
    ("base", &[]),
];

fn check(path: &Path, may_import: &dyn Fn(&str) -> bool) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|it| check(&it.unwrap().path(), may_import));
    }
    for import in fs::read_to_string(path).unwrap().split("crate::").skip(1) {
        let layer = import.split(|c: char| !c.is_alphanumeric()).next().unwrap();
        assert!(may_import(layer), "{} imports from `{layer}`", path.display());
    }
}

#[test]
fn imports_point_down() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (layer, below) in LAYERS {
        check(&source.join(layer), &|other| other == layer || below.contains(&other));
    }
}
