//! The time to fit a 4K screenshot, beside Pillow's for the same work.

use std::path::Path;
use std::time::Instant;

use gangway_bridge::GrantOptions;
use gangway_tests::wire::{call, reply};
use gangway_tests::{Build, Process, Scratch, TestBridge};
use serde_json::json;

use crate::field::{RUST, script};
use crate::report::{Report, SCREENSHOT};

pub const PILLOW: &str = "Pillow";

const TURNS: usize = 5;

/// Times Gangway and Pillow on the same screenshot. Gangway's time runs from the app's reply until
/// the client has read it, so it includes the relay.
pub fn measure(binaries: &Path, tools: &Path, report: &mut Report) {
    let scratch = Scratch::new().using(Build::at(binaries.canonicalize().unwrap()));
    let python = tools.canonicalize().unwrap().join("python/bin/python");
    let mut pillow = Process::start(scratch.command(python).arg(script("screenshot.py")));
    let data = pillow.line().expect("Pillow is not installed");
    let result = json!({"content": [{"type": "image", "data": data, "mimeType": "image/png"}]});

    let bridge = TestBridge::new(&scratch);
    let grant = bridge.grant(GrantOptions::new()).unwrap();
    let mut command = scratch.managed_command(&json!(grant.spawn()));
    let (mut child, mut app) = (Process::start(command.arg("--max-image=2000")), bridge.accept());
    for _ in 0..TURNS {
        child.send(call(1, "screenshot", json!({})));
        let line = format!("{}\n", reply(&app.method("tools/call"), result.clone()));
        let began = Instant::now();
        app.write(line.as_bytes());
        let fitted = child.line().unwrap();
        report.add(SCREENSHOT, RUST, began.elapsed().as_secs_f64() * 1000.0);
        assert!(fitted.contains("from 3840x2160 to 2000x1125"), "{fitted:.300}");

        pillow.send("fit");
        report.add(SCREENSHOT, PILLOW, pillow.line().unwrap().parse().unwrap());
    }
}
