//! Finds and reads a project's skills and automations.

use super::skill::{self, Dialect, Place, Scheduled};
use super::{AUTOMATIONS_DIR, Fault, SKILL_FILE, automation, front_matter, is_name};
use crate::sources::{SMALL_FILE, read_code};
use crate::wire::{Agent, Code, Job, Problem, Schedule};
use jsc_base::exit::cause;
use jsc_base::input::{is_link, read_all};
use jsc_base::{Error, Folder, Input, ReadError, Result, parallel, read_regular, show, text};
use std::{collections::BTreeMap, ffi::OsStr, io::ErrorKind, path::Path};

const NAME_RULE: &str = "use lower-case letters, digits and dashes";

/// Reads a project's skills in name order, and then its automations in file name order.
pub(crate) fn read(root: &Path, dialect: Dialect) -> Schedule {
    let project = Project { root, dialect };
    let mut found = Found::default();
    let folders: Vec<(&str, Folder)> = (Agent::ALL.map(Agent::skills_dir).into_iter())
        .filter_map(|dir| Some((dir, project.list(dir, &mut found)?)))
        .collect();
    let mut folders_by_skill: BTreeMap<&OsStr, Vec<&(&str, Folder)>> = BTreeMap::new();
    for folder in &folders {
        for entry in &folder.1.entries {
            folders_by_skill.entry(&entry.name).or_default().push(folder);
        }
    }
    let folders_by_skill: Vec<_> = folders_by_skill.into_iter().collect();
    let batches = parallel::batches(&folders_by_skill, |batch| {
        let mut found = Found::default();
        for (name, folders) in batch {
            project.add_skill(name, folders, &mut found);
        }
        found
    });
    for batch in batches {
        found.jobs.extend(batch.jobs);
        found.rest.unreadable.extend(batch.rest.unreadable);
        found.rest.problems.extend(batch.rest.problems);
    }
    for entry in project.list(AUTOMATIONS_DIR, &mut found).iter().flat_map(|folder| &folder.entries)
    {
        if let Some(name) = entry.name.to_string_lossy().strip_suffix(".md") {
            let skill_file = Path::new(name).join(SKILL_FILE);
            let clashes = folders.iter().any(|(_, folder)| folder.open(&skill_file).is_ok());
            project.add_automation(name, clashes, &mut found);
        }
    }
    found.into_schedule(Some(show(root)))
}

/// Reads the schedule of one file. It is treated as a skill unless it is in the automations folder.
pub(super) fn read_one(input: &Input, name: Option<&str>, dialect: Dialect) -> Result<Schedule> {
    let path = input.name();
    let file = Path::new(&path);
    let in_folder = file.file_name().is_some_and(|name| name == SKILL_FILE);
    let named = if in_folder { file.parent().unwrap_or(file) } else { file };
    let stem = if in_folder { named.file_name() } else { named.file_stem() };
    let skill = match (name, input) {
        (Some(name), _) => name.into(),
        (None, Input::Stdin) => "skill".into(),
        (None, Input::Path(_)) => stem.unwrap_or_default().to_string_lossy(),
    };
    let known = [Agent::Codex.skills_dir(), AUTOMATIONS_DIR];
    let dir =
        known.into_iter().find(|dir| named.parent().is_some_and(|parent| parent.ends_with(dir)));
    let dir = dir.unwrap_or(Agent::ClaudeCode.skills_dir());
    let place =
        Place { skill: &skill, file: path.clone(), path: path.clone(), dir, dirs: vec![dir] };
    let opened = input.open().map_err(|error| input.refusal(&error.into()))?;
    let read = if place.is_own() {
        automation_from(read_all(&opened, SMALL_FILE), &place, dialect)
    } else {
        let head = front_matter::read_head(&opened);
        if let (Input::Stdin, Ok(_)) = (input, &head) {
            // Read the remaining input, so that the writer does not get a broken pipe.
            let mut head = std::io::Read::take(&opened, SMALL_FILE.0 as u64);
            let _ = std::io::copy(&mut head, &mut std::io::sink());
        }
        skill_from(head, &place, dialect)
    };
    if let Err(fault @ Fault { code: Code::Unreadable, .. }) = &read {
        return Err(Error::input(format!("{input}: {}", fault.message)));
    }
    let mut found = Found::default();
    found.add(&place, read);
    Ok(found.into_schedule(None))
}

