//! A project with work to do, whose stand-in keeps a diary; and what must hold whatever befalls it.

use super::processes::Family;
use crate::support::{Checks, HOUR, NOW, Project, Value, json, wait_until};
use std::collections::BTreeSet;
use std::fs;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

const FILES: usize = 12;

/// Notes the word that it was given, and whether its checkout is whole. It leaves a child behind.
const RUNNER: &str = r#"told=$(cat)
case $told in *word-*) word=${told##*word-} word=${word%%[!a-z0-9]*} ;; *) word=$JSC_COMMAND ;; esac
echo "$JSC_RUN $word $PPID" >>"$DESK/diary"
for file in $FILES; do [ -s "$file" ] || echo "$JSC_RUN lacks $file" >>"$DESK/complaints"; done
sleep 600 &
while [ -e "$DESK/hold" ]; do sleep 0.05; done
. "$DESK/job""#;

/// Commits on its branch and on another, leaves a file uncommitted, and notes each object once it is there.
const COMMITS: &str = r#"git commit -q --allow-empty -m "made by $JSC_RUN" &&
git rev-parse HEAD >>"$DESK/made" &&
tree=$(printf '100644 blob %s\tfile\n' $(echo "$JSC_RUN" | git hash-object -w --stdin) | git mktree) &&
git branch "aside-$JSC_RUN" $(git commit-tree -p HEAD -m aside $tree) &&
git rev-parse "aside-$JSC_RUN" >>"$DESK/made" &&
echo "left by $JSC_RUN" >loose && git hash-object loose >>"$DESK/made""#;

/// Like a real check, it finds only what is newer than `$LAST_RUN`.
const CHECK: &str = r#"[ "$(date -d "$LAST_RUN" +%s)" -ge "$(cat ../offered)" ] || cat ../items"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// One run a day.
    Paced,
    /// The same, and it leaves commits to be brought out.
    Commits,
    /// Two items with a `for`, the second on the branch `topic`.
    Items,
    /// A resume of run 1, which has made a commit, and a new item.
    FollowUp,
}

pub struct Stage {
    project: Project,
    work: Work,
    now: i64,
    /// A word for each time that the stand-in should have begun.
    pub due: Vec<String>,
    /// Those that the diary may not know of.
    pub supervisors: Vec<i32>,
    /// Uncommitted work, which must survive.
    draft: Option<PathBuf>,
}

impl Stage {
    /// The work is due, and nothing has started on it.
    pub fn new(work: Work) -> Stage {
        let mut project = Project::new();
        let files: Vec<_> = (0..FILES).map(|n| format!("src/{}/{n}", n % 3)).collect();
        for file in &files {
            project.write(file, file);
        }
        project.env("FILES", Some(&files.join(" ")));
        project.write("../runner", RUNNER).write("../check", CHECK);
        let schedule = match work {
            Work::Paced | Work::Commits => "{every: 1d}",
            _ => "{each: true, agents: 2, when: . ../check}",
        };
        project.skill("spare", "{every: 1d}");
        project.on("job", schedule);
        let mut stage =
            Stage { project, work, now: 0, due: Vec::new(), supervisors: Vec::new(), draft: None };
        if work == Work::Items {
            stage.sh("git -C ../origin.git branch topic main").success();
        } else if work == Work::Commits {
            stage.job(COMMITS);
        } else if work == Work::FollowUp {
            stage.later(HOUR).list(json!([{"for": "first", "text": "word-first"}]), &["first"]);
            stage.job("git commit -q --allow-empty -m precious").sh("jsc-tick --wait").success();
            stage.job("");
        }
        stage.later(HOUR).offer(1);
        stage
    }

    pub fn later(&mut self, seconds: i64) -> &mut Stage {
        self.now += seconds;
        self.project.at(self.now);
        self
    }

    fn list(&mut self, items: Value, words: &[&str]) {
        self.write("../items", items.to_string()).write("../offered", (NOW + self.now).to_string());
        self.due.extend(words.iter().map(|word| word.to_string()));
    }

    /// The second day has only the item that needs what the first day's runs have used.
    fn offer(&mut self, day: u32) {
        let (a, b) = (format!("a{day}"), format!("b{day}"));
        let first = json!({"for": a, "text": format!("word-{a}")});
        let text = format!("word-{b}");
        let second = match self.work {
            Work::Paced | Work::Commits => return self.due.push("job".into()),
            Work::Items => json!({"for": b, "text": text, "branch": "topic"}),
            Work::FollowUp => json!({"run": self.diary()[0][0], "text": text}),
        };
        match day {
            1 => self.list(json!([first, second]), &[&a, &b]),
            _ => self.list(json!([second]), &[&b]),
        }
    }

    /// Starts the work and holds it, with a draft in the checkout of run 1.
    pub fn set_to_work(&mut self) -> &mut Stage {
        self.hold().sh("jsc-tick").success();
        wait_until("the runs start", || self.diary().len() == self.due.len());
        let draft = Path::new(&self.runs("checkout")[0]).join("draft");
        fs::write(&draft, "half a thought").unwrap();
        self.draft = Some(draft);
        self
    }

