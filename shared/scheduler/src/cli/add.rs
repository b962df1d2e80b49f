//! `jsc-add`: writes, replaces and removes automations.

use super::set::switch_on;
use crate::store::{Context, Project, SettingsFile};
use bstr::ByteSlice;
use jsc_base::{Error, Exit, Input, Limit, Result, Span, Time, atomic, output, text};
use jsc_filters::sources::schedule::skill::{Dialect, Place};
use jsc_filters::sources::schedule::{
    AUTOMATIONS_DIR, SKILL_FILE, automation, is_name, named, skill,
};
use jsc_filters::sources::{read_schedule, schedule::automation::Layout};
use jsc_filters::wire::{Agent, Job};
use std::path::{Path, PathBuf};
use std::{fs, io::Write, os::unix::fs::PermissionsExt};

/// An automation as it was given on the command line.
#[derive(Debug)]
pub struct Automation {
    /// The project, in place of the one around the current folder.
    pub project: Option<PathBuf>,
    /// Its name.
    pub name: String,
    /// The prompt that its runs are given, or `-` for standard input.
    pub prompt: Option<String>,
    /// Its interval.
    pub every: Option<String>,
    /// Its check.
    pub when: Option<String>,
    /// What the check waits for.
    pub waits_for: Option<String>,
    /// Write it as a skill, to be committed.
    pub shared: bool,
    /// The cron expression of its times.
    pub cron: Option<String>,
    /// The time from which it is due once.
    pub at: Option<String>,
    /// Its check prints a list, and each item gets a run.
    pub each: bool,
    /// Its verify command.
    pub verify: Option<String>,
    /// Switch it on.
    pub on: bool,
}

impl Automation {
    /// Writes a new automation, and fails if the name is taken.
    pub fn add(&self) -> Result<Exit> {
        let (project, file) = (Project::find(self.project.as_deref())?, self.render(None)?);
        let skills = Agent::ALL.map(|agent| project.root.join(agent.skills_dir()).join(&self.name));
        let own = self.own_path(&project);
        self.free_name(&project)?;
        if let Some(taken) = skills.iter().chain([&own]).find(|it| it.symlink_metadata().is_ok()) {
            let taken = taken.display();
            return Err(Error::input(format!("{taken} exists: use --replace, or another name")));
        }
        // An earlier job of this name may have been left on, and that must not start this one.
        self.withdraw_settings(&project)?;
        let path = self.write(&project, &file, self.shared)?;
        if self.on {
            output::say(format_args!("wrote {}", path.display()))?;
            return switch_on(&project, &self.name);
        }
        let first = if self.shared { "commit and push it, then " } else { "" };
        let (path, name) = (path.display(), &self.name);
        output::say(format_args!("wrote {path}; it is off: {first}`jsc-set {name} --on`"))
            .map(|()| Exit::DONE)
    }

    /// Replaces the automation of this name. Its file stays where it is, unless `shared` turns it
    /// into a skill. It keeps each value that is not given, and loses one that is given empty.
    pub fn replace(&self) -> Result<Exit> {
        let project = Project::find(self.project.as_deref())?;
        let (old, job) = self.editable(&project)?;
        let bytes = Input::Path(old.clone()).read(Limit::mib(1))?;
        let file = self.render(Some(Layout::of(&job, &skill::body(&text::lossy(&bytes)))))?;
        let path = self.write(&project, &file, self.shared || old != self.own_path(&project))?;
        if path != old {
            atomic::remove(&old)?;
        }
        output::say(format_args!("replaced {}", path.display()))?;
        if self.on { switch_on(&project, &self.name) } else { Ok(Exit::DONE) }
    }

    /// Removes the automation of this name, and its settings.
    pub fn remove(&self) -> Result<Exit> {
        let project = Project::find(self.project.as_deref())?;
        let (path, _) = self.editable(&project)?;
        self.withdraw_settings(&project)?;
        atomic::remove(&path)?;
        if path.ends_with(SKILL_FILE)
            && let Some(folder) = path.parent()
        {
            fs::remove_dir(folder).map_err(|error| Error::writing(folder, &error))?;
        }
        output::say(format_args!("removed {}", path.display())).map(|()| Exit::DONE)
    }

    /// Removes a one-off of this name that has run and been decided on.
    fn free_name(&self, project: &Project) -> Result<()> {
        let (context, job) = (Context::new(project.clone()), project.job(&self.name));
        if job.at.is_none() || job.is_skill() || !job.editable {
            return Ok(());
        }
        let locked = project.lock()?;
        let mut snapshot = crate::start::reconcile::ledger_to_change(&context, &locked)?;
        if crate::review::list::is_decided_one_off(&context, &job, &snapshot) {
            atomic::remove(&self.own_path(project))?;
            snapshot.live.ledger.history(&self.name).last_start = None;
        }
        snapshot.live.save(&locked)
    }

    fn own_path(&self, project: &Project) -> PathBuf {
        project.root.join(AUTOMATIONS_DIR).join(format!("{}.md", self.name))
    }

