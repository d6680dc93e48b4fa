//! Moves batches of whole lines between each connection and the app.

use std::collections::HashMap;
use std::mem;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, Semaphore, mpsc};

use super::backlog::{Backlog, Block, Output};
use super::json;
use super::notice::NoticeKind;
use super::queue::NoticeSender;
use crate::api::connection::Connection;
use crate::registry::connection::ConnectionState;
use gangway_protocol::locked;

/// How many batches the app may hold unconsumed. With more than one, the reader does not wait for
/// an app that keeps up, so returning a credit wakes no thread.
const CREDITS: usize = 4;

/// The room made for one read.
const READ: usize = 32 * 1024;

/// The open connections. A method does nothing for a connection that has ended.
pub(super) struct Connections {
    open: Mutex<HashMap<u64, Entry>>,
    notices: Arc<NoticeSender>,
}

struct Entry {
    /// The backlog bounds how many bytes wait here.
    output: mpsc::UnboundedSender<Output>,
    flow: Arc<Flow>,
    state: Arc<ConnectionState>,
}

/// Decides when more of a connection's input may be read.
struct Flow {
    credits: Semaphore,
    backlog: Mutex<Backlog>,
    backlog_shrank: Notify,
}

impl Connections {
    pub(super) fn new(notices: Arc<NoticeSender>) -> Self {
        Self { open: Mutex::default(), notices }
    }

    /// Returns whether a `Written` notice will follow.
    pub(super) fn write(&self, id: u64, lines: String) -> bool {
        let open = locked(&self.open);
        let Some(entry) = open.get(&id) else { return false };
        let Some(output) = locked(&entry.flow.backlog).add(lines) else { return false };
        let must_wait = matches!(output, Output::Lines(_, Some(_)));
        entry.output.send(output).is_ok() && must_wait
    }

    pub(super) fn is_backlogged(&self, id: u64) -> bool {
        locked(&self.open).get(&id).is_some_and(|entry| entry.flow.is_backlogged())
    }

    pub(super) fn is_workspace_open(&self, id: u64) -> bool {
        locked(&self.open).get(&id).is_some_and(|entry| entry.state.project().is_open())
    }

    pub(super) fn return_credit(&self, id: u64) {
        if let Some(entry) = locked(&self.open).get(&id) {
            entry.flow.credits.add_permits(1);
        }
    }

    pub(super) fn end(&self, id: u64, why: String) {
        if let Some(entry) = locked(&self.open).get(&id) {
            let _ = entry.output.send(Output::End(why));
        }
    }

    /// Ends each connection after the output that it already has.
    pub(super) fn end_all(&self) {
        locked(&self.open).clear();
    }

    /// Announces a connection, and returns the task that serves it until it ends.
    pub(super) async fn open(
        self: Arc<Self>,
        mut connection: Connection,
    ) -> impl Future<Output = ()> {
        let id = connection.id();
        let (sender, output) = mpsc::unbounded_channel();
        let flow = Arc::new(Flow::new());
        locked(&self.open).insert(
            id,
            Entry { output: sender, flow: flow.clone(), state: connection.state().clone() },
        );
        self.notices.send_paced(NoticeKind::Opened, id, json::write(&connection.info())).await;
        async move {
            let closed = connection.closed();
            let (reader, writer) = tokio::io::split(&mut connection);
            let why = tokio::select! {
                biased;
                why = self.copy_output(id, output, writer, &flow) => why,
                () = self.copy_input(id, reader, &flow) => None,
                () = closed => None,
            };
            locked(&self.open).remove(&id);
            self.notices.send(NoticeKind::Ended, id, String::new());
            if let Some(why) = why {
                connection.close(why);
            }
        }
    }

    async fn copy_input(&self, id: u64, mut reader: impl AsyncRead + Unpin, flow: &Flow) {
        // The gate limits the length of a line, and so the size of this.
        let mut buffer = Vec::new();
        loop {
            flow.take_credit().await;
            let end = loop {
                let start = buffer.len();
                buffer.reserve(READ);
                if reader.read_buf(&mut buffer).await.unwrap_or(0) == 0 {
                    return;
                } else if let Some(offset) = memchr::memrchr(b'\n', &buffer[start..]) {
                    break start + offset + 1;
                }
            };
            let rest = buffer.split_off(end);
            let Ok(lines) = String::from_utf8(mem::replace(&mut buffer, rest)) else { return };
            self.notices.send(NoticeKind::Lines, id, lines);
        }
    }

    /// Returns the reason, if the app ends the connection.
    async fn copy_output(
        &self,
        id: u64,
        mut output: mpsc::UnboundedReceiver<Output>,
        mut writer: impl AsyncWrite + Unpin,
        flow: &Flow,
    ) -> Option<String> {
        loop {
            match output.recv().await? {
                Output::End(why) => return Some(why),
                Output::Lines(lines, block) => {
                    writer.write_all(lines.as_bytes()).await.ok()?;
                    if let Some(block) = block {
                        self.on_written(id, block, flow);
                    }
                }
            }
        }
    }

    fn on_written(&self, id: u64, block: Block, flow: &Flow) {
        let open = locked(&self.open);
        if let Some((entry, note)) = open.get(&id).zip(locked(&flow.backlog).remove(block)) {
            let _ = entry.output.send(note);
        }
        drop(open);
        flow.backlog_shrank.notify_one();
        self.notices.send(NoticeKind::Written, id, String::new());
    }
}

impl Flow {
    fn new() -> Self {
        let (backlog, backlog_shrank) = Default::default();
        Self { credits: Semaphore::new(CREDITS), backlog, backlog_shrank }
    }

    fn is_backlogged(&self) -> bool {
        locked(&self.backlog).is_full()
    }

    /// Waits until the app has room for another batch, and the client for its replies.
    async fn take_credit(&self) {
        self.credits.acquire().await.expect("the semaphore is never closed").forget();
        while self.is_backlogged() {
            self.backlog_shrank.notified().await;
        }
    }
}
