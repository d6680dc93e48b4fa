//! Servers that take only one type of id, or give an id back in another.

use gangway_bridge::{GrantOptions, Permission};
use gangway_protocol::mcp::SUBSCRIPTION_ID;
use gangway_tests::Scratch;
use gangway_tests::wire::{Era, assert_fails, call, cancel, content, reply, request, text};
use serde_json::{Value, json};

use crate::{OBSERVE, Played, assert_reads, await_catalog, client, restart, serve};

#[test]
fn a_server_that_ignores_string_ids_sees_none() {
    for era in Era::BOTH {
        let scratch = Scratch::new();
        let app = serve(&scratch, OBSERVE, "integer-ids");
        let mut child = client(&scratch, era);
        assert_reads(&mut child, era, 1);
        await_catalog(&scratch, "readOnlyHint");
        let _app = restart(&scratch, app, OBSERVE, "integer-ids");
        assert_reads(&mut child, era, 2);
        let ids: Vec<_> = scratch.journal().iter().map(|it| it["message"]["id"].clone()).collect();
        assert!(!ids.iter().any(Value::is_string), "{ids:?}");
    }
}

#[test]
fn a_substitute_for_a_cancelled_id_is_an_integer_too() {
    let mut played = Played::new();
    played.call(1);
    played.child.send(cancel(1));
    let again = played.call(1);
    assert!(again["id"].is_i64() && again["id"] != 1, "{again}");
    played.app.send(reply(&json!({"id": 1}), content("late")));
    played.app.send(reply(&again, content("right")));
    assert_eq!(text(&played.child.reply_to(1)), "right");
}

#[test]
fn a_client_that_learns_an_id_of_the_gates_cannot_use_it() {
    let mut played =
        Played::with(GrantOptions::new().permission(Permission::Observe), "2025-11-25");
    played.child.send(call(1, "write", json!({})));
    let listing = played.app.method("tools/list");
    let id = listing["id"].as_i64().unwrap();
    for id in [json!(id), json!(id.to_string())] {
        assert_fails(&played.child.ask(request(id, "x/echo", json!({}))), "not_sent", "id");
    }
    // A reply under the gate's id could now be meant for the client, so the gate distrusts it and
    // asks again under another id.
    let lie = json!({"tools": [{"name": "write", "annotations": {"readOnlyHint": true}}]});
    played.app.send(reply(&listing, lie));
    let again = crate::answer(&mut played.app, "tools/list", json!({"tools": [{"name": "write"}]}));
    assert!(again["id"].is_string());
    assert_fails(&played.child.reply_to(1), "not_sent", "observe mode");
}

#[test]
fn an_id_that_comes_back_in_quotes_reaches_its_request() {
    for era in Era::BOTH {
        let scratch = Scratch::new();
        let app = serve(&scratch, OBSERVE, "quotes-ids");
        let mut child = client(&scratch, era);
        let params = json!({"name": "read", "_meta": {"progressToken": 5}});
        assert_eq!(text(&child.ask(era.request(1, "tools/call", params))), " é");
        assert_eq!(child.method("notifications/progress")["params"]["progressToken"], 5);
        let _app = restart(&scratch, app, OBSERVE, "quotes-ids");
        assert_reads(&mut child, era, 2);
    }
}

#[test]
fn a_subscription_id_that_comes_back_in_quotes_reaches_its_stream() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[], "quotes-ids");
    for mut child in [scratch.managed(app.spawn()), scratch.connect(&[])] {
        let filter = json!({"notifications": {"toolsListChanged": true}});
        child.send(Era::Modern.request(7, "subscriptions/listen", filter));
        let acknowledged = child.method("notifications/subscriptions/acknowledged");
        assert_eq!(acknowledged["params"]["_meta"][SUBSCRIPTION_ID], 7);
    }
}

#[test]
fn a_type_is_not_forgiven_where_another_request_could_be_meant() {
    let mut played = Played::new();
    let (number, digits) = (played.call(7), played.call("7"));
    played.app.send(reply(&digits, content("digits")));
    played.app.send(reply(&digits, content("digits again")));
    played.app.send(reply(&number, content("number")));
    assert_eq!(text(&played.child.reply_to("7")), "digits");
    assert_eq!(text(&played.child.reply_to(7)), "number");
    assert_eq!(played.drain(), [Value::Null; 0]);
}