    fn editable(&self, project: &Project) -> Result<(PathBuf, Job)> {
        let schedule = read_schedule(&project.root);
        let job = named(&schedule, &self.name)?;
        let path = project.root.join(&job.file);
        if !job.editable {
            return Err(Error::input(format!(
                "{} is not editable, because it differs from what jsc-add would write: change it by hand",
                path.display()
            )));
        }
        Ok((path, job.clone()))
    }

    fn withdraw_settings(&self, project: &Project) -> Result<()> {
        let names = [self.name.clone()];
        if !SettingsFile::load(&project.state)?.withdraw(&names) {
            return Ok(());
        }
        crate::start::reconcile::withdraw_settings(project, &names)
    }

    fn read_prompt(&self) -> Result<Option<String>> {
        if self.prompt.as_deref() != Some("-") {
            return Ok(self.prompt.clone());
        }
        let bytes = Input::Stdin.unattended()?.read(Limit::mib(1))?;
        Ok(Some(text::decode(&bytes).text.replace("\r\n", "\n")))
    }

    /// Returns the file's text, after checking that it parses back to the values that were given.
    fn render(&self, old: Option<Layout<'_>>) -> Result<String> {
        if !is_name(&self.name) {
            return Err(Error::usage(format!(
                "{} cannot be a name: use lower-case letters, digits and dashes",
                text::quote(&self.name)
            )));
        }
        let every =
            self.every.as_deref().map(|every| Span::interval(text::trim(every))).transpose();
        let every = every.map_err(|why| Error::usage(format!("--every: {why}")))?;
        let now = Time::now()?;
        let at =
            self.at.as_deref().map(text::trim).map(|at| {
                if at.eq_ignore_ascii_case("now") { Ok(now) } else { Time::ahead(at, now) }
            });
        let at = at.transpose().map_err(|why| Error::usage(format!("--at: {why}")))?;
        let prompt = self.read_prompt()?;
        let [prompt, when, waits_for, cron, verify] =
            [&prompt, &self.when, &self.waits_for, &self.cron, &self.verify]
                .map(|value| value.as_deref().map(text::trim));
        let prompt = prompt
            .or(old.as_ref().map(|old| old.prompt))
            .filter(|prompt| !prompt.is_empty())
            .ok_or_else(|| Error::usage("--prompt must say what to do"))?;
        let (name, each) = (&*self.name, self.each);
        let mut layout = Layout { name, every, cron, at, each, verify, waits_for, when, prompt };
        if let Some(old) = old {
            keep_the_rest(&mut layout, &old);
        }
        if !has_schedule(&layout) && layout.when.is_none() {
            return Err(Error::usage(
                "nothing says when to run: give --every, --cron, --at or --when",
            ));
        }
        let file = layout.render();
        let place = Place {
            skill: &self.name,
            file: String::new(),
            path: self.name.clone(),
            dir: AUTOMATIONS_DIR,
            dirs: Vec::new(),
        };
        let read = automation::parse(&text::decode(file.as_bytes()), &place, Dialect::Ours)
            .map_err(|fault| Error::usage(fault.message))?;
        if !read
            .jobs
            .iter()
            .all(|job| Layout::of(job, job.text.as_deref().unwrap_or_default()) == layout)
        {
            return Err(Error::usage(
                "it would not read back as typed: take carriage returns and NULs out of --prompt",
            ));
        }
        read.problems.iter().for_each(output::warn);
        Ok(file)
    }

    fn write(&self, project: &Project, file: &str, shared: bool) -> Result<PathBuf> {
        let path = if shared {
            project.root.join(Agent::ClaudeCode.skill_file(&self.name))
        } else {
            self.own_path(project)
        };
        if !shared && let Some(git_dir) = &project.git_dir {
            exclude(&git_dir.join("info/exclude"))?;
        }
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder).map_err(|error| Error::writing(folder, &error))?;
        atomic::write(&path, file.as_bytes())?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o644))
            .map_err(|error| Error::writing(&path, &error))?;
        Ok(path)
    }
}

fn has_schedule(layout: &Layout<'_>) -> bool {
    layout.every.is_some() || layout.cron.is_some() || layout.at.is_some()
}

/// A new schedule replaces the old one of any kind, and what describes the check goes when that does.
fn keep_the_rest<'a>(new: &mut Layout<'a>, old: &Layout<'a>) {
    let kept = |new: Option<&'a str>, old| new.or(old).filter(|it| !it.is_empty());
    if !has_schedule(new) {
        (new.every, new.cron, new.at) = (old.every, old.cron, old.at);
    }
    new.cron = kept(new.cron, None);
    new.verify = kept(new.verify, old.verify);
    new.when = kept(new.when, old.when);
    new.waits_for = kept(new.waits_for, new.when.and(old.waits_for));
    new.each |= old.each && new.when.is_some();
}

/// Hides the automations from git, in this clone alone.
fn exclude(path: &Path) -> Result<()> {
    let (old, rule) = (fs::read(path).unwrap_or_default(), format!("/{AUTOMATIONS_DIR}/"));
    if old.lines().any(|line| line == rule.as_bytes()) {
        return Ok(());
    }
    let line_end = if old.last().is_some_and(|b| *b != b'\n') { "\n" } else { "" };
    writeln!(atomic::append_to(path)?, "{line_end}{rule}")
        .map_err(|error| Error::writing(path, &error))
}
