//! Renders JSON documents as a table, a status line or JSON, whichever tool produced them.

mod documents;
mod groups;
mod line;
mod record;
mod summary;
mod table;

pub use table::runs::label;

use crate::wire::{Run, words};
use documents::Documents;
use groups::Grouping;
use jsc_base::places::var;
use jsc_base::{Args, Document, Exit, Flag, Input, Result, Time, json::DOCUMENTS, output, text};
use serde_json::json;
use summary::Summary;
use table::{Lang, Style};

const LINE: Flag = Flag::switch("line", "Print one line of counts and the most urgent details.");
const JSON: Flag = Flag::switch("json", "Print the line's counts and every detail as JSON.");
const NAME: Flag = Flag::value("name", "NAME", "The first word of the line; jsc by default.");
const BOUND: Flag =
    Flag::value("bound", "N", "The maximum length of the line, in code points; 300 by default.");
const EXPECT: Flag = Flag::value(
    "expect",
    "KEYS",
    "Exit 3 unless the input has these keys. Separate them with commas. This tells a pipeline stage that died from one that had nothing to print.",
);
const LANG: Flag = Flag::value(
    "lang",
    "LANG",
    "The table's language: zh, with English glosses, or en. The default is $JSC_LANG, else zh.",
)
.offering(&["zh", "en"]);
pub const COLOR: Flag = Flag::value("color", "WHEN", "When to colour the table: auto, always or never. With auto, colour is used on a terminal unless $NO_COLOR is set.")
    .offering(&["auto", "always", "never"]);

/// The flag that sums runs instead of listing them.
pub const BY: Flag =
    Flag::value("by", "KEY", "Sum the runs by command, which means by job; by project; or by day.")
        .offering(&["command", "project", "day"]);

/// The flags of every tool that prints a report.
pub const FLAGS: &[Flag] = &[LINE, JSON, NAME, BOUND, EXPECT, LANG, COLOR];

words! {
    enum Colour {
        Auto = "auto",
        Always = "always",
        Never = "never",
    }
}

#[derive(Debug)]
enum Form {
    Table(Style),
    Line {
        bound: usize,
    },
    Json,
    /// The sums of the runs, as a table, or as JSON if there is no style.
    Groups(Grouping, Option<Style>),
}

/// The options that say how a report is rendered.
#[derive(Debug)]
pub struct Report {
    form: Form,
    name: String,
    expected: Vec<String>,
}

impl Report {
    /// Builds a report from the [`FLAGS`] on the command line.
    pub fn from_args(args: &Args) -> Result<Report> {
        args.at_most_one(&[LINE, JSON])?;
        let bound = args.get(&BOUND)?.unwrap_or(300);
        let lang = args.get(&LANG)?;
        let colour = args.get(&COLOR)?;
        args.at_most_one(&[LINE, BY])?;
        let form = match (args.get(&BY)?, args.has(&JSON)) {
            (Some(by), json) => Form::Groups(by, (!json).then(|| style(lang, colour))),
            (None, true) => Form::Json,
            (None, false) if args.has(&LINE) => Form::Line { bound },
            (None, false) => Form::Table(style(lang, colour)),
        };
        let name = args.text(&NAME)?.unwrap_or_else(|| "jsc".into());
        let expected = args.list::<String>(&EXPECT)?.into_iter().filter(|key| !key.is_empty());
        Ok(Report { form, name, expected: expected.collect() })
    }

    /// Returns the default report, which is a table.
    pub fn table() -> Report {
        Report { form: Form::Table(style(None, None)), name: String::new(), expected: Vec::new() }
    }

    /// Renders the documents in a file or pipe.
    pub fn of_input(&self, input: &Input) -> Result<Exit> {
        let bytes = input.read(DOCUMENTS)?;
        let decoded = text::decode(&bytes);
        if decoded.lossy {
            output::warn(format_args!("{input}: some bytes are not UTF-8 and show as U+FFFD"));
        }
        self.print(&decoded.text)
    }

