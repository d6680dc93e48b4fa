//! With `--url`, secrets and calls go only to a listener of this user's, and no entry shows a secret
//! in the process list.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use gangway_tests::wire::{Era, assert_fails, call, content, reply, text};
use gangway_tests::{Process, Scratch, binary, eventually, finish};
use serde_json::{Value, json};

use crate::{OTHER_USER, read, run, write};

const ROOT: u32 = 0;
const SECRETS: [&str; 3] = ["the-token", "the-header", "the-query"];

/// An MCP server with a session and a stream, whose threads run as one user.
struct Server {
    listener: Arc<TcpListener>,
    port: u16,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    sockets: Vec<TcpStream>,
    /// How many of the sockets have been read to their end.
    ended: usize,
    text: String,
}

impl Server {
    fn start(uid: u32, ip: &'static str, port: u16) -> Self {
        let server = Self::deaf(uid, ip, port);
        let (listener, seen) = (server.listener.clone(), server.seen.clone());
        as_user(uid, move || {
            for socket in listener.incoming().map_while(Result::ok) {
                seen.lock().unwrap().sockets.push(socket.try_clone().unwrap());
                let seen = seen.clone();
                thread::spawn(move || {
                    let mut reader = BufReader::new(&socket);
                    while serve(&mut reader, &seen).is_some() {}
                    seen.lock().unwrap().ended += 1;
                });
            }
        });
        server
    }

    /// One that leaves each connection in its queue.
    fn deaf(uid: u32, ip: &'static str, port: u16) -> Self {
        let (sender, bound) = mpsc::channel();
        as_user(uid, move || sender.send(TcpListener::bind((ip, port))).unwrap());
        let listener = Arc::new(bound.recv().unwrap().expect("this test needs IPv4 and IPv6"));
        Self { port: listener.local_addr().unwrap().port(), listener, seen: Arc::default() }
    }

    fn text(&self) -> String {
        self.seen.lock().unwrap().text.clone()
    }

    fn await_stream(&self) {
        eventually("the session's stream opens", || self.text().contains("GET /"));
    }

    fn cut_connections(&self) {
        for socket in &self.seen.lock().unwrap().sockets {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Gives the port to another user, and only then lets the child notice.
    fn hand_over(self, uid: u32) -> Self {
        rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both).unwrap();
        let next = Self::start(uid, "127.0.0.1", self.port);
        self.cut_connections();
        next
    }

    #[track_caller]
    fn assert_got_nothing_in(&self, connections: usize) {
        eventually("the child connects and leaves", || {
            let seen = self.seen.lock().unwrap();
            seen.ended >= connections.max(seen.sockets.len()) || !seen.text.is_empty()
        });
        assert_eq!(self.text(), "");
    }
}

fn as_user(uid: u32, work: impl FnOnce() + Send + 'static) {
    thread::spawn(move || {
        rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(uid)).unwrap();
        work();
    });
}

/// Answers one request.
fn serve(reader: &mut BufReader<&TcpStream>, seen: &Mutex<Seen>) -> Option<()> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|count| *count > 0)?;
    }
    seen.lock().unwrap().text += &head;
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let result = match request["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "web", "version": "1"},
        }),
        Some("tools/list") => {
            json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]})
        }
        _ => content("served"),
    };
    let (status, kind, body) = match request["id"] {
        _ if head.starts_with("GET") => (200, "text/event-stream", None),
        Value::Null => (202, "text/plain", Some(String::new())),
        _ => (200, "application/json", Some(reply(&request, result).to_string())),
    };
    let rest = body.map_or("\r\n".into(), |it| format!("content-length: {}\r\n\r\n{it}", it.len()));
    let response =
        format!("HTTP/1.1 {status} OK\r\ncontent-type: {kind}\r\nmcp-session-id: 1\r\n{rest}");
    reader.get_mut().write_all(response.as_bytes()).ok()
}

fn with_secrets<'c>(command: &'c mut Command, host: &str, port: u16) -> &'c mut Command {
    command.arg("--url").arg(format!("http://{host}:{port}/mcp?key=the-query"));
    command.args(["--bearer-env", "TOKEN", "--header", "X-Key: the-header"]);
    command.env("TOKEN", "the-token")
}

