//! The lists of the variables that are settings, and that matter to a run.

/// The settings that the clock takes over from the shell that installs it, most important first.
#[rustfmt::skip]
pub const CARRIED: &[&str] = &[
    "TZ", "TZDIR", "JSC_WORK", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME",
    "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy",
    "NO_PROXY", "no_proxy",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE",
    "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO",
    "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "OPENAI_BASE_URL",
    "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "AWS_PROFILE", "AWS_REGION",
    "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION",
    "GH_HOST", "GH_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "GNUPGHOME", "JSC_GIT_TIMEOUT", "LANG", "LC_ALL",
];
/// The variables that tell the programs on the `PATH` where their toolchains are.
#[rustfmt::skip]
const TOOLCHAIN_FOLDERS: &[&str] = &[
    "RUSTUP_HOME", "CARGO_HOME", "JAVA_HOME", "GOROOT", "PYENV_ROOT", "RBENV_ROOT", "ASDF_DATA_DIR", "MISE_DATA_DIR",
    "VOLTA_HOME", "ANDROID_HOME", "DOTNET_ROOT",
];
/// The variables that tell package and version managers where to download from.
#[rustfmt::skip]
pub const REGISTRIES: &[&str] = &[
    "npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY",
    "BUN_CONFIG_REGISTRY", "NVM_NODEJS_ORG_MIRROR", "PLAYWRIGHT_DOWNLOAD_HOST",
    "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_TRUSTED_HOST",
    "UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_PYTHON_INSTALL_MIRROR",
    "GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE",
    "RUSTUP_DIST_SERVER", "RUSTUP_UPDATE_ROOT", "MVNW_REPOURL", "CONDA_CHANNEL_ALIAS", "HEX_MIRROR", "PUB_HOSTED_URL",
];

/// All that the clock takes over. Without the last two lists, a setup command that works in the shell
/// would find no toolchain at night, or download from another registry.
pub fn carried() -> impl Iterator<Item = &'static str> {
    CARRIED.iter().chain(TOOLCHAIN_FOLDERS).chain(REGISTRIES).copied()
}

/// Whether a variable changes how an agent, git, `gh` or a package manager connects or logs in.
pub fn affects_runs(name: &str) -> bool {
    // An agent sets these for its own children, so they do not come from the user's shell.
    let is_from_agent = ["CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CODEX_THREAD_ID"];
    let prefixes = ["ANTHROPIC_", "CLAUDE_CODE_", "OPENAI_", "CODEX_", "AWS_", "GH_", "GIT_SSH"];
    carried().any(|known| known == name)
        || ["GITHUB_TOKEN", "SSH_AUTH_SOCK", "GOOGLE_APPLICATION_CREDENTIALS"].contains(&name)
        || (prefixes.iter().any(|it| name.starts_with(it)) && !is_from_agent.contains(&name))
}
