//! The policy in `gangway-bridge serve`.

use gangway_tests::wire::{Era, assert_fails, call, names, text};
use gangway_tests::{App, Process, Scratch, binary};
use serde_json::{Value, json};

fn serve(scratch: &Scratch, flags: &[&str]) -> App {
    let mut command = scratch.command(binary("gangway-bridge"));
    command.args(["serve", "lab", "--json"]).args(flags).arg("--").arg(binary("lab"));
    App::start(
        command
            .args(["--stdio", "--page", "3", "--journal"])
            .arg(scratch.journal_path())
            .env("GANGWAY_LOG", "trace"),
    )
}

#[test]
fn the_flags_govern_both_kinds_of_child_and_no_token_leaks() {
    let scratch = Scratch::new();
    let mut bridge = serve(
        &scratch,
        &["--permission", "observe", "--allow-tool", "ec*", "--allow-tool", "write"],
    );
    let record: Value = serde_json::from_slice(&std::fs::read(scratch.record()).unwrap()).unwrap();
    let tokens = [record["token"].clone(), bridge.spawn()["env"]["GANGWAY_TOKEN"].clone()];
    let mut output = String::new();
    for era in Era::BOTH {
        for mut command in
            [scratch.managed_command(bridge.spawn()), scratch.gangway(&["connect", "lab"])]
        {
            let mut child = Process::start(command.env("GANGWAY_LOG", "trace"));
            child.open(era);
            assert_eq!(text(&child.ask(era.call(1, "echo", json!({"text": "hi"})))), "hi");
            assert_fails(&child.ask(era.call(2, "write", json!({}))), "not_sent", "observe mode");
            assert_fails(&child.ask(era.call(3, "whoami", json!({}))), "not_sent", "may use");
            assert_eq!(
                names(&child.ask(era.request(4, "tools/list", json!({}))), "tools"),
                ["echo", "gangway_job"]
            );
            output += &format!("{:?}{}", child.finish(), child.stderr());
            let events = [0; 3].map(|_| bridge.until(|event| event["event"] == "call_finished"));
            assert_eq!(
                events.each_ref().map(|event| event["decision"].as_str().unwrap()),
                ["allowed", "refused", "refused"]
            );
            output +=
                &format!("{events:?}{}", bridge.until(|event| event["event"] == "disconnected"));
        }
    }
    assert_eq!((scratch.calls("write").len(), scratch.calls("whoami").len()), (0, 0));

    let mut wrong_role = bridge.spawn().clone();
    wrong_role["env"]["GANGWAY_TOKEN"] = tokens[0].clone();
    output += &format!(
        "{:?}",
        scratch.managed_command(&wrong_role).env("GANGWAY_LOG", "trace").output().unwrap()
    );
    bridge.await_stderr("turned a connection away");
    output += &format!("{:?}{}", bridge.take_skipped(), bridge.stderr());
    assert!(
        output.contains("connected to")
            && tokens.iter().all(|token| !output.contains(token.as_str().unwrap()))
    );
}

#[test]
fn a_reader_of_events_that_stalls_holds_up_no_call() {
    let scratch = Scratch::new();
    let mut bridge = serve(&scratch, &[]);
    let mut child = scratch.connect(&[]);
    for _ in 0..40 {
        (0..100).for_each(|id| child.send(call(id, "echo", json!({"text": "hi"}))));
        (0..100).for_each(|id| assert_eq!(text(&child.reply_to(id)), "hi"));
    }
    assert!(bridge.until(|event| event["event"] == "lagged")["missed"].as_u64() > Some(0));
}