fn connect(mut command: Command, host: &str, port: u16) -> Process {
    command.args(["connect", "web", "--wait", "0.2"]);
    let mut child = Process::start(with_secrets(&mut command, host, port));
    child.open(Era::Legacy);
    child
}

#[track_caller]
fn assert_is_served(child: &mut Process, server: &Server) {
    assert_eq!(text(&child.ask(call(1, "echo", json!({})))), "served");
    assert!(SECRETS.iter().all(|secret| server.text().contains(secret)));
}

#[test]
#[ignore = "needs root; tests/privileged runs it"]
fn another_user_who_takes_the_port_gets_nothing_and_the_app_is_found_again() {
    let (scratch, app) = (Scratch::new(), Server::start(ROOT, "127.0.0.1", 0));
    let mut child = connect(scratch.gangway(&[]), "127.0.0.1", app.port);
    assert_is_served(&mut child, &app);

    let stranger = app.hand_over(OTHER_USER);
    stranger.assert_got_nothing_in(4);
    let refusal = child.ask(call(2, "echo", json!({})));
    assert_fails(&refusal, "not_sent", &format!("another user (uid {OTHER_USER})"));
    assert_fails(&refusal, "not_sent", "Run the app as this user");
    stranger.assert_got_nothing_in(5);

    let app = stranger.hand_over(ROOT);
    app.await_stream();
    assert_is_served(&mut child, &app);
}

#[test]
#[ignore = "needs root; tests/privileged runs it"]
fn no_command_writes_to_another_users_listener() {
    let (scratch, stranger) = (Scratch::new(), Server::start(OTHER_USER, "127.0.0.1", 0));
    let lines = ["install web --client cursor", "doctor web", "tools web", "call web echo"];
    for (count, line) in (1..).zip(lines) {
        let mut command = crate::gangway(&scratch, line);
        let ran = finish(with_secrets(&mut command, "127.0.0.1", stranger.port));
        let words = ran.out + &ran.err;
        assert!(words.contains("another user"), "{line}: {words}");
        assert!(!SECRETS.iter().any(|secret| words.contains(secret)), "{line}: {words}");
        stranger.assert_got_nothing_in(count);
    }
}

#[test]
#[ignore = "needs root; tests/privileged runs it"]
fn a_connection_that_is_not_yet_accepted_has_its_listeners_owner() {
    let scratch = Scratch::new();
    for (ip, host) in [
        ("127.0.0.1", "127.0.0.1"),
        ("::ffff:127.0.0.1", "127.0.0.1"),
        ("::1", "[::1]"),
        ("::1", "localhost"),
    ] {
        let stranger = Server::deaf(OTHER_USER, ip, 0);
        let url = format!("http://{host}:{}/mcp", stranger.port);
        let err = run(&scratch, &format!("call web echo --url {url}")).exits(1).err;
        assert!(err.contains("another user"), "{err}");
        let mut sent = Vec::new();
        stranger.listener.accept().unwrap().0.read_to_end(&mut sent).unwrap();
        assert_eq!(sent, b"");
    }
}

#[test]
#[ignore = "needs root; tests/privileged runs it"]
fn localhost_passes_another_users_address_by() {
    let (scratch, stranger) = (Scratch::new(), Server::start(OTHER_USER, "127.0.0.1", 0));
    let app = Server::start(ROOT, "::1", stranger.port);
    assert_is_served(&mut connect(scratch.gangway(&[]), "localhost", app.port), &app);
    stranger.assert_got_nothing_in(1);
}

/// Root's listener stands for Docker's proxy, and the user's own for an ssh forward.
#[test]
#[ignore = "needs root; tests/privileged runs it"]
fn a_user_reaches_a_listener_of_roots_and_one_of_their_own() {
    let scratch = Scratch::new();
    std::os::unix::fs::chown(scratch.path(), Some(OTHER_USER), None).unwrap();
    // A subprocess copies it, since a descriptor of ours could leak into a fork and make it busy.
    finish(scratch.command("cp").arg(binary("gangway")).arg(scratch.path())).exits(0);
    for uid in [ROOT, OTHER_USER] {
        let (app, mut command) =
            (Server::start(uid, "127.0.0.1", 0), scratch.command(scratch.path().join("gangway")));
        std::os::unix::process::CommandExt::uid(&mut command, OTHER_USER);
        assert_is_served(&mut connect(command, "127.0.0.1", app.port), &app);
    }
}

