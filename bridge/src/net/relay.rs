//! Moves bytes between one child's socket, the pipeline and the app's [`Connection`].

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::link::goodbye::{Goodbye, Reason};
use gangway_protocol::link::handshake::Nonce;
use gangway_protocol::wire::frame::Framer;
use tokio::io::{AsyncWrite, DuplexStream};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::time::{Sleep, sleep};
use tokio_util::io::poll_read_buf;
use tokio_util::task::AbortOnDropHandle;

use super::handshake::Admitted;
use super::inbox::{InboxWriter, inbox};
use super::introduction::Introduction;
use super::prompts::Prompts;
use super::socket::{close_after, read_now};
use crate::gate::action::Action;
use crate::gate::config::{ApprovalTimeout, Config};
use crate::gate::passes::Passes;
use crate::model::approval::{ApprovalRequest, Approver};
use crate::model::event::{Call, Event};
use crate::model::rights::Permission;
use crate::model::status::CallInfo;
use crate::net::connection::Connection;
use crate::pipeline::Pipeline;
use crate::registry::Registry;
use crate::registry::client_workspace::ClientWorkspace;
use crate::registry::connection::ConnectionState;
use crate::registry::grant::GrantState;

/// How much of the app's output may wait for the relay.
const PIPE: usize = 64 * 1024;

/// The settings that all links of a bridge share.
pub(crate) struct RelaySettings {
    pub(crate) title: String,
    pub(crate) max_message: usize,
    pub(crate) max_from_app: usize,
    pub(crate) strict_json: bool,
    pub(crate) approver: Option<Approver>,
    pub(crate) approval_timeout: ApprovalTimeout,
}

/// Serves a child that has passed the handshake, until the link ends.
pub(super) async fn run(
    Admitted { mut socket, framer: mut from_child, mut grant }: Admitted,
    settings: &RelaySettings,
    registry: &Registry,
    accepted: &mpsc::Sender<Connection>,
) {
    from_child.set_max_message(settings.max_message);
    let workspace = Arc::new(ClientWorkspace::new(registry.workspaces().clone(), grant.kind()));
    let (mut early, mut client) = (Vec::new(), None);
    if let Some(clients) = registry.external().clients().filter(|_| grant.is_shared()) {
        let introduction = Introduction::new(&mut socket, &mut from_child);
        let patience = settings.approval_timeout.call;
        let introduced = Box::pin(introduction.run(&grant, clients, registry, patience)).await;
        let Some(introduced) = introduced else { return };
        (grant, early, client) = (introduced.grant, introduced.frames, Some(introduced.client));
    }
    let config = Config {
        next_call: registry.next_call().clone(),
        workspace: workspace.clone(),
        title: settings.title.clone(),
        max_message: settings.max_message,
        max_from_app: settings.max_from_app,
        strict_json: settings.strict_json,
        keeps_arguments: registry.history().is_some(),
        approval_timeout: settings.approval_timeout,
        id_prefix: format!("gangway-gate:{}:", &Nonce::generate().as_str()[..16]),
    };
    let state = registry.connections().add(grant.clone(), workspace);
    if let Some(client) = client {
        registry.connections().identify(&state, client);
    }
    let pipeline = Pipeline::new(config, grant.clone(), state.shown().clone());
    let passes = pipeline.gate().passes().clone();
    let ((to_app, inbox), (from_app, output)) = (inbox(), tokio::io::duplex(PIPE));
    // If the app takes no connections, this one is dropped and so ends like any other.
    let _ = accepted.try_send(Connection::new(inbox, output, passes.clone(), state.clone()));
    let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let mut relay = Relay {
        socket,
        to_app,
        from_app: FromApp::Stream(from_app),
        app_ended: false,
        from_child,
        pipeline,
        prompts: Prompts::new(settings.approver.clone()),
        busy: registry.watch_busy(),
        state,
        registry,
    };
    let waking = wake_at_changes(waker, relay.busy.clone(), grant, passes);
    let _waking = AbortOnDropHandle::new(tokio::spawn(waking));
    relay.pass_changes();
    early.into_iter().for_each(|frame| relay.pipeline.on_child(frame, Instant::now()));
    relay.pass_frames();
    let mut timer = pin!(sleep(Duration::ZERO));
    let outcome = poll_fn(|cx| relay.poll(cx, timer.as_mut())).await;
    relay.finish(outcome).await;
}

/// Wakes a relay when its grant ends, the busy state changes or a call fails its pass check. The
/// relay then finds out for itself what has happened. This runs in a task of its own, so that the
/// relay does not poll for these rare events with each message.
async fn wake_at_changes(
    relay: Waker,
    mut busy: watch::Receiver<Option<String>>,
    grant: Arc<GrantState>,
    passes: Arc<Passes>,
) {
    loop {
        tokio::select! {
            () = grant.ended() => return relay.wake(),
            Ok(()) = busy.changed() => relay.wake_by_ref(),
            () = passes.kept_back() => relay.wake_by_ref(),
        }
    }
}

