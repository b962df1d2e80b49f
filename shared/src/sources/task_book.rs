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
    /// JSON objects, each followed by a comma.
    records: Vec<u8>,
    /// Tasks that the selection could not judge.
    unjudged: Vec<String>,
    problems: Vec<Problem>,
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
        book.document()?.print().map(|()| Exit::DONE)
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
                Ok(Book::Listed(vec![page]))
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
        let mut page = Page::default();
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
                // Strings and numbers into memory: this cannot fail.
                let _ = serde_json::to_writer(&mut page.records, &task);
                page.records.push(b',');
            }
            Ok(false) => {}
            Err(why) => {
                page.unjudged.push(format!("{}: left out, cannot be judged: {why}", path()))
            }
        }
    }
}

impl Book {
    fn document(self) -> Result<Document> {
        let pages = match self {
            Book::Listed(pages) => pages,
            Book::Unlistable(problem) => {
                return Document::of(&serde_json::json!({ "tasks": null, "problems": [problem] }));
            }
        };
        let problems: Vec<_> = pages.iter().flat_map(|page| &page.problems).collect();
        let tail = format!("],\"problems\":{}}}", Document::of(&problems)?.0);
        let size: usize = pages.iter().map(|page| page.records.len()).sum();
        let mut json = String::with_capacity(size + tail.len() + 16) + "{\"tasks\":[";
        for page in pages {
            json += &text::lossy(&page.records);
        }
        json.truncate(json.trim_end_matches(',').len());
        Ok(Document(json + &tail))
    }
}