/// In a user namespace, the system cannot tell another user from root.
#[test]
#[ignore = "needs root; tests/privileged runs it"]
fn an_unknown_owner_gets_no_secret_until_the_client_asks() {
    let (scratch, app) = (Scratch::new(), Server::start(OTHER_USER, "127.0.0.1", 0));
    let mut command = scratch.command("unshare");
    command.arg("--map-root-user").arg(binary("gangway")).env("GANGWAY_LOG", "info");
    let mut child = connect(command, "127.0.0.1", app.port);
    assert_is_served(&mut child, &app);

    // The port changes hands before the stream ends, so the child would open the stream again.
    let quick = app.hand_over(OTHER_USER);
    quick.assert_got_nothing_in(2);
    assert_is_served(&mut child, &quick);
    quick.await_stream();

    // The child sees that nothing listens, and then keeps dialling.
    rustix::net::shutdown(&quick.listener, rustix::net::Shutdown::Both).unwrap();
    quick.cut_connections();
    child.await_stderr("lost the link");
    let late = Server::start(OTHER_USER, "127.0.0.1", quick.port);
    late.assert_got_nothing_in(2);
    assert_is_served(&mut child, &late);
}

fn own_server() -> Server {
    Server::start(rustix::process::geteuid().as_raw(), "127.0.0.1", 0)
}

/// Starts the entry `web` of `mcp.json` as a client does, and returns its line in the process list
/// and the request that a call makes.
fn use_entry(scratch: &Scratch, server: &Server) -> (String, String) {
    let entry = &read(&scratch.path().join("mcp.json"))["mcpServers"]["web"];
    let mut command = scratch.managed_command(entry);
    let mut child = Process::start(&mut command);
    child.open(Era::Legacy);
    server.seen.lock().unwrap().text.clear();
    assert_eq!(text(&child.ask(call(1, "echo", json!({})))), "served");
    (std::fs::read_to_string(format!("/proc/{}/cmdline", child.pid())).unwrap(), server.text())
}

#[test]
fn install_keeps_secrets_out_of_the_process_list() {
    let (scratch, server) = (Scratch::new(), own_server());
    let url = format!("http://127.0.0.1:{}/mcp", server.port);
    let install = |flags: &str| {
        let report = run(&scratch, &format!("install web --json --config mcp.json {flags}"));
        assert_eq!(report.exits(0).json()["catalog"], true);
        let (shown, sent) = use_entry(&scratch, &server);
        assert!(shown.contains(&url) && !shown.contains("secret-"), "{shown}");
        sent
    };
    let sent =
        install(&format!("--url {url}?key=secret-1 --header A:secret-2 --header B:secret-3"));
    for part in ["POST /mcp?key=secret-1 ", "a: secret-2\r", "b: secret-3\r"] {
        assert!(sent.contains(part), "{sent}");
    }
    let checks = run(&scratch, &format!("doctor web --url {url}?key=secret-1")).exits(0).out;
    assert!(!checks.contains("secret-"), "{checks}");

    // New flags replace the old ones, whose secrets leave the config.
    let sent = install(&format!("--url {url} --header C:secret-4"));
    assert!(sent.contains("POST /mcp ") && sent.contains("c: secret-4\r"), "{sent}");
    let config = read(&scratch.path().join("mcp.json"));
    assert_eq!(config["mcpServers"]["web"]["env"], json!({"GANGWAY_SECRET_1": "secret-4"}));
}

#[test]
fn an_entry_with_secrets_in_its_arguments_works_and_a_refresh_moves_them() {
    let (scratch, server) = (Scratch::new(), own_server());
    let url = format!("http://127.0.0.1:{}/mcp?key=secret-1", server.port);
    let args = ["connect", "web", "--url", &url, "--header", "A: secret-2"];
    let entry = json!({"command": scratch.copy(), "args": args, "env": {"MINE": "kept"}});
    let config = write(&scratch, "mcp.json", json!({"mcpServers": {"web": entry}}).to_string());
    for (is_shown, action) in [(true, "update"), (false, "none")] {
        let (shown, sent) = use_entry(&scratch, &server);
        assert_eq!(shown.contains("secret-"), is_shown, "{shown}");
        assert!(sent.contains("?key=secret-1 ") && sent.contains("a: secret-2\r"), "{sent}");
        let report = run(&scratch, "install web --refresh --json --config mcp.json").exits(0);
        assert_eq!(report.json()["clients"][0]["action"], action);
    }
    assert_eq!(read(&config)["mcpServers"]["web"]["env"]["MINE"], "kept");
}

