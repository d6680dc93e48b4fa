//! Large results, images and long text.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gangway_protocol::limits::{DEFAULT_MAX_MESSAGE, DEFAULT_MAX_REPLY};
use gangway_tests::Process;
use gangway_tests::wire::{Era, assert_fails, cancel, content, job_of, names, reply, text};
use image::{ImageFormat, Rgb, RgbImage};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::{CODEX, KINDS, Kind, Rig};

/// A result with a PNG of noise, which takes four bytes a pixel.
fn picture(width: u32, height: u32) -> Value {
    let (mut rng, mut file) = (StdRng::seed_from_u64(1), Cursor::new(Vec::new()));
    let image = RgbImage::from_fn(width, height, |_, _| Rgb(rng.random()));
    image.write_to(&mut file, ImageFormat::Png).unwrap();
    let data = STANDARD.encode(file.into_inner());
    json!({"content": [{"type": "image", "data": data, "mimeType": "image/png"}]})
}

fn size_of_image(reply: &Value) -> (u32, u32) {
    let file = STANDARD.decode(reply["result"]["content"][0]["data"].as_str().unwrap()).unwrap();
    let reader = image::ImageReader::new(Cursor::new(file)).with_guessed_format().unwrap();
    reader.into_dimensions().unwrap()
}

fn note(reply: &Value) -> &str {
    reply["result"]["content"].as_array().unwrap().last().unwrap()["text"].as_str().unwrap()
}

/// The arguments of the `gangway_read` call that the note in a reply suggests, as a model would
/// copy them.
fn next_call(reply: &Value) -> Option<Value> {
    let (_, arguments) = note(reply).split_once("call the tool gangway_read with ")?;
    serde_json::from_str(arguments.strip_suffix(']')?).ok()
}

fn read_on(rig: &mut Rig, mut reply: Value) -> String {
    let mut whole = text(&reply).to_owned();
    while let Some(arguments) = next_call(&reply) {
        assert!(reply.to_string().len() < 47_000);
        rig.call(2, "gangway_read", arguments);
        reply = rig.child.reply_to(2);
        whole.push_str(text(&reply));
    }
    whole
}

fn log(lines: usize) -> String {
    (0..lines).map(|n| format!("line {n}: 語 \"quoted\" 😀\n")).collect()
}

