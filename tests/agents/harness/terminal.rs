//! A terminal that a test reads and types at. It is a tmux pane, since the agents' interactive
//! sessions ask their terminal questions and draw all over its screen.

use super::{World, provide};
use crate::support::{Checks, wait_until};
use std::thread;

pub struct Terminal<'a>(&'a World);

impl<'a> Terminal<'a> {
    /// Starts a line of `sh` in the repository. When it has ended, the screen says `[exit N]`.
    pub fn start(world: &'a World, line: &str) -> Terminal<'a> {
        provide(&world.sandbox, &["tmux"]);
        let script = format!("{line}; echo \"[exit $?]\"; read -r _");
        world.sandbox.script("in-terminal", &script);
        let terminal = Terminal(world);
        terminal.tmux("new-session -d -x 200 -y 60 in-terminal");
        terminal
    }

    fn tmux(&self, words: &str) -> String {
        self.0.sh(&format!("SHELL=/bin/sh tmux -u -f /dev/null -S ../tmux.sock {words}")).text()
    }

    fn screen(&self) -> String {
        self.tmux("capture-pane -p -J -S -")
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> &Self {
        wait_until(&format!("the screen shows {text:?}"), || {
            let screen = self.screen();
            assert!(
                screen.contains(text) || !screen.contains("[exit "),
                "it ended before {text:?}"
            );
            screen.contains(text)
        });
        self
    }

    /// Presses Enter until this choice has left the screen. A key that comes too early is ignored.
    #[track_caller]
    pub fn confirm(&self, choice: &str) {
        self.wait_for(choice);
        wait_until(&format!("{choice:?} is taken"), || {
            self.tmux("send-keys Enter");
            !self.tmux("capture-pane -p").contains(choice)
        });
    }

    /// Types a line, which may hold no single quote, and presses Enter once it shows.
    #[track_caller]
    pub fn enter(&self, line: &str) -> &Self {
        self.tmux(&format!("set-buffer '{line}' \\; paste-buffer -p"));
        self.wait_for(line).tmux("send-keys Enter");
        self
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("the screen:\n{}", self.screen().trim_end());
        }
        self.tmux("kill-server");
    }
}
