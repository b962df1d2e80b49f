//! A process's output, as lines.

use jsc_base::child::{self, Pipes};
use jsc_base::text;
use std::{process::Child, time::Duration};

/// A longer line is split into pieces, which bounds the reader's memory.
const LINE_MAX: usize = 512 << 10;

/// How many characters a [`Tail`] gives back.
const TAIL_MAX: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// Turns a stream's bytes into lines.
#[derive(Default)]
struct Lines(Vec<u8>);

impl Lines {
    fn feed(&mut self, bytes: &[u8], mut each: impl FnMut(&str)) {
        for piece in bytes.split_inclusive(|b| *b == b'\n') {
            self.0.extend(piece);
            if piece.ends_with(b"\n") || self.0.len() >= LINE_MAX {
                self.flush(&mut each);
            }
        }
    }

    fn flush(&mut self, mut each: impl FnMut(&str)) {
        if !self.0.is_empty() {
            each(&text::lossy(self.0.strip_suffix(b"\n").unwrap_or(&self.0)));
            self.0.clear();
        }
    }
}

/// The end of a stream of lines, in bounded memory.
#[derive(Default)]
pub(crate) struct Tail(String);

impl Tail {
    pub(crate) fn push(&mut self, line: &str) {
        self.0.push_str(line.trim_end_matches('\r'));
        self.append("\n");
    }

    /// Adds text that need not end with a line.
    pub(super) fn append(&mut self, text: &str) {
        self.0.push_str(text);
        if self.0.len() > 16 * TAIL_MAX {
            self.0 = text::clip_start(&self.0, 2 * TAIL_MAX).into();
        }
    }

    pub(crate) fn text(&self) -> String {
        text::clip_start(self.0.trim_end().trim_start_matches('\n'), TAIL_MAX).into()
    }
}

/// A process's stdout and stderr.
pub(super) struct Output {
    pipes: Pipes,
    lines: [Lines; 2],
}

impl Output {
    const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

    pub(super) fn of(child: &mut Child) -> Output {
        Output { pipes: Pipes::of(child), lines: Default::default() }
    }

    /// Waits up to `patience` for output, and says whether any came.
    pub(super) fn read(&mut self, patience: Duration, mut take: impl FnMut(Stream, &str)) -> bool {
        self.pipes.read(patience, |index, bytes| {
            self.lines[index].feed(bytes, |line| take(Output::STREAMS[index], line))
        })
    }

    /// Reads what is still in the pipes, including a last line without a newline.
    pub(super) fn drain(&mut self, mut take: impl FnMut(Stream, &str)) {
        for _ in 0..child::READS_AFTER_EXIT {
            if !self.read(Duration::ZERO, &mut take) {
                break;
            }
        }
        for (lines, stream) in self.lines.iter_mut().zip(Output::STREAMS) {
            lines.flush(|line| take(stream, line));
        }
    }
}