#[test]
fn a_result_that_fits_passes_byte_for_byte() {
    let mut rig = Rig::new(Kind::Managed, CODEX, &[]);
    rig.call(1, "render", json!({}));
    rig.serve_until("tools/call");
    let content = &picture(30, 20)["content"];
    let line =
        format!(r#"{{"result": {{ "x":1.50, "content": {content} }},"jsonrpc":"2.0","id":1}}"#);
    rig.app.send(&line);
    assert_eq!(rig.child.line().unwrap(), line);
}

#[test]
fn long_text_comes_in_parts_and_can_be_searched() {
    for (kind, era) in [(Kind::Managed, Era::Modern), (Kind::External, Era::Legacy)] {
        let mut rig = Rig::with(kind, era, CODEX, &[], Default::default(), |it| it);
        let list = rig.list();
        assert_eq!(names(&list, "tools"), ["render", "gangway_read", "gangway_job"]);
        assert_eq!(list["result"]["tools"][0].get("outputSchema"), None);
        let first = rig.result_of(content(log(5000)));
        let id = next_call(&first).unwrap()["result"].take();
        assert_eq!(read_on(&mut rig, first), log(5000));

        rig.call(3, "gangway_read", json!({"result": id, "find": "LINE 4321:", "offset": null}));
        let found = rig.child.reply_to(3);
        assert_eq!(
            text(&found),
            format!("{}: line 4321: 語 \"quoted\" 😀\n", log(4321).chars().count())
        );
        for (arguments, why) in [
            (json!({"result": "r0"}), "No result is kept"),
            (json!({"result": id, "offset": "999999"}), "has only"),
            (json!({"result": id, "offset": -1}), "whole number"),
        ] {
            rig.call(4, "gangway_read", arguments);
            assert!(text(&rig.child.reply_to(4)).contains(why), "{why}");
        }
    }
}

#[test]
fn an_unknown_client_gets_the_original_until_that_would_fail() {
    for kind in KINDS {
        let mut rig = Rig::new(kind, "any", &[]);
        assert_eq!(names(&rig.list(), "tools"), ["render", "gangway_job"]);
        let wide = picture(2100, 10);
        assert_eq!(rig.result_of(wide.clone())["result"], wide);

        let long = format!("{}needle", "x".repeat(DEFAULT_MAX_MESSAGE));
        let mut arguments = next_call(&rig.result_of(content(long))).unwrap();
        rig.child.method("notifications/tools/list_changed");
        assert_eq!(names(&rig.list(), "tools"), ["render", "gangway_read", "gangway_job"]);
        arguments["offset"] = DEFAULT_MAX_MESSAGE.into();
        rig.call(2, "gangway_read", arguments);
        assert_eq!(text(&rig.child.reply_to(2)), "needle");
    }
}

#[test]
fn the_limit_of_a_result_from_the_app_is_exact() {
    let mut rig = Rig::new(Kind::Managed, "any", &[]);
    let sized = |size: usize| {
        let head = r#"{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"audio","data":""#;
        format!("{head}{}\"}}]}}}}", "A".repeat(size - head.len() - 5))
    };
    let mut answer = |size| {
        rig.call(1, "render", json!({}));
        rig.serve_until("tools/call");
        rig.app.send(sized(size));
        rig.child.reply_to(1)
    };
    assert!(text(&answer(DEFAULT_MAX_REPLY)).contains("The tool ran, but its audio content"));
    assert_fails(&answer(DEFAULT_MAX_REPLY + 1), "unknown", "the app's own message limit");
}

#[test]
fn an_image_that_is_being_scaled_holds_up_no_other_call() {
    let mut rig = Rig::new(Kind::External, CODEX, &["--max-image", "300"]);
    let calls = [1, 2, 3].map(|id| {
        rig.call(id, "render", json!({"size": id}));
        rig.serve_until("tools/call")
    });
    let large = picture(1500, 1000);
    let results = [large.clone(), picture(30, 20)];
    let lines: Vec<_> =
        calls.iter().zip(results).map(|(call, it)| reply(call, it).to_string()).collect();
    rig.app.send(lines.join("\n"));
    assert_eq!(rig.child.recv()["id"], 2);
    let scaled = rig.child.reply_to(1);
    assert_eq!(size_of_image(&scaled), (300, 200));
    assert!(note(&scaled).contains("from 1500x1000 to 300x200"), "{}", note(&scaled));

    // Once the ping is answered, the child has the result that the client then cancels.
    rig.app.send(reply(&calls[2], large));
    rig.send(4, "ping", json!({}));
    rig.serve_until("ping");
    rig.child.reply_to(4);
    rig.child.send(cancel(3));
    assert_eq!(size_of_image(&rig.result_of(picture(600, 10))), (300, 5));
    assert_eq!(rig.child.take_skipped(), Vec::<Value>::new());
}

#[test]
fn a_jobs_result_is_fitted() {
    let flags = ["--fit", "codex", "--max-image", "50", "--detach-after", "0.3"];
    let mut rig = Rig::new(Kind::Managed, "any", &flags);
    let mut result_of_job = |result| {
        rig.call(1, "render", json!({}));
        let call = rig.serve_until("tools/call");
        let running = rig.child.reply_to(1);
        assert!(!running.to_string().contains("The call failed"));
        rig.app.send(reply(&call, result));
        rig.child.await_job(Era::Legacy, job_of(&running).unwrap())
    };
    assert_eq!(size_of_image(&result_of_job(picture(100, 40))), (50, 20));
    let first = result_of_job(content(log(3000)));
    assert_eq!(read_on(&mut rig, first), log(3000));
}

#[test]
fn gangway_call_gets_the_whole_of_a_large_result() {
    let mut rig = Rig::new(Kind::Managed, "any", &[]);
    let command = ["call", "lab", "render", r#"{"size": 5}"#, "--json"];
    let mut caller = Process::start(&mut rig.scratch.gangway(&command));
    rig.app = rig.bridge.accept();
    let (call, long) = (rig.serve_until("tools/call"), "x".repeat(DEFAULT_MAX_MESSAGE));
    rig.app.send(reply(&call, content(&*long)));
    assert!(std::iter::from_fn(|| caller.line()).any(|line| line.contains(&long)));
}
