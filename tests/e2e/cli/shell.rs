//! `tools` and `call` as an agent in a shell uses them.

use std::cell::Cell;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use gangway_tests::wire::{content, notification, reply};
use gangway_tests::{Ran, Scratch, TestBridge, finish};
use serde_json::{Value, json};

use crate::{gangway, write};

/// An app with some tools. Its `echo` returns its arguments, and its `make` returns its `result`.
struct App {
    scratch: Scratch,
    bridge: TestBridge,
    tools: Vec<Value>,
    result: Value,
    /// How often it has been asked for its tools.
    lists: Cell<usize>,
}

impl App {
    fn new(fillers: usize) -> Self {
        let size = json!({"type": "object", "properties": {"width": {"type": "integer", "minimum": 1, "description": "In pixels."}}});
        let properties = json!({
            "text": {"type": "string"},
            "ids": {"type": "array", "items": {"type": "integer"}},
            "size": {"$ref": "#/$defs/Size"},
        });
        let schema = json!({"type": "object", "properties": properties, "required": ["text"], "$defs": {"Size": size}});
        let tool = |name: &str, description: &str| json!({"name": name, "description": description, "inputSchema": schema});
        let filler = |at| tool(&format!("move_layer_{at}"), "Moves a layer. It can be undone.");
        let own = [tool("echo", "Returns its arguments."), tool("make", "Renders a picture.")];
        let (scratch, tools) = (Scratch::new(), (0..fillers).map(filler).chain(own).collect());
        Self {
            bridge: TestBridge::new(&scratch),
            scratch,
            tools,
            result: Value::Null,
            lists: Cell::new(0),
        }
    }

    /// Runs a command, and serves it until it ends. Returns also how many calls it made.
    fn run(&self, line: &str) -> (Ran, usize) {
        let mut command = gangway(&self.scratch, line);
        command.envs(["TMPDIR", "TMP"].map(|name| (name, self.scratch.path())));
        let command = std::thread::spawn(move || finish(command.stdin(Stdio::null())));
        let (mut peer, mut calls) = (self.bridge.accept(), 0);
        if line.starts_with("doctor") {
            // The first connection of `doctor` only tries the handshake.
            peer = self.bridge.accept();
        }
        while let Some(line) = peer.line() {
            let request: Value = serde_json::from_str(&line).unwrap();
            let params = &request["params"];
            let result = match request["method"].as_str().filter(|_| !request["id"].is_null()) {
                Some("initialize") => {
                    json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "x", "version": "1"}})
                }
                Some("tools/list") => {
                    self.lists.set(self.lists.get() + 1);
                    json!({"tools": self.tools})
                }
                Some("tools/call") => {
                    calls += 1;
                    for (progress, message) in [(1e-6, "Waiting"), (2e-6, "Waiting"), (3.0, "")] {
                        let token = &params["_meta"]["progressToken"];
                        let report = json!({"progressToken": token, "progress": progress, "message": message});
                        peer.send(notification("notifications/progress", report));
                    }
                    match params["name"].as_str() {
                        Some("echo") => content(params["arguments"].to_string()),
                        Some("make") => self.result.clone(),
                        _ => json!({"content": [], "isError": true}),
                    }
                }
                _ => continue,
            };
            peer.send(reply(&request, result));
        }
        (command.join().unwrap(), calls)
    }

    fn out(&self, line: &str) -> String {
        self.run(line).0.exits(0).out
    }
}

/// The paths that an output names as saved.
fn saved(output: &str) -> Vec<&Path> {
    let lines = output.lines().filter(|line| line.starts_with("Saved "));
    lines.map(|line| Path::new(line.split_once(": ").unwrap().1)).collect()
}

#[test]
fn pairs_give_nested_values_lists_and_files() {
    let app = App::new(0);
    write(&app.scratch, "text", "\u{feff}12\n");
    let (ran, _) = app.run("call lab echo text=@text ids=1 ids=2 size.width=3");
    assert_eq!(ran.json(), json!({"text": "12\n", "ids": [1, 2], "size": {"width": 3}}));
    assert_eq!(ran.err, "Waiting\n3 done\n");
    assert_eq!(app.run("call lab echo text=@@a=b").0.json(), json!({"text": "@a=b"}));
}

#[test]
fn a_misspelling_names_the_nearest_and_makes_no_call() {
    let app = App::new(0);
    for (line, code, words) in [
        ("call lab ecoh text=a", 1, "Did you mean echo?"),
        ("tools lab mkae", 1, "Did you mean make?"),
        ("call lab echo size.widht=1", 2, "the nearest is size.width"),
        ("call lab echo size.width=0", 2, "it takes integer, minimum: 1"),
    ] {
        let (ran, calls) = app.run(line);
        assert!(ran.code == code && calls == 0 && ran.err.contains(words), "{ran:?}");
    }
}

