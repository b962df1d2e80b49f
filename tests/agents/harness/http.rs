//! As much of HTTP as the mocks need: one request and one response on each connection.

use serde_json::Value;
use std::fmt;
use std::io::{self, BufRead};

pub struct Message {
    /// The request line and the headers, in lower case.
    head: Vec<String>,
    pub body: Vec<u8>,
}

impl Message {
    pub fn read(reader: &mut impl BufRead) -> io::Result<Message> {
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head = lines.take_while(|line| !line.is_empty()).map(|line| line.to_lowercase());
        let mut message = Message { head: head.collect(), body: Vec::new() };
        let length = message.header("content-length:").map_or(0, |length| length.parse().unwrap());
        message.body.resize(length, 0);
        reader.read_exact(&mut message.body)?;
        if message.header("transfer-encoding:") == Some("chunked") {
            message.body = read_chunks(reader)?;
        }
        Ok(message)
    }

    /// The rest of the line that begins with `start`.
    pub fn header(&self, start: &str) -> Option<&str> {
        self.head.iter().find_map(|line| line.strip_prefix(start)).map(str::trim)
    }

    /// The path without its query, if the request has this method.
    pub fn path(&self, method: &str) -> Option<&str> {
        self.header(&format!("{method} "))?.split([' ', '?']).next()
    }
}

/// Each chunk is a line with its length, the bytes and a line end. The last chunk is empty.
fn read_chunks(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let mut line = String::new();
        reader.read_line(&mut line)?;
        let length = usize::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        let mut chunk = vec![0; length + 2];
        reader.read_exact(&mut chunk)?;
        if length == 0 {
            return Ok(body);
        }
        body.extend(&chunk[..length]);
    }
}

pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

impl Response {
    pub fn new(status: u16, kind: &str, body: String) -> Response {
        Response { status, headers: vec![("content-type".into(), kind.into())], body }
    }

    pub fn json(status: u16, body: &Value) -> Response {
        Response::new(status, "application/json", body.to_string())
    }

    /// Adds headers whose names all begin with `prefix`.
    pub fn with(mut self, prefix: &str, headers: &[(&str, &str)]) -> Response {
        let named =
            headers.iter().map(|(name, value)| (format!("{prefix}{name}"), (*value).into()));
        self.headers.extend(named);
        self
    }
}

impl fmt::Display for Response {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "HTTP/1.1 {} Mock\r\nconnection: close\r\n", self.status)?;
        for (name, value) in &self.headers {
            write!(out, "{name}: {value}\r\n")?;
        }
        write!(out, "content-length: {}\r\n\r\n{}", self.body.len(), self.body)
    }
}
