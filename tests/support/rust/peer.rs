//! One end of a stream of JSON lines.

use std::collections::VecDeque;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use serde_json::{Value, json};

use crate::DEADLINE;
use crate::wire::{self, Era};

/// Writes lines and reads them under a deadline. It reads only a line ahead of what the test
/// takes, so a test that does not read applies back-pressure.
pub struct Peer {
    writer: Option<Box<dyn Write + Send>>,
    lines: Receiver<Vec<u8>>,
    /// Messages that [`Peer::until`] passed over.
    skipped: VecDeque<Value>,
}

impl Peer {
    /// Makes a peer that reads and writes these streams.
    pub fn new(reader: impl Read + Send + 'static, writer: impl Write + Send + 'static) -> Self {
        let (sender, lines) = mpsc::sync_channel(0);
        std::thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        Self { writer: Some(Box::new(writer)), lines, skipped: VecDeque::new() }
    }

    /// Writes a message and a line ending.
    #[track_caller]
    pub fn send(&mut self, message: impl Display) {
        self.write(format!("{message}\n").as_bytes());
    }

    /// Writes bytes as they are.
    #[track_caller]
    pub fn write(&mut self, bytes: &[u8]) {
        let writer = self.writer.as_mut().expect("the writer is gone");
        writer.write_all(bytes).and_then(|()| writer.flush()).expect("cannot write");
    }

    /// Takes the writer, to close it or to write from another thread.
    pub fn take_writer(&mut self) -> Box<dyn Write + Send> {
        self.writer.take().expect("the writer is gone")
    }

    /// The next line as it came, or `None` at the end.
    #[track_caller]
    pub fn line(&mut self) -> Option<String> {
        match self.lines.recv_timeout(DEADLINE) {
            Ok(line) => Some(String::from_utf8(line).expect("a line is not UTF-8")),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("no line came; skipped {:?}", self.skipped),
        }
    }

    /// The next line if one comes in time, for a peer that may rightly stay silent.
    pub fn line_within(&mut self, limit: std::time::Duration) -> Option<Vec<u8>> {
        self.lines.recv_timeout(limit).ok()
    }

    /// The next message.
    #[track_caller]
    pub fn recv(&mut self) -> Value {
        self.until(|_| true)
    }

    /// The first message that matches. The others stay to be read.
    #[track_caller]
    pub fn until(&mut self, matches: impl Fn(&Value) -> bool) -> Value {
        if let Some(at) = self.skipped.iter().position(&matches) {
            return self.skipped.remove(at).unwrap();
        }
        loop {
            let Some(line) = self.line() else {
                panic!("the stream ended; skipped {:?}", self.skipped)
            };
            let message = parse(&line);
            if matches(&message) {
                return message;
            }
            self.skipped.push_back(message);
        }
    }

    /// The first message with this method.
    #[track_caller]
    pub fn method(&mut self, method: &str) -> Value {
        self.until(|message| message["method"] == method)
    }

    /// The reply with this id.
    #[track_caller]
    pub fn reply_to(&mut self, id: impl Into<Value>) -> Value {
        let id = id.into();
        self.until(|message| message["id"] == id && message.get("method").is_none())
    }

    /// Sends a request and returns its reply.
    #[track_caller]
    pub fn ask(&mut self, request: Value) -> Value {
        self.send(&request);
        self.reply_to(request["id"].clone())
    }

    /// Opens a session as a client of this era does. Returns the first result.
    #[track_caller]
    pub fn open(&mut self, era: Era) -> Value {
        if era == Era::Modern {
            return self.ask(era.request("open", "server/discover", json!({})))["result"].take();
        }
        let mut reply = self.ask(wire::initialize("open", "2025-11-25"));
        self.send(wire::notification("notifications/initialized", json!({})));
        reply["result"].take()
    }

    /// Waits for a job until it is no longer running, and returns its result.
    #[track_caller]
    pub fn await_job(&mut self, era: Era, job: &str) -> Value {
        let deadline = Instant::now() + DEADLINE;
        loop {
            let answer = self.ask(era.call("wait", "gangway_job", json!({"job": job})));
            if wire::job_of(&answer).is_none() || !wire::text(&answer).contains("still running") {
                return answer;
            }
            assert!(Instant::now() < deadline, "the job has not ended: {answer}");
        }
    }

    /// The messages that were passed over so far.
    pub fn take_skipped(&mut self) -> Vec<Value> {
        self.skipped.drain(..).collect()
    }

    /// Forgets the messages that match, of those that were passed over so far.
    pub fn discard_skipped(&mut self, matches: impl Fn(&Value) -> bool) {
        self.skipped.retain(|message| !matches(message));
    }

    /// Every message from here to the end of the stream.
    #[track_caller]
    pub fn rest(&mut self) -> Vec<Value> {
        let mut messages = self.take_skipped();
        while let Some(line) = self.line() {
            messages.push(parse(&line));
        }
        messages
    }
}

#[track_caller]
fn parse(line: &str) -> Value {
    serde_json::from_str(line).unwrap_or_else(|_| panic!("a stray line: {line:.300}"))
}