#[test]
fn json_is_sent_unchecked_and_a_failure_names_the_nearest() {
    let app = App { result: json!({"content": [], "isError": true}), ..App::new(0) };
    assert!(app.run("call lab ecoh").0.exits(1).err.contains("Did you mean echo?"));
    let (ran, calls) = app.run(r#"call lab make {"txet":1}"#);
    assert!(ran.exits(1).err.contains("the nearest is text") && calls == 1);
}

#[test]
fn bad_input_fails_before_the_app_is_asked() {
    let scratch = Scratch::new();
    write(&scratch, "binary", [0xff, 0xfe]);
    write(&scratch, "half", "x".repeat(600));
    for (line, code, words) in [
        ("text=@nobody", 1, "write text=@@nobody"),
        ("text=@binary", 1, "UTF-8"),
        ("a=@half b=@half --max-message 1024", 1, "larger than 1024 bytes"),
        ("text=two words", 2, "\"words\" is no pair"),
        ("--output binary", 1, "--output binary cannot take files"),
    ] {
        let ran = crate::run(&scratch, &format!("call lab echo {line}")).exits(code);
        assert!(ran.err.contains(words), "{ran:?}");
    }
}

#[test]
fn pictures_and_sounds_go_to_a_private_folder() {
    let blocks = json!([
        {"type": "image", "mimeType": "image/png", "data": "cG5n"},
        {"type": "audio", "mimeType": "audio/mpeg", "data": "bX\nAz"},
        {"type": "image", "mimeType": "image/png", "data": "?"},
    ]);
    let app = App { result: json!({"content": blocks}), ..App::new(0) };
    let ran = app.run("call lab make").0.exits(0);
    let [image, audio] = saved(&ran.out)[..] else { panic!("{ran:?}") };
    assert!(image.ends_with("make-1.png") && audio.ends_with("make-2.mp3"), "{ran:?}");
    assert_eq!([image, audio].map(|path| fs::read_to_string(path).unwrap()), ["png", "mp3"]);
    assert!(ran.err.contains("image is not saved: its data is not Base64"), "{ran:?}");
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(image.parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);
    }

    let ran = app.run("call lab make --json").0;
    assert_eq!((ran.json(), saved(&ran.err).len()), (app.result.clone(), 0));
    let ran = app.run("call lab make --json --output out").0;
    assert_eq!((ran.json(), saved(&ran.err).len()), (app.result.clone(), 2));
}

#[test]
fn no_name_from_a_tool_leads_outside_the_folder_or_replaces_a_file() {
    let mut app = App::new(0);
    let (kept, long) = (write(&app.scratch, "out/a-1.txt", "mine"), "𐐀".repeat(300));
    let outside = format!("file://{}/escape", app.scratch.path().display());
    let uris = [
        "x:///a.txt",
        "../escape",
        "..",
        r"..\..\escape",
        "C:escape",
        "%2e%2e%2fescape",
        "NUL",
        ".bashrc",
        "a.b/../..",
        "a\0\n.t:x",
        &long,
        &outside,
    ];
    let block = |uri| json!({"type": "resource", "resource": {"uri": uri, "mimeType": "a/../../b", "blob": "YQ=="}});
    app.result = json!({"content": uris.map(block)});
    #[cfg(unix)]
    std::os::unix::fs::symlink("../escape", kept.with_file_name("a-2.txt")).unwrap();

    let out = app.out("call lab make --output out");
    assert_eq!(saved(&out).len(), uris.len(), "{out}");
    let folder = kept.parent().unwrap().canonicalize().unwrap();
    for path in saved(&out) {
        assert_eq!(path.canonicalize().unwrap().parent(), Some(&*folder));
        assert_eq!(fs::read(path).unwrap(), b"a");
    }
    assert_eq!(fs::read_to_string(kept).unwrap(), "mine");
    assert!(!app.scratch.path().join("escape").exists());
}

#[test]
fn a_long_list_is_brief_and_says_how_to_search() {
    let signature =
        "echo(text: string, ids?: [integer], size?: object)\n    Returns its arguments.\n";
    assert!(App::new(0).out("tools lab").starts_with(signature));
    assert!(App::new(150).out("tools lab").starts_with("move_layer_0  Moves a layer.\nmove"));

    let app = App::new(998);
    let brief = app.out("tools lab");
    assert!(brief.len() < 8500 && brief.contains("1000 tools") && brief.contains("--search WORDS"));
    assert!(app.out("tools lab --all").contains(signature));
    assert_eq!(app.run("tools lab --json").0.json()["tools"], json!(app.tools));
    assert!(app.out("tools lab --search rendering pictures").starts_with("make(text"));
    assert!(app.out("tools lab --search layer").contains("Weaker matches (15 of 993)"));
    assert!(app.out("tools lab --search zebra").starts_with("No tool of lab matches"));
}

#[test]
fn one_tool_has_its_whole_help() {
    let app = App::new(0);
    let help = app.out("tools lab echo");
    assert!(help.ends_with("  size.width?: integer, minimum: 1\n      In pixels.\n"), "{help}");
    assert_eq!(app.run("tools lab echo --json").0.json()["tools"], json!(app.tools[..1]));
}

#[test]
fn a_list_that_is_too_large_for_one_tree_is_shown_and_checked() {
    // These are as many objects as 40,000 plain tools have, in less text.
    let schema = json!({"type": "object", "examples": vec![json!({}); 120]});
    let tools = (0..2000).map(|at| json!({"name": format!("t{at}"), "inputSchema": schema}));
    let app = App { tools: tools.collect(), ..App::new(0) };
    assert!(app.out("tools lab").contains("There are 2000 tools"));
    let report = app.run("doctor lab").0.out;
    assert!(report.contains("2000 listed"), "{report}");
}

#[test]
fn a_call_asks_for_the_tools_only_if_it_or_the_catalog_needs_them() {
    let mut app = App::new(0);
    app.out("call lab echo {}");
    assert_eq!(app.lists.take(), 1);
    app.out("call lab echo {}");
    assert_eq!(app.lists.take(), 0);

    app.tools[1]["name"] = "render".into();
    app.out("call lab echo text=hi");
    assert_eq!(app.lists.take(), 1);
    let App { scratch, bridge, .. } = app;
    drop(bridge);
    let saved = finish(&mut gangway(&scratch, "tools lab")).exits(0).out;
    assert!(saved.contains("render(text"), "{saved}");
}
