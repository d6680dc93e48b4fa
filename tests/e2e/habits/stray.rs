//! Stray output that looks like a message, interrupts a message, or is larger than any message.

use gangway_tests::Scratch;
use gangway_tests::wire::{Era, assert_fails, call, content, notification, reply, request, text};
use serde_json::{Value, json};

use crate::{OBSERVE, Played, assert_reads, client, serve};

#[test]
fn the_log_of_the_clients_answer_is_not_the_calls_result() {
    let answers = [
        ("result", json!({"roots": [{"uri": "file:///a"}]}), "1 roots"),
        ("result", json!({}), "0 roots"),
        ("error", json!({"code": -1, "message": "no"}), "0 roots"),
    ];
    for habit in ["logs-input", "echoes-input", "echoes-answers", "respells-answers"] {
        // Rotate the answers, so that each kind gets a turn as the first one that a new bridge
        // sees.
        for first in 0..answers.len() {
            let scratch = Scratch::new();
            let app = serve(&scratch, OBSERVE, habit);
            for mut child in [scratch.managed(app.spawn()), scratch.connect(&[])] {
                child.open(Era::Legacy);
                for (id, (key, answer, result)) in (1..4).zip(answers.iter().cycle().skip(first)) {
                    child.send(call(id, "ask", json!({})));
                    let question = child.method("roots/list");
                    child.send(json!({"jsonrpc": "2.0", "id": question["id"], *key: answer}));
                    assert_eq!(text(&child.reply_to(id)), *result, "{habit}");
                }
                assert_eq!(child.finish(), [Value::Null; 0], "{habit}");
            }
        }
    }
}

#[test]
fn the_clients_own_requests_and_notifications_do_not_come_back() {
    for era in Era::BOTH {
        let scratch = Scratch::new();
        let app = serve(&scratch, OBSERVE, "echoes-input");
        for mut child in [scratch.managed(app.spawn()), scratch.connect(&[])] {
            child.open(era);
            assert_reads(&mut child, era, 1);
            child.send(notification("notifications/x", json!({"a": 1})));
            child.send(notification("notifications/progress", json!({"progressToken": 1})));
            child.ask(era.request(2, "ping", json!({})));
            assert_eq!(child.ask(era.request(3, "x/other", json!({})))["error"]["code"], -32601);
            assert_eq!(child.finish(), [Value::Null; 0]);
        }
    }
}

#[test]
fn a_server_may_pass_the_clients_answer_on_as_its_reply() {
    let mut played = Played::new();
    played.call(1);
    played.child.send(request(2, "x/roots", json!({})));
    played.app.method("x/roots");
    let answers =
        [(1, "error", json!({"code": -1, "message": "no"})), (2, "result", json!({"roots": []}))];
    for (id, key, answer) in &answers {
        played.app.send(request(*id, "roots/list", json!({})));
        let question = played.child.method("roots/list");
        played.child.send(json!({"jsonrpc": "2.0", "id": question["id"], *key: answer}));
        let answer = played.app.reply_to(*id);
        played.app.send(answer);
    }
    for (id, key, answer) in answers {
        assert_eq!(played.child.reply_to(id)[key], answer);
    }
}

#[test]
fn a_draft_behind_a_label_gives_way_to_the_true_reply() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[], "logs-drafts");
    let mut child = scratch.managed(app.spawn());
    child.open(Era::Legacy);
    for id in 1..3 {
        let reply = child.ask(call(id, "read", json!({"text": "true", "delay": 1300})));
        assert_eq!(text(&reply), "true é");
    }
}

#[test]
fn a_draft_that_was_delivered_is_the_last_on_any_link() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[], "logs-drafts");
    let mut children = [scratch.managed(app.spawn()), scratch.connect(&[])];
    let slow = |id| call(id, "read", json!({"text": "true", "delay": 6500}));
    children[0].open(Era::Legacy);
    children[0].ask(slow(1));
    // The server answers this after the true reply.
    children[0].ask(request(2, "ping", json!({})));
    children[1].open(Era::Legacy);
    children.iter_mut().for_each(|child| child.send(slow(3)));
    for child in &mut children {
        assert_eq!(text(&child.reply_to(3)), "true é");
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
fn a_reply_behind_a_label_counts_if_no_other_follows() {
    let mut played = Played::new();
    let call = played.call(1);
    played.app.send(format!("Solving: {}", reply(&call, content("only copy"))));
    assert_eq!(text(&played.child.reply_to(1)), "only copy");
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
    let large = reply(&calls[0], content("x".repeat(66 << 20)));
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
