//! The socket to the bridge.

use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use gangway_protocol::wire::frame::Framer;
use socket2::SockRef;
use tokio::io::AsyncWrite;
use tokio::net::TcpStream;
use tokio_util::io::poll_read_buf;

use super::recorder::Recorder;
use crate::logs::trace::Direction;
use crate::machine::{Event, Machine};
use crate::reach::dial::Socket;

/// How many bytes one read takes while the child catches up with the socket.
const READ_AHEAD: usize = 16 * 1024;

/// The most bytes to read before a timer fires. This is more than a socket's buffers hold, and it
/// keeps an app that never pauses from holding up the timer for ever.
const MAX_CATCH_UP: usize = 16 * 1024 * 1024;

pub(super) struct AppSocket {
    stream: TcpStream,
    framer: Framer,
    scratch: Box<[u8]>,
    /// Whether lines that came with the welcome have been passed on.
    passed_early_lines: bool,
    /// False after a write error. The socket is still read then, since it may hold replies and the
    /// goodbye.
    can_write: bool,
}

impl AppSocket {
    pub(super) fn new(Socket { stream, mut framer }: Socket, max_message: usize) -> Self {
        framer.set_max_message(max_message);
        Self {
            stream,
            framer,
            scratch: vec![0; READ_AHEAD].into(),
            passed_early_lines: false,
            can_write: true,
        }
    }

    /// Reads and writes once. Returns whether anything happened.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        machine: &mut Machine,
        recorder: &mut Recorder,
    ) -> bool {
        let mut progressed = !std::mem::replace(&mut self.passed_early_lines, true);
        if progressed {
            self.pass_frames(machine, recorder);
        }
        if machine.wants_app()
            && let Poll::Ready(read) =
                poll_read_buf(Pin::new(&mut self.stream), cx, self.framer.buffer())
        {
            self.deliver(read, machine, recorder);
            progressed = true;
        }
        if !machine.has_app_output()
            || !self.can_write
            || self.stream.poll_write_ready(cx).is_pending()
        {
            return progressed;
        }
        // The socket is read to its end first, since a call must not be written to a bridge that
        // has already closed.
        while machine.has_app_output() && self.read_now(machine, recorder) {
            progressed = true;
        }
        if let Some(queue) = machine.app_queue().filter(|queue| !queue.is_empty()) {
            let stream = Pin::new(&mut self.stream);
            match queue.with_batch(|batch| stream.poll_write_vectored(cx, batch)) {
                Poll::Ready(Ok(count)) => {
                    recorder.write(Direction::ToApp, queue, |it| it.advance(count))
                }
                Poll::Ready(Err(_)) => self.can_write = false,
                Poll::Pending => return progressed,
            }
        }
        true
    }

    /// Reads what has arrived, so that no timer fails a request whose reply is here.
    pub(super) fn catch_up(&mut self, machine: &mut Machine, recorder: &mut Recorder) {
        for _ in 0..MAX_CATCH_UP / READ_AHEAD {
            if !machine.has_socket() || !self.read_now(machine, recorder) {
                return;
            }
        }
    }

    /// Reads what the system holds, if there is room for it. Returns whether it found anything.
    fn read_now(&mut self, machine: &mut Machine, recorder: &mut Recorder) -> bool {
        if !machine.can_read_ahead() {
            return false;
        }
        // Tokio's `try_read` answers from cached readiness, which is stale after this process was stopped.
        let read = (&*SockRef::from(&self.stream)).read(&mut self.scratch);
        match &read {
            Ok(count) => self.framer.buffer().extend_from_slice(&self.scratch[..*count]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
            Err(_) => {}
        }
        self.deliver(read, machine, recorder);
        true
    }

    fn deliver(&mut self, read: io::Result<usize>, machine: &mut Machine, recorder: &mut Recorder) {
        self.pass_frames(machine, recorder);
        if read.unwrap_or(0) == 0 {
            machine.handle(Event::LinkLost, Instant::now());
        }
    }

    fn pass_frames(&mut self, machine: &mut Machine, recorder: &mut Recorder) {
        let now = Instant::now();
        while let Some(frame) = self.framer.next_frame() {
            recorder.on_read(Direction::FromApp, &frame);
            machine.handle(Event::FromApp(frame), now);
        }
    }
}
