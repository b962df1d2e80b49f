//! What holds for any input, tried on generated cases.

#[expect(dead_code, reason = "only some of the generators are needed here")]
#[path = "../../../filters/src/properties/cases.rs"]
mod cases;
mod recurrence;