#[derive(Default)]
struct Found {
    jobs: Vec<Job>,
    rest: Schedule,
}

impl Found {
    fn add(&mut self, place: &Place<'_>, read: Result<Scheduled, Fault>) {
        match read {
            Ok(scheduled) => {
                self.jobs.extend(scheduled.jobs);
                self.rest.problems.extend(scheduled.problems);
            }
            Err(fault) => self.rest.unreadable.push(place.refuse(fault)),
        }
    }

    fn into_schedule(mut self, root: Option<String>) -> Schedule {
        // One skills folder is often a link to the other, which would report each error twice.
        self.rest
            .unreadable
            .dedup_by(|a, b| (&a.skill, a.own, &a.message) == (&b.skill, b.own, &b.message));
        let unknown =
            self.jobs.is_empty() && self.rest.problems.iter().any(|p| p.code == Code::Unlistable);
        Schedule { root, jobs: (!unknown).then_some(self.jobs), ..self.rest }
    }
}

struct Project<'a> {
    root: &'a Path,
    dialect: Dialect,
}

impl Project<'_> {
    fn place<'a>(&self, skill: &'a str, dir: &'a str, below: &str) -> Place<'a> {
        let file = [dir, "/", below].concat();
        Place { skill, path: show(&self.root.join(&file)), file, dir, dirs: vec![dir] }
    }

    fn list(&self, dir: &str, found: &mut Found) -> Option<Folder> {
        let path = self.root.join(dir);
        let error = match Folder::list(&path) {
            Ok(folder) => return Some(folder),
            Err(error) => error,
        };
        let absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
        if !absent || path.symlink_metadata().is_ok() {
            let message =
                format!("cannot be listed, so what it schedules is unknown: {}", cause(&error));
            found.rest.problems.push(Problem::new(Code::Unlistable, message, show(&path)));
        }
        None
    }

    /// Reads one skill. If it is in both skills folders, it is read from the first that has its
    /// file.
    fn add_skill(&self, name: &OsStr, folders: &[&(&str, Folder)], found: &mut Found) {
        let skill = name.to_string_lossy();
        let below = Path::new(name).join(SKILL_FILE);
        for (index, (dir, folder)) in folders.iter().enumerate() {
            let mut place = self.place(&skill, dir, &below.to_string_lossy());
            match folder.open(&below) {
                Ok(file) => {
                    let others =
                        folders[index + 1..].iter().filter(|(_, other)| other.open(&below).is_ok());
                    place.dirs.extend(others.map(|(dir, _)| dir));
                    let read = skill_from(front_matter::read_head(file), &place, self.dialect);
                    return found.add(&place, read);
                }
                Err(error) if !error.is_missing() => found.add(&place, Err(cannot_read(&error))),
                Err(_) => self.add_missing(&folder.path.join(name), &place, found),
            }
        }
    }

    /// Reports a missing SKILL.md if that looks like a mistake: a broken link, or a file name in
    /// the wrong letter case.
    fn add_missing(&self, folder: &Path, place: &Place<'_>, found: &mut Found) {
        if is_link(&folder.join(SKILL_FILE)) || (is_link(folder) && !folder.exists()) {
            let message = "it is a link that leads nowhere: fix or remove it";
            return found.add(place, Err(Fault::new(Code::Unreadable, message)));
        }
        let Ok(folder) = Folder::list(folder) else { return };
        for entry in
            folder.entries.iter().filter(|entry| entry.name.eq_ignore_ascii_case(SKILL_FILE))
        {
            let file = format!("{}/{}", place.skill, entry.name.display());
            let place = self.place(place.skill, place.dir, &file);
            let head = folder.open(Path::new(&entry.name)).and_then(front_matter::read_head);
            if has_schedule(&skill_from(head, &place, self.dialect)) {
                let message = format!(
                    "agents read only {SKILL_FILE}, in exactly that letter case: rename the file"
                );
                found.add(&place, Err(Fault::new(Code::BadName, message)));
            }
        }
    }

    fn add_automation(&self, name: &str, clashes: bool, found: &mut Found) {
        let place = self.place(name, AUTOMATIONS_DIR, &format!("{name}.md"));
        let bytes = read_regular(&self.root.join(&place.file), SMALL_FILE);
        if clashes && is_name(name) && bytes.is_ok() {
            // Runs and settings are stored by name, so the skill and the automation could not be told
            // apart.
            found.jobs.retain(|job| job.skill != name);
            found.rest.clashes.push(name.into());
            let message = "a skill has the same name, so neither runs: rename or remove this file, then switch on the one you want";
            return found.add(&place, Err(Fault::new(Code::Clash, message)));
        }
        found.add(&place, automation_from(bytes, &place, self.dialect));
    }
}

