//! SIGKILL in every step of a verified run, in the tick after it, and in the morning's review, night
//! after night until `$JSC_TEST_KILLS` have hit a live process. Every other project is shared.

mod aim;
mod replay;
mod stand_ins;
mod team;

use super::seed::{chance, setting};
use crate::support::{Value, terminal};
use aim::{Aim, Victim};
use stand_ins::Plot;
use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::{fs, thread};
use team::{Team, text};

/// Half of them play in shared projects, and half with the sandbox on.
const AT_ONCE: u64 = 4;
const NIGHTS_IN_A_PROJECT: u64 = 10;
/// A fault that spoils every night would otherwise keep the series from ending.
const FAILURES_AT_MOST: usize = 20;

/// The kills by where they fell, in projects of one machine and in shared ones.
type Counts = BTreeMap<String, [u64; 2]>;

/// One thread's nights.
struct Series {
    lane: u64,
    night: u64,
    kills_left: u64,
    /// Tonight's kills, for the message of a failure.
    story: Vec<String>,
    counts: Counts,
}

impl Series {
    fn chance(&self, what: &str) -> f64 {
        chance((self.lane, self.night, self.story.len(), what))
    }

    fn setting<T: Copy>(&self, what: &str, choices: &[T]) -> T {
        choices[(self.chance(what) * choices.len() as f64) as usize % choices.len()]
    }

    fn count(&mut self, what: &str) {
        self.counts.entry(what.into()).or_default()[self.lane as usize % 2] += 1;
    }

    /// Runs a line, and kills the victim at some point of this trail. Says whether the kill hit.
    fn strike(&mut self, team: &Team, line: &str, victim: Victim, trail: &str) -> bool {
        if self.kills_left == 0 {
            team.project.sh(line);
            return false;
        }
        let letters = self.setting("letters", &Vec::from_iter(0..=trail.len()));
        let (fraction, sweeping) = (self.chance("fraction"), self.chance("sweeping") < 0.4);
        let aim = Aim { victim, letters, fraction, sweeping };
        let hold = team.project.path(self.setting("hold", &["../hold-before", "../hold-after"]));
        if matches!(victim, Victim::Notifier | Victim::Sender) {
            fs::write(&hold, "").unwrap();
        }
        let place = aim.strike(&team.project, line);
        let _ = fs::remove_file(hold);
        self.story.push(format!("`{line}`, {aim:?}: {place:?}"));
        if sweeping && place.is_some() {
            team.mend_git();
            self.count("(with all other processes)");
        }
        self.count(place.as_deref().unwrap_or("(missed)"));
        self.kills_left -= u64::from(place.is_some());
        place.is_some()
    }

    fn play(&mut self, team: &mut Team) {
        use Victim::*;
        team.next_night();
        self.count("(nights)");
        let plot = self.setting("plot", &Plot::ALL);
        self.story.push(format!("{plot:?}"));
        team.project.job(plot.job());
        if plot == Plot::Lands {
            team.project.set("--publish merge");
        }
        let victim = match self.chance("victim") {
            ..0.08 => Tool,
            ..0.14 => Notifier,
            ..0.17 => Sender,
            _ => Supervisor,
        };
        let trail = if victim == Tool { "" } else { plot.trail() };
        self.strike(team, "jsc-tick", victim, trail);
        team.await_supervisors();
        // This tick has the most to do: it ends what is left of the run, and tells of it.
        if self.chance("tick") < 0.7 {
            self.strike(team, "jsc-tick", Tool, if plot == Plot::Lands { "wmw" } else { "" });
        }
        team.recover();
        if plot == Plot::Lands {
            self.land(team);
        }
        let mut runs = team.runs();
        assert_started_once(team, 0, &runs);
        team.assert_told(&runs);
        if let Some(run) = runs.iter().rfind(|run| run["review"] == "open") {
            runs = self.review(team, run, runs.len());
        }
        team.close_night(&runs);
    }

