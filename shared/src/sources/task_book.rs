//! A folder of task files.

use super::task::{self, Selection};
use super::{SMALL_FILE, cannot_read};
use crate::base::clock::Time;
use crate::base::exit::{Error, Exit, Result, cause};
use crate::base::input::{Input, ReadError, is_link};
use crate::base::json::Document;
use crate::base::listing::{Entry, Folder, Kind};
use crate::base::places::{absolute, jsc_home, show};
use crate::base::{escape, output, parallel, text};
use crate::wire::problem::{Code, Problem};
use std::io::ErrorKind;
use std::path::Path;

/// Room for most records, in bytes.
const USUAL_RECORD: usize = 384;
const PIPEFUL: usize = 64 << 10;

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

impl Page {
    /// Ready to print, so that this work too is spread over the cores.
    fn escaped(mut self) -> Page {
        if escape::json_may_change(&self.records) {
            self.records = escape::json(&text::lossy(&self.records)).into_owned().into();
        }
        self
    }
}

enum Book {
    Listed(Vec<Page>),
    Unlistable(Problem),
}

impl Query {
    /// Prints the selected tasks.
    pub fn run(&self) -> Result<Exit> {
        let book = self.read()?;
        if self.selection.is_selecting() {
            let pages = match &book {
                Book::Listed(pages) => pages,
                Book::Unlistable(problem) => return Err(Error::input(problem.to_string())),
            };
            for page in pages {
                page.unjudged.iter().for_each(output::warn);
                page.problems.iter().for_each(output::warn);
            }
            if pages.iter().all(|page| page.records.is_empty()) {
                return Ok(Exit::DONE);
            }
        }
        book.print().map(|()| Exit::DONE)
    }

    /// The document of the selected tasks, even if there are none.
    pub fn document(&self) -> Result<Document> {
        self.read()?.document()
    }

    fn read(&self) -> Result<Book> {
        let now = Time::now()?;
        match &self.input {
            None => Ok(self.read_folder(&jsc_home()?.join("assistant/tasks"), now)),
            Some(Input::Path(path)) if path.is_dir() => Ok(self.read_folder(&absolute(path), now)),
            Some(input) => {
                let (bytes, path) = (input.try_read(SMALL_FILE), input.name());
                let unanswerable = |e: &&ReadError| e.is_missing() || self.selection.is_selecting();
                if let Some(error) = bytes.as_ref().err().filter(unanswerable) {
                    return Err(input.refusal(error));
                }
                let mut page = Page::default();
                let file = path.rsplit('/').next().unwrap_or(&path);
                self.add(&mut page, file, bytes.as_deref(), now, || path.clone());
                Ok(Book::Listed(vec![page.escaped()]))
            }
        }
    }

    fn read_folder(&self, path: &Path, now: Time) -> Book {
        let folder = match Folder::list(path) {
            Ok(folder) => folder,
            Err(error) if error.kind() == ErrorKind::NotFound && !is_link(path) => {
                return Book::Listed(Vec::new());
            }
            Err(error) => {
                let message = format!("cannot be listed: {}", cause(&error));
                return Book::Unlistable(Problem::new(Code::Unreadable, message, show(path)));
            }
        };
        Book::Listed(parallel::batches(&folder.entries, |entries| {
            self.read_page(&folder, entries, now)
        }))
    }

    fn read_page(&self, folder: &Folder, entries: &[Entry], now: Time) -> Page {
        let records = Vec::with_capacity(entries.len() * USUAL_RECORD);
        let mut page = Page { records, ..Page::default() };
        let mut buffer = vec![0; 4096];
        for entry in entries {
            let path = || show(&folder.path.join(&entry.name));
            match folder.kind(entry) {
                Ok(Kind::Folder) => {}
                Ok(Kind::File) => {
                    let bytes = folder.read(entry, &mut buffer, SMALL_FILE);
                    self.add(&mut page, &entry.name.to_string_lossy(), bytes.as_deref(), now, path);
                }
                Ok(Kind::Special) => {
                    let message = "left out: it is not a regular file";
                    page.problems.push(Problem::new(Code::NotAFile, message, path()));
                }
                Err(error) => page.problems.push(cannot_read(&error, path())),
            }
        }
        page.escaped()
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
                // Strings and numbers into memory: this cannot fail.
                let _ = serde_json::to_writer(&mut page.records, &task);
            }
            Ok(false) => {}
            Err(why) => {
                page.unjudged.push(format!("{}: left out, cannot be judged: {why}", path()))
            }
        }
    }
}

impl Book {
    /// Hands over the document in pieces.
    fn write(&self, mut put: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (pages, problems): (&[Page], Vec<_>) = match self {
            Book::Listed(pages) => (pages, pages.iter().flat_map(|page| &page.problems).collect()),
            Book::Unlistable(problem) => (&[], vec![problem]),
        };
        let (open, close) = if matches!(self, Book::Listed(_)) { ("[", "]") } else { ("null", "") };
        put(format!("{{\"tasks\":{open}").as_bytes())?;
        for (index, page) in pages.iter().filter(|page| !page.records.is_empty()).enumerate() {
            put(if index > 0 { b"," } else { b"" })?;
            put(&page.records)?;
        }
        let problems = Document::of(&problems)?.0;
        put(format!("{close},\"problems\":{}}}", escape::json(&problems)).as_bytes())
    }

    fn document(&self) -> Result<Document> {
        let mut json = String::new();
        self.write(|piece| {
            json += &text::lossy(piece);
            Ok(())
        })?;
        Ok(Document(json))
    }

    /// Joining thousands of records first would double the memory, and cost its page faults.
    fn print(&self) -> Result<()> {
        if output::is_terminal() {
            return self.document()?.print();
        }
        let mut pending = Vec::new();
        self.write(|piece| {
            if pending.len() + piece.len() > PIPEFUL {
                output::write(&pending)?;
                pending.clear();
            }
            pending.extend_from_slice(piece);
            Ok(())
        })?;
        pending.push(b'\n');
        output::write(&pending)
    }
}
