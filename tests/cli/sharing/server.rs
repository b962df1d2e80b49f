//! Remotes on loopback, each on a port that the system settings.

use crate::support::Project;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

/// Serves each connection on a thread of its own, until it is dropped.
pub struct Server {
    address: SocketAddr,
    closed: Arc<AtomicBool>,
}

impl Server {
    fn start<Job: FnOnce() + Send + 'static>(
        mut accept: impl FnMut(TcpStream) -> Job + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), closed: Arc::default() };
        let closed = server.closed.clone();
        thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !closed.load(Ordering::SeqCst)) {
                thread::spawn(accept(stream.unwrap()));
            }
        });
        server
    }

    /// `git daemon` for the bare remote. It is handed each connection, as inetd would, so that no
    /// port has to be guessed.
    pub fn git_daemon(first: &Project) -> Self {
        let mut daemon = first.shell(
            r#"exec git daemon --inetd --log-destination=none --export-all \
                --enable=receive-pack --base-path="$DESK""#,
        );
        Self::start(move |stream| {
            stream.set_nodelay(true).unwrap();
            let socket = || OwnedFd::from(stream.try_clone().unwrap());
            let mut child = daemon.stdin(socket()).stdout(socket()).spawn().unwrap();
            // The command would keep the connection open.
            daemon.stdin(Stdio::null()).stdout(Stdio::null());
            move || _ = child.wait()
        })
    }

    /// Listens, and never answers.
    pub fn silent() -> Self {
        Self::start(|mut stream| move || _ = io::copy(&mut stream, &mut io::sink()))
    }

    /// Answers every HTTP request by asking for a password.
    pub fn wanting_a_password() -> Self {
        const ANSWER: &str = "HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"\r\n\
                              Content-Length: 0\r\nConnection: close\r\n\r\n";
        Self::start(|mut stream| {
            move || {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let _ = stream.write_all(ANSWER.as_bytes());
            }
        })
    }

    /// Makes it this machine's `origin`.
    pub fn serve(&self, machine: &Project, scheme: &str) {
        machine.git(&format!("remote set-url origin {scheme}://{}/origin.git", self.address));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}
