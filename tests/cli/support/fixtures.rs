//! Files that the tests of several tools need.

use super::{NOW, Sandbox};

pub const MIB: usize = 1 << 20;

impl Sandbox {
    /// Writes the assistant's heartbeat, `age` seconds old.
    pub fn heartbeat(&self, age: i64) -> &Self {
        let text = format!("ts={}\npid=4242\ncli=claude\nsession=s1\n", NOW - age);
        self.write("jsc/assistant/heartbeat", text)
    }

    /// Writes a file in the assistant's task book.
    pub fn task(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        self.write(&format!("jsc/assistant/tasks/{name}"), text)
    }

    /// Writes a skill whose `schedule` is the given line of YAML.
    pub fn skill(&self, name: &str, schedule: &str) -> &Self {
        self.write(&format!(".claude/skills/{name}/SKILL.md"), scheduled(schedule))
    }
}

/// The text of a skill or an automation whose `schedule` is the given line of YAML.
pub fn scheduled(schedule: &str) -> String {
    format!("---\nschedule: {schedule}\n---\nDo the work.\n")
}

/// `text`, then a comment that brings it to `size` bytes.
pub fn padded(text: &str, size: usize) -> String {
    format!("{text}\n{}", "#".repeat(size - text.len() - 1))
}

/// `text` as various editors would save it.
pub fn as_people_save(text: &str) -> [Vec<u8>; 7] {
    let windows = text.replace('\n', "\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{windows}").encode_utf16().flat_map(bytes).collect()
    };
    [
        format!("\u{feff}{text}").into(),
        format!("\u{feff}{windows}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        text.replace('\n', "\r").into(),
        text.trim_end().into(),
        windows.into(),
    ]
}
