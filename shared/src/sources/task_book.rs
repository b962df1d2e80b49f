//! A folder of task files.

use super::task::{self, Selection};
use super::{SMALL_FILE, cannot_read};
use crate::base::clock::Time;
use crate::base::exit::{Error, Exit, Result, cause};
use crate::base::input::{Input, ReadError, is_link};
use crate::base::json::Document;
use crate::base::listing::{Entry, Folder, Kind};
use crate::base::places::{absolute, jsc_home, show};
use crate::base::{output, parallel, text};
use crate::wire::problem::{Code, Problem};
use std::io::ErrorKind;
use std::path::Path;

/// Room for most records, in bytes.
const USUAL_RECORD: usize = 384;
/// Small enough for a pipe to take without a wait.
const WORTH_WRITING: usize = 16 << 10;

/// Which tasks to read, and which of them to keep.
#[derive(Debug, Default)]
pub struct Query {
    /// In place of the default folder.
    pub input: Option<Input>,
    /// The selecting flags.
    pub selection: Selection,
}

/// Some tasks. Each is written out as it is read, so that no file's text need be kept.
#[derive(Default)]
struct Page {
    /// JSON objects with commas between.
    records: Vec<u8>,
    /// Tasks that the selection could not judge.
    unjudged: Vec<String>,
    problems: Vec<Problem>,
}

impl Query {
    /// Prints the selected tasks.
    pub fn run(&self) -> Result<Exit> {
        let selecting = self.selection.is_selecting();
        let mut book = Book { streams: !output::is_terminal(), ..Book::default() };
        self.read(&mut book)?;
        if selecting {
            if book.unlistable {
                return Err(Error::input(book.problems[0].to_string()));
            }
            book.unjudged.iter().for_each(output::warn);
            book.problems.iter().for_each(output::warn);
            if !book.has_tasks {
                return Ok(Exit::DONE);
            }
        }
        book.finish()?.print().map(|()| Exit::DONE)
    }

    /// The document of the selected tasks, even if there are none.
    pub fn document(&self) -> Result<Document> {
        let mut book = Book::default();
        self.read(&mut book)?;
        book.finish()
    }

    fn read(&self, book: &mut Book) -> Result<()> {
        let now = Time::now()?;
        match &self.input {
            None => self.read_folder(&jsc_home()?.join("assistant/tasks"), now, book),
            Some(Input::Path(path)) if path.is_dir() => {
                self.read_folder(&absolute(path), now, book)
            }
            Some(input) => {
                let (bytes, path) = (input.try_read(SMALL_FILE), input.name());
                let unanswerable = |e: &&ReadError| e.is_missing() || self.selection.is_selecting();
                if let Some(error) = bytes.as_ref().err().filter(unanswerable) {
                    return Err(input.refusal(error));
                }
                let mut page = Page::default();
                let file = path.rsplit('/').next().unwrap_or(&path);
                self.add(&mut page, file, bytes.as_deref(), now, || path.clone());
                book.add(page)
            }
        }
    }

    fn read_folder(&self, path: &Path, now: Time, book: &mut Book) -> Result<()> {
        let mut outcome = Ok(());
        match Folder::list(path) {
            Ok(folder) => parallel::stream(
                &folder.entries,
                |entries| self.read_page(&folder, entries, now),
                |page| {
                    if outcome.is_ok() {
                        outcome = book.add(page);
                    }
                },
            ),
            Err(error) if error.kind() == ErrorKind::NotFound && !is_link(path) => {}
            Err(error) => {
                let message = format!("cannot be listed: {}", cause(&error));
                book.problems.push(Problem::new(Code::Unreadable, message, show(path)));
                book.unlistable = true;
            }
        }
        outcome
    }

    fn read_page(&self, folder: &Folder, entries: &[Entry], now: Time) -> Page {
        let records = Vec::with_capacity(entries.len() * USUAL_RECORD);
        let mut page = Page { records, ..Page::default() };
        let mut buffer = vec![0; 4096];
        let path = |entry: &Entry| show(&folder.path.join(&entry.name));
        // Parsing is much faster in runs than between system calls, which spoil the caches.
        for run in entries.chunks(16) {
            let mut files = Vec::with_capacity(run.len());
            for entry in run {
                match folder.kind(entry) {
                    Ok(Kind::Folder) => {}
                    Ok(Kind::File) => files
                        .push((entry, folder.read(entry, &mut buffer, SMALL_FILE).map(Vec::from))),
                    Ok(Kind::Special) => {
                        let message = "left out: it is not a regular file";
                        page.problems.push(Problem::new(Code::NotAFile, message, path(entry)));
                    }
                    Err(error) => page.problems.push(cannot_read(&error, path(entry))),
                }
            }
            for (entry, bytes) in files {
                let file = text::lossy(entry.name.as_encoded_bytes());
                self.add(&mut page, &file, bytes.as_deref(), now, || path(entry));
            }
        }
        page
    }

    fn add(
        &self,
        page: &mut Page,
        file: &str,
        bytes: std::result::Result<&[u8], &ReadError>,
        now: Time,
        path: impl Fn() -> String,
    ) {
        let decoded = bytes.map(text::decode);
        let task = match &decoded {
            Ok(decoded) => task::parse(file, decoded, now, &path),
            Err(error) => task::unknown(file, cannot_read(error, path())),
        };
        match self.selection.judge(&task) {
            Ok(true) => {
                if !page.records.is_empty() {
                    page.records.push(b',');
                }
                task::write_json(&task, &mut page.records);
            }
            Ok(false) => {}
            Err(why) => {
                page.unjudged.push(format!("{}: left out, cannot be judged: {why}", path()))
            }
        }
    }
}

/// The document, as its pages come in.
#[derive(Default)]
struct Book {
    /// Print a long one on the way, so that writing overlaps reading and little is held.
    streams: bool,
    /// What has not been printed.
    json: Vec<u8>,
    has_tasks: bool,
    unlistable: bool,
    unjudged: Vec<String>,
    problems: Vec<Problem>,
}

impl Book {
    fn add(&mut self, page: Page) -> Result<()> {
        self.unjudged.extend(page.unjudged);
        self.problems.extend(page.problems);
        if page.records.is_empty() {
            return Ok(());
        }
        self.json.extend_from_slice(if self.has_tasks { b"," } else { b"{\"tasks\":[" });
        self.json.extend_from_slice(&page.records);
        self.has_tasks = true;
        if self.streams && self.json.len() >= WORTH_WRITING {
            output::write(&self.json)?;
            self.json.clear();
        }
        Ok(())
    }

    /// The document, but for what has been printed.
    fn finish(self) -> Result<Document> {
        let tasks = match (self.has_tasks, self.unlistable) {
            (true, _) => "]",
            (_, true) => "{\"tasks\":null",
            _ => "{\"tasks\":[]",
        };
        let problems = Document::of(&self.problems)?.0;
        Ok(Document([&text::lossy(&self.json), tasks, ",\"problems\":", &problems, "}"].concat()))
    }
}
