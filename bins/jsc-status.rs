use jsc_shared::{
    Flag, Operands, PROJECT, REPORT_FLAGS, Report, Tool, has_current_folder, heartbeat, planning,
    runs, sessions, tasks,
};
use std::process::ExitCode;

const FLEET: Flag = Flag::switch(
    "fleet",
    "Add the sessions, as jsc-sessions finds them. That runs claude, and so is slower.",
);

static TOOL: Tool = Tool {
    name: "jsc-status",
    about: "Say whether the background assistant is alive, what is queued or failing, and the state of the project's schedule.",
    usage: "[OPTIONS]",
    operands: Operands::None,
    flags: &[REPORT_FLAGS, &[FLEET, PROJECT]],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        let report = Report::from_args(args)?;
        let project = args.path(&PROJECT);
        let mut documents = vec![
            heartbeat::Query::default().document()?,
            tasks::Query::default().document()?,
            heartbeat::Query { scheduler: true, ..Default::default() }.document()?,
        ];
        if project.is_some() || has_current_folder() {
            let plan =
                planning::Query { project: project.clone(), no_checks: true, ..Default::default() };
            documents.push(plan.document()?);
            documents.extend(runs::Query::in_flight(project).document()?);
        }
        if args.has(&FLEET) {
            documents.push(sessions::Query::default().document()?);
        }
        report.of_documents(&documents)
    })
}
