//! Gangway's main use, and each behaviour that has different code on each system. `.ci/wine` runs
//! these tests against the Windows binaries, so they use no signal and no tool beyond the system's
//! shell.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use gangway_protocol::discovery::lock::{self, Liveness};
use gangway_protocol::discovery::{Home, Launch, Record, files};
use gangway_tests::wire::{Era, assert_fails, call, names, request, text};
use gangway_tests::{App, Peer, Process, Scratch, binary, eventually};
use serde_json::json;

#[test]
fn both_kinds_of_child_relay_in_both_eras() {
    let scratch = Scratch::new();
    let app = scratch.lab(&[]);
    let words = "é\r\n\u{1a}😀".repeat(50_000);
    for era in Era::BOTH {
        for mut child in [scratch.connect(&[]), scratch.managed(app.spawn())] {
            child.open(era);
            let tools = child.ask(era.request(1, "tools/list", json!({})));
            assert!(names(&tools, "tools").contains(&"echo"));
            assert!(text(&child.ask(era.call(2, "echo", json!({"text": words})))) == words);
            child.finish();
        }
    }
}

#[test]
fn a_client_carries_on_after_a_crash_and_a_restart() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = opened(scratch.connect(&[]));
    let before = child.ask(request(1, "tools/list", json!({})));
    crash(&mut app, &mut child);
    let after = child.ask(request(2, "tools/list", json!({})));
    assert_eq!(names(&after, "tools"), names(&before, "tools"));

    let app = scratch.lab(&[]);
    assert_eq!(whoami(&mut child), format!("default {}", app.pid()));
    assert_eq!(scratch.calls("exit").len(), 1);
}

#[test]
fn the_watch_sees_an_app_that_starts_late_and_a_record_that_is_deleted() {
    let scratch = Scratch::new();
    let mut child = opened(scratch.connect(&[]));
    child.ask(request(1, "tools/list", json!({})));
    let _app = scratch.lab(&[]);
    child.method("notifications/tools/list_changed");

    fs::remove_file(scratch.record()).unwrap();
    eventually("the record is back", || Record::read(&scratch.record()).is_ok());
}

#[cfg(windows)]
#[test]
fn a_config_that_its_client_keeps_open_is_changed_in_place_or_left_whole() {
    use std::os::windows::fs::OpenOptionsExt;

    const SHARE_READ: u32 = 1;
    const SHARE_WRITE: u32 = 2;
    for (sharing, code) in [(SHARE_READ | SHARE_WRITE, 0), (SHARE_READ, 1)] {
        let scratch = Scratch::new();
        let folder = scratch.path().join(".cursor");
        let path = folder.join("mcp.json");
        fs::create_dir(&folder).and_then(|()| fs::write(&path, "{}")).unwrap();
        let _held = fs::File::options().read(true).share_mode(sharing).open(&path).unwrap();
        let mut install = scratch.gangway(&["install", "lab", "--client", "cursor"]);
        let ran = gangway_tests::finish(install.stdin(Stdio::null())).exits(code);
        let content = fs::read_to_string(&path).unwrap();
        match code {
            0 => assert!(content.contains("\"lab\""), "{content}"),
            _ => assert!(content == "{}" && ran.err.contains("keeps it open"), "{ran:?}"),
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn a_child_needs_no_variable_but_its_home() {
    let scratch = Scratch::new();
    let app = scratch.lab(&[]);
    let mut command = scratch.gangway(&["connect", "lab"]);
    let mut child = opened(Process::start(command.env_clear().env("GANGWAY_HOME", scratch.home())));
    assert_eq!(whoami(&mut child), format!("default {}", app.pid()));
}

#[test]
fn a_closed_port_is_not_taken_for_a_paused_app() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    app.kill();
    let mut child = scratch.managed(app.spawn());
    assert_eq!(child.wait().code(), Some(1));
    child.await_stderr("nothing accepts connections");
}

#[test]
fn a_lock_lasts_as_long_as_its_process() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    assert_eq!(liveness(&scratch, "default"), Liveness::Alive);
    app.kill();
    eventually("the lock is free", || liveness(&scratch, "default") == Liveness::Dead);
}

#[test]
fn a_reader_sees_a_whole_file_while_it_is_replaced() {
    let scratch = Scratch::new();
    let path = scratch.record();
    files::write_atomic(&path, &[0; 4096]).unwrap();
    std::thread::scope(|scope| {
        let write = |round| files::write_atomic(&path, &[round; 4096]).unwrap();
        let writer = scope.spawn(move || (1..=50).for_each(write));
        while !writer.is_finished() {
            let began = std::time::Instant::now();
            let content = files::read_trusted(&path, 4096).unwrap();
            assert!(content == [content[0]; 4096]);
            // Where a file cannot be replaced while it is open, the writer needs a gap.
            std::thread::sleep(began.elapsed() * 10);
        }
    });
}

#[test]
fn the_end_of_stdin_is_noticed_while_the_child_is_too_full_to_read() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = opened(scratch.connect(&["--wait", "1000", "--max-message", "500000"]));
    crash(&mut app, &mut child);
    // The second call fills the queue of calls that wait for the app.
    for id in 1..=2 {
        child.send(call(id, "echo", json!({"text": "x".repeat(450_000)})));
    }
    child.write(&[b'\n'; 2000]);
    let replies = child.finish();
    for id in 1..=2 {
        assert_fails(replies.iter().find(|reply| reply["id"] == id).unwrap(), "not_sent", "");
    }
}

