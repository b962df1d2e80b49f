//! A pseudo-terminal, for what a tool does differently in front of a person.

use super::process::finish;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{grantpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Output};
use std::thread;

/// Opens a terminal without making it the controlling one.
pub fn open(name: &str) -> File {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(name, flags, Mode::empty()).unwrap().into()
}

/// Makes a new terminal, and returns its master and its name.
pub fn open_master() -> (File, String) {
    let master = open("/dev/ptmx");
    grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
    let name = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
    (master, name)
}

/// Runs `command` with all three streams on a terminal and types each answer once its prompt has
/// appeared. The screen comes back as stdout, with plain line ends.
pub fn run(mut command: Command, columns: u16, answers: &[(&str, &str)]) -> Output {
    let (mut master, name) = open_master();
    let slave = open(&name);
    tcsetwinsize(&slave, Winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })
        .unwrap();

    command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
    let child = command.spawn().unwrap();
    // The screen ends only when every copy of the slave is closed, ours included.
    drop(command);
    thread::scope(|scope| {
        let output = scope.spawn(|| finish(child, b""));
        let mut screen = Vec::new();
        for (prompt, keys) in answers {
            let (from, mut byte) = (screen.len(), [0]);
            while !screen[from..].ends_with(prompt.as_bytes())
                && master.read_exact(&mut byte).is_ok()
            {
                screen.extend(byte);
            }
            let _ = master.write_all(keys.as_bytes());
        }
        // Linux reports that end as an error.
        let _ = master.read_to_end(&mut screen);
        let stdout = String::from_utf8(screen).unwrap().replace("\r\n", "\n").into_bytes();
        Output { stdout, ..output.join().unwrap() }
    })
}
