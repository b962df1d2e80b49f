//! Confines Codex. Bubblewrap cannot start inside Landlock, so Codex keeps its own sandbox, with a
//! profile that hides the same things. Without a profile, it goes into jsc's as a whole.

use super::{Job, codex_profile::Profile, project};
use crate::base::child::{self, quote};
use crate::base::{Error, Limit, Result, show};
use crate::sandbox::{Policy, Sandbox};
use serde_json::Value;
use std::{process::Command, time::Duration};

/// The agent can write the settings and instructions in its checkout, so Codex must not read them.
pub(super) fn distrust(folder: &str) -> [String; 2] {
    let projects = format!(r#"projects={{{}={{trust_level="untrusted"}}}}"#, Value::from(folder));
    [projects, "project_doc_max_bytes=0".into()]
}

/// Writes an inline table. A JSON string, or a list of them, is also one in TOML.
fn table<'a>(entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let entries: Vec<_> =
        entries.map(|(key, value)| format!("{}={value}", Value::from(key))).collect();
    format!("{{{}}}", entries.join(","))
}

/// Returns the setting that starts the base's local servers behind `launcher`. Codex itself is asked
/// what its configuration holds, in the sandbox.
fn base_servers(job: &Job<'_>, sandbox: &Sandbox, launcher: &[String]) -> Result<Option<String>> {
    let (base, mut policy) = (project::folder(sandbox).join("base"), sandbox.policy()?);
    if !base.join("config.toml").exists() {
        return Ok(None);
    }
    policy.read.extend(super::installation("codex", job.env));
    policy.variables.push(("CODEX_HOME".into(), show(&base)));
    let words = sandbox.variant("servers", &policy)?;
    let mut command = job.env.apply(Command::new(&words[0]));
    command.args(&words[1..]).arg(job.env.find("codex").map_err(Error::input)?);
    command.args(["mcp", "list", "--json"]).current_dir(&base);
    let listed = child::run(&mut command, b"", Duration::from_secs(60), Limit::mib(1));
    let servers: Vec<Value> = serde_json::from_slice(&listed.stdout).map_err(|_| {
        Error::input(format!("codex cannot read .codex/config.toml: it {}", listed.account()))
    })?;
    let entries = servers.iter().filter(|it| it["enabled"] == true).filter_map(|server| {
        let how = &server["transport"];
        let args = how["args"].as_array()?.iter().filter_map(Value::as_str);
        let mut words =
            launcher.iter().map(String::as_str).chain([how["command"].as_str()?]).chain(args);
        let env = how["env"].as_object().into_iter().flatten();
        let entry = [
            ("command", Value::from(words.next()?).to_string()),
            ("args", Value::from_iter(words).to_string()),
            ("env", table(env.map(|(name, value)| (&**name, value.to_string())))),
        ];
        Some((server["name"].as_str()?, table(entry.into_iter())))
    });
    Ok(Some(format!("mcp_servers={}", table(entries))))
}

/// Returns the setting that gives Codex's commands the environment of the sandbox.
fn environment(job: &Job<'_>, sandbox: &Sandbox, policy: &Policy, withheld: &[String]) -> String {
    // Codex's sandbox has the folders that links lead to, but not the links.
    let path = super::path_with_stand_ins(sandbox, job.env);
    let real = |it: &str| {
        std::fs::canonicalize(it)
            .ok()
            .filter(|_| it.starts_with('/'))
            .map_or(it.into(), |it| show(&it))
    };
    let path = ("PATH".into(), path.split(':').map(real).collect::<Vec<_>>().join(":"));
    let set = policy.variables.iter().chain([&path]);
    let set = table(set.map(|(name, value)| (&**name, Value::from(&**value).to_string())));
    format!(
        r#"shell_environment_policy={{inherit="all",exclude={},set={set}}}"#,
        Value::from(withheld)
    )
}

/// Adds to Codex's settings, and returns the words to start it behind.
pub(super) fn confine(
    job: &Job<'_>,
    sandbox: &Sandbox,
    profile: Option<&mut Profile>,
    settings: &mut Vec<String>,
) -> Result<Vec<String>> {
    let (env, mut policy) = (job.env, sandbox.policy()?);
    let (installed, home) =
        (super::installation("codex", env), super::rollout::home(env).unwrap_or_default());
    let stored = project::text_of(&home.join("config.toml")).unwrap_or_default();
    let is_login = |name: &String| {
        ["CODEX_", "OPENAI_"].iter().any(|it| name.starts_with(it))
            || name.to_uppercase().ends_with("_PROXY")
            || stored.contains(&format!("\"{name}\""))
    };
    let mut withheld = env.names();
    withheld.retain(|it| policy.withholds(it, &env.get(it).unwrap_or_default()));
    settings.extend(distrust(&show(job.record.folder())));
    settings.push(environment(job, sandbox, &policy, &withheld));
    settings.extend(base_servers(
        job,
        sandbox,
        if profile.is_some() { &sandbox.launcher } else { &[] },
    )?);
    let Some(profile) = profile else {
        policy.exposed.extend(withheld.into_iter().filter(is_login));
        policy.variables.push(("CODEX_HOME".into(), show(&home)));
        policy.write.push(home);
        policy.read.extend(installed);
        return sandbox.variant("cli", &policy);
    };
    crate::sandbox::make_temporary_folder(&policy.tmp)?;
    profile.close(&policy, installed);
    // Codex itself runs `git status` in the checkout, which is sent into jsc's sandbox. Its commands are in Codex's.
    let git = quote(&show(&env.find("git").map_err(Error::input)?));
    let is_a_command =
        format!("[ \"$TMPDIR\" != {} ] || exec {git} \"$@\"", quote(&show(&policy.tmp)));
    sandbox.script(
        "bin/git",
        &format!("{is_a_command}\nexec {} {git} \"$@\"", sandbox.shell_prefix()),
    )?;
    let secrets = withheld.into_iter().filter(|it| !is_login(it) && !it.starts_with("XDG_"));
    Ok(["/usr/bin/env".into()]
        .into_iter()
        .chain(secrets.flat_map(|name| ["-u".into(), name]))
        .collect())
}
