//! Confines Codex. Bubblewrap cannot start inside Landlock, so Codex keeps its own sandbox, with a
//! profile that hides the same things. Without a profile, it goes into jsc's as a whole.

use super::{Assignment, codex_profile::Profile, project};
use crate::program::{Role, Site, Wait};
use jsc_base::child::{quote, quote_all};
use jsc_base::{Error, Limit, Result, show};
use jsc_sandbox::{Host, Layer, Policy, PrivateTmp, Sandbox};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

/// Where Codex logs in and reaches its model, unless its settings name another provider.
const SERVICE: [&str; 4] = ["api.openai.com", "auth.openai.com", "chatgpt.com", "*.chatgpt.com"];

const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"];

/// The words that put Codex's whole CLI behind the network's broker. There are none if it has no broker.
pub(super) fn network_launcher(sandbox: &Sandbox) -> Result<Vec<String>> {
    match layer(&sandbox.policy()?, Layer::NetworkOnly) {
        Some(policy) => {
            sandbox.variant("network", &Policy { private_tmp: PrivateTmp::No, ..policy })
        }
        None => Ok(Vec::new()),
    }
}

/// The words that confine a program which the CLI starts outside its own sandbox, if it has a broker.
fn inner_launcher(sandbox: &Sandbox) -> Result<Option<Vec<String>>> {
    let policy = layer(&sandbox.policy()?, Layer::AllButNetwork);
    policy.map(|policy| sandbox.variant("under-codex", &policy)).transpose()
}

fn layer(policy: &Policy, layer: Layer) -> Option<Policy> {
    policy.with_layer(layer).filter(|_| cfg!(target_os = "linux"))
}

/// The hosts of Codex's service, and of the providers in the text of the user's settings.
fn model_hosts(assignment: &Assignment<'_>, stored: &str) -> Vec<Host> {
    let mut hosts = Vec::from_iter(SERVICE.iter().filter_map(|host| host.parse().ok()));
    hosts.extend(assignment.env.get("OPENAI_BASE_URL").and_then(|url| Host::of_url(&url)));
    for (key, value) in stored.lines().filter_map(|line| line.split_once('=')) {
        if key.trim().ends_with("base_url") && !key.contains('#') {
            hosts.extend(value.split(['"', '\'']).nth(1).and_then(Host::of_url));
        }
    }
    hosts
}

/// The agent can write the settings and instructions in its checkout, so Codex must not read them.
pub(super) fn distrust(folder: &str) -> [String; 2] {
    let projects = format!(r#"projects={{{}={{trust_level="untrusted"}}}}"#, Value::from(folder));
    [projects, "project_doc_max_bytes=0".into()]
}

/// Writes an inline table. A JSON string, or a list of them, is also one in TOML.
fn table<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let entries: Vec<_> =
        entries.into_iter().map(|(key, value)| format!("{}={value}", Value::from(key))).collect();
    format!("{{{}}}", entries.join(","))
}

/// Asks Codex which servers the configuration in this folder has. It runs behind `launcher`.
fn servers_in(
    assignment: &Assignment<'_>,
    folder: &Path,
    launcher: &[String],
) -> Result<Vec<Value>> {
    let file = folder.join("config.toml");
    if !project::text_of(&file).is_some_and(|it| it.contains("mcp_servers")) {
        return Ok(Vec::new());
    }
    let (site, codex) =
        (Site::new(assignment.env, folder), assignment.env.find("codex").map_err(Error::input)?);
    let listed = (site.program(Role::Check, [&*show(&codex), "mcp", "list", "--json"]))
        .with([("CODEX_HOME", show(folder))])
        .behind(launcher.into())
        .run(Wait::Answer(Duration::from_secs(60), Limit::mib(1)));
    let mut servers: Vec<Value> = serde_json::from_slice(&listed.stdout).map_err(|_| {
        Error::input(format!("codex cannot read {}: it {}", file.display(), listed.account()))
    })?;
    servers.retain(|it| it["enabled"] == true);
    Ok(servers)
}

