//! The client that drives each contender. To add little time of its own, it uses blocking pipes on
//! one thread and builds no JSON tree. It checks every reply.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use gangway_protocol::wire::Id;
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_tests::wire::{initialize, notification};
use serde_json::json;

pub struct Client {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    next_id: i64,
}

/// The 64 bytes that the call with this id carries.
fn payload(id: i64) -> String {
    format!("{id:064}")
}

fn echo_request(id: i64, text: &str, more: &str) -> String {
    format!(
        "{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"tools/call\",\"params\":{{\"name\":\"echo\",\"arguments\":{{\"text\":\"{text}\"{more}}}}}}}\n"
    )
}

/// Whether the line is a result that holds `text`, or `None` if it is no answer to the request `id`.
fn verdict(line: &[u8], id: i64, text: &str) -> Option<bool> {
    let envelope = Envelope::read(line).ok()?;
    let result = envelope.fields.result.unwrap_or_default();
    matches!(envelope.kind, Kind::Response(Some(Id::Int(it))) if it == id)
        .then(|| memchr::memmem::find(result.as_bytes(), text.as_bytes()).is_some())
}

impl Client {
    /// Starts a contender. Returns it with the time from the spawn to the reply to `initialize`.
    pub fn start(mut command: Command) -> (Self, Duration) {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let request = format!("{}\n", initialize(0, "2025-11-25"));
        let began = Instant::now();
        let mut child = command.spawn().unwrap();
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let output = BufReader::with_capacity(64 * 1024, output);
        let mut client = Self { child, input, output, line: Vec::new(), next_id: 1 };
        client.send(&request);
        client.read_line();
        let elapsed = began.elapsed();
        client.check(0, "serverInfo");
        client.send(&format!("{}\n", notification("notifications/initialized", json!({}))));
        (client, elapsed)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Makes one call of 64 bytes, and returns how long it took.
    pub fn round_trip(&mut self) -> Duration {
        self.echo(&payload(self.next_id))
    }

    /// Like `round_trip`, with `more` arguments, given as JSON members that each follow a comma.
    /// The text looks like a number, so a child has to check the arguments against the tool's
    /// schema.
    pub fn round_trip_with(&mut self, more: &str) -> Duration {
        self.call(&payload(self.next_id), more)
    }

    /// Makes one call with this text, and returns how long it took.
    pub fn echo(&mut self, text: &str) -> Duration {
        self.call(text, "")
    }

    /// Whether a small call gets its result. A contender that does not answer in time is ended.
    pub fn call_works(&mut self, patience: Duration) -> bool {
        let (id, text) = (self.next_id, payload(self.next_id));
        self.next_id += 1;
        let Self { child, input, output, .. } = self;
        thread::scope(|scope| {
            let (_waiting, answered) = mpsc::channel::<()>();
            scope.spawn(move || {
                if answered.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
                    let _ = child.kill();
                }
            });
            let is_sent = input.write_all(echo_request(id, &text, "").as_bytes()).is_ok();
            let mut lines = output.split(b'\n').map_while(Result::ok);
            is_sent && lines.find_map(|line| verdict(&line, id, &text)) == Some(true)
        })
    }

    fn call(&mut self, text: &str, more: &str) -> Duration {
        let request = echo_request(self.next_id, text, more);
        self.next_id += 1;
        // The reply's memory is touched now, so that the driver's page faults are not timed.
        self.line.resize(request.len(), 0);
        let began = Instant::now();
        self.send(&request);
        self.read_line();
        let elapsed = began.elapsed();
        self.check(self.next_id - 1, text);
        elapsed
    }

    fn send(&mut self, text: &str) {
        self.input.write_all(text.as_bytes()).unwrap();
    }

    fn read_line(&mut self) {
        self.line.clear();
        assert_ne!(
            self.output.read_until(b'\n', &mut self.line).unwrap(),
            0,
            "the contender exited"
        );
    }

    /// Checks that the line is the result of the request `id`, and holds `text`.
    fn check(&self, id: i64, text: &str) {
        let is_right = verdict(&self.line, id, text) == Some(true);
        assert!(is_right, "a wrong reply: {:.400}", String::from_utf8_lossy(&self.line));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
