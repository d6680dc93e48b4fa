//! Stray output that looks like a message, cuts one, or is larger than any.

use gangway_tests::Scratch;
use gangway_tests::wire::{Era, assert_fails, call, content, reply, request, text};
use serde_json::{Value, json};

use crate::{OBSERVE, Played, assert_reads, client, serve};

#[test]
fn the_log_of_the_clients_answer_is_not_the_calls_result() {
    let scratch = Scratch::new();
    let app = serve(&scratch, OBSERVE, "logs-input");
    for mut child in [scratch.managed(app.spawn()), scratch.connect(&[])] {
        child.open(Era::Legacy);
        for (id, answer) in [(1, json!({"roots": [{"uri": "file:///a"}]})), (2, json!({}))] {
            child.send(call(id, "ask", json!({})));
            let question = child.method("roots/list");
            child.send(reply(&question, answer));
            assert_eq!(text(&child.reply_to(id)), format!("{} roots", 2 - id));
        }
        child.send(call(3, "ask", json!({})));
        let id = child.method("roots/list")["id"].take();
        child.send(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -1, "message": "no"}}));
        assert_eq!(text(&child.reply_to(3)), "0 roots");
        assert_eq!(child.finish(), [Value::Null; 0]);
    }
}

#[test]
fn the_log_of_the_servers_output_doubles_no_question_and_no_reply() {
    for habit in ["logs-output", "logs-sent", "logs-upstream"] {
        let scratch = Scratch::new();
        let _app = serve(&scratch, OBSERVE, habit);
        let mut child = client(&scratch, Era::Legacy);
        child.send(call(1, "ask", json!({})));
        let question = child.method("roots/list");
        child.send(reply(&question, json!({"roots": []})));
        assert_eq!(text(&child.reply_to(1)), "0 roots");
        let params = json!({"name": "read", "_meta": {"progressToken": 1}});
        assert_eq!(text(&child.ask(request(2, "tools/call", params))), " é");
        child.method("notifications/progress");
        assert_eq!(child.finish(), [Value::Null; 0], "{habit}");
    }
}

#[test]
fn a_reply_behind_a_label_counts_only_until_the_server_shows_that_it_logs() {
    let mut played = Played::new();
    let calls = [played.call(1), played.call(2), played.call(3)];
    played.app.send(format!("Solving: {}", reply(&calls[0], content("only copy"))));
    assert_eq!(text(&played.child.reply_to(1)), "only copy");

    played.app.send(format!("to upstream: {}", calls[1]));
    played.app.send(format!("from upstream: {}", reply(&calls[1], content("upstream"))));
    // This fails a second later, when a reply behind a label would have been delivered.
    played.app.send(r#"{"jsonrpc":"2.0","id":3,"result":{"#);
    assert_fails(&played.child.reply_to(3), "unknown", "line break");
    played.app.send(reply(&calls[1], content("true")));
    assert_eq!(text(&played.child.reply_to(2)), "true");
}

#[test]
fn a_reply_that_a_line_break_cuts_fails_its_own_call() {
    let orders = [
        r#"{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"4|2"}]}}"#,
        r#"{"result":{"content":[{"type":"text","text":"4|2"}]},"jsonrpc":"2.0","id":1}"#,
    ];
    for line in orders {
        for (before, between) in [("Solving...", "\n"), ("", "\n"), ("", "done {50%}\n")] {
            let mut played = Played::new();
            let (_, other) = (played.call(1), played.call(2));
            played.app.send(format!("{before}{}", line.replace('|', between)));
            assert_fails(&played.child.reply_to(1), "unknown", "line break");
            played.app.send(reply(&other, content("whole")));
            assert_eq!(text(&played.child.reply_to(2)), "whole");
        }
    }
}

#[test]
fn the_start_of_a_reply_in_the_log_does_not_fail_a_call_that_is_answered() {
    let mut played = Played::new();
    let line = reply(&played.call(1), content("42")).to_string();
    played.app.send(format!("sending {}...\n{line}", &line[..50]));
    assert_eq!(text(&played.child.reply_to(1)), "42");
    assert_eq!(played.drain(), [Value::Null; 0]);
}

#[test]
fn eleven_megabytes_of_text_cost_no_reply() {
    let flood = "Solving. ".repeat(11 << 17);
    for ending in ["\n", ""] {
        let mut played = Played::new();
        let calls = [played.call(1), played.call(2)];
        played.app.send(format!("{flood}{ending}{}", reply(&calls[0], content("first"))));
        assert_eq!(text(&played.child.reply_to(1)), "first");
        played.app.send(format!("{}{flood}", reply(&calls[1], content("second"))));
        assert_eq!(text(&played.child.reply_to(2)), "second");
        assert_eq!(played.drain(), [Value::Null; 0]);
    }
}

#[test]
fn a_reply_that_is_too_large_does_not_take_the_next_one_with_it() {
    let mut played = Played::new();
    let calls = [played.call(1), played.call(2)];
    let large = reply(&calls[0], content("x".repeat(12 << 20)));
    played.app.send(format!("{large}{}", reply(&calls[1], content("second"))));
    assert_fails(&played.child.reply_to(1), "unknown", "too large");
    assert_eq!(text(&played.child.reply_to(2)), "second");
}

#[cfg(unix)]
#[test]
fn only_the_start_of_such_text_is_logged() {
    let scratch = Scratch::new();
    let mut command = scratch.command(gangway_tests::binary("gangway-bridge"));
    let script = r#"head -c 11000000 /dev/zero | tr '\0' x; exec "$0" tidy"#;
    command.args(["serve", "lab", "--json", "--", "sh", "-c", script]);
    let app = gangway_tests::App::start(command.arg(gangway_tests::binary("sloppy")));
    assert_reads(&mut client(&scratch, Era::Legacy), Era::Legacy, 1);
    app.await_stderr("xxxxxxxx");
    assert!(app.stderr().len() < 4096);
}

#[test]
fn messages_behind_content_length_headers_are_delivered() {
    let scratch = Scratch::new();
    let _app = serve(&scratch, OBSERVE, "content-length");
    assert_reads(&mut client(&scratch, Era::Legacy), Era::Legacy, 1);
}

#[test]
fn a_pretty_printed_reply_fails_with_its_cause() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[], "pretty");
    let reply = scratch.managed(app.spawn()).ask(request(1, "ping", json!({})));
    assert_fails(&reply, "unknown", "pretty-prints");
}