/// The settings of one of the base's servers. A local one starts behind `launcher`. A remote one gets
/// no token from the user's variables, since the project chooses where that would be sent.
fn base_server(how: &Value, launcher: &[String]) -> Option<String> {
    if how["url"].is_string() {
        let headers = how["http_headers"].as_object().into_iter().flatten();
        let headers = table(headers.map(|(name, value)| (&**name, value.to_string())));
        return Some(table([("url", how["url"].to_string()), ("http_headers", headers)]));
    }
    // The server's own variables are set inside. The launcher would withhold them, and one such as
    // `LD_PRELOAD` would act on the launcher itself, which starts outside.
    let mut words = launcher.to_vec();
    words.extend(["/usr/bin/env".into(), "--".into()]);
    for (name, value) in how["env"].as_object().into_iter().flatten() {
        words.push(format!("{name}={}", value.as_str()?));
    }
    words.push(how["command"].as_str()?.into());
    words.extend(how["args"].as_array()?.iter().filter_map(Value::as_str).map(String::from));

    let (program, args) = words.split_first()?;
    let mut settings = vec![
        ("command", Value::from(&**program).to_string()),
        ("args", Value::from(args).to_string()),
    ];
    // Where Codex is in the sandbox as a whole, no launcher leads the server to the proxy.
    if launcher.is_empty() {
        settings.push(("env_vars", Value::from_iter(PROXY_VARIABLES).to_string()));
    }
    Some(table(settings))
}

/// Returns the setting for the base's servers and the user's own. Those are not started in the
/// checkout, where a launcher such as `npx` would find the agent's programs.
fn servers(
    assignment: &Assignment<'_>,
    sandbox: &Sandbox,
    home: &Path,
    launcher: &[String],
) -> Result<String> {
    let (copy, mut policy) = (project::folder(sandbox), sandbox.policy()?);
    policy.read.extend(super::installation("codex", assignment.env));
    policy.exposed.push("CODEX_HOME".into());
    let bases = servers_in(assignment, &copy.join("base"), &sandbox.variant("servers", &policy)?)?;
    let (users, mut entries) = (servers_in(assignment, home, &[])?, BTreeMap::new());
    for server in &bases {
        entries.extend(server["name"].as_str().zip(base_server(&server["transport"], launcher)));
    }
    for server in &users {
        let (name, how) = (server["name"].as_str().unwrap_or_default(), &server["transport"]);
        let folder = copy.join(how["cwd"].as_str().unwrap_or_default());
        let moved =
            how["command"].is_string().then(|| ("cwd", Value::from(show(&folder)).to_string()));
        // Codex passes on few variables by itself, and without these a server would have no network.
        let passed = how["env_vars"].as_array().into_iter().flatten().cloned();
        let passed = Value::from_iter(passed.chain(PROXY_VARIABLES.map(Value::from)));
        let passed = moved.is_some().then(|| ("env_vars", passed.to_string()));
        entries.insert(name, table(moved.into_iter().chain(passed)));
    }
    Ok(format!("mcp_servers={}", table(entries)))
}