#[test]
fn a_workspace_matches_under_another_spelling() {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.path().join("Project/src")).unwrap();
    let ignores_case = scratch.path().join("PROJECT").is_dir();
    let spelling = if ignores_case { "PROJECT/src/.." } else { "Project/src/.." };
    let app = scratch.lab(&["--instance", "mine", "--workspace", spelling]);
    let _other = scratch.lab(&["--instance", "other"]);

    let mut inside = scratch.gangway(&["connect", "lab"]);
    let mut inside = opened(Process::start(inside.current_dir(scratch.path().join("Project/src"))));
    assert_eq!(whoami(&mut inside), format!("mine {}", app.pid()));
    let choices = whoami(&mut opened(scratch.connect(&[])));
    assert!(choices.contains("Project)") && !choices.contains(r"\\?\"), "{choices}");
}

#[test]
fn a_launched_script_outlives_the_child_and_holds_none_of_its_streams() {
    let scratch = Scratch::new();
    // The path has no extension, so Windows has to find the `.cmd`.
    let start = script(&scratch, "start lab", "LAB", "@LAB");
    let folder = Home::at(scratch.home()).app(&"lab".parse().unwrap());
    let launch = Launch::new(start, Vec::new(), Vec::new());
    launch.write(&folder.launch(&"default".parse().unwrap())).unwrap();

    let mut command = scratch.gangway(&["connect", "lab", "--launch"]);
    if cfg!(unix) {
        // A client may let the child inherit more descriptors than stdin, stdout and stderr.
        command = scratch.command("sh");
        command.args(["-c", r#"exec "$0" connect lab --launch 7>&1"#]).arg(binary("gangway"));
    }
    let _quit = QuitOnDrop(&scratch, "default");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut client = Peer::new(child.stdout.take().unwrap(), child.stdin.take().unwrap());
    let mut log = Peer::new(child.stderr.take().unwrap(), io::sink());
    client.open(Era::Legacy);
    let launched = whoami(&mut client);
    assert!(launched.starts_with("default "), "{launched}");
    drop(client.take_writer());
    // Neither stream would end if the app held it.
    client.rest();
    while log.line().is_some() {}
    assert!(child.wait().unwrap().success());
    assert_eq!(whoami(&mut opened(scratch.connect(&[]))), launched);
}

#[test]
fn a_hosted_server_leaves_no_orphan() {
    let scratch = Scratch::new();
    // The helper ignores the end of its stdin, and its lock shows whether it lives.
    let server = script(
        &scratch,
        "server",
        "LAB --instance helper </dev/null >/dev/null 2>&1 &\nexec LAB --stdio",
        "@start /b \"\" LAB --instance helper <nul >nul 2>nul\n@LAB --stdio",
    );
    let serve = || {
        let mut command = scratch.command(binary("gangway-bridge"));
        App::start(command.args(["serve", "lab", "--json", "--"]).arg(&server))
    };
    let connect = || {
        let mut child = opened(scratch.connect(&["--instance", "default"]));
        assert!(whoami(&mut child).starts_with("default "));
        eventually("the helper runs", || liveness(&scratch, "helper") == Liveness::Alive);
        child
    };
    let helper_ends =
        || eventually("the helper ends", || liveness(&scratch, "helper") == Liveness::Dead);
    let _quit = QuitOnDrop(&scratch, "helper");

    let mut bridge = serve();
    connect().finish();
    helper_ends();

    let mut child = connect();
    if cfg!(unix) {
        let record = || Record::read(&scratch.record().with_file_name("helper.json"));
        eventually("the helper has a record", || record().is_ok());
        scratch.await_ledger_entry(record().unwrap().pid);
    }
    bridge.kill();
    child.kill();
    // On Windows, the Job Object ends the helper when the bridge dies. On Unix, the process group
    // stays until the next bridge ends it.
    let _next = cfg!(unix).then(serve);
    helper_ends();
}

fn opened(mut child: Process) -> Process {
    child.open(Era::Legacy);
    child
}

/// Makes the app exit in the middle of a call. It is not killed, because Wine 8 may keep a socket
/// open if a kill interrupts a read of that socket.
fn crash(app: &mut App, child: &mut Peer) {
    let reply = child.ask(call("crash", "exit", json!({"code": 3})));
    assert_fails(&reply, "unknown", "TCP connection lost");
    assert_eq!(app.wait().code(), Some(3));
}

fn whoami(child: &mut Peer) -> String {
    text(&child.ask(call("whoami", "whoami", json!({})))).to_owned()
}

fn liveness(scratch: &Scratch, instance: &str) -> Liveness {
    lock::probe(&scratch.record().with_file_name(format!("{instance}.lock")))
}

/// Writes a script in which `LAB` stands for the test app. Returns its path without an extension.
fn script(scratch: &Scratch, name: &str, unix: &str, windows: &str) -> PathBuf {
    let path = scratch.path().join(name);
    let lab = format!("\"{}\"", binary("lab").display());
    if cfg!(windows) {
        let content = windows.replace("LAB", &lab).replace('\n', "\r\n");
        fs::write(path.with_extension("cmd"), content + "\r\n").unwrap();
    } else {
        write_executable(scratch, &path, &format!("#!/bin/sh\n{}\n", unix.replace("LAB", &lab)));
    }
    path
}

/// Writes an executable file through another process. If this process wrote it, another test's fork
/// could hold the file open, and running it would fail as busy.
fn write_executable(scratch: &Scratch, path: &Path, content: &str) {
    let mut shell = scratch.command("sh");
    shell.args(["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#]).arg(path).arg(content);
    assert!(shell.status().unwrap().success());
}

/// Ends an instance of `lab` that the test did not start itself, if it runs.
struct QuitOnDrop<'a>(&'a Scratch, &'a str);

impl Drop for QuitOnDrop<'_> {
    fn drop(&mut self) {
        let mut child = opened(self.0.connect(&["--instance", self.1]));
        child.ask(call(1, "quit", json!({})));
    }
}
