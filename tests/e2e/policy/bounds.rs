//! What a client, a full disk or a crowded folder can cost the bridge.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use gangway_bridge::{Approval, Permission};
use gangway_protocol::discovery::lock::{Liveness, Lock, probe};
use gangway_tests::wire::{Era, assert_fails};
use gangway_tests::{DEADLINE, Scratch, TestBridge, eventually};
use serde_json::json;

use crate::Rig;

#[test]
fn a_prompt_shows_at_most_100_000_values_and_so_do_those_before_another() {
    let mut rig = Rig::new(Era::Legacy, Permission::Confirm);
    let offer = |rig: &mut Rig, id: &str, values: usize| {
        rig.child.send(rig.era.call(id, "write", json!({"all": vec![0; values - 2]})));
        assert!(rig.serve().is_empty());
    };
    offer(&mut rig, "over", 100_001);
    assert_fails(&rig.child.reply_to("over"), "not_sent", "too many to show for approval");

    offer(&mut rig, "most", 100_000);
    let (request, answer) = rig.prompts.recv_timeout(DEADLINE).unwrap();
    assert_eq!(request.arguments["all"].as_array().unwrap().len(), 99_998);
    rig.assert_refused("write", "too many calls wait for a decision");
    let call = rig.allow(answer, Approval::Once);
    rig.complete(call);
    assert_eq!(rig.prompt("next", "write").0.tool, "write");
}

#[test]
fn a_bridge_that_starts_clears_what_ended_instances_have_left_and_nothing_else() {
    let scratch = Scratch::new();
    let path = |name: &str| scratch.record().with_file_name(name);
    let _held = Lock::try_acquire(&path("unpublished.lock")).unwrap().unwrap();
    let _running = Lock::try_acquire(&path("running.lock")).unwrap().unwrap();
    let long_ago = SystemTime::now() - Duration::from_secs(2 * 24 * 60 * 60);
    for name in ["running.json", "lockless.json", "crashed-long-ago.json"] {
        File::create(path(name)).unwrap().set_modified(long_ago).unwrap();
    }
    let crashed = ["crashed.json", "crashed.lock", "crashed-long-ago.lock"].map(String::from);
    for name in (0..1000).map(|number| format!("z{number}.lock")).chain(crashed) {
        File::create(path(&name)).unwrap();
    }

    let _bridge = TestBridge::new(&scratch);
    // Stale files are cleared in the order of their names.
    eventually("the last is cleared", || !path("z999.lock").exists());
    let entries = fs::read_dir(path("")).unwrap();
    let mut left: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    left.sort();
    assert_eq!(
        left.join(" "),
        "crashed.json crashed.lock default.json default.lock lockless.json running.json \
         running.lock unpublished.lock"
    );
    assert_eq!(probe(&path("default.lock")), Liveness::Alive);
}

#[cfg(target_os = "linux")]
mod on_linux {
    use std::process::Stdio;

    use gangway_tests::usage::WakeUps;
    use gangway_tests::wire::{call, initialize, text};
    use gangway_tests::{App, binary};
    use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};

    use super::*;

    /// Runs the shell command `set_up`, and then `serve` in observe mode, with a server that only
    /// saves its input.
    fn serve_after(scratch: &Scratch, set_up: &str) -> App {
        let serve = "serve lab --json --permission observe -- sh -c 'cat >>input'";
        let mut command = scratch.command("sh");
        command.arg("-c").arg(format!(r#"{set_up} && exec "$0" {serve}"#));
        App::start(command.arg(binary("gangway-bridge")).env("GANGWAY_LOG", "debug"))
    }

    /// Parsed into a tree, each of these messages would take three times the memory cap.
    #[test]
    fn a_name_and_a_meta_of_many_small_objects_pass_under_a_memory_cap() {
        let scratch = Scratch::new();
        let mut bridge = serve_after(&scratch, "ulimit -d 65536");
        let objects = format!("[{}]", [r#"{"a":1}"#].repeat(300_000).join(","));
        let mut opening = initialize(1, "2025-11-25");
        opening["params"]["clientInfo"]["more"] = "OBJECTS".into();
        let mut modern = Era::Modern.call(1, "write", json!({}));
        modern["params"]["_meta"][gangway_protocol::mcp::CLIENT_CAPABILITIES]["more"] =
            "OBJECTS".into();
        for (message, passed) in [(opening, "initialize"), (modern, "tools/list")] {
            let mut child = scratch.managed(bridge.spawn());
            child.send(message.to_string().replace(r#""OBJECTS""#, &objects));
            let named = bridge.until(|event| event["event"] == "identified");
            assert_eq!(named["connection"]["client"]["name"], "test");
            let input = || fs::read_to_string(scratch.path().join("input")).unwrap_or_default();
            eventually(passed, || input().contains(passed));
        }
        assert!(bridge.is_running());
    }

    /// A limit of 0 on the size of files stands in for the full disk.
    #[test]
    fn a_record_that_cannot_be_written_again_is_tried_after_ever_longer_pauses() {
        let scratch = Scratch::new();
        let bridge = serve_after(&scratch, "trap '' XFSZ");
        let limit = |current| {
            let pid = Pid::from_raw(bridge.pid() as i32);
            prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
        };
        limit(Some(0));
        fs::remove_file(scratch.record()).unwrap();
        bridge.await_stderr("is in 200ms");
        limit(None);
        bridge.await_stderr("wrote it again");
        let log = bridge.stderr();
        assert_eq!(["cannot restore", "is in 50ms"].map(|it| log.matches(it).count()), [1, 1]);

        for file in
            [scratch.record(), scratch.record().with_extension("lock")].iter().cycle().take(4)
        {
            fs::remove_file(file).unwrap();
            eventually("the file is back", || file.exists());
        }
    }

    #[test]
    fn the_files_of_other_instances_do_not_wake_a_bridge() {
        let scratch = Scratch::new();
        let app = scratch.lab(&[]);
        let delete_record = || {
            fs::remove_file(scratch.record()).unwrap();
            eventually("the record is back", || scratch.record().exists());
        };
        delete_record();
        let before = WakeUps::of(app.pid());
        for number in 0..2000 {
            File::create(scratch.record().with_file_name(format!("{number}.json"))).unwrap();
            std::thread::yield_now();
        }
        delete_record();
        let wake_ups = WakeUps::of(app.pid()).since(&before);
        assert!(wake_ups < 300, "{wake_ups} wake-ups");
    }

    #[test]
    fn serve_goes_on_and_can_be_stopped_while_nobody_reads_its_log_or_its_events() {
        let scratch = Scratch::new();
        let mut command = scratch.command(binary("gangway-bridge"));
        let server = r#"yes noise | head -n 20000 >&2; exec "$0" --stdio"#;
        command.args(["serve", "lab", "--json", "--", "sh", "-c", server]).arg(binary("lab"));
        command.env("GANGWAY_LOG", "debug").stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut bridge = KilledOnDrop(command.spawn().unwrap());
        eventually("the record is there", || scratch.record().exists());
        let mut child = scratch.connect(&[]);
        for id in 0..500 {
            assert_eq!(text(&child.ask(call(id, "echo", json!({"text": "hi"})))), "hi");
        }
        kill_process(Pid::from_child(&bridge.0), Signal::TERM).unwrap();
        eventually("it exits", || bridge.0.try_wait().unwrap().is_some());
    }

    struct KilledOnDrop(std::process::Child);

    impl Drop for KilledOnDrop {
        fn drop(&mut self) {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}
