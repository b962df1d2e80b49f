//! Random histories of results on a base that is rewritten, with parents that are squashed or dropped
//! and agents that merge, rebase or abort. Every task and every commit of the user's adds one line of
//! its own, so the base must have exactly the lines of what has been merged, each once.

use super::cases;
use crate::support::*;
use proptest::prelude::*;
use std::collections::BTreeSet;

/// What an agent does with git after it has committed its line.
const HABITS: [&str; 4] = [
    "true",
    "git merge -q --no-edit main || git merge --abort",
    "git rebase -q --onto main HEAD~ || git rebase --abort",
    "git merge -q --no-commit --no-ff main; git merge --abort; true",
];

/// An agent that keeps both sides of each conflict, but for the lines that it is told are unwanted.
const RESOLVES: &str = r#"for file in $(git diff --name-only --diff-filter=U); do
    echo top >"$DESK/resolved"
    for line in $(grep '^line-' "$file"); do
        grep -q "^- In .*\"$line\"" "$DESK/$JSC_RUN.told" || grep -qx $line "$DESK/resolved" ||
            echo $line >>"$DESK/resolved"
    done
    cp "$DESK/resolved" "$file"
done
git commit -qam Resolve"#;

#[derive(Clone, Debug)]
enum Event {
    Task {
        file: usize,
        after: Option<usize>,
        habit: usize,
    },
    Commit {
        file: usize,
        is_pushed: bool,
    },
    /// The user takes their newest commit out of the base, here and on origin.
    Rewrite,
    Merge {
        task: usize,
        is_squash: bool,
        is_pushed: bool,
    },
    Update {
        task: usize,
        aborts: bool,
    },
    Drop(usize),
    Undo(usize),
}

fn event() -> impl Strategy<Value = Event> {
    let (file, task, flag) = (0..2usize, 0..8usize, any::<bool>());
    prop_oneof![
        4 => (file.clone(), prop::option::of(task.clone()), 0..HABITS.len())
            .prop_map(|(file, after, habit)| Event::Task { file, after, habit }),
        2 => (file, flag).prop_map(|(file, is_pushed)| Event::Commit { file, is_pushed }),
        2 => Just(Event::Rewrite),
        3 => (task.clone(), flag, flag)
            .prop_map(|(task, is_squash, is_pushed)| Event::Merge { task, is_squash, is_pushed }),
        2 => (task.clone(), flag).prop_map(|(task, aborts)| Event::Update { task, aborts }),
        1 => task.clone().prop_map(Event::Drop),
        1 => task.prop_map(Event::Undo),
    ]
}

struct Task {
    id: String,
    line: String,
    parent: Option<usize>,
    is_open: bool,
    is_dropped: bool,
}

struct World {
    project: Project,
    tasks: Vec<Task>,
    /// The lines that the base should have.
    expected: BTreeSet<String>,
    /// The lines of the user's commits that are the newest in the base, oldest first.
    removable: Vec<String>,
    written: usize,
}

impl World {
    fn new() -> World {
        let project = Project::new();
        project
            .write("f0", "top\n")
            .write("f1", "top\n")
            .push()
            .set("--verify true --fix-rounds 0");
        World {
            project,
            tasks: Vec::new(),
            expected: BTreeSet::new(),
            removable: Vec::new(),
            written: 0,
        }
    }

    /// A new line, and the shell command that commits it.
    fn new_line(&mut self, file: usize) -> (String, String) {
        self.written += 1;
        let line = format!("line-{}", self.written);
        let commits = format!("echo {line} >>f{file} && git commit -qam {line}");
        (line, commits)
    }

    fn choose(&self, number: usize) -> Option<usize> {
        number.checked_rem(self.tasks.len())
    }

    fn is_blocked(&self, task: usize) -> bool {
        self.tasks[task].is_dropped
            || self.tasks[task].parent.is_some_and(|parent| self.is_blocked(parent))
    }

    fn review(&self, verb: &str, task: usize) -> bool {
        let done = self.project.sh(&format!("jsc-review {verb} {}", self.tasks[task].id));
        let code = done.get_output().status.code();
        assert!(matches!(code, Some(0 | 1)), "{done}");
        code == Some(0)
    }

