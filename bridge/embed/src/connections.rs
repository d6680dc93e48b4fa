//! Moves whole lines between each connection and the app.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use gangway_protocol::locked;
use gangway_protocol::wire::Id;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc};

use crate::backlog::{Backlog, Block, Output};
use crate::notice::NoticeKind;
use crate::queue::NoticeSender;
use crate::to_json;
use gangway_bridge::Connection;
use gangway_bridge::internal::{Inbox, RawConnection};

/// How many lines the app may hold unconsumed. With more than one, the reader does not wait for
/// an app that keeps up, so returning a credit wakes no thread.
const CREDITS: usize = 4;

/// The open connections. A method does nothing for a connection that has ended.
pub(crate) struct Connections {
    open: Mutex<HashMap<u64, Entry>>,
    notices: Arc<NoticeSender>,
}

struct Entry {
    /// The queue to the connection's writer. The backlog bounds how many bytes wait here.
    output: mpsc::UnboundedSender<Output>,
    flow: Arc<Flow>,
    raw: RawConnection,
}

/// Decides when more of a connection's input may be read.
struct Flow {
    credits: Arc<Semaphore>,
    backlog: Mutex<Backlog>,
    backlog_shrank: Notify,
}

impl Connections {
    pub(crate) fn new(notices: Arc<NoticeSender>) -> Self {
        Self { open: Mutex::default(), notices }
    }

    /// Queues lines for a connection, and returns whether a `Written` notice will follow.
    pub(crate) fn write(&self, id: u64, lines: String) -> bool {
        let open = locked(&self.open);
        let Some(entry) = open.get(&id) else { return false };
        entry.raw.note_output(&lines);
        let Some(output) = locked(&entry.flow.backlog).add(lines) else { return false };
        let must_wait = matches!(output, Output::Lines(_, Some(_)));
        entry.output.send(output).is_ok() && must_wait
    }

    pub(crate) fn may_begin(&self, id: u64, call: &Id) -> bool {
        locked(&self.open).get(&id).is_some_and(|entry| entry.raw.may_begin(call))
    }

    pub(crate) fn call_number(&self, id: u64, call: &Id) -> Option<u64> {
        locked(&self.open).get(&id)?.raw.call_number(call)
    }

    pub(crate) fn outdate_tools(&self, id: u64) {
        if let Some(entry) = locked(&self.open).get(&id) {
            entry.raw.outdate_tools();
        }
    }

    pub(crate) fn return_credit(&self, id: u64) {
        if let Some(entry) = locked(&self.open).get(&id) {
            entry.flow.credits.add_permits(1);
        }
    }

    pub(crate) fn end(&self, id: u64, why: String) {
        if let Some(entry) = locked(&self.open).get(&id) {
            let _ = entry.output.send(Output::End(why));
        }
    }

    /// Ends each connection after the output that it already has.
    pub(crate) fn end_all(&self) {
        locked(&self.open).clear();
    }

    /// Announces a connection, and returns the task that serves it until it ends.
    pub(crate) async fn open(self: Arc<Self>, connection: Connection) -> impl Future<Output = ()> {
        let (id, flow) = (connection.id(), Arc::new(Flow::new()));
        let (raw, mut inbox, mut writer) = RawConnection::of(connection);
        let (sender, output) = mpsc::unbounded_channel();
        locked(&self.open)
            .insert(id, Entry { output: sender, flow: flow.clone(), raw: raw.clone() });
        self.notices.send_paced(NoticeKind::Opened, id, to_json(&raw.info())).await;
        async move {
            let why = tokio::select! {
                biased;
                why = self.copy_output(id, output, &mut writer, &flow) => why,
                () = self.copy_input(id, &mut inbox, &flow) => None,
                () = raw.closed() => None,
            };
            locked(&self.open).remove(&id);
            match why {
                Some(why) => raw.set_close_reason(why),
                None => self.send_rest(id, &mut inbox),
            }
            self.notices.send(NoticeKind::Ended, id, String::new());
        }
    }

    async fn copy_input(&self, id: u64, inbox: &mut Inbox, flow: &Flow) {
        loop {
            let credit = flow.take_credit().await;
            let Some((line, pass)) = inbox.next().await else { return };
            self.notices.send_line(id, String::from_utf8_lossy(&line).into_owned(), pass, credit);
        }
    }

    /// Gives the app what a client wrote just before it left, such as notifications. Calls are left
    /// out.
    fn send_rest(&self, id: u64, inbox: &mut Inbox) {
        let mut rest = String::new();
        while let Poll::Ready(Some((line, pass))) =
            inbox.poll_next(&mut Context::from_waker(Waker::noop()))
        {
            if pass.is_for_other_line() && pass.take() {
                rest += &String::from_utf8_lossy(&line);
            }
        }
        if !rest.is_empty() {
            self.notices.send(NoticeKind::Lines, id, rest);
        }
    }

    /// Writes the app's output to the connection. If the app ends the connection, this returns the
    /// app's reason.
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
        Self { credits: Arc::new(Semaphore::new(CREDITS)), backlog, backlog_shrank }
    }

    fn is_backlogged(&self) -> bool {
        locked(&self.backlog).is_full()
    }

    /// Waits until the app has room for another line, and the backlog has room for a reply.
    async fn take_credit(&self) -> OwnedSemaphorePermit {
        let credit = self.credits.clone().acquire_owned().await;
        while self.is_backlogged() {
            self.backlog_shrank.notified().await;
        }
        credit.expect("the semaphore is never closed")
    }
}