#[test]
fn a_variable_that_is_not_set_and_a_secret_with_via_are_refused() {
    let (scratch, server) = (Scratch::new(), own_server());
    let url = format!("--url http://127.0.0.1:{}/mcp", server.port);
    let err = run(&scratch, &format!("connect web {url} --header-env A=secret-1")).exits(2).err;
    assert!(err.contains("--header-env A is not set") && !err.contains("secret-"), "{err}");

    let install = |flags: &str| run(&scratch, &format!("install web --config mcp.json {flags}"));
    let refuses = |flags: &str| {
        let err = install(flags).exits(1).err;
        assert!(err.contains("with --header-env") && !err.contains("secret-"), "{err}");
    };
    refuses(&format!("{url} --header A:secret-1 --via ssh --dry-run"));
    install(&format!("{url} --header A:secret-1")).exits(0);
    refuses("--via ssh --dry-run");
    install(&format!("{url} --header-env A=KEY --via ssh --name far --dry-run")).exits(0);
}

#[test]
fn a_command_takes_the_url_from_the_entries_of_the_app() {
    let (scratch, server) = (Scratch::new(), own_server());
    let url = format!("--url http://127.0.0.1:{}/mcp", server.port);
    let install = |flags: &str| run(&scratch, &format!("install web {flags}")).exits(0);
    let refusal = || run(&scratch, "call web echo").exits(1).err;
    assert!(refusal().contains("add --url"));

    // The entry in a project's file is not used.
    install(&format!("{url} --config mcp.json"));
    assert!(refusal().contains("Add --url"));

    install(&format!("{url} --header A:secret-1 --client cursor"));
    server.seen.lock().unwrap().text.clear();
    assert_eq!(run(&scratch, "call web echo").exits(0).out, "served\n");
    assert!(server.text().contains("a: secret-1\r"));
    assert_eq!(run(&scratch, "tools web --json").exits(0).json()["connected"], true);

    // The entry's secret goes to no URL that the command names.
    let other = own_server();
    run(&scratch, &format!("call web echo --url http://127.0.0.1:{}/mcp", other.port)).exits(0);
    assert!(!other.text().contains("secret-"));

    install(&format!("--url http://127.0.0.1:{}/mcp --client codex", other.port));
    assert!(refusal().contains("Choose with --url"));

    // A variable of the shell is sent only if the command names it.
    run(&scratch, "uninstall web --client cursor --client codex").exits(0);
    install(&format!("{url} --header-env A=KEY --client cursor"));
    assert!(refusal().contains("reads the variable KEY. Set that variable here, and repeat --url"));
}

#[test]
fn a_header_that_is_given_anew_replaces_the_old_one_whichever_flag_set_it() {
    let (scratch, server) = (Scratch::new(), own_server());
    let url = format!("http://127.0.0.1:{}/mcp", server.port);
    for (flags, expected) in [
        (
            "--header A:x --header B:y",
            "--header-env A=GANGWAY_SECRET_1 --header-env B=GANGWAY_SECRET_2",
        ),
        ("--header-env a=VAR", "--header-env B=GANGWAY_SECRET_1 --header-env a=VAR"),
        ("--header A:z", "--header-env A=GANGWAY_SECRET_1"),
        ("--bearer-env TOKEN", "--header-env A=GANGWAY_SECRET_1 --bearer-env TOKEN"),
        ("--header Authorization:t", "--header-env Authorization=GANGWAY_SECRET_1"),
    ] {
        run(&scratch, &format!("install web --config mcp.json --url {url} {flags}")).exits(0);
        let config = std::fs::read(scratch.path().join("mcp.json")).unwrap();
        let config: serde_json::Value = serde_json::from_slice(&config).unwrap();
        let (entry, args) =
            (&config["mcpServers"]["web"], format!("connect web --url {url} {expected}"));
        assert_eq!(entry["args"], serde_json::json!(args.split(' ').collect::<Vec<_>>()));
        let secrets = entry["env"].to_string().matches("GANGWAY_SECRET").count();
        assert_eq!(secrets, expected.matches("GANGWAY_SECRET").count(), "{entry}");
    }
}