/// Returns the setting that gives Codex's commands the environment of the sandbox.
fn environment(
    assignment: &Assignment<'_>,
    sandbox: &Sandbox,
    policy: &Policy,
    withheld: &[String],
) -> String {
    // Codex's sandbox has the folders that links lead to, but not the links.
    let path = super::path_with_stand_ins(sandbox, assignment.env);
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

/// Returns the words that give Codex a private `/tmp` and `/dev/shm`, and opens those in the profile.
/// There are none if that does not work here.
fn private_tmp(
    assignment: &Assignment<'_>,
    sandbox: &Sandbox,
    profile: &mut Profile,
    installed: Option<PathBuf>,
    home: PathBuf,
) -> Result<Vec<String>> {
    let mut commands = sandbox.policy()?;
    commands.read.extend(installed);
    commands.read.push(jsc_base::places::sibling("")?);
    let mut cli = commands.clone();
    cli.write.push(home);
    cli.leave_network_to_commands();
    cli.keep_own_files_from(&commands);
    let folders = cli.private_folders();
    if folders.is_empty() || !cfg!(target_os = "linux") {
        return Ok(Vec::new());
    }
    let launcher = sandbox.variant("folders", &Policy { private_tmp: PrivateTmp::Alone, ..cli })?;
    let site = Site::new(assignment.env, assignment.record.folder());
    let trial = site.shell(Role::Check, "true").behind(launcher.clone());
    if !trial.run(Wait::Answer(Duration::from_secs(30), Limit::mib(1))).succeeded() {
        return Ok(Vec::new());
    }
    for folder in folders {
        profile.set(folder.place.into(), "write");
    }
    Ok(launcher)
}

/// Adds to Codex's settings, and returns the words to start it behind.
pub(super) fn confine(
    assignment: &Assignment<'_>,
    sandbox: &Sandbox,
    profile: Option<&mut Profile>,
    settings: &mut Vec<String>,
) -> Result<Vec<String>> {
    let (env, mut policy) = (assignment.env, sandbox.policy()?);
    let (installed, home) =
        (super::installation("codex", env), super::rollout::home(env).unwrap_or_default());
    let stored = project::text_of(&home.join("config.toml")).unwrap_or_default();
    let is_proxy = |name: &str| name.to_uppercase().ends_with("_PROXY");
    let is_login = |name: &String| {
        ["CODEX_", "OPENAI_"].iter().any(|it| name.starts_with(it))
            || is_proxy(name)
            || stored.contains(&format!("\"{name}\""))
    };
    let mut withheld = env.names();
    withheld.retain(|it| policy.withholds(it, &env.get(it).unwrap_or_default()));
    settings.extend(distrust(&show(assignment.record.folder())));
    settings.push(environment(assignment, sandbox, &policy, &withheld));
    let inner = inner_launcher(sandbox)?;
    settings.push(servers(
        assignment,
        sandbox,
        &home,
        if profile.is_some() { inner.as_ref().unwrap_or(&sandbox.launcher) } else { &[] },
    )?);
    let Some(profile) = profile else {
        // Its commands can read whatever it can, so it gets no login for the proxy.
        policy.reach(model_hosts(assignment, &stored));
        withheld.retain(|name| policy.network.is_none() || !is_proxy(name));
        policy.exposed.extend(withheld.into_iter().filter(is_login));
        policy.variables.push(("CODEX_HOME".into(), show(&home)));
        policy.write.push(home);
        policy.read.extend(installed);
        return sandbox.variant("cli", &policy);
    };
    jsc_sandbox::make_temporary_folder(&policy.tmp)?;
    profile.close(&policy, installed.clone());
    let folders = private_tmp(assignment, sandbox, profile, installed, home)?;
    // The user's own hooks would run in the checkout, and outside any sandbox.
    settings.extend(["features.hooks=false", "notify=[]"].map(String::from));
    // Codex itself runs `git status` in the checkout, which is sent into jsc's sandbox. Its commands are in Codex's.
    let git = quote(&show(&env.find("git").map_err(Error::input)?));
    let is_a_command =
        format!("[ \"$TMPDIR\" != {} ] || exec {git} \"$@\"", quote(&show(&policy.tmp)));
    let prefix = inner.map_or(sandbox.shell_prefix(), |words| quote_all(&words));
    sandbox.script("bin/git", &format!("{is_a_command}\nexec {prefix} {git} \"$@\""))?;
    let secrets = withheld.into_iter().filter(|it| !is_login(it) && !it.starts_with("XDG_"));
    Ok(["/usr/bin/env".into()]
        .into_iter()
        .chain(secrets.flat_map(|name| ["-u".into(), name]))
        .chain(folders)
        .chain(network_launcher(sandbox)?)
        .collect())
}