    /// Sees a run that passed to its merge on the forge, and kills the clean-up after that.
    fn land(&mut self, team: &mut Team) {
        // A merge needs two looks at the pull request.
        self.strike(team, "jsc-tick", Victim::Tool, "wmw");
        team.recover();
        team.project.set("--publish pr").sh("jsc-tick").success().stderr("");
        for run in team.runs().iter().filter(|run| run["state"] == "ok") {
            assert_eq!(run["review"], "merged", "{run}");
            self.strike(team, "jsc-review clean", Victim::Tool, "");
            team.project.sh("jsc-review clean").success();
        }
    }

    /// Gives a result a conflict, and kills the tick that hands it back, or the attempt that follows.
    fn follow(&mut self, team: &mut Team, run: &Value) -> Vec<Value> {
        let (file, starts) = (team.project.lines("written").pop().unwrap(), team.starts());
        let clash = format!(
            "echo other >{file} && git add . && git commit -qm Clash && git rev-parse HEAD >>../passed && git push -q"
        );
        team.project
            .job("git checkout -q --ours . && git commit -qam Resolve")
            .set("--follow")
            .sh(&clash)
            .success();
        let victim =
            self.setting("follower", &[Victim::Tool, Victim::Supervisor, Victim::Supervisor]);
        // The merge of the base comes before the first letter.
        let trail =
            if victim == Victim::Tool { "" } else { self.setting("trail", &["", "sacsvplo"]) };
        self.strike(team, "jsc-tick --json", victim, trail);
        team.await_supervisors();
        team.project.sh("jsc-tick --wait");
        team.project.set("--no-follow");
        team.recover();
        let runs = team.runs();
        let now = runs.iter().find(|now| now["id"] == run["id"]).unwrap();
        let attempts = |run: &Value| run["attempts"].as_u64().unwrap();
        assert!(attempts(now) > attempts(run) && now["review"] == "open", "{now}");
        assert!(team.starts() <= starts + 1, "it was handed back twice: {now}");
        assert!(team.starts() > starts || now["state"] == "lost", "it is wedged: {now}");
        self.count("(handed back)");
        runs
    }

    /// Kills a verb, repeats it as a person would, and returns the night's runs.
    fn review(&mut self, team: &mut Team, run: &Value, known: usize) -> Vec<Value> {
        let (id, starts) = (text(&run["id"]), team.starts());
        let has_passed = run["verify"]["outcome"] == "passed";
        let verbs = [
            "drop", "retry", "reply", "open", "merge", "merge", "update", "undo", "-i", "--follow",
        ];
        // Only a run that has ended well is handed back.
        let usable = if has_passed { verbs.len() - usize::from(run["state"] != "ok") } else { 4 };
        let verb = self.setting("verb", &verbs[..usable]);
        if verb == "--follow" {
            return self.follow(team, run);
        } else if verb == "-i" {
            let (mut master, name) = terminal::open_master();
            // The key waits in the terminal, and merges the one result.
            master.write_all(b"m\n").unwrap();
            self.strike(team, &format!("jsc-review -i <{name} >{name}"), Victim::Tool, "");
            team.project.sh(&format!("jsc-review merge {id} --push")).success();
            let runs = team.runs();
            assert!(
                runs.iter().any(|now| now["id"] == id && now["review"] == "merged"),
                "{runs:?}"
            );
            return runs;
        }
        let (rest, trail) = match verb {
            "merge" => (self.setting("squash", &["--push", "--push --squash"]), "sv"),
            "undo" => ("--push", ""),
            "update" => ("--wait", ""),
            "open" => ("", "s"),
            "reply" => ("Again.", ""),
            _ => ("", if run["pr"].is_null() { "" } else { "x" }),
        };
        let line = format!("jsc-review {verb} {id} {rest}");
        team.project.job("rm -f broken");
        if verb == "undo" {
            team.project.sh(&format!("jsc-review merge {id} --push")).success();
        }
        let was_hit = self.strike(team, &line, Victim::Tool, trail);
        if matches!(verb, "reply" | "update") && was_hit {
            team.recover();
        }
        let is_begun = || {
            let is_replied = |now: &Value| now["id"] == id && now["attempts"] != run["attempts"];
            team.starts() > starts
                || team.runs().iter().any(|now| is_replied(now) && team.is_in_doubt(now))
        };
        if was_hit && (verb != "reply" || !is_begun()) {
            team.project.sh(&line).success();
        }
        if verb == "retry" {
            self.strike(team, "jsc-tick", Victim::Supervisor, "savplon");
            team.recover();
        }
        team.await_supervisors();
        let runs = team.runs();
        let now = runs.iter().find(|now| now["id"] == id).unwrap();
        let (review, news) = match verb {
            "merge" => ("merged", &[][..]),
            "drop" | "undo" => ("dropped", &[][..]),
            "retry" => ("dropped", &runs[known..]),
            _ => ("open", std::slice::from_ref(now)),
        };
        assert_eq!(now["review"], review, "{now}");
        if verb == "update" {
            assert_eq!(
                (team.starts(), &now["verify"]["outcome"]),
                (starts, &"passed".into()),
                "{now}"
            );
        } else if verb == "undo" {
            // What was published of it stays, as after any merge.
            team.project.sh(&format!("jsc-review drop {id}")).success();
        } else if matches!(verb, "retry" | "reply") {
            assert_started_once(team, starts, news);
            team.assert_told(news);
        }
        runs
    }
}

