//! The recipes in docs/notifications.md. Those that call `curl` reach a server on loopback.

use super::desk::{Reader, desk_with_tidy};
use super::{examples, read};
use crate::support::{Checks, HOUR, Project, Value, json, mentions};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

const PAGE: &str = "docs/notifications.md";
const ASK: &str = r#"echo 'QUESTION: Use "$(touch owned)" or <!channel>?'"#;
const MESSAGE: &str = r#"tidy (run 1) asks: Use "$(touch owned)" or <!channel>?"#;

/// Starts a server that answers its requests with these statuses. Returns its address, and the head
/// and body of each request.
fn serve(statuses: &'static [u16]) -> (String, Receiver<(String, String)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, requests)) =
        (format!("http://{}/topic", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for (status, stream) in statuses.iter().zip(listener.incoming()) {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = stream
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let length =
                head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
            let body = std::io::read_to_string(stream.by_ref().take(length.unwrap_or(0))).unwrap();
            sender.send((head.join("\n"), body)).unwrap();
            write!(
                stream.get_mut(),
                "HTTP/1.1 {status} -\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
            )
            .unwrap();
        }
    });
    (url, requests)
}

/// A desk that has followed the recipe with this number, and has this line in `~/.jsc/env`.
fn with_recipe(number: usize, variable: &str) -> Project {
    let recipes: [_; 4] = examples("docs/notifications.md");
    let desk = desk_with_tidy();
    desk.write("../home/.jsc/env", variable).chmod("../home/.jsc/env", 0o600);
    desk.follow(&recipes[number]);
    desk
}

/// The command of the crontab line that begins with these five fields.
fn crontab_line(times: &str) -> String {
    let page = read(PAGE);
    let line = page.lines().find_map(|line| line.strip_prefix(times)).unwrap();
    assert!(!line.contains('%'), "cron would end the command there");
    line.replace("/usr/local/bin/", "")
}

#[test]
fn ntfy_gets_the_message_again_after_a_refusal() {
    let (url, requests) = serve(&[503, 200]);
    let desk = with_recipe(0, &format!("NTFY_URL={url}"));
    if !desk.lend("curl") {
        return;
    }
    desk.run_now("tidy", ASK);
    desk.tick();
    let got: Vec<_> = requests.try_iter().collect();
    assert_eq!(got.iter().map(|(_, body)| body).collect::<Vec<_>>(), [MESSAGE; 2]);
    mentions(&got[1].0, &["POST /topic", "Title: jsc question"]);
}

#[test]
fn a_webhook_gets_json_without_markup() {
    let (url, requests) = serve(&[200]);
    let desk = with_recipe(1, &format!("WEBHOOK_URL={url}"));
    if !(desk.lend("curl") && desk.lend("jq")) {
        return;
    }
    desk.run_now("tidy", ASK);
    let body: Value = serde_json::from_str(&requests.try_recv().unwrap().1).unwrap();
    assert_eq!(
        body,
        json!({"text": "tidy (run 1) asks: Use \"$(touch owned)\" or &lt;!channel&gt;?"})
    );
}

#[test]
fn mail_comes_for_a_question_and_each_morning_that_something_waits() {
    let desk = with_recipe(2, "");
    desk.script("mail", r#"{ printf '%s\n' "$@"; cat; } >>"$DESK/mail""#);
    desk.follow(&crontab_line("0 8 * * * ")).silent();
    desk.run_now("tidy", ASK);
    desk.run_now("tidy", "touch new");
    assert_eq!(desk.lines("mail"), ["-s", "jsc: question", "you@example.com", MESSAGE]);
    desk.follow(&crontab_line("0 8 * * * ")).prints(&["project", "repo  ", "question"]);
}

#[test]
fn a_desktop_notice_finds_the_session() {
    let desk = with_recipe(3, "");
    desk.script("id", "echo 1000")
        .script("notify-send", r#"printf '%s\n' "$DBUS_SESSION_BUS_ADDRESS" "$@" >"$DESK/notice""#);
    desk.run_now("tidy", ASK);
    let body = MESSAGE.replace('<', "&lt;");
    assert_eq!(desk.lines("notice"), ["unix:path=/run/user/1000/bus", "--", "jsc", &body]);
}

#[test]
fn the_monitor_is_called_only_while_ticks_come() {
    let (url, requests) = serve(&[200, 200]);
    let mut desk = desk_with_tidy();
    if !desk.lend("curl") {
        return;
    }
    let line = crontab_line("*/5 * * * * ").replace("https://hc-ping.com/YOUR-CHECK", &url);
    assert!(line.ends_with(&url));
    desk.tick();
    desk.follow(&line).silent();
    desk.at(HOUR).sh(&line).code(1).silent();
    assert_eq!(requests.try_iter().count(), 1);
}