    /// Renders documents as if they had been piped in.
    pub fn of_documents(&self, documents: &[Document]) -> Result<Exit> {
        self.print(&documents.iter().map(|document| document.0.as_str()).collect::<String>())
    }

    fn print(&self, input: &str) -> Result<Exit> {
        let documents = Documents::read(input, &self.expected);
        let exit = match self.form {
            Form::Table(style) => {
                output::write(table::render(&documents, style).as_bytes())?;
                if documents.faults.is_empty() { Exit::DONE } else { Exit::BAD_INPUT }
            }
            Form::Groups(by, style) => {
                let groups = groups::sum(&documents, by);
                match style {
                    Some(style) => output::write(
                        table::groups::render(groups.as_deref(), by, style).as_bytes(),
                    )?,
                    None => Document::of(&json!({ "groups": groups }))?.print()?,
                }
                documents.get("problems").each(|problem| {
                    output::warn(format_args!(
                        "some runs are not counted: {}",
                        problem.message_text()
                    ))
                });
                if documents.faults.is_empty() && groups.is_some() {
                    Exit::DONE
                } else {
                    Exit::BAD_INPUT
                }
            }
            Form::Line { bound } => {
                let summary = Summary::of(&documents, bound);
                let (line, fits) = line::render(&summary, &self.name, bound);
                output::write((line + "\n").as_bytes())?;
                if fits { summary.exit } else { Exit::OVER_BOUND }
            }
            Form::Json => {
                let summary = Summary::of(&documents, usize::MAX);
                line::document(&summary, &self.name)?.print()?;
                summary.exit
            }
        };
        documents.ignored.iter().chain(&documents.faults).for_each(output::warn);
        Ok(exit)
    }
}

/// Prints one result for `jsc-review -i`, in at most `rows` lines.
pub fn print_screen(
    run: &Run,
    sections: &[(&str, String)],
    place: &str,
    rows: usize,
    args: &Args,
) -> Result<()> {
    output::write(
        table::screen::render(run, sections, place, rows, style(None, args.get(&COLOR)?))
            .as_bytes(),
    )
}

/// Prints the table of `jsc-review`. With `has_projects`, the runs may be of several projects.
/// `tool` says how the commands under it begin for a project's folder.
pub fn print_review(
    runs: &[Run],
    tool: &dyn Fn(&str) -> String,
    has_projects: bool,
    args: &Args,
) -> Result<()> {
    let style = style(None, args.get(&COLOR)?);
    output::write(table::review::render(runs, tool, has_projects, Time::now()?, style).as_bytes())
}

/// Prints the table of `jsc-queue`.
pub fn print_queue(tasks: &[crate::wire::queue::Item]) -> Result<()> {
    output::write(table::queue::render(tasks, style(None, None)).as_bytes())
}

/// Formats a cost to the cent. A smaller cost is not shown as if it were nothing.
pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.01 { "<$0.01".into() } else { format!("${cost:.2}") }
}

fn style(lang: Option<Lang>, colour: Option<Colour>) -> Style {
    let english = var("JSC_LANG").is_some_and(|lang| lang.to_lowercase().starts_with("en"));
    let width = output::terminal_width();
    let colour = match colour.unwrap_or(Colour::Auto) {
        Colour::Auto => {
            width.is_some() && var("NO_COLOR").is_none() && var("TERM").as_deref() != Some("dumb")
        }
        given => given == Colour::Always,
    };
    Style { lang: lang.unwrap_or(if english { Lang::En } else { Lang::Zh }), colour, width }
}

/// Renders the input in every form, for generated tests: a table for a narrow terminal, a table for a pipe,
/// and a status line together with whether it fits in `bound`.
pub fn every_form(input: &str, bound: usize) -> ([String; 2], (String, bool)) {
    let documents = Documents::read(input, &[]);
    let tables = [Some(bound % 100), None]
        .map(|width| table::render(&documents, Style { lang: Lang::Zh, colour: false, width }));
    (tables, line::render(&Summary::of(&documents, bound), "jsc", bound))
}