    /// The run, the word and the supervisor of each beginning.
    pub fn diary(&self) -> Vec<Vec<String>> {
        let diary = self.read("../diary");
        diary.lines().map(|line| line.split(' ').map(String::from).collect()).collect()
    }

    /// The words that are due and have not begun. None may have begun more often than it is due.
    fn undone(&self) -> Vec<String> {
        let mut undone = self.due.clone();
        for entry in self.diary() {
            let at = undone.iter().position(|word| *word == entry[1]);
            undone.remove(at.unwrap_or_else(|| panic!("a double start: {:?}", self.diary())));
        }
        undone
    }

    /// The runs that were lost after their agents were let go.
    pub fn in_doubt(&self) -> usize {
        let lost = self.sh("jsc-runs --state lost").text();
        let lost: Value = serde_json::from_str(&lost).unwrap_or_default();
        let was_let_go = |run: &&Value| {
            let path = self.state(format!("runs/{}/record.json", run["id"].as_str().unwrap()));
            let record: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
            let steps = record["latest"]["steps"].as_array().unwrap();
            steps.iter().any(|step| step["step"] == "agent" && !step["process"].is_null())
        };
        lost["runs"].as_array().into_iter().flatten().filter(was_let_go).count()
    }

    /// What holds at every moment: nothing began twice, without a record, or in a broken checkout.
    pub fn assert_sound(&self) {
        self.undone();
        let diary = self.diary();
        let listed = self.sh("jsc-runs -n 0").success().json_has(json!({"problems": []})).json();
        let runs = listed["runs"].as_array().unwrap();
        let ids: Vec<_> = runs.iter().map(|run| run["id"].as_str().unwrap()).collect();
        assert!(diary.iter().all(|entry| ids.contains(&&*entry[0])), "{diary:?} in {listed}");
        let numbers: BTreeSet<_> = ids.iter().map(|id| id.split('-').next()).collect();
        assert_eq!(numbers.len(), ids.len(), "two runs have one number: {ids:?}");
        assert_eq!(self.read("../complaints"), "");
        if self.draft.as_ref().is_some_and(|draft| !draft.exists()) {
            assert!(
                self.git("log --all -p -- draft").contains("+half a thought"),
                "the draft is gone"
            );
        }
    }

    /// With ticks alone, the work gets done, the next day's does too, and nothing is left over.
    pub fn assert_recovers(&mut self) {
        let _ = fs::remove_file(self.path("../hold"));
        self.settle();
        self.later(2 * HOUR).sh("jsc-tick --wait").success().stderr("");
        // A start counts toward its schedule whatever comes of it; other work only once it is in doubt.
        let excused = match self.work {
            Work::Paced | Work::Commits => {
                self.runs("state").iter().filter(|state| *state != "ok").count()
            }
            _ => self.in_doubt(),
        };
        let undone = self.undone();
        assert!(undone.len() <= excused, "{undone:?} never began: {}", self.account());

        self.later(25 * HOUR).offer(2);
        if self.due.iter().any(|word| word == "spare") {
            self.due.push("spare".into());
        }
        self.sh("jsc-tick --wait").success().stderr("");
        assert_eq!(self.undone(), undone, "it is wedged: {}", self.account());
        self.assert_sound();
        self.assert_tidy();
    }

    fn account(&self) -> String {
        self.sh("jsc-runs -n 0; jsc-schedule | jsc-plan").text()
    }

    fn assert_tidy(&self) {
        assert_eq!(self.checkouts(), 0, "{}", self.account());
        for folder in [self.state("worktrees"), self.path(".git/refs/jsc/checkouts")] {
            let left: Vec<_> = fs::read_dir(&folder).into_iter().flatten().flatten().collect();
            assert!(left.is_empty(), "{left:?} after {}", self.account());
        }
        let tips = self.git("for-each-ref --format='%(subject)' refs/heads/jsc refs/heads/topic");
        let wanted = if self.work == Work::FollowUp { vec!["precious"] } else { Vec::new() };
        let tips = Vec::from_iter(tips.lines().filter(|it| !it.starts_with("made by")));
        assert_eq!(tips, wanted, "{}", self.git("branch"));
        // This also fails if a ref leads to an object that is missing.
        let reached = self.git("rev-list --objects --all");
        for commit in self.lines("made") {
            assert!(reached.contains(&commit), "{commit} is lost: {}", self.account());
        }
        assert_eq!(locks_in(self.path(".git")), [] as [PathBuf; 0]);
        let noted = self.diary().into_iter().map(|entry| entry[2].parse().unwrap());
        let supervisors: Vec<_> = noted.chain(self.supervisors.clone()).collect();
        Family::of(self).outlast(&supervisors);
    }
}

/// The lock files that git has left.
pub fn locks_in(repository: PathBuf) -> Vec<PathBuf> {
    let (mut locks, mut folders) = (Vec::new(), vec![repository]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|end| end == "lock" || end == "new") {
                locks.push(path);
            }
        }
    }
    locks
}

impl Deref for Stage {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl DerefMut for Stage {
    fn deref_mut(&mut self) -> &mut Project {
        &mut self.project
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if std::thread::panicking() {
            Family::of(self).wipe_out();
        }
    }
}
