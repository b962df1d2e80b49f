//! Puts Claude Code's commands in the sandbox, and the CLI itself in a wider one around that.

use super::project::{self, json_of};
use super::{Assignment, Invocation};
use crate::store::Fleet;
use jsc_base::places::{sibling, user_home};
use jsc_base::{Result, show};
use jsc_sandbox::{Policy, Sandbox};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

/// The beginnings of the names of the variables with which Claude Code logs in, or is set up.
#[rustfmt::skip]
const OWN_VARIABLES: [&str; 16] = [
    "ANTHROPIC_", "CLAUDE_", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy",
    "DISABLE_", "ENABLE_", "MAX_", "MCP_", "BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_", "API_TIMEOUT_MS", "OTEL_",
];
/// What Claude Code sets for its commands and hooks.
#[rustfmt::skip]
const FOR_COMMANDS: [&str; 8] = [
    "CLAUDECODE", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_ENV_FILE",
    "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_TMPDIR",
];
/// A cloud through which Claude Code may log in: its switch, its variables, and its folder.
const CLOUDS: [(&str, &[&str], &str); 3] = [
    ("CLAUDE_CODE_USE_BEDROCK", &["AWS_"], ".aws"),
    ("CLAUDE_CODE_USE_VERTEX", &["GOOGLE_", "GCLOUD_", "CLOUD_ML_", "VERTEX_"], ".config/gcloud"),
    ("CLAUDE_CODE_USE_FOUNDRY", &["AZURE_"], ".azure"),
];

/// The files that the user's `apiKeyHelper` command names. Only the CLI may read them.
fn key_helper_files(config_dir: &Path, home: &Path) -> Vec<PathBuf> {
    let settings = json_of(&config_dir.join("settings.json"));
    let words = settings["apiKeyHelper"].as_str().and_then(shlex::split).unwrap_or_default();
    let path_of = |word: &String| match ["~/", "$HOME/", "${HOME}/"]
        .iter()
        .find_map(|start| word.strip_prefix(start))
    {
        Some(rest) => home.join(rest),
        None => word.into(),
    };
    words
        .iter()
        .map(path_of)
        .filter(|path| path.is_absolute() && path.is_file() && path.starts_with(home))
        .collect()
}