type Bytes = Result<Vec<u8>, ReadError>;

fn cannot_read(error: &ReadError) -> Fault {
    Fault::new(read_code(error), format!("it cannot be read: {error}"))
}

/// Whether a file has a schedule, valid or not.
fn has_schedule(read: &Result<Scheduled, Fault>) -> bool {
    read.as_ref().map_or(true, |scheduled| !scheduled.jobs.is_empty())
}

fn skill_from(head: Bytes, place: &Place<'_>, dialect: Dialect) -> Result<Scheduled, Fault> {
    let head = head.map_err(|error| cannot_read(&error))?;
    let read = skill::parse(&text::decode(&head), place, dialect);
    if !is_name(place.skill) && has_schedule(&read) {
        let message = format!("{} cannot be a job's name: {NAME_RULE}", text::quote(place.skill));
        return Err(Fault::new(Code::BadName, message));
    }
    let mut scheduled = read?;
    let path = Path::new(&place.path);
    if !scheduled.jobs.is_empty()
        && place.dir == Agent::ClaudeCode.skills_dir()
        && automation::looks_written(&head, place.skill)
        && is_alone_in_folder(path)
        && let Ok(bytes) = read_regular(path, SMALL_FILE)
    {
        note_if_editable(&mut scheduled, &bytes, path);
    }
    Ok(scheduled)
}

fn automation_from(bytes: Bytes, place: &Place<'_>, dialect: Dialect) -> Result<Scheduled, Fault> {
    if !is_name(place.skill) {
        let message = format!("the file's name cannot be a job's name: {NAME_RULE}");
        return Err(Fault::new(Code::BadName, message));
    }
    let bytes = bytes.map_err(|error| cannot_read(&error))?;
    let mut scheduled = automation::parse(&text::decode(&bytes), place, dialect)?;
    note_if_editable(&mut scheduled, &bytes, Path::new(&place.path));
    Ok(scheduled)
}

fn note_if_editable(scheduled: &mut Scheduled, bytes: &[u8], path: &Path) {
    let editable = automation::is_as_written(bytes, &scheduled.jobs) && !is_link(path);
    scheduled.jobs.iter_mut().for_each(|job| job.editable = editable);
}

/// Whether the file is a SKILL.md that is alone in its folder, and that folder is not a link.
fn is_alone_in_folder(file: &Path) -> bool {
    let alone = |folder: &Path| folder.read_dir().is_ok_and(|entries| entries.take(2).count() == 1);
    file.ends_with(SKILL_FILE)
        && file.parent().is_some_and(|folder| !is_link(folder) && alone(folder))
}
