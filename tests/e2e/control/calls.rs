//! The app sees each call from its start, gives reasons, and stops calls.

use std::sync::mpsc;

use gangway_bridge::{Approval, ApprovalRequest, Denial, GrantOptions, Permission, Withdrawal};
use gangway_tests::wire::{Era, assert_fails, call, cancel, content, reply, request, text};
use gangway_tests::{App, DEADLINE, Scratch, TestBridge, binary, eventually};
use serde_json::{Value, json};

use crate::{run, window};

/// A window whose approver denies a call that has the argument `deny`, approves one that has
/// `allow`, and leaves any other waiting. The receiver gets each prompt.
fn asking(scratch: &Scratch) -> (TestBridge, mpsc::Receiver<ApprovalRequest>) {
    let (sender, prompts) = mpsc::channel();
    let approver = move |request: ApprovalRequest| {
        let arguments = request.arguments.clone();
        let _ = sender.send(request);
        async move {
            match (arguments["deny"].as_str(), arguments["allow"] == true) {
                (Some(reason), _) => Err(Denial::new(reason).into()),
                (None, true) => Ok(Approval::Once),
                (None, false) => std::future::pending().await,
            }
        }
    };
    (window(scratch, "ran", |builder| builder.approver(approver)), prompts)
}

#[test]
fn the_reason_of_a_denial_reaches_the_model_as_text() {
    let scratch = Scratch::new();
    let (_bridge, _prompts) = asking(&scratch);
    let reason = "use \"staging\"}\n{\"id\":1}\r\\ \u{0}\u{2028} é 🚤 <b>";
    for era in Era::BOTH {
        let mut child = scratch.connect(&[]);
        child.open(era);
        let denied = child.ask(era.call(1, "write", json!({"deny": reason})));
        assert_fails(&denied, "not_sent", "denied");
        assert!(text(&denied).ends_with(reason), "{denied}");
    }
}

#[test]
fn nobody_is_asked_about_a_tool_that_does_not_exist() {
    let scratch = Scratch::new();
    let (_bridge, prompts) = asking(&scratch);
    let mut child = scratch.connect(&[]);
    child.open(Era::Legacy);
    assert_fails(&run(&mut child, "wirte"), "not_sent", "no such tool");
    assert!(prompts.try_recv().is_err());
}

#[test]
fn the_approval_the_start_and_the_end_of_a_call_share_its_id() {
    let scratch = Scratch::new();
    let (bridge, prompts) = asking(&scratch);
    let (mut all, mut usual) = (bridge.events().with_call_starts(), bridge.events());
    let mut child = scratch.connect(&[]);
    child.open(Era::Legacy);
    let mut ids = Vec::new();
    for _ in 0..2 {
        child.ask(call(1, "write", json!({"allow": true})));
        let prompt = json!(prompts.recv_timeout(DEADLINE).unwrap());
        let mut events = std::iter::from_fn(|| Some(json!(bridge.wait(all.next())?)));
        for name in ["call_started", "call_finished"] {
            let event = events.find(|event| event.get("call").is_some()).unwrap();
            assert_eq!(event["event"], name);
            assert_eq!([&event["call"], &event["since"]], [&prompt["call"], &prompt["since"]]);
        }
        ids.push(prompt["call"].clone());
    }
    assert_ne!(ids[0], ids[1]);
    let mut events = std::iter::from_fn(|| Some(json!(bridge.wait(usual.next())?)));
    assert_eq!(events.find(|event| event.get("call").is_some()).unwrap()["event"], "call_finished");
}

#[test]
fn a_stop_answers_each_call_truthfully_and_a_held_one_never_runs() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (grant, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    let (_other, mut bystander, mut bystanders_app) = bridge.managed(&scratch, GrantOptions::new());
    child.send(call(1, "render", json!({})));
    bystander.send(call(1, "render", json!({})));
    let (running, spared) = (app.method("tools/call"), bystanders_app.method("tools/call"));
    bridge.set_busy(Some("a dialog is open"));
    child.send(call(2, "save", json!({})));
    eventually("three calls are listed", || bridge.status().calls.len() == 3);
    let states: Vec<_> = bridge.status().calls.iter().map(|it| json!(it.state)).collect();
    assert_eq!(states, ["running", "running", "waiting"]);

    grant.cancel_calls();
    bridge.set_busy(None);
    assert_fails(&child.reply_to(1), "unknown", "may have run");
    assert_fails(&child.reply_to(2), "not_sent", "stopped in the app");
    assert_eq!(app.method("notifications/cancelled")["params"]["requestId"], running["id"]);

    // The client uses the id again, and the server still answers the stopped call.
    child.send(call(1, "next", json!({})));
    let next = app.method("tools/call");
    assert_eq!(next["params"]["name"], "next");
    app.send(reply(&running, content("late")));
    app.send(reply(&next, content("next")));
    assert_eq!(text(&child.reply_to(1)), "next");
    bystanders_app.send(reply(&spared, content("rendered")));
    assert_eq!(text(&bystander.reply_to(1)), "rendered");
    eventually("no call is listed", || bridge.status().calls.is_empty());
    assert_eq!(child.finish(), [Value::Null; 0]);
}

#[test]
fn a_withdrawn_prompt_says_why() {
    let scratch = Scratch::new();
    let (bridge, prompts) = asking(&scratch);
    use Withdrawal::{Cancelled, Closed, Disconnected, Revoked, Stopped};
    for why in [Cancelled, Stopped, Disconnected, Revoked, Closed] {
        let grant = bridge.grant(GrantOptions::new().permission(Permission::Confirm)).unwrap();
        let mut child = scratch.managed(&json!(grant.spawn()));
        child.open(Era::Legacy);
        child.send(call(1, "write", json!({})));
        let prompt = prompts.recv_timeout(DEADLINE).unwrap();
        match why {
            Cancelled => child.send(cancel(1)),
            Stopped => grant.cancel_calls(),
            Disconnected => child.kill(),
            Revoked => grant.revoke(),
            _ => bridge.close(),
        }
        bridge.wait(prompt.withdrawn());
        assert_eq!(prompt.withdrawal(), Some(why));
    }
}

#[test]
fn serve_reports_the_start_of_a_call_and_does_not_say_that_a_killed_app_quit() {
    let scratch = Scratch::new();
    let mut command = scratch.command(binary("gangway-bridge"));
    command.args(["serve", "lab", "--json", "--exit-with-stdin", "--"]);
    let mut app = App::start(command.arg(binary("lab")).arg("--stdio"));
    let mut child = scratch.managed(app.spawn());
    child.open(Era::Legacy);
    run(&mut child, "write");
    let [started, finished] =
        ["call_started", "call_finished"].map(|name| app.until(|event| event["event"] == name));
    assert!(started["call"].is_u64() && started["call"] == finished["call"]);

    app.finish();
    let failed = child.ask(request(2, "tools/call", json!({"name": "write"})));
    assert_fails(&failed, "not_sent", "in order or by a crash");
}
