//! `--trace`: every message, as a JSON line. A thread writes the file, so a slow one stalls nothing.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, SystemTime};

use gangway_protocol::discovery::files;
use gangway_protocol::wire::frame::Frame;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::entry::time_text;

/// How many bytes of a message are kept, and how many messages may wait to be written. Further
/// messages are only counted.
const MAX_SHOWN: usize = 4096;
const MAX_WAITING: usize = 4096;

/// How long the last lines may take when the child exits.
const FLUSH_LIMIT: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Direction {
    FromClient,
    ToApp,
    FromApp,
    ToClient,
}

pub(crate) struct Trace {
    sender: SyncSender<Record>,
    /// A channel that is disconnected when the writing thread ends.
    finished: Receiver<()>,
    dropped: u64,
}

struct Record {
    time: SystemTime,
    direction: Direction,
    start: Vec<u8>,
    /// The length of the whole message, or `None` if it was over the size limit.
    bytes: Option<usize>,
    /// How many messages just before this one were dropped for lack of room.
    dropped: u64,
}

#[derive(Serialize)]
struct Line<'a> {
    time: String,
    pid: u32,
    direction: Direction,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a RawValue>,
    #[serde(flatten)]
    instead: serde_json::Value,
}

impl Trace {
    pub(crate) fn start(path: PathBuf) -> io::Result<Self> {
        let (sender, records) = mpsc::sync_channel(MAX_WAITING);
        let (done, finished) = mpsc::channel::<()>();
        std::thread::Builder::new().spawn(move || {
            if let Err(error) = write_all(&path, &records) {
                tracing::warn!("--trace cannot write {}: {error}", path.display());
            }
            drop(done);
        })?;
        Ok(Self { sender, finished, dropped: 0 })
    }

    pub(crate) fn frame(&mut self, direction: Direction, frame: &Frame) {
        match frame {
            Frame::Line(line) => self.line(direction, line),
            Frame::Oversized(_) => self.send(direction, &[], None),
        }
    }

    pub(crate) fn line(&mut self, direction: Direction, line: &[u8]) {
        let line = line.trim_ascii();
        self.send(direction, &line[..line.len().min(MAX_SHOWN)], Some(line.len()));
    }

    /// Gives the last lines a moment to be written.
    pub(crate) fn finish(self) {
        drop(self.sender);
        let _ = self.finished.recv_timeout(FLUSH_LIMIT);
    }

    fn send(&mut self, direction: Direction, start: &[u8], bytes: Option<usize>) {
        let (time, start, dropped) = (SystemTime::now(), start.to_vec(), self.dropped);
        let sent = self.sender.try_send(Record { time, direction, start, bytes, dropped });
        self.dropped = if sent.is_ok() { 0 } else { dropped + 1 };
    }
}

fn write_all(path: &Path, records: &Receiver<Record>) -> io::Result<()> {
    let mut file = files::open_to_append(path)?;
    for Record { time, direction, start, bytes, dropped } in records {
        let text = String::from_utf8_lossy(&start).replace('\r', " ");
        let message = serde_json::from_str(&text).ok().filter(|_| bytes == Some(start.len()));
        let mut instead = match message {
            Some(_) => json!({}),
            None => json!({"text": text, "bytes": bytes}),
        };
        if dropped > 0 {
            instead["droppedBefore"] = dropped.into();
        }
        let (time, pid) = (time_text(time), std::process::id());
        let line = serde_json::to_string(&Line { time, pid, direction, message, instead })?;
        file.write_all((line + "\n").as_bytes())?;
    }
    Ok(())
}
