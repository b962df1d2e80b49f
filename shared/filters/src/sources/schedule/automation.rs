//! Parses and renders automations. An automation is a file that holds a prompt and one schedule
//! row.

use super::skill::{self, Dialect, Place, Scheduled};
use super::{Fault, front_matter};
use crate::sources::not_utf8;
use crate::wire::{Code, Job};
use jsc_base::{Decoded, Span, Time, text};

const TEXT_MAX: usize = 32_000;
const DESCRIPTION_MAX: usize = 150;

/// Parses an automation that is kept on this machine. Its text is not in any checkout, so the text
/// is stored in the job.
pub fn parse(file: &Decoded<'_>, place: &Place<'_>, dialect: Dialect) -> Result<Scheduled, Fault> {
    let mut scheduled = skill::parse(file, place, dialect)?;
    let refuse = |code, message: &str| Err(Fault::new(code, message));
    let job = match &mut scheduled.jobs[..] {
        [] => return refuse(Code::NoSchedule, "it has no schedule: add one to its front matter"),
        [job] if job.name == place.skill => job,
        _ => return refuse(Code::NotOneRow, "an automation has one row, with no `word`"),
    };
    let text = skill::body(&file.text);
    let length = text.chars().count();
    if length == 0 {
        return refuse(Code::NoText, "it has no text: write the prompt after the front matter");
    } else if length > TEXT_MAX {
        let message =
            format!("its text is {length} characters, over the limit of {TEXT_MAX}: shorten it");
        return refuse(Code::TextTooLong, &message);
    }
    job.prompt.clone_from(&job.name);
    job.text = Some(text);
    if file.lossy && scheduled.problems.iter().all(|problem| problem.code != Code::NotUtf8) {
        scheduled.problems.push(not_utf8(&place.path));
    }
    Ok(scheduled)
}

/// The values that `jsc-add` writes.
#[derive(Debug, PartialEq)]
pub struct Layout<'a> {
    pub name: &'a str,
    pub every: Option<Span>,
    pub cron: Option<&'a str>,
    pub at: Option<Time>,
    pub each: bool,
    pub verify: Option<&'a str>,
    pub waits_for: Option<&'a str>,
    pub when: Option<&'a str>,
    pub prompt: &'a str,
}

impl<'a> Layout<'a> {
    pub fn of(job: &'a Job, prompt: &'a str) -> Layout<'a> {
        let (waits_for, when) = (job.waits_for.as_deref(), job.when.as_deref());
        Layout {
            name: &job.name,
            every: job.every,
            cron: job.cron.as_deref(),
            at: job.at,
            each: job.each,
            verify: job.verify.as_deref(),
            waits_for,
            when,
            prompt,
        }
    }

    pub fn render(&self) -> String {
        let first_line = self.prompt.lines().next().unwrap_or_default();
        self.render_as(&text::clip(text::trim(first_line), DESCRIPTION_MAX))
    }

    fn render_as(&self, description: &str) -> String {
        let mut file = format!("---\nname: {}\ndescription: {}\n", self.name, quoted(description));
        file += "disable-model-invocation: true\nschedule:\n";
        if let Some(every) = self.every {
            file += &format!("  every: {every}\n");
        }
        let at = self.at.map(|at| at.to_string());
        for (key, value) in [
            ("cron", self.cron),
            ("at", at.as_deref()),
            ("verify", self.verify),
            ("waits-for", self.waits_for),
        ] {
            file.extend(value.map(|value| format!("  {key}: {}\n", quoted(value))));
        }
        if self.each {
            file += "  each: true\n";
        }
        match self.when {
            Some(when) if needs_quotes(when) => file += &format!("  when: {}\n", quoted(when)),
            Some(when) => {
                file += "  when: |-\n";
                for line in when.split('\n') {
                    file += &if line.is_empty() { "\n".into() } else { format!("    {line}\n") };
                }
            }
            None => {}
        }
        file + &format!("---\n\n{}\n", self.prompt)
    }
}

fn needs_quotes(when: &str) -> bool {
    when.contains("---")
        || when.contains(|c: char| c < ' ' && c != '\n')
        || when.split('\n').any(|line| line.ends_with(' '))
}

/// Quotes `text` as a JSON string, escaping `---` so that no reader mistakes it for the end of the
/// front matter.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace("---", "--\\u002d")
}

/// Whether a file begins the way that the files written by `jsc-add` do.
pub(super) fn looks_written(head: &[u8], name: &str) -> bool {
    head.starts_with(format!("---\nname: {name}\ndescription: \"").as_bytes())
}

/// Whether rendering the file's values again would give the same bytes, ignoring the description's
/// text.
pub(super) fn is_as_written(bytes: &[u8], jobs: &[Job]) -> bool {
    let ([job], Ok(file)) = (jobs, str::from_utf8(bytes)) else { return false };
    let description = front_matter::find(file)
        .and_then(|front| front.yaml.lines().nth(1)?.strip_prefix("description: "))
        .filter(|written| serde_json::from_str::<String>(written).is_ok());
    let prompt = skill::body(file);
    description.is_some_and(|written| {
        !prompt.is_empty()
            && file.replacen(written, "\"\"", 1) == Layout::of(job, &prompt).render_as("")
    })
}
