use jsc_shared::{Operands, REPORT_FLAGS, Report, Tool, heartbeat, tasks};
use std::process::ExitCode;

static TOOL: Tool = Tool {
    name: "jsc-status",
    about: "Say whether the background assistant is alive, and what is queued or failing.",
    usage: "[OPTIONS]",
    operands: Operands::None,
    flags: &[REPORT_FLAGS],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        let report = Report::from_args(args)?;
        report.of_documents(&[
            heartbeat::Query::default().document()?,
            tasks::Query::default().document()?,
        ])
    })
}
