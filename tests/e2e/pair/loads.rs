//! What a child does under ten times the usual load.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use gangway_protocol::mcp::CLIENT_CAPABILITIES;
use gangway_tests::wire::{
    Era, assert_fails, call, content, initialize, notification, reply, request, text,
};
use gangway_tests::{FakeBridge, Peer, Process, Scratch, binary, eventually};
use serde_json::{Value, json};

/// A child whose data memory is capped at 96 MiB. Parsed into a tree, a message of [`with_objects`]
/// would take seven times that.
fn capped_child(scratch: &Scratch) -> Process {
    let mut command = scratch.command("sh");
    command.args(["-c", r#"ulimit -d 98304 && exec "$0" connect lab"#]);
    Process::start(command.arg(binary("gangway")))
}

/// The message, with 8 MB of small objects in place of the string `OBJECTS`.
fn with_objects(message: &Value) -> String {
    let objects = format!("[{}]", [r#"{"a":1}"#].repeat(1_000_000).join(","));
    message.to_string().replace(r#""OBJECTS""#, &objects)
}

/// The next line with this method. It is left unparsed, so that the test builds no large tree.
fn line_of(app: &mut Peer, method: &str) -> String {
    let method = format!(r#""method":"{method}""#);
    std::iter::from_fn(|| app.line()).find(|line| line.contains(&method)).unwrap()
}

fn id_of(line: &str) -> Value {
    let id = gangway_protocol::wire::envelope::member(line, "id").unwrap();
    json!({"id": serde_json::from_str::<Value>(id).unwrap()})
}

fn opening(capabilities: Value) -> Value {
    let server = json!({"name": "lab", "version": "1"});
    json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": server})
}

#[test]
fn an_initialize_of_a_million_objects_is_relayed_and_restored_whole_under_a_memory_cap() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut child = capped_child(&scratch);
    let mut hello = initialize(0, "2025-11-25");
    hello["params"]["capabilities"]["more"] = "OBJECTS".into();
    let welcome = |app: &mut Peer| {
        let asked = line_of(app, "initialize");
        assert_eq!(asked.matches(r#"{"a":1}"#).count(), 1_000_000);
        app.send(with_objects(&reply(&id_of(&asked), opening(json!({"more": "OBJECTS"})))));
    };

    let mut app = bridge.accept();
    child.send(with_objects(&hello));
    welcome(&mut app);
    assert_eq!(child.line().unwrap().matches(r#"{"a":1}"#).count(), 1_000_000);
    child.send(notification("notifications/initialized", json!({})));
    child.send(call(1, "x", json!({})));
    app.method("tools/call");
    drop(app);
    assert_fails(&child.reply_to(1), "unknown", "may have run");

    child.send(call(2, "x", json!({})));
    let mut app = bridge.accept();
    welcome(&mut app);
    let asked = app.method("tools/call");
    app.send(reply(&asked, content("fine")));
    assert_eq!(text(&child.reply_to(2)), "fine");
}

#[test]
fn a_meta_of_a_million_objects_is_relayed_whole_under_a_memory_cap() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut child = capped_child(&scratch);
    let mut app = bridge.accept();
    let mut large = Era::Modern.call(1, "x", json!({}));
    large["params"]["_meta"][CLIENT_CAPABILITIES]["more"] = "OBJECTS".into();
    child.send(with_objects(&large));
    let asked = line_of(&mut app, "tools/call");
    assert_eq!(asked.matches(r#"{"a":1}"#).count(), 1_000_000);
    app.send(reply(&id_of(&asked), content("fine")));
    assert_eq!(text(&child.reply_to(1)), "fine");
}

#[test]
fn a_child_whose_debug_log_nobody_reads_goes_on_and_ends_at_a_signal() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut command = scratch.gangway(&["connect", "lab"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.env("GANGWAY_LOG", "debug").spawn().unwrap();
    let mut client = Peer::new(child.stdout.take().unwrap(), child.stdin.take().unwrap());
    let mut app = bridge.accept();
    client.send(call(1, "x", json!({})));
    let asked = app.method("tools/call");
    // The child logs a line for each stray reply. Together those lines fill the stderr pipe and the
    // child's log queue.
    let stray = format!("{}\n", reply(&json!({"id": "nobody's"}), json!({})));
    app.write(stray.repeat(30_000).as_bytes());
    app.send(reply(&asked, content("fine")));
    assert_eq!(text(&client.reply_to(1)), "fine");

    gangway_tests::pids::signal(child.id(), rustix::process::Signal::TERM);
    eventually("the child exits", || child.try_wait().unwrap().is_some());
    let log = io::read_to_string(child.stderr.take().unwrap()).unwrap();
    assert!((100..30_000).contains(&log.matches("nobody waits").count()), "{log:.500}");
}

/// Sends 60,000 calls to an app that answers none, and ends stdin once the app has them all.
fn end_stdin_with_calls_in_flight(mut stdin: impl Write + Send, mut app: Peer) -> Peer {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let calls = (0..60_000).map(|id| format!("{}\n", call(id, "x", json!({}))));
            stdin.write_all(calls.collect::<String>().as_bytes()).unwrap();
        });
        (0..60_000).for_each(|_| drop(line_of(&mut app, "tools/call")));
    });
    app
}

#[test]
fn at_the_end_of_stdin_a_client_that_reads_gets_each_of_60_000_answers() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut command = scratch.gangway(&["connect", "lab"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _app = end_stdin_with_calls_in_flight(child.stdin.take().unwrap(), bridge.accept());
    let output = child.wait_with_output().unwrap();
    let mut ids: Vec<_> = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map(|answer| answer.unwrap()["id"].as_u64().unwrap())
        .collect();
    ids.sort_unstable();
    assert!(ids.iter().copied().eq(0..60_000), "{} answers", ids.len());
}

#[test]
fn at_the_end_of_stdin_a_client_that_reads_too_late_finds_whole_lines_only() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut command = scratch.gangway(&["connect", "lab"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _app = end_stdin_with_calls_in_flight(child.stdin.take().unwrap(), bridge.accept());
    eventually("the child exits", || child.try_wait().unwrap().is_some());
    let mut output = String::new();
    child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    assert!(output.ends_with('\n'));
    for line in output.lines() {
        assert_fails(&serde_json::from_str(line).unwrap(), "unknown", "may have run");
    }
}

#[test]
fn the_catalog_is_written_only_when_a_list_differs_and_holds_its_last_state() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let list = |app: &mut Peer, tool: &str| {
        let asked = app.method("tools/list");
        app.send(reply(&asked, json!({"tools": [{"name": tool, "inputSchema": {}}]})));
    };
    let connect = || {
        let (mut child, mut app) = (scratch.connect(&[]), bridge.accept());
        child.send(initialize(0, "2025-11-25"));
        let asked = app.method("initialize");
        app.send(reply(&asked, opening(json!({"tools": {"listChanged": true}}))));
        child.reply_to(0);
        child.send(notification("notifications/initialized", json!({})));
        list(&mut app, "first");
        (child, app)
    };
    let changed = notification("notifications/tools/list_changed", json!({}));
    let saved_with = |tool: &str| {
        let files = fs::read_dir(scratch.home().join("apps/lab/catalog")).into_iter().flatten();
        let holds = |path: &_| fs::read_to_string(path).is_ok_and(|it| it.contains(tool));
        files.map(|file| file.unwrap().path()).find(holds)
    };
    connect().0.finish();
    let path = saved_with("first").unwrap();
    // While the file is open, no new file can get its inode number.
    let written = File::open(&path).unwrap();

    let (mut child, mut app) = connect();
    app.send(&changed);
    list(&mut app, "first");
    child.send(request(1, "ping", json!({})));
    let asked = app.method("ping");
    app.send(reply(&asked, json!({})));
    child.reply_to(1);
    child.finish();
    assert_eq!(path.metadata().unwrap().ino(), written.metadata().unwrap().ino());

    let (_child, mut app) = connect();
    (0..100).for_each(|_| app.send(&changed));
    list(&mut app, "last");
    eventually("the last state is saved", || saved_with("last").is_some());
}

#[test]
fn an_app_that_starts_among_many_instances_is_found_by_a_waiting_child() {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.record().parent().unwrap()).unwrap();
    let add_instance =
        |number| File::create(scratch.record().with_file_name(format!("{number}.lock"))).unwrap();
    (0..50).for_each(|number| drop(add_instance(number)));
    let mut child = scratch.connect(&[]);
    child.open(Era::Legacy);
    child.ask(request(1, "tools/list", json!({})));
    // After this change the child pauses before it reads the folder again. The app's record appears
    // during that pause.
    add_instance(50);
    let _app = scratch.lab(&[]);
    child.method("notifications/tools/list_changed");
    assert_eq!(text(&child.ask(call(2, "echo", json!({"text": "found"})))), "found");
}