/// The agent has begun exactly once more, unless one of these runs was lost just as it was let go.
fn assert_started_once(team: &Team, before: usize, runs: &[Value]) {
    let starts = team.starts() - before;
    assert!(starts <= 1, "a double start: {runs:?}");
    assert!(starts == 1 || runs.iter().any(|run| team.is_in_doubt(run)), "it is wedged: {runs:?}");
}

fn play_lane(lane: u64, kills: u64, failed: &Mutex<Vec<String>>) -> Counts {
    let mut series =
        Series { lane, night: 0, kills_left: kills, story: Vec::new(), counts: Counts::new() };
    while series.kills_left > 0 && failed.lock().unwrap().len() < FAILURES_AT_MOST {
        let played = panic::catch_unwind(AssertUnwindSafe(|| {
            let mut team = Team::new(lane % 2 == 1, lane >= 2);
            for _ in 0..NIGHTS_IN_A_PROJECT {
                if series.kills_left > 0 {
                    series.night += 1;
                    series.story.clear();
                    series.play(&mut team);
                }
            }
        }));
        if played.is_err() {
            let failure = format!("night {} of lane {lane}: {:?}", series.night, series.story);
            let _ = writeln!(std::io::stderr(), "that was {failure}");
            failed.lock().unwrap().push(failure);
        }
    }
    series.counts
}

#[test]
fn whatever_step_is_killed_no_work_or_event_is_lost_and_only_verified_work_is_published_once() {
    let (kills, failed) = (setting("JSC_TEST_KILLS", 8), &Mutex::default());
    let mut counts = Counts::new();
    thread::scope(|threads| {
        let share = |lane| (kills + AT_ONCE - 1 - lane) / AT_ONCE;
        let spawn = |lane| threads.spawn(move || play_lane(lane, share(lane), failed));
        for lane in Vec::from_iter((0..AT_ONCE).map(spawn)) {
            for (place, [alone, shared]) in lane.join().unwrap() {
                let sum = counts.entry(place).or_default();
                *sum = [sum[0] + alone, sum[1] + shared];
            }
        }
    });
    #[allow(clippy::print_stdout)]
    for (place, [alone, shared]) in counts {
        println!("{place}: {alone} on one machine, {shared} shared");
    }
    let failed = failed.lock().unwrap();
    assert!(failed.is_empty(), "{} nights failed: {failed:#?}", failed.len());
}