/// The form in which the output of the app's server arrives.
enum FromApp {
    /// As bytes, in which there may be stray text. Every connection begins in this form.
    Stream(DuplexStream),
    /// As whole messages, from a server of Gangway's own.
    Messages(mpsc::Receiver<Bytes>),
}

/// What one read of the server's output has brought.
enum Read {
    /// Some bytes, which are in the pipeline's buffer.
    Bytes,
    Message(Bytes),
    End,
}

struct Relay<'a> {
    socket: TcpStream,
    to_app: InboxWriter,
    from_app: FromApp,
    app_ended: bool,
    from_child: Framer,
    pipeline: Pipeline,
    prompts: Prompts,
    busy: watch::Receiver<Option<String>>,
    state: Arc<ConnectionState>,
    registry: &'a Registry,
}

impl Relay<'_> {
    /// Moves everything that can move. Returns `Ok` when the bridge closes the link, and an error
    /// when the child has closed it.
    fn poll(&mut self, cx: &mut Context<'_>, mut timer: Pin<&mut Sleep>) -> Poll<io::Result<()>> {
        loop {
            let mut progressed = self.pipeline.gate_mut().take_back(Instant::now());
            progressed |= self.read_child(cx)?;
            progressed |= self.read_changes()?;
            progressed |= self.read_answer(cx)?;
            // Actions are performed before each transfer. That way the status shows a call before
            // the app gets it, and has dropped the call before the child gets the reply.
            self.perform_actions();
            progressed |= self.to_app.fill(self.pipeline.gate_mut().app_queue(), cx);
            progressed |= self.read_app(cx)?;
            self.perform_actions();
            progressed |= self.write_child(cx)?;
            if let Some(deadline) = self.pipeline.deadline() {
                if timer.deadline() != deadline.into() {
                    timer.as_mut().reset(deadline.into());
                }
                if !progressed && timer.as_mut().poll(cx).is_ready() {
                    self.pipeline.on_time(Instant::now());
                    progressed = true;
                }
            }
            self.perform_actions();
            if self.pipeline.gate().is_finished() {
                return Poll::Ready(Ok(()));
            } else if !progressed {
                return Poll::Pending;
            }
        }
    }

    fn read_child(&mut self, cx: &mut Context<'_>) -> io::Result<bool> {
        if !self.pipeline.gate().wants_child() {
            self.pipeline.gate_mut().on_stall(Instant::now());
            return Ok(false);
        }
        match poll_read_buf(Pin::new(&mut self.socket), cx, self.from_child.buffer())? {
            Poll::Ready(count) => self.received(count).map(|()| true),
            Poll::Pending => Ok(false),
        }
    }

    /// Reads the socket once, even if Tokio does not think it readable. Returns whether there was
    /// input.
    fn read_now(&mut self) -> io::Result<bool> {
        match read_now(&self.socket, &mut self.from_child) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
            read => self.received(read?).map(|()| true),
        }
    }

    fn received(&mut self, count: usize) -> io::Result<()> {
        self.pass_frames();
        if count == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    fn pass_frames(&mut self) {
        let now = Instant::now();
        // If the app has become busy, tell the gate first, so that a call sent after that moment is
        // held.
        if self.has_changes() && self.busy.borrow().is_some() {
            self.pass_changes();
        }
        while let Some(frame) = self.from_child.next_frame() {
            self.reload_approvals();
            self.pipeline.on_child(frame, now);
        }
    }

    /// Takes in what other instances have decided. This comes before each event at which the gate may
    /// judge a call.
    fn reload_approvals(&self) {
        let grant = self.state.grant();
        if grant.permission() == Permission::Confirm {
            grant.approvals().reload();
        }
    }

    fn read_app(&mut self, cx: &mut Context<'_>) -> io::Result<bool> {
        if self.app_ended || !self.pipeline.gate().wants_app() {
            return Ok(false);
        }
        let read = match &mut self.from_app {
            FromApp::Stream(stream) => {
                let read = poll_read_buf(Pin::new(stream), cx, self.pipeline.app_buffer());
                read.map(|count| if count.unwrap_or(0) > 0 { Read::Bytes } else { Read::End })
            }
            FromApp::Messages(messages) => {
                messages.poll_recv(cx).map(|line| line.map_or(Read::End, Read::Message))
            }
        };
        let Poll::Ready(read) = read else { return Ok(false) };
        // This output may be the tool list that lets a held call go, so read any cancel first. If
        // there is no room for that, go on anyway, since only the app's replies make room.
        if self.pipeline.gate().awaits_list() {
            self.catch_up()?;
            self.reload_approvals();
        }
        match read {
            Read::Bytes => self.pipeline.on_app_read(Instant::now()),
            Read::Message(line) => self.pipeline.on_app_message(&line, Instant::now()),
            Read::End => self.on_output_end(),
        }
        Ok(true)
    }

    /// Handles the end of the server's output. The server has ended, unless it has left a channel
    /// of whole messages to go on with.
    fn on_output_end(&mut self) {
        if let Some(messages) = self.state.take_messages() {
            self.from_app = FromApp::Messages(messages);
            return self.pipeline.skip_sifter();
        }
        self.app_ended = true;
        let why = self.state.take_close_reason();
        let why = why.as_deref().unwrap_or("the app's MCP server ended");
        let now = Instant::now();
        self.pipeline.on_app_read(now);
        self.pipeline.on_app_end(Goodbye::new(Reason::ServerExited, why), now);
    }

    fn write_child(&mut self, cx: &mut Context<'_>) -> io::Result<bool> {
        let outbox = self.pipeline.gate_mut().child_queue();
        if outbox.is_empty() {
            return Ok(false);
        }
        let socket = Pin::new(&mut self.socket);
        let written = outbox.with_batch(|batch| socket.poll_write_vectored(cx, batch))?;
        Ok(written.map(|count| outbox.advance(count)).is_ready())
    }

    /// Reads all that has arrived on the socket, so that a cancel or a disconnect wins over
    /// whatever would let a held call go. Returns false if the gate has no room for all of it.
    fn catch_up(&mut self) -> io::Result<bool> {
        while self.pipeline.gate().wants_child() {
            if !self.read_now()? {
                return Ok(true);
            }
            self.perform_actions();
        }
        Ok(false)
    }

    fn has_changes(&self) -> bool {
        self.busy.has_changed().unwrap_or(false)
    }

    fn read_changes(&mut self) -> io::Result<bool> {
        if !self.has_changes() {
            return Ok(false);
        }
        // Stopping calls lets no held call go, so the gate hears of that at once, even if there is
        // no room to catch up.
        self.pipeline.gate_mut().on_change(Instant::now());
        let is_due = self.catch_up()?;
        if is_due {
            self.pass_changes();
        }
        Ok(is_due)
    }

    fn pass_changes(&mut self) {
        let reason = self.busy.borrow_and_update().clone();
        self.reload_approvals();
        self.pipeline.gate_mut().on_change(Instant::now());
        self.pipeline.gate_mut().on_busy(reason, Instant::now());
    }

    fn read_answer(&mut self, cx: &mut Context<'_>) -> io::Result<bool> {
        // Catching up may withdraw the prompt, so check for the answer again afterwards.
        if !(self.prompts.poll_answered(cx) && self.catch_up()? && self.prompts.poll_answered(cx)) {
            return Ok(false);
        }
        let Some((call, answer)) = self.prompts.take_answer() else { return Ok(false) };
        self.pipeline.gate_mut().on_approval(&call, answer, Instant::now());
        Ok(true)
    }

    fn perform_actions(&mut self) {
        while let Some(action) = self.pipeline.gate_mut().next_action() {
            self.perform(action);
        }
    }

    fn perform(&mut self, action: Action) {
        let (state, connection) = (&self.state, self.state.id());
        match action {
            Action::Started { number, tool, arguments } => {
                tracing::debug!("#{connection} call {number} of {tool:?} arrived");
                state.add_call(number, tool, arguments);
                if let Some(call) = state.call(number) {
                    self.registry.events().emit(|| Event::CallStarted(call));
                }
            }
            Action::Moved(number, to) => state.move_call(number, to),
            Action::Ask { call, number, tool, title, annotations, arguments } => {
                let Some(CallInfo { since, client, .. }) = state.call(number) else { return };
                let request = ApprovalRequest {
                    call: number,
                    since,
                    connection,
                    client,
                    grant: state.grant().info(),
                    tool,
                    title,
                    annotations,
                    arguments,
                    withdrawal: Default::default(),
                };
                self.prompts.ask(call, request);
            }
            Action::Withdraw { call, why } => self.prompts.withdraw(&call, why),
            Action::SaveApprovals => state.grant().approvals().save(),
            Action::Identified(client) => self.registry.connections().identify(state, client),
            Action::Finished { number: call, decision, outcome, duration } => {
                tracing::debug!("#{connection} call {call} ended: {decision:?}, {outcome:?}");
                let Some((tool, since, arguments)) = state.remove_call(call) else { return };
                let (grant, client) = (state.grant().id(), state.client());
                let call = Call {
                    call,
                    since,
                    connection,
                    grant,
                    client,
                    tool,
                    decision,
                    outcome,
                    duration,
                };
                self.registry.finish_call(call, arguments.as_ref());
            }
        }
    }

    async fn finish(mut self, outcome: io::Result<()>) {
        // A write to a child that has left can fail before all that it sent has been read.
        if outcome.is_err() {
            let _ = self.catch_up();
        }
        let goodbye = self.pipeline.gate().goodbye().map(|goodbye| goodbye.message.clone());
        self.pipeline.gate_mut().on_link_end(Instant::now());
        self.perform_actions();
        let reason = goodbye.unwrap_or_else(|| "the client disconnected".into());
        self.registry.connections().remove(&self.state, reason);
        // The inbox ends last, so that the status no longer shows the connection when the app reads
        // the end. The app still gets the child's last notifications, but no call, since each
        // call's pass has ended.
        self.to_app.end_with(self.pipeline.gate_mut().app_queue());
        drop(self.from_app);
        if outcome.is_ok() {
            close_after(&mut self.socket, &[]).await;
        }
    }
}
