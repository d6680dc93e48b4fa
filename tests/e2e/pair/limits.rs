//! The size limit, and back-pressure.

use std::io::Write;

use gangway_bridge::GrantOptions;
use gangway_protocol::limits::DEFAULT_MAX_MESSAGE;
use gangway_tests::wire::{assert_fails, call, content, reply, request, text};
use gangway_tests::{Scratch, TestBridge};
use serde_json::json;

/// A line of exactly `size` bytes, with its id last, as the TypeScript SDK writes it.
fn sized(head: &str, id: u32, size: usize) -> String {
    let (head, tail) =
        (format!(r#"{{{head}:{{"id":0,"x":""#), format!(r#""}},"jsonrpc":"2.0","id":{id}}}"#));
    format!("{head}{}{tail}", "x".repeat(size - head.len() - tail.len()))
}

const CALL: &str = r#""method":"tools/call","params""#;
const RESULT: &str = r#""result""#;

#[test]
fn the_default_limit_is_exact_in_both_directions() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    assert_eq!(DEFAULT_MAX_MESSAGE, 10 * 1024 * 1024 - 128 * 1024);
    child.send(sized(CALL, 1, DEFAULT_MAX_MESSAGE + 1));
    assert_fails(&child.reply_to(1), "not_sent", "too large");
    child.send(sized(CALL, 2, DEFAULT_MAX_MESSAGE));
    assert_eq!(app.line().unwrap().len(), DEFAULT_MAX_MESSAGE);
    child.send(call(3, "x", json!({})));
    app.recv();
    app.send(sized(RESULT, 2, DEFAULT_MAX_MESSAGE + 1));
    assert_fails(&child.reply_to(2), "unknown", "--max-message");
    app.send(sized(RESULT, 3, DEFAULT_MAX_MESSAGE));
    assert_eq!(child.line().unwrap().len(), DEFAULT_MAX_MESSAGE);
}

#[test]
fn a_raised_limit_reaches_the_managed_child() {
    let scratch = Scratch::new();
    let bridge = TestBridge::with(&scratch, |builder| builder.max_message(12 << 20));
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    child.send(sized(CALL, 1, 11 << 20));
    assert_eq!(app.line().unwrap().len(), 11 << 20);
    app.send(sized(RESULT, 1, 11 << 20));
    assert_eq!(child.line().unwrap().len(), 11 << 20);
}

#[test]
fn whichever_end_has_the_lower_limit_fails_only_that_message() {
    for (at_bridge, at_child) in [(2000, "100000"), (100_000, "2000")] {
        let scratch = Scratch::new();
        let bridge = TestBridge::with(&scratch, |builder| builder.max_message(at_bridge));
        let mut child = scratch.connect(&["--max-message", at_child]);
        let mut app = bridge.accept();
        child.send(call("bystander", "x", json!({})));
        let bystander = app.recv();

        child.send(sized(CALL, 1, 50_000));
        assert_fails(&child.recv(), "not_sent", "limit of 2000 bytes");
        child.send(call(2, "x", json!({})));
        app.recv();
        app.send(sized(RESULT, 2, 50_000));
        assert_fails(&child.recv(), "unknown", "limit of 2000 bytes");

        app.send(sized(r#""method":"sampling/createMessage","params""#, 3, 50_000));
        assert!(text(&app.reply_to(3)).contains("too large"));
        app.send(request(4, "roots/list", json!({})));
        let question = child.recv();
        child.send(sized(RESULT, question["id"].as_u64().unwrap() as u32, 50_000));
        assert!(text(&app.reply_to(4)).contains("too large"));

        app.send(reply(&bystander, content("fine")));
        assert_eq!(text(&child.recv()), "fine");
    }
}

#[test]
fn neither_direction_blocks_the_other() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    let (mut to_child, mut to_app) = (child.take_writer(), app.take_writer());
    let log = sized(r#""method":"notifications/message","params""#, 0, 1 << 20)
        .replace(r#","id":0}"#, "}");
    std::thread::scope(|scope| {
        // The client reads none of 40 MiB, and its requests still arrive.
        let flood = scope.spawn(|| (0..40).for_each(|_| writeln!(to_app, "{log}").unwrap()));
        for id in 0..20 {
            writeln!(to_child, "{}", sized(CALL, id, 1 << 20)).unwrap();
            assert_eq!(app.line().unwrap().len(), 1 << 20);
        }
        assert!(!flood.is_finished(), "40 MiB were buffered");
        (0..40).for_each(|_| assert_eq!(child.line().unwrap(), log));
    });
    std::thread::scope(|scope| {
        // The app reads none of 40 MiB, and its replies still arrive.
        let flood = scope.spawn(|| {
            (20..60).for_each(|id| writeln!(to_child, "{}", sized(CALL, id, 1 << 20)).unwrap())
        });
        for id in 0..20 {
            writeln!(to_app, "{}", sized(RESULT, id, 1 << 20)).unwrap();
            assert_eq!(child.line().unwrap().len(), 1 << 20);
        }
        assert!(!flood.is_finished(), "40 MiB were buffered");
        (20..60).for_each(|_| assert_eq!(app.line().unwrap().len(), 1 << 20));
    });
}

#[test]
fn a_child_that_leaves_is_noticed_while_the_app_does_not_read() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let mut child = scratch.connect(&[]);
    let unread = bridge.connection();
    (0..3).for_each(|id| child.send(sized(CALL, id, 400_000)));
    child.ask(request("fence", "gangway/fence", json!({})));
    child.kill();
    bridge.wait(unread.closed());
    assert_eq!(bridge.status().connections.len(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_child_gives_back_the_memory_of_large_messages_of_any_size() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    let mut allocated_after = |size| {
        // The small call shows that the child has finished with the large one.
        for size in [size, 100] {
            child.send(sized(CALL, 1, size));
            app.line().unwrap();
            app.send(sized(RESULT, 1, size));
            assert_eq!(child.line().unwrap().len(), size);
        }
        gangway_tests::usage::allocated(child.pid())
    };
    let before = allocated_after(100);
    for mebibytes in [9, 6, 2, 8, 4] {
        let after = allocated_after(mebibytes << 20);
        assert!(after < before + 1536, "{before} KiB, and {after} after {mebibytes} MiB");
    }
}

/// The child's data memory is capped at 64 MiB, a sixteenth of the line's size.
#[cfg(target_os = "linux")]
#[test]
fn a_gigabyte_line_and_deep_nesting_are_answered_under_a_memory_cap() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let mut command = scratch.command("sh");
    command.args(["-c", r#"ulimit -d 65536 && exec "$0" connect lab"#]);
    let mut child = gangway_tests::Process::start(command.arg(gangway_tests::binary("gangway")));
    let mebibyte = vec![b'x'; 1 << 20];
    child.write(br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"x":""#);
    (0..11).for_each(|_| child.write(&mebibyte));
    // The answer comes as soon as the limit is passed, with the line still open.
    assert_fails(&child.recv(), "not_sent", "too large");
    (11..1024).for_each(|_| child.write(&mebibyte));
    child.send("");
    child.send(format!(
        r#"{{"jsonrpc":"2.0","id":2,"method":"m","params":{{"x":{}"#,
        "[".repeat(100_000)
    ));
    assert_fails(&child.recv(), "not_sent", "nested more than 1000 levels");
    crate::echo(&mut child);
}

#[test]
fn a_link_carries_more_than_its_buffers_hold_in_both_directions_at_once() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let mut child = scratch.connect(&[]);
    crate::echo(&mut child);
    let words = |id: usize| id.to_string().repeat([3_000_000, 10, 200_000][id % 3]);
    let mut input = child.take_writer();
    std::thread::scope(|scope| {
        let send = |id| writeln!(input, "{}", call(id, "echo", json!({"text": words(id)})));
        scope.spawn(|| (0..9).try_for_each(send).unwrap());
        (0..9).for_each(|id| assert!(text(&child.reply_to(id)) == words(id), "{id}"));
    });
}
