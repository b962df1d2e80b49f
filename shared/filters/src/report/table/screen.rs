//! One result on one screen, for `jsc-review -i`.

use super::{Style, grid::Tone, review};
use crate::report::dollars;
use crate::wire::Run;
use jsc_base::escape;
use jsc_base::layout::{fit, width, wrap};

/// The width of the column of headings.
const MARGIN: usize = 10;
/// The rows that the heading, the prompt and the blank lines take.
const FRAME: usize = 4;
/// How many lines a section keeps, however little room there is.
const LEAST: usize = 2;

/// How a section is shown.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Text,
    /// Text that is never cut.
    Whole,
    /// Lines of a diff.
    Lines,
}

/// The sections that a screen has, by the heading that `show` gives them, in order. The last four
/// give way to the diff, if that fits.
const SECTIONS: [(&str, &str, Form); 14] = [
    ("task", "task", Form::Text),
    ("answer", "answer", Form::Text),
    ("question", "question", Form::Whole),
    ("your reply", "reply", Form::Text),
    ("evidence", "evidence", Form::Text),
    ("second opinion", "opinion", Form::Text),
    ("marks", "marks", Form::Whole),
    ("message", "note", Form::Text),
    ("the failed verify", "output", Form::Text),
    ("the failed merge", "merge", Form::Text),
    ("the marked lines", "lines", Form::Lines),
    ("commits", "commits", Form::Text),
    ("files", "files", Form::Text),
    ("uncommitted", "left", Form::Text),
];
const GIVING_WAY: usize = 4;

#[derive(Clone)]
struct Block {
    label: &'static str,
    form: Form,
    lines: Vec<(Tone, String)>,
}

impl Block {
    fn new(label: &'static str, form: Form, text: &str, room: usize) -> Block {
        let mut lines = Vec::new();
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let line = escape::line(&line.replace('\t', "    ")).into_owned();
            if form == Form::Lines {
                lines.extend(broken(&line, room).into_iter().map(|part| (tone_of(&line), part)));
            } else {
                lines.extend(
                    wrap(&line, room).iter().map(|part| (Tone::Plain, fit(part, room).into())),
                );
            }
        }
        Block { label, form, lines }
    }

    fn height(&self, most: usize) -> usize {
        if self.form == Form::Whole { self.lines.len() } else { self.lines.len().min(most) }
    }

    fn paint(&self, most: usize, colour: bool, out: &mut String) {
        let mut lines = self.lines.clone();
        if self.height(most) < lines.len() {
            let cut = lines.split_off(most - 1);
            lines.push((Tone::Quiet, format!("… {} more lines: press p", cut.len())));
        }
        let heading = match self.label {
            "question" => Tone::Asking,
            "marks" | "lines" => Tone::Warn,
            _ => Tone::Quiet,
        };
        for (index, (tone, line)) in lines.iter().enumerate() {
            heading.paint(
                &format!("{:MARGIN$}", if index == 0 { self.label } else { "" }),
                colour,
                out,
            );
            tone.paint(line, colour, out);
            out.push('\n');
        }
    }
}

fn tone_of(line: &str) -> Tone {
    match line.chars().next() {
        Some('+') => Tone::Good,
        Some('-') => Tone::Bad,
        Some('@') => Tone::Heading,
        _ => Tone::Plain,
    }
}

/// Breaks a line of code wherever the room ends, so that all of it is seen with its spaces.
fn broken(line: &str, room: usize) -> Vec<String> {
    let (mut parts, mut part, mut used) = (Vec::new(), String::new(), 0);
    for letter in line.chars() {
        let columns = width(letter.encode_utf8(&mut [0; 4]));
        if used + columns > room {
            parts.push(std::mem::replace(&mut part, "  ".into()));
            used = 2;
        }
        part.push(letter);
        used += columns;
    }
    parts.push(part);
    parts
}

/// The most lines that each block may have so that all fit. The longest give way first.
fn most_lines(blocks: &[Block], rows: usize) -> Option<usize> {
    let height = |most: usize| blocks.iter().map(|block| block.height(most)).sum::<usize>();
    (LEAST..=rows.max(LEAST)).rev().find(|most| height(*most) + FRAME <= rows)
}

pub(in crate::report) fn render(
    run: &Run,
    sections: &[(&str, String)],
    place: &str,
    rows: usize,
    style: Style,
) -> String {
    let columns = style.width.unwrap_or(80).max(MARGIN + 20);
    let text_of = |name: &str| {
        let found = sections.iter().find(|(heading, _)| *heading == name);
        let text = found.map_or("", |(_, text)| text);
        match name {
            "question" => run.question.as_deref().unwrap_or_default(),
            "message" => run.message.as_deref().unwrap_or_default(),
            "answer" if run.question.is_some() => {
                text.split("QUESTION:").next().unwrap_or_default()
            }
            _ => text,
        }
    };
    let block = |(name, label, form)| Block::new(label, form, text_of(name), columns - MARGIN);
    let mut blocks = Vec::from(SECTIONS.map(block));
    let mut most = most_lines(&blocks, rows).unwrap_or(LEAST);

    let diff = block(("diff", "diff", Form::Lines));
    let beside_diff = &blocks[..SECTIONS.len() - GIVING_WAY];
    let room = most_lines(beside_diff, rows.saturating_sub(diff.lines.len()));
    let shown_diff = room.filter(|_| !diff.lines.is_empty());
    if let Some(room) = shown_diff {
        blocks.truncate(SECTIONS.len() - GIVING_WAY);
        most = room;
    }

    let mut out = heading(run, place, columns, style.colour);
    for block in &blocks {
        block.paint(most, style.colour, &mut out);
    }
    if shown_diff.is_some() {
        diff.paint(rows, style.colour, &mut out);
    }
    out + "\n"
}

/// The run's name, its verdict, and as many of its figures as there is room for.
fn heading(run: &Run, place: &str, columns: usize, colour: bool) -> String {
    let (verdict, tone) = review::verdict(run);
    let verdict = format!("  {verdict}");
    let facts =
        [Some(review::size(run)).filter(|it| it != "-"), run.cost_usd.map(dollars), run.pr.clone()];
    let facts = String::from_iter(facts.into_iter().flatten().map(|fact| format!("  {fact}")));
    let name = if run.task().is_some() {
        review::name(run)
    } else {
        let item = run.key.as_ref().map(|key| format!(" for {key}"));
        format!("run {} of {}{}", review::name(run), run.job, item.unwrap_or_default())
    };
    let name = escape::line(&format!("{place} {name}")).into_owned();
    let name = fit(&name, columns - verdict.len());
    let mut out = String::from("\n");
    Tone::Heading.paint(&name, colour, &mut out);
    tone.paint(&verdict, colour, &mut out);
    let left = columns - width(&name) - verdict.len();
    if left > 0 {
        out += &fit(&escape::line(&facts), left);
    }
    out + "\n"
}
