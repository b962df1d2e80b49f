//! Renders documents as a table, a line or JSON. It never knows where they came from.

mod line;
mod record;
mod sheet;
mod summary;
mod table;

use crate::base::exit::{Exit, Result};
use crate::base::flags::{Args, Flag};
use crate::base::input::Input;
use crate::base::json::{DOCUMENTS, Document};
use crate::base::places::var;
use crate::base::{output, text};
use crate::wire::words;
use sheet::Sheet;
use summary::Summary;
use table::{Lang, Style};

const LINE: Flag = Flag::switch("line", "Print one line of counts and the most pressing details.");
const JSON: Flag = Flag::switch("json", "Print the line's counts and every detail as JSON.");
const NAME: Flag = Flag::value("name", "NAME", "The first word of the line; jsc by default.");
const BOUND: Flag = Flag::value("bound", "N", "The most code points in the line; 300 by default.");
const EXPECT: Flag = Flag::value(
    "expect",
    "KEYS",
    "Exit 3 unless the input has these keys. Separate them with commas. A stage that died then cannot pass for a quiet one.",
);
const LANG: Flag = Flag::value(
    "lang",
    "LANG",
    "The table's language: zh, with English glosses, or en. The default is $JSC_LANG, else zh.",
)
.offering(&["zh", "en"]);
const COLOR: Flag = Flag::value("color", "WHEN", "When to colour the table: auto, always or never. With auto, only a terminal is, unless $NO_COLOR is set.")
    .offering(&["auto", "always", "never"]);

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
    Line { bound: usize },
    Json,
}

/// How to render.
#[derive(Debug)]
pub struct Report {
    form: Form,
    name: String,
    expected: Vec<String>,
}

impl Report {
    /// The report that [`FLAGS`] ask for.
    pub fn from_args(args: &Args) -> Result<Report> {
        args.at_most_one(&[LINE, JSON])?;
        let bound = args.get(&BOUND)?.unwrap_or(300);
        let (lang, colour) = (args.get(&LANG)?, args.get(&COLOR)?);
        let form = match (args.has(&LINE), args.has(&JSON)) {
            (true, _) => Form::Line { bound },
            (_, true) => Form::Json,
            _ => Form::Table(style(lang, colour)),
        };
        let name = args.text(&NAME)?.unwrap_or_else(|| "jsc".into());
        let expected = args.list::<String>(&EXPECT)?.into_iter().filter(|key| !key.is_empty());
        Ok(Report { form, name, expected: expected.collect() })
    }

    /// The table, as it is without flags.
    pub(crate) fn table() -> Report {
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
        let sheet = Sheet::read(input, &self.expected);
        let exit = match self.form {
            Form::Table(style) => {
                output::write(table::render(&sheet, style).as_bytes())?;
                if sheet.faults.is_empty() { Exit::DONE } else { Exit::BAD_INPUT }
            }
            Form::Line { bound } => {
                let summary = Summary::of(&sheet, bound);
                let (line, fits) = line::render(&summary, &self.name, bound);
                output::write((line + "\n").as_bytes())?;
                if fits { summary.exit } else { Exit::OVER_BOUND }
            }
            Form::Json => {
                let summary = Summary::of(&sheet, usize::MAX);
                line::document(&summary, &self.name)?.print()?;
                summary.exit
            }
        };
        sheet.ignored.iter().chain(&sheet.faults).for_each(output::warn);
        Ok(exit)
    }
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

/// The input as a narrow table, a piped table, and a line with whether it is within `bound`.
#[cfg(any(test, fuzzing))]
pub(crate) fn every_form(input: &str, bound: usize) -> ([String; 2], (String, bool)) {
    let sheet = Sheet::read(input, &[]);
    let tables = [Some(bound % 100), None]
        .map(|width| table::render(&sheet, Style { lang: Lang::Zh, colour: false, width }));
    (tables, line::render(&Summary::of(&sheet, bound), "jsc", bound))
}