    fn run_task(&mut self, file: usize, after: Option<usize>, habit: usize) {
        let parent =
            after.and_then(|number| self.choose(number)).filter(|task| !self.is_blocked(*task));
        let flag =
            parent.map(|task| format!("--after {}", self.tasks[task].id)).unwrap_or_default();
        let (line, commits) = self.new_line(file);
        self.project.job(&format!("{commits}; {}", HABITS[habit]));
        let id =
            self.project.sh(&format!("jsc-queue {flag} {line}")).success().text().trim().to_owned();
        self.project.sh("jsc-start --now queue --wait");
        let run = self.project.last_run();
        if run["for"] != id || run["state"] != "ok" {
            // The tasks that it comes after conflict, so it has no result.
            self.project.sh(&format!("jsc-review drop {id} || jsc-queue --remove {id}")).success();
            return;
        }
        self.tasks.push(Task { id, line, parent, is_open: true, is_dropped: false });
    }

    fn merge(&mut self, task: usize, flags: &str) {
        if !self.tasks[task].is_open {
            return;
        }
        let shown = self
            .project
            .sh(&format!("jsc-review show -p {}", self.tasks[task].id))
            .success()
            .text();
        let before = self.project.git("rev-parse main");
        if self.review(&format!("merge {flags}"), task) {
            assert!(!self.is_blocked(task));
            assert_eq!(
                net_lines(&shown),
                net_lines(&self.project.git(&format!("diff {before} main"))),
                "{shown}"
            );
            self.tasks[task].is_open = false;
            self.expected.insert(self.tasks[task].line.clone());
            self.removable.clear();
        }
    }

    fn update(&self, task: usize, aborts: bool) {
        if self.tasks[task].is_open {
            self.project.job(if aborts { "git merge --abort" } else { RESOLVES });
            self.review("update --wait", task);
        }
    }

    fn play(&mut self, event: Event) {
        match event {
            Event::Task { file, after, habit } => self.run_task(file, after, habit),
            Event::Commit { file, is_pushed } => {
                let (line, commits) = self.new_line(file);
                self.project.sh(&commits).success();
                if is_pushed {
                    self.project.git("push -q");
                }
                self.expected.insert(line.clone());
                self.removable.push(line);
            }
            Event::Rewrite => {
                if let Some(line) = self.removable.pop() {
                    self.project.sh("git reset -q --hard HEAD~ && git push -qf").success();
                    self.expected.remove(&line);
                }
            }
            Event::Merge { task, is_squash, is_pushed } => {
                let squash = if is_squash { "--squash" } else { "" };
                let push = if is_pushed { "--push" } else { "" };
                if let Some(task) = self.choose(task) {
                    self.merge(task, &format!("{squash} {push}"));
                }
            }
            Event::Update { task, aborts } => {
                if let Some(task) = self.choose(task) {
                    self.update(task, aborts);
                }
            }
            Event::Drop(task) => {
                if let Some(task) = self.choose(task).filter(|task| self.tasks[*task].is_open) {
                    assert!(self.review("drop", task));
                    self.tasks[task].is_open = false;
                    self.tasks[task].is_dropped = true;
                }
            }
            Event::Undo(task) => {
                let is_last =
                    |task: &usize| self.tasks.iter().all(|other| other.parent != Some(*task));
                if let Some(task) = self.choose(task).filter(is_last)
                    && self.expected.contains(&self.tasks[task].line)
                    && self.review("undo", task)
                {
                    self.expected.remove(&self.tasks[task].line);
                    self.tasks[task].is_dropped = true;
                    self.removable.clear();
                }
            }
        }
        self.check();
    }

    fn check(&self) {
        let text = self.project.read("f0") + &self.project.read("f1");
        let mut lines: Vec<_> = text.lines().filter(|line| *line != "top").collect();
        lines.sort();
        assert_eq!(lines, Vec::from_iter(&self.expected));
    }

    /// Whatever is still open lands after one update at most, unless it builds on dropped work.
    fn land_the_rest(&mut self) {
        for task in 0..self.tasks.len() {
            self.merge(task, "");
            self.update(task, false);
            self.merge(task, "");
            assert!(!self.tasks[task].is_open || self.is_blocked(task), "{}", self.tasks[task].id);
            self.check();
        }
    }
}

/// The lines that a patch adds or removes, without those that it only moves.
fn net_lines(patch: &str) -> BTreeSet<String> {
    let with_sign = |sign: char| -> BTreeSet<_> {
        let lines = patch.lines().filter_map(|line| line.strip_prefix(sign));
        lines.filter(|line| line.starts_with("line-")).map(String::from).collect()
    };
    &with_sign('+') ^ &with_sign('-')
}

#[test]
fn the_base_has_each_line_of_the_merged_changes_once_and_no_other() {
    cases::for_all(2, prop::collection::vec(event(), 6..14), |events| {
        let mut world = World::new();
        world.play(Event::Commit { file: 0, is_pushed: true });
        for event in events {
            world.play(event);
        }
        world.land_the_rest();
    });
}
