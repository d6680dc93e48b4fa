//! Framing, and input that is not what it should be.

use gangway_bridge::GrantOptions;
use gangway_tests::wire::{assert_fails, call, content, initialize, reply, text};
use gangway_tests::{FakeBridge, Scratch, TestBridge};
use serde_json::{Value, json};

use crate::echo;

#[test]
fn messages_pass_byte_for_byte_with_one_lf() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    let request = r#"{ "params":{"é":1.50,"n":123456789012345678901234567890,"s":"\u00e9😀"},"method":"x/future","id":"\u00e9", "jsonrpc":"2.0" }"#;
    for byte in format!("\u{feff}\r\n  \n\u{feff}{request}\r\n").as_bytes() {
        child.write(&[*byte]);
    }
    assert_eq!(app.line().unwrap(), request);
    let answer = r#"{"result":{"z":1e2, "a":[]},"jsonrpc":"2.0","id":"é"}"#;
    app.write(format!("\u{feff}{answer}\r\n\r\n").as_bytes());
    assert_eq!(child.line().unwrap(), answer);
}

#[test]
fn bad_input_gets_its_error_and_the_child_carries_on() {
    let scratch = Scratch::new();
    let app = scratch.lab(&[]);
    let deep = format!(
        r#"{{"jsonrpc":"2.0","method":"m","params":{{"x":{}{}}},"id":9}}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let cases: [(&[u8], i64, Value); 15] = [
        (b"hello", -32700, Value::Null),
        (b"\xff\xfe", -32700, Value::Null),
        (br#"{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":nope}}"#, -32700, json!(1)),
        (deep.as_bytes(), -32700, json!(9)),
        (br#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, -32600, Value::Null),
        (b"42", -32600, Value::Null),
        (br#"{"id":2,"method":"ping"}"#, -32600, json!(2)),
        (br#"{"jsonrpc":"2.0","id":3}"#, -32600, json!(3)),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":4,"method":7}"#, -32600, json!(4)),
        (br#"{"jsonrpc":"2.0","id":5,"method":"ping","params":[]}"#, -32600, json!(5)),
        (br#"{"jsonrpc":"2.0","id":6,"method":"ping","params":{"_meta":1}}"#, -32600, json!(6)),
        (br#"{"jsonrpc":"2.0","id":7,"method":"ping","method":"tools/call"}"#, -32600, json!(7)),
        (br#"{"jsonrpc":"2.0","id":8,"method":"ping","extra":1}"#, -32600, json!(8)),
        (
            br#"{"jsonrpc":"2.0","id":0,"method":"ping","params":{"_meta":{"progressToken":{}}}}"#,
            -32600,
            json!(0),
        ),
    ];
    for mut child in [scratch.managed(app.spawn()), scratch.connect(&[])] {
        for (line, code, id) in &cases {
            child.write(&[line, &b"\n"[..]].concat());
            let reply = child.recv();
            assert_eq!(
                (&reply["error"]["code"], reply.get("id")),
                (&json!(code), Some(id)),
                "{reply}"
            );
        }
        echo(&mut child);
        // From 2025-11-25 on, an unknown id is left out.
        child.ask(initialize(1, "2025-11-25"));
        child.send("hello");
        assert_eq!(child.recv().get("id"), None);
    }
    assert!(scratch.journal().iter().all(|entry| entry["message"]["method"] != "ping"));
}

#[test]
fn json_that_rmcp_would_ignore_is_refused_unless_the_app_opts_out() {
    let line = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"x","arguments":{"s":"\ud83d"}}}"#;
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (_, mut child, _app) = bridge.managed(&scratch, GrantOptions::new());
    child.send(line);
    assert_fails(&child.reply_to(1), "not_sent", "half of a surrogate pair");

    let bridge = TestBridge::with(&scratch, |builder| builder.instance("lax").strict_json(false));
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    child.send(line);
    assert_eq!(app.line().unwrap(), line);
}

#[test]
fn a_damaged_reply_fails_only_its_own_request() {
    let scratch = Scratch::new();
    let (real, fake) = (TestBridge::new(&scratch), FakeBridge::new(&Scratch::new()));
    let (_, child, app) = real.managed(&scratch, GrantOptions::new());
    // The bridge and the child each have to cope by themselves.
    for (mut child, mut app) in [(child, app), (scratch.managed(&fake.spawn()), fake.accept())] {
        (1..=5).for_each(|id| child.send(call(id, "x", json!({}))));
        let requests: Vec<_> = (1..=5).map(|_| app.recv()).collect();
        app.send(r#"{"result":{"x":NaN},"jsonrpc":"2.0","id":1}"#);
        app.write(b"{\"jsonrpc\":\"2.0\",\"id\":2,\"result\":{\"x\":\"\xff\"}}\n");
        app.send(r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"unknown notification"}}"#);
        app.send(r#"{"jsonrpc":"2.0","id":5}"#);
        app.send(reply(&requests[2], content("fine")));
        assert_fails(&child.recv(), "unknown", "not valid JSON");
        assert_eq!(child.recv()["result"]["x"], "\u{fffd}");
        assert_fails(&child.recv(), "unknown", "exactly one of");
        assert_eq!(text(&child.recv()), "fine");

        // This broken line has no id that says which call it answers, so the link is dropped and no
        // call hangs.
        app.send(r#"{"result":{"content":[{"type":"te"#);
        assert_fails(&child.reply_to(4), "unknown", "no readable id");
    }
}

#[test]
fn a_request_that_the_app_cannot_read_does_not_hang() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    child.send(call(1, "x", json!({})));
    app.recv();
    app.send(r#"{"jsonrpc":"2.0","error":{"code":-32600,"message":"Invalid request"}}"#);
    assert_fails(&child.recv(), "unknown", "could not read a request");
}

#[test]
fn a_servers_log_of_its_input_is_no_answer() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    child.send(call(0, "x", json!({})));
    let request = app.recv();
    app.send(gangway_tests::wire::request(0, "roots/list", json!({})));
    let question = child.recv();
    child.send(reply(&question, json!({"roots": []})));
    let answer = app.line().unwrap();
    app.send(format!("received: {request}\nreceived: {answer}"));
    app.send(reply(&request, content("real")));
    assert_eq!(text(&child.recv()), "real");
}
