//! The fleet's row.

use crate::row::{Bench, Race, Row, Runner};

pub const ROWS: &[Row] = &[Row {
    name: "jsc-ctl gate",
    work: "a tool call, with no pause in force",
    baseline: "true",
    at_most: 1.5,
    under_megabytes: None,
    rounds: 2000,
    prepare: gate,
}];

/// As the hook calls it. It prints nothing, so it is first shown to heed a pause in this folder.
fn gate(bench: &Bench) -> Result<Race, String> {
    bench.write("jsc/fleet/pause.json", "");
    assert!(bench.run("jsc", "jsc-ctl", &["gate", "--timeout", "0"]).contains("deny"));
    std::fs::remove_file(bench.path("jsc/fleet/pause.json")).unwrap();
    let silent = |command| Runner { command, mark: "\n", times: 0 };
    Ok(Race {
        ours: silent(bench.tool("jsc-ctl", &["gate", "--timeout", "600"])),
        theirs: silent(bench.program("true", &[])?),
    })
}
