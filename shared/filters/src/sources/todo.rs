//! Reads the open items of a Markdown to-do list. Pure.

use jsc_base::text;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Debug, Default, PartialEq)]
pub struct Todo {
    pub items: Vec<Item>,
    /// The first line of each ticked item.
    pub ticked: Vec<String>,
    /// How many lines of prose stand outside the list.
    pub outside: usize,
}

#[derive(Debug, PartialEq)]
pub struct Item {
    pub line: usize,
    pub text: String,
    /// The place among the items of the open one that this is nested under.
    pub parent: Option<usize>,
    /// The first line of the item that it is nested under, ticked or not.
    pub above: String,
}

/// An item as it is written: its lines, without its bullet and without the items under it.
struct Written<'a> {
    line: usize,
    column: usize,
    is_ticked: bool,
    lines: Vec<&'a str>,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Turns the tabs of an indent into spaces, and a word processor's bullet into a dash.
fn normalise(line: &str) -> String {
    let rest = line.trim_start_matches([' ', '\t']);
    let column = line[..line.len() - rest.len()]
        .chars()
        .fold(0, |at, c| if c == ' ' { at + 1 } else { at / 4 * 4 + 4 });
    let rest = rest
        .strip_prefix(['•', '◦', '▪'])
        .map_or(rest.into(), |it| format!("- {}", it.trim_start()));
    format!("{:column$}{}\n", "", rest.trim_end())
}

pub fn parse(source: &str) -> Todo {
    let source: String =
        text::unix_lines(source).replace('\u{a0}', " ").lines().map(normalise).collect();
    // A list that is indented as a whole would be a code block.
    let margin = source.lines().filter(|it| !it.is_empty()).map(indent).min().unwrap_or(0);
    let source: String = source
        .split_inclusive('\n')
        .map(|it| it.get(margin..).filter(|_| it != "\n").unwrap_or(it))
        .collect();
    let lines: Vec<_> = source.lines().collect();
    let ends: Vec<_> = source.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: usize| ends.partition_point(|end| *end < offset);
    let (mut written, mut owners, mut prose) =
        (Vec::<Written<'_>>::new(), vec![None; lines.len()], Vec::new());
    let (mut open, mut quotes) = (Vec::new(), 0);
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
        let content = source.get(range.clone()).unwrap_or_default();
        let start = range.start + content.len() - content.trim_start().len();
        let spanned = line_at(start)..line_at(range.start + content.trim_end().len()) + 1;
        match event {
            Event::Start(Tag::BlockQuote(_)) => quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
            Event::Start(Tag::Item) if quotes == 0 => {
                let (line, first) =
                    (spanned.start, content.trim_start().lines().next().unwrap_or_default());
                let first = first.split_once([' ', '\t']).map_or("", |(_, rest)| rest.trim_start());
                let tick = ["[ ]", "[]", "[x]", "[X]"].into_iter().find(|it| {
                    first.strip_prefix(it).is_some_and(|rest| !rest.starts_with(['(', '[']))
                });
                let first = first.get(tick.map_or(0, str::len)..).unwrap_or_default().trim_start();
                open.push((written.len(), spanned));
                let (column, is_ticked) = (
                    lines.get(line).map_or(0, |it| indent(it)),
                    tick.is_some_and(|it| it.contains(['x', 'X'])),
                );
                written.push(Written { line, column, is_ticked, lines: vec![first] });
            }
            // An inner item ends first, and so keeps its lines.
            Event::End(TagEnd::Item) if quotes == 0 => {
                let Some((index, spanned)) = open.pop() else { continue };
                owners
                    .get_mut(spanned)
                    .into_iter()
                    .flatten()
                    .for_each(|owner| _ = owner.get_or_insert(index));
            }
            Event::Start(Tag::Paragraph) if open.is_empty() => prose.extend(spanned),
            _ => {}
        }
    }
    if written.is_empty() {
        let item = |line: usize| {
            Some(Item {
                line: line + 1,
                text: lines.get(line)?.trim().into(),
                parent: None,
                above: String::new(),
            })
        };
        return Todo { items: prose.into_iter().filter_map(item).collect(), ..Todo::default() };
    }
    for (number, (line, owner)) in lines.iter().zip(owners).enumerate() {
        owner
            .and_then(|it| written.get_mut(it))
            .filter(|it| it.line != number)
            .into_iter()
            .for_each(|it| it.lines.push(line));
    }
    Todo { outside: prose.len(), ..nest(written) }
}

/// Nesting goes by the indent alone, since people indent less than Markdown asks for under a number.
fn nest(written: Vec<Written<'_>>) -> Todo {
    let (mut todo, mut above) = (Todo::default(), Vec::<(usize, Option<usize>, &str)>::new());
    for Written { line, column, is_ticked, lines } in written {
        while above.pop_if(|(outer, ..)| *outer + 2 > column).is_some() {}
        let (parent, heading) =
            above.last().map_or((None, ""), |(_, open, heading)| (*open, *heading));
        above.push((
            column,
            if is_ticked { parent } else { Some(todo.items.len()) },
            lines.first().copied().unwrap_or_default(),
        ));
        if is_ticked {
            todo.ticked.push(lines.first().copied().unwrap_or_default().into());
            continue;
        }
        let margin = lines.iter().skip(1).filter(|it| !it.is_empty()).map(|it| indent(it)).min();
        let rest = lines.iter().skip(1).map(|it| it.get(margin.unwrap_or(0)..).unwrap_or_default());
        let text = Vec::from_iter(lines.first().copied().into_iter().chain(rest)).join("\n");
        todo.items.push(Item {
            line: line + 1,
            text: text.trim().into(),
            parent,
            above: heading.into(),
        });
    }
    todo
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tasks(source: &str) -> Vec<(String, Option<usize>)> {
        parse(source).items.into_iter().map(|it| (it.text, it.parent)).collect()
    }

    #[test]
    fn a_list_gives_the_same_tasks_however_it_is_saved() {
        let clean = tasks("- [ ] one\n  more\n  - [ ] two\n- [x] done\n  - [ ] three\n");
        assert_eq!(
            clean,
            [("one\nmore".into(), None), ("two".into(), Some(0)), ("three".into(), None)]
        );
        for variant in [
            "- [ ] one\r\n  more\r\n  - [ ] two\r\n- [X] done\r\n  - [ ] three",
            "# Tonight\n\n* one  \n\tmore\n\t+ two\n\n\n* [X] done\n\t* three\n",
            "---\ntags:\n- a\n---\n1. one\n   more\n  - two\n2) [x] done\n   - three\n\n```\n- no\n```\n<!--\n- no\n-->\n> - no\n",
            "-\u{a0}[\u{a0}] one\n\u{a0} more\n\u{a0} - two\n- [x] done\n  - three",
            "    • one\n      more\n      ◦ two\n    • [x] done\n      ◦ three\n",
        ] {
            assert_eq!(tasks(variant), clean, "{variant}");
        }
    }

    #[test]
    fn a_file_without_a_list_has_a_task_on_each_line() {
        let expected = ["one", "two", "three"].map(|it| (it.to_owned(), None));
        assert_eq!(tasks("# Title\none\ntwo\n\n```\nno\n```\nthree"), expected);
    }

    #[test]
    fn code_under_an_item_is_a_part_of_it() {
        assert_eq!(
            tasks("- run\n  ```\n  - a\n    b\n  ```\n"),
            [("run\n```\n- a\n  b\n```".into(), None)]
        );
    }
}
