//! Ordinary projects install and test in the sandbox with no `--expose`. Each has its toolchain under
//! the home folder, and its test uses a loopback server and a socket of its own.

use super::*;
use std::env;
use std::path::PathBuf;
use std::process::Command;

/// The variables through which this machine's package managers may find their registries.
#[rustfmt::skip]
const NETWORK: [&str; 8] = [
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "CARGO_HTTP_CAINFO",
    "https_proxy", "HTTPS_PROXY", "PIP_INDEX_URL",
];

/// A project whose `PATH` begins with this folder of the home.
fn project_with(programs: &str) -> Option<Project> {
    let mut project = project()?;
    let path = project.sh(&format!(r#"printf %s "$HOME/{programs}:$PATH""#)).text();
    project.mkdir(&format!("../home/{programs}")).mkdir("../home/.cache");
    project.env("PATH", Some(&path));
    for name in NETWORK {
        project.env(name, env::var(name).ok().as_deref());
    }
    Some(project)
}

/// What a shell command prints on this machine, outside any project.
fn ask(line: &str) -> PathBuf {
    let output = Command::new("sh").args(["-c", line]).output().unwrap();
    assert!(output.status.success(), "these tests need `{line}` to work");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// A link would lead out of the home, so the files themselves go there.
fn install(project: &Project, from: PathBuf, to: &str) {
    let words = format!("{from:?} ~/{to}");
    project.sh(&format!("cp -Rl {words} || {{ rm -rf ~/{to}; cp -R {words}; }}")).success();
}

/// Makes a run with each setup command. The second must find its packages in the cache.
#[track_caller]
fn passes_cold_and_warm(project: &Project, [cold, warm]: [&str; 2], verify: &str) -> String {
    project.push().set(&format!("--verify '{verify}'"));
    let log = [cold, warm].map(|setup| run(project.set(&format!("--setup '{setup}'"))));
    has(&project.last_run(), json!({"verify": {"outcome": "passed"}}));
    assert_eq!(project.sh("ls ~/.cache").text(), "", "the user's own cache was written");
    log[1].clone()
}

/// One job adds code with a test that needs it, one adds code that no test reads, and one adds a test
/// that fails, amid much other output. Each must be told for what it is.
#[track_caller]
fn gives_evidence(project: &Project, [proved, untested, failing]: [&str; 3]) {
    has(&project.run_now("tidy", proved), json!({"marks": [], "verify": {"proved": true}}));
    has(&project.run_now("tidy", untested), json!({"marks": [{"mark": "untested"}]}));
    has(&project.run_now("tidy", failing), json!({"state": "failed"}));
    project.sh("jsc-review show last").prints(&["the failed verify", "sums_up"]);
}

const NODE_TEST: &str = r#"const assert = require("assert"), net = require("net");
assert(require("minimist")(["-x"]).x && process.execPath.includes("/.nvm/"));
for (const place of [{ host: "127.0.0.1", port: 0 }, { path: require("os").tmpdir() + "/socket" }]) {
  const server = net.createServer((client) => client.end()).listen(place, () =>
    net.connect({ ...place, port: server.address().port }).on("close", () => server.close()).resume());
}
"#;

#[test]
#[ignore = "it needs npm and its registry"]
fn npm() {
    let programs = ".nvm/versions/node/v0/bin";
    let Some(project) = project_with(programs) else { return };
    install(&project, ask("node -p process.execPath"), &format!("{programs}/node"));
    assert!(project.lend("npm"));
    let package =
        json!({"scripts": {"test": "node test.js"}, "dependencies": {"minimist": "1.2.8"}});
    project.write("package.json", package.to_string()).write("test.js", NODE_TEST);
    project.write("../home/.npmrc", "audit=false\nfund=false\nupdate-notifier=false\n");
    project.write(".gitignore", "node_modules/\npackage-lock.json\n");
    passes_cold_and_warm(&project, ["npm install", "npm install --offline"], "npm test");
    let test = |body: &str| {
        format!(r#"echo 'require("node:test")("sums" + "_up", () => {{ {body} }})' >a.test.js"#)
    };
    let noise =
        r#"echo 'for (let n = 0; n < 300; n++) require("node:test")("fine", () => {})' >z.test.js"#;
    gives_evidence(
        project.set("--verify 'node --test *.test.js'").write("first.test.js", "").push(),
        [
            &format!("echo 'exports.one = 1' >lib.js; {}", test(r#"require("./lib.js")"#)),
            "echo 'not code (' >lib.js",
            &format!("{}; {noise}", test("throw 1")),
        ],
    );
}

const PYTHON_TEST: &str = r#"import multiprocessing, socket

def test_a_loopback_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()

def test_a_socket_of_its_own():
    with multiprocessing.Manager() as manager:
        assert manager.list([1])[0] == 1
"#;

#[test]
#[ignore = "it needs Python's venv and its registry"]
fn pip() {
    let Some(project) = project_with("python/bin") else { return };
    assert!(project.lend("python3"));
    project.sh("python3 -m venv --copies ~/python").success();
    project.write("test_it.py", PYTHON_TEST).write(".gitignore", ".venv/\n");
    // Whether pip caches a download by itself is for the registry to say.
    let cold = r#"pip download -d "$(pip cache dir)/kept" pytest==8.3.4"#;
    let warm = r#"python -m venv --without-pip .venv && pip --python .venv install --no-compile --no-index -f "$(pip cache dir)/kept" pytest"#;
    let log =
        passes_cold_and_warm(&project, [&format!("{cold} && {warm}"), warm], ".venv/bin/pytest");
    mentions(&log, &["2 passed"]);
    gives_evidence(
        project.set("--verify '.venv/bin/pytest; code=$?; .venv/bin/pytest --help; exit $code'"),
        [
            "echo 'ONE = 1' >lib.py; echo 'from lib import ONE' >test_lib.py",
            "echo 'not code (' >lib.py",
            "echo 'def test_sums_up(): assert 1 == 2' >test_lib.py",
        ],
    );
}

const RUST_TEST: &str = r#"#[test]
fn it_works() {
    use std::{net::*, os::unix::net::*};
    assert_eq!(itoa::Buffer::new().format(1), "1");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    TcpStream::connect(server.local_addr().unwrap()).unwrap();
    let path = std::env::temp_dir().join("socket");
    let _server = UnixListener::bind(&path).unwrap();
    UnixStream::connect(&path).unwrap();
}
"#;

#[test]
#[ignore = "it needs rustup and cargo's registry"]
fn cargo() {
    let Some(project) = project_with(".cargo/bin") else { return };
    assert!(["cc", "ld"].iter().all(|program| project.lend(program)));
    project.mkdir("../home/.rustup/toolchains/own");
    for part in ["bin", "lib"] {
        let from = ask("rustc --print sysroot").join(part);
        install(&project, from, &format!(".rustup/toolchains/own/{part}"));
    }
    for name in ["cargo", "rustc"] {
        install(&project, ask(r#"realpath "$(command -v rustup)""#), &format!(".cargo/bin/{name}"));
    }
    project.write("../home/.rustup/settings.toml", "version = '12'\ndefault_toolchain = 'own'\n");
    let manifest = "[package]\nname = 'it'\nedition = '2021'\n[dependencies]\nitoa = '=1.0.11'\n";
    project.write("Cargo.toml", manifest).write("src/lib.rs", RUST_TEST);
    project.write(".gitignore", "target/\nCargo.lock\n");
    let setups = ["cargo fetch", "cargo fetch --offline"];
    let log = passes_cold_and_warm(&project, setups, "cargo test --lib --offline");
    mentions(&log, &["1 passed"]);
    let test =
        |body: &str| format!("mkdir tests; echo '#[test] fn sums_up() {{ {body} }}' >tests/a.rs");
    gives_evidence(
        project
            .set("--verify 'cargo test --tests --offline; code=$?; cargo test --help; exit $code'"),
        [
            &format!("echo 'pub fn one() {{}}' >>src/lib.rs; {}", test("it::one()")),
            "echo 'not code (' >src/unused.rs",
            &test("panic!()"),
        ],
    );
}

#[test]
#[ignore = "it needs npm and its registry"]
fn yarn_1_with_a_token_in_the_users_npmrc() {
    let programs = ".nvm/versions/node/v0/bin";
    let Some(mut project) = project_with(programs) else { return };
    install(&project, ask("node -p process.execPath"), &format!("{programs}/node"));
    let prefix = project.path(&format!("../home/{programs}/.."));
    ask(&format!(
        "npm install --silent --ignore-scripts --global --prefix {prefix:?} yarn@1.22.22"
    ));
    // The state folder is in the home, as it is by default.
    project.sh("mv ../jsc ~/.jsc && ln -s home/.jsc ../jsc").success();
    project.env("JSC_HOME", None);
    assert!(["dirname", "readlink", "uname"].iter().all(|program| project.lend(program)));
    let registry = ask("npm config get registry");
    let settings = format!(
        "registry={}\n//npm.example.invalid/:_authToken=dummy-0123456789\n",
        registry.display()
    );
    project
        .write("../home/.npmrc", settings)
        .write("../home/.yarnrc", format!("registry {registry:?}\n"));
    let package =
        json!({"scripts": {"test": "node test.js"}, "dependencies": {"minimist": "1.2.8"}});
    project.write("package.json", package.to_string()).write("test.js", NODE_TEST);
    project.write(".gitignore", "node_modules/\nyarn.lock\n");
    let log =
        passes_cold_and_warm(&project, ["yarn install"; 2], "yarn test && ! grep dummy ~/.npmrc");
    assert!(!log.contains("dummy-0"), "{log}");
}
