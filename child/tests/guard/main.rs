//! The stdout guard changes a whole process, so each test runs itself again in a fresh one.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod faults;
#[cfg(unix)]
mod unix;

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use gangway_child::guard::{Guarded, protocol_stream};

const MESSAGE: &str = "{\"jsonrpc\":\"2.0\",\"method\":\"ping\"}\n";
const STRAYS: [&str; 4] = ["from Rust", "from C", "from write", "from a subprocess"];

/// A marker that separates the test harness's own output from the test's.
const BEGIN: &str = "BEGIN\n";

#[test]
fn stray_output_goes_to_stderr() {
    assert_diverted(|| assert!(!speak(protocol_stream().unwrap())));
}

#[test]
fn text_that_was_buffered_goes_to_stderr_too() {
    let stderr = assert_diverted(|| {
        print!("half a line");
        // SAFETY: the argument is a C string.
        unsafe { libc::puts(c"buffered by C".as_ptr()) };
        speak(protocol_stream().unwrap());
    });
    assert!(stderr.contains("half a line") && stderr.contains("buffered by C"), "{stderr}");
}

#[test]
fn a_second_call_changes_nothing() {
    assert_diverted(|| {
        let first = protocol_stream().unwrap();
        assert_eq!(protocol_stream().unwrap_err().kind(), std::io::ErrorKind::AlreadyExists);
        speak(first);
    });
}

#[test]
fn one_pipe_for_both_carries_only_the_protocol() {
    inside(speak_with_stderr_discarded);
    let (reader, writer) = std::io::pipe().unwrap();
    assert_eq!(run(writer.try_clone().unwrap(), writer, reader), MESSAGE);
}

#[test]
fn one_file_opened_twice_carries_only_the_protocol() {
    inside(speak_with_stderr_discarded);
    let file = tempfile::NamedTempFile::new().unwrap();
    let open = || File::options().append(true).open(file.path()).unwrap();
    assert_eq!(run(open(), open(), file.reopen().unwrap()), MESSAGE);
}

#[test]
fn a_closed_stderr_is_opened_on_the_null_device() {
    let stderr = assert_clean(|| {
        close(2);
        speak_with_stderr_discarded();
    });
    assert_eq!(stderr, "");
}

/// In the fresh process, runs `body` and exits. In the original test process, does nothing.
fn inside(body: impl FnOnce()) {
    if std::env::var_os("INSIDE").is_some() {
        print!("{BEGIN}");
        body();
        std::process::exit(0);
    }
}

/// Runs this test again on these streams, and returns what `reader` then holds.
fn run(stdout: impl Into<Stdio>, stderr: impl Into<Stdio>, mut reader: impl Read) -> String {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    let status = command.env("INSIDE", "1").stdout(stdout).stderr(stderr).status().unwrap();
    drop(command);
    let mut bytes = Vec::new();
    // Reading a terminal ends with an error, where a pipe gives the end of the file.
    let _ = reader.read_to_end(&mut bytes);
    let text = String::from_utf8(bytes).unwrap().replace('\r', "");
    let suffix = if status.success() { "" } else { "(the process failed)" };
    text.split_once(BEGIN).expect("the test did not run").1.to_owned() + suffix
}

/// Runs `body` with a pipe for each stream. Stdout must get the message alone. Returns stderr.
fn assert_clean(body: impl FnOnce()) -> String {
    inside(body);
    let ((stdout, out), (stderr, err)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    let (stdout, stderr) = (run(out, err, stdout), std::io::read_to_string(stderr).unwrap());
    assert_eq!(stdout, MESSAGE, "{stderr}");
    stderr
}

/// Like `assert_clean`, and stderr must also get each kind of stray output.
fn assert_diverted(body: impl FnOnce()) -> String {
    let stderr = assert_clean(body);
    assert!(STRAYS.iter().all(|stray| stderr.contains(stray)), "{stderr}");
    stderr
}

/// Prints in every way, and sends the message. Returns whether stderr is discarded.
fn speak(mut guarded: Guarded) -> bool {
    println!("from Rust");
    eprintln!("a log line");
    // SAFETY: the argument is a C string. It stays in C's buffer until the process exits.
    unsafe { libc::puts(c"from C".as_ptr()) };
    // SAFETY: the text is as long as we say.
    assert_eq!(unsafe { libc::write(1, c"from write\n".as_ptr().cast(), 11) }, 11);
    let (shell, flag) = if cfg!(windows) { ("cmd", "/c") } else { ("sh", "-c") };
    let script = "echo from a subprocess && echo its log 1>&2";
    assert!(Command::new(shell).args([flag, script]).status().unwrap().success());
    guarded.stream.write_all(MESSAGE.as_bytes()).unwrap();
    guarded.stderr_discarded
}

fn speak_with_stderr_discarded() {
    assert!(speak(protocol_stream().unwrap()));
}

fn close(fd: i32) {
    // SAFETY: no Rust value owns a standard descriptor.
    assert_eq!(unsafe { libc::close(fd) }, 0);
}