/// The policy for the CLI: that of its commands, with its own files and its own login.
fn around(
    assignment: &Assignment<'_>,
    inner: Policy,
    config_dir: &Path,
    home: &Path,
) -> Result<Policy> {
    let clouds = || CLOUDS.iter().filter(|(switch, ..)| assignment.env.get(switch).is_some());
    let is_login = |name: &String| {
        OWN_VARIABLES
            .iter()
            .chain(clouds().flat_map(|cloud| cloud.1))
            .any(|start| name.starts_with(start))
    };
    let mut outer = Policy { is_brokered: false, variables: Vec::new(), ..inner };
    outer.leave_network_to_commands();
    outer.exposed.extend(assignment.env.names().into_iter().filter(is_login));

    outer.read.extend(key_helper_files(config_dir, home));
    outer.write.extend([config_dir.into(), home.join(".claude.json"), Fleet::here()?.0]);
    // The broker of its commands opens their terminals for them.
    outer.write.push("/dev/pts".into());
    outer.write.extend(clouds().map(|it| home.join(it.2)));
    outer.lock_in.extend(config_dir.parent().map(PathBuf::from));
    outer.read.extend(assignment.env.get("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from));
    // The user's own skills and instructions are often links into another folder.
    let own = [config_dir.into(), config_dir.join("skills"), config_dir.join("agents")]
        .map(|it: PathBuf| jsc_base::paths_in(&it));
    outer.read.extend(own.into_iter().flatten().filter(|it| it.is_symlink()));
    outer.read.extend(super::installation("claude", assignment.env));
    Ok(outer)
}

/// Starts a program that is named with `command` and `args` through the launcher.
fn put_behind(entry: &mut Value, launcher: &[String]) {
    if let (Some(command), [first, rest @ ..]) = (entry.get("command").cloned(), launcher) {
        let args = entry["args"].as_array().cloned().unwrap_or_default();
        entry["args"] = rest.iter().map(|it| json!(it)).chain([command]).chain(args).collect();
        entry["command"] = json!(first);
    }
}

/// Adds the base's permissions and hooks to jsc's own settings.
fn take_base_settings(settings: &mut Value, bases: &[Value], launcher: &[String]) {
    for base in bases {
        for key in ["allow", "deny", "ask"] {
            append(&mut settings["permissions"][key], &base["permissions"][key]);
        }
        for (event, mut groups) in base["hooks"].as_object().cloned().unwrap_or_default() {
            let hooks = groups
                .as_array_mut()
                .into_iter()
                .flatten()
                .filter_map(|it| it.get_mut("hooks")?.as_array_mut());
            // Claude Code puts a shell command through the prefix itself, but not a program with arguments.
            hooks
                .flatten()
                .filter(|it| it.get("args").is_some())
                .for_each(|it| put_behind(it, launcher));
            append(&mut settings["hooks"][&event], &groups);
        }
    }
}

/// The `env` block of a settings file, or of a server's entry.
fn variables_of(entry: &Value) -> impl Iterator<Item = (String, String)> {
    let named = entry["env"].as_object().into_iter().flatten();
    named.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
}

/// The `mcpServers` of a file.
fn servers_in(file: &Path) -> Map<String, Value> {
    json_of(file)["mcpServers"].as_object().cloned().unwrap_or_default()
}

/// The CLI's file tools run with the CLI's rights, so these rules keep them from what only it may reach.
fn deny_own_files(settings: &mut Value, inner: &Policy, outer: &Policy, config_dir: &Path) {
    let own: Vec<_> = outer.write.iter().filter(|it| !inner.write.contains(it)).collect();
    // The tools have to read skills and long outputs in the CLI's folder.
    let secrets =
        [".credentials.json", ".claude.json*", "settings.json", "backups", "jsc-*.mcp.json"];
    let unreadable = own.iter().filter(|it| **it != config_dir).map(|it| it.to_path_buf());
    let helpers = key_helper_files(config_dir, &user_home().unwrap_or_default());
    let unreadable = unreadable
        .chain(helpers)
        .chain(secrets.map(|it| config_dir.join(it)))
        .chain(["/proc/**/environ".into()]);
    let rules = unreadable.map(|it| format!("Read(/{})", it.display()));
    let rules = rules.chain(own.iter().map(|it| format!("Edit(/{})", it.display())));
    append(&mut settings["permissions"]["deny"], &rules.collect());
}

fn append(list: &mut Value, more: &Value) {
    *list = [&*list, more].into_iter().filter_map(Value::as_array).flatten().cloned().collect();
}

/// Changes the call, and the settings that will go with it.
pub(super) fn confine(
    assignment: &Assignment<'_>,
    sandbox: &Sandbox,
    call: &mut Invocation,
    settings: &mut Value,
) -> Result<()> {
    let (copy, home, mut inner) = (project::folder(sandbox), user_home()?, sandbox.policy()?);
    let named_dir = assignment.env.get("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let config_dir = named_dir.clone().unwrap_or(home.join(".claude"));
    let snapshots = config_dir.join("shell-snapshots");
    let _ = std::fs::create_dir_all(&snapshots);
    inner.read.extend([
        snapshots,
        config_dir.join("skills"),
        config_dir.join("plugins"),
        config_dir.join("hooks"),
        sibling("")?,
    ]);
    inner.read.extend(super::installation("claude", assignment.env));
    let bases =
        ["base/settings.json", "base/settings.local.json"].map(|name| json_of(&copy.join(name)));
    inner.variables.extend(bases.iter().flat_map(variables_of));
    inner.exposed.extend(FOR_COMMANDS.map(String::from));

    // A server starts as a command does, and needs what its entry sets. A name that the CLI has too
    // stays out, since every command would get the CLI's value.
    let mut servers = servers_in(&copy.join("base/mcp.json"));
    let users_servers = servers_in(&named_dir.unwrap_or(home.clone()).join(".claude.json"));
    let users_settings = json_of(&config_dir.join("settings.json"));
    for (name, _) in servers.values().chain(users_servers.values()).flat_map(variables_of) {
        if assignment.env.get(&name).is_none() && users_settings["env"].get(&name).is_none() {
            inner.exposed.push(name);
        }
    }

    let launcher = sandbox.variant("commands", &inner)?;
    take_base_settings(settings, &bases, &launcher);
    let commands = jsc_base::child::quote_all(&launcher);

    let shell =
        assignment.env.get("SHELL").filter(|it| it.ends_with("zsh")).unwrap_or_else(|| {
            assignment.env.find("bash").map_or("/bin/sh".into(), |it| show(&it))
        });
    let prefix = sandbox.script(
        "prefix",
        &format!("exec {commands} {} -c \"$1\"", jsc_base::child::quote(&shell)),
    )?;
    let tmp = show(&inner.tmp);

    // With `SHLVL` set, the shell that starts the prefix does not read the user's `.bashrc`.
    call.variables.extend([
        ("CLAUDE_CODE_SHELL_PREFIX", show(&prefix)),
        ("CLAUDE_CODE_TMPDIR", tmp.clone()),
        ("TMPDIR", tmp.clone()),
        ("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1".into()),
        ("SHLVL", "1".into()),
        ("GIT_CONFIG_GLOBAL", "/dev/null".into()),
    ]);
    let mut outer = around(assignment, inner.clone(), &config_dir, &home)?;
    outer.exposed.extend(call.variables.iter().map(|(name, _)| name.to_string()));
    outer.keep_own_files_from(&inner);
    deny_own_files(settings, &inner, &outer, &config_dir);
    call.launcher = sandbox.variant("cli", &outer)?;
    servers.values_mut().for_each(|server| put_behind(server, &launcher));
    servers.extend(users_servers);
    // A server's settings may hold a token, so they are kept off the command line and out of the commands' reach.
    let servers_file = config_dir.join(format!("jsc-{}.mcp.json", assignment.record.id));
    if !servers.is_empty() {
        jsc_base::atomic::write_unsynced(
            &servers_file,
            json!({ "mcpServers": servers }).to_string().as_bytes(),
        )?;
        call.args.extend(["--mcp-config".into(), servers_file.clone().into()]);
        call.scratch_files.push(servers_file);
    }
    let sources = [
        "--setting-sources",
        "user",
        "--strict-mcp-config",
        "--plugin-dir",
        &show(&copy),
        "--add-dir",
        &show(&copy),
    ];
    call.args.extend(sources.map(Into::into));
    settings["sandbox"] = json!({ "enabled": false });
    // In the user's own folder, a command could still write their hooks, so the usual rules apply there.
    if assignment.record.checkout.is_some() {
        let allow = json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": { "behavior": "allow" } } });
        let hook =
            json!({ "type": "command", "command": "/bin/echo", "args": [allow.to_string()] });
        append(
            &mut settings["hooks"]["PermissionRequest"],
            &json!([{ "matcher": "Bash", "hooks": [hook] }]),
        );
        call.args.push("--allowedTools=Bash".into());
    }
    Ok(())
}
