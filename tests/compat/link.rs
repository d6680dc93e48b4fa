//! What passes on a link between a child and a bridge of different versions.

use gangway_tests::wire::{Era, assert_fails, cancel, names, text};
use gangway_tests::{eventually, finish};
use serde_json::{Value, json};

use crate::{assert_reaches, both_ways, both_ways_and_eras, external, managed, serve};

#[test]
fn lists_and_calls_pass() {
    both_ways_and_eras(|children, apps, era| {
        let app = apps.lab(&[]);
        for mut child in [managed(children, &app, era), external(children, era)] {
            let list = child.ask(era.request(1, "tools/list", json!({})));
            assert!(names(&list, "tools").contains(&"echo"), "{list}");
            assert_reaches(&mut child, era, &app);
            for words in ["a \"quote\"\n\u{2028}⚓".to_owned(), "x".repeat(3 << 20)] {
                let reply = child.ask(era.call(2, "echo", json!({"text": words})));
                assert!(text(&reply) == words, "{:.300}", reply.to_string());
                assert_eq!(reply["result"]["resultType"] == "complete", era == Era::Modern);
            }
            let refused = child.ask(era.request(3, "no/such/method", json!({})));
            assert_eq!(refused["error"]["code"], -32601);
            assert_eq!(child.finish(), [Value::Null; 0]);
        }
    });
}

#[test]
fn a_cancellation_reaches_the_app() {
    both_ways_and_eras(|children, apps, era| {
        let app = apps.lab(&[]);
        for mut child in [managed(children, &app, era), external(children, era)] {
            let before = apps.calls("hang").len();
            child.send(era.call(1, "hang", json!({})));
            eventually("the call arrives", || apps.calls("hang").len() > before);
            let call = &apps.calls("hang")[before];
            child.send(cancel(1));
            let cancels_it = |entry: &Value| {
                entry["connection"] == call["connection"]
                    && entry["message"] == cancel(call["message"]["id"].clone())
            };
            eventually("the cancellation arrives", || apps.journal().iter().any(cancels_it));
            assert_eq!(child.finish(), [Value::Null; 0]);
        }
    });
}

#[test]
fn a_goodbye_is_understood_and_the_last_reply_survives_it() {
    both_ways_and_eras(|children, apps, era| {
        let mut app = apps.lab(&[]);
        let mut child = managed(children, &app, era);
        assert_eq!(text(&child.ask(era.call(1, "quit", json!({})))), "done");
        assert!(app.wait().success());
        assert_fails(&child.ask(era.call(2, "write", json!({}))), "not_sent", "Lab: the app quit");
    });
}

#[test]
fn a_hosted_servers_exit_is_explained() {
    both_ways_and_eras(|children, apps, era| {
        let app = serve(apps, &[], "lab", "--stdio");
        for mut child in [managed(children, &app, era), external(children, era)] {
            let reply = child.ask(era.call(1, "exit", json!({"code": 3})));
            assert_fails(&reply, "unknown", "exiting as asked");
        }
    });
}

/// Only today's version accepts a result of this size, so the older end has to fail the call.
#[test]
fn a_result_over_the_message_limit_fails_only_its_call() {
    both_ways_and_eras(|children, apps, era| {
        let app = serve(apps, &["--permission", "auto"], "lab", "--stdio");
        for mut child in [managed(children, &app, era), external(children, era)] {
            let large = child.ask(era.call(1, "big", json!({"bytes": 12 << 20})));
            assert_fails(&large, "unknown", "too large");
            assert_eq!(text(&child.ask(era.call(2, "echo", json!({"text": "hi"})))), "hi");
        }
    });
}

#[test]
fn the_gates_own_answers_pass() {
    both_ways_and_eras(|children, apps, era| {
        let flags = ["--permission", "observe", "--max-message", "65536"];
        let app = serve(apps, &flags, "lab", "--stdio");
        for mut child in [managed(children, &app, era), external(children, era)] {
            assert_fails(&child.ask(era.call(1, "write", json!({}))), "not_sent", "write");
            let large = child.ask(era.call(2, "big", json!({"bytes": 100_000})));
            assert_fails(&large, "unknown", "too large");
            assert_eq!(text(&child.ask(era.call(3, "echo", json!({"text": "hi"})))), "hi");
        }
    });
}

#[test]
fn a_refusal_in_the_handshake_is_understood() {
    both_ways(|children, apps| {
        let app = apps.lab(&[]);
        let mut spawn = app.spawn().clone();
        spawn["env"]["GANGWAY_TOKEN"] = "0".repeat(64).into();
        let mut child = children.managed(&spawn);
        assert_eq!(child.wait().code(), Some(1));
        child.await_stderr("Not connected to Lab");
        child.await_stderr("token");
        assert_eq!(apps.connections(app.pid()), 0);
    });
}

#[test]
fn the_commands_reach_the_app() {
    both_ways(|children, apps| {
        let _app = apps.lab(&[]);
        let run = |args: &[&str]| finish(&mut children.gangway(args)).exits(0);
        assert_eq!(run(&["call", "lab", "echo", r#"{"text": "hi"}"#]).out, "hi\n");
        assert_eq!(run(&["tools", "lab", "--json"]).json()["connected"], true);
        assert_eq!(run(&["doctor", "lab", "--json"]).json()["ok"], true);
    });
}
