//! One link's gate without its sockets, for tests that bring their own clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::link::goodbye::{Goodbye, Reason};
use gangway_protocol::link::handshake::Role;
use gangway_protocol::wire::Id;
use gangway_protocol::wire::frame::Frame;
use gangway_protocol::wire::outbox::Outbox;
use serde_json::Value;

use super::Pipeline;
use crate::gate::action::{Action, Answer};
use crate::gate::config::Config;
use crate::model::approval::Approval;
use crate::model::event::Outcome;
use crate::model::rights::{GrantOptions, Permission};
use crate::registry::grant::GrantState;

/// What the gate wants of the app, apart from lines.
#[derive(Debug)]
pub enum Notice {
    /// Ask the approver, and report to [`Harness::on_approval`].
    Ask {
        /// The call's id on the link.
        call: Id,
        /// The tool's name.
        tool: String,
        /// The call's arguments.
        arguments: Value,
    },
    /// The prompt for this call is withdrawn.
    Withdraw(Id),
    /// A call has ended with this outcome.
    Finished(Outcome),
}

/// All of the bridge's decisions for one link, without I/O. A test gives it lines and the time, as
/// the relay would.
pub struct Harness {
    pipeline: Pipeline,
    grant: Arc<GrantState>,
    next_call: Arc<AtomicU64>,
}

impl Harness {
    /// The gate of a link under a grant with this mode and these options.
    pub fn new(permission: Permission, options: GrantOptions, max_message: usize) -> Self {
        let config = Config::alone(max_message, Duration::from_secs(5));
        let grant = Arc::new(GrantState::new(1, Role::Managed, permission, options));
        let next_call = config.next_call.clone();
        Self {
            pipeline: Pipeline::new(config, grant.clone(), Default::default()),
            grant,
            next_call,
        }
    }

    /// A line from the child.
    pub fn on_child(&mut self, frame: Frame, now: Instant) {
        self.pipeline.on_child(frame, now);
    }

    /// Output of the app's server, which may hold stray text.
    pub fn on_app(&mut self, output: &[u8], now: Instant) {
        self.pipeline.app_buffer().extend_from_slice(output);
        self.pipeline.on_app_read(now);
    }

    /// The app's server has ended.
    pub fn on_app_end(&mut self, now: Instant) {
        self.pipeline.on_app_end(Goodbye::new(Reason::ServerExited, "the server ended"), now);
    }

    /// The approver's answer; `None` if it failed.
    pub fn on_approval(&mut self, call: &Id, answer: Option<Approval>, now: Instant) {
        self.pipeline.gate_mut().on_approval(
            call,
            answer.map_or(Answer::Failed, Answer::Given),
            now,
        );
    }

    /// The app stops each call that has come so far.
    pub fn stop_calls(&mut self, now: Instant) {
        self.grant.stop_calls_before(self.next_call.load(Ordering::SeqCst));
        self.pipeline.gate_mut().on_change(now);
    }

    /// The app has become busy for this reason, or is no longer.
    pub fn on_busy(&mut self, reason: Option<String>, now: Instant) {
        self.pipeline.gate_mut().on_busy(reason, now);
    }

    /// The app quits, and may expect to be back.
    pub fn close(&mut self, back_in: Option<Duration>, now: Instant) {
        self.pipeline.gate_mut().close(Goodbye::quit(back_in), now);
    }

    /// The socket has ended.
    pub fn on_link_end(&mut self, now: Instant) {
        self.pipeline.gate_mut().on_link_end(now);
    }

    /// When [`Self::on_time`] is due.
    pub fn deadline(&self) -> Option<Instant> {
        self.pipeline.deadline()
    }

    /// The deadline has come.
    pub fn on_time(&mut self, now: Instant) {
        self.pipeline.on_time(now);
    }

    /// Whether the relay would read the app's output now.
    pub fn wants_app(&self) -> bool {
        self.pipeline.gate().wants_app()
    }

    /// Whether the relay would close the socket now.
    pub fn is_finished(&self) -> bool {
        self.pipeline.gate().is_finished()
    }

    /// The next line that the app's server takes.
    pub fn take_for_app(&mut self) -> Option<Bytes> {
        self.pipeline.take_for_app()
    }

    /// The lines for the child.
    pub fn child_queue(&mut self) -> &mut Outbox {
        self.pipeline.gate_mut().child_queue()
    }

    /// The next notice, if there is one.
    pub fn next_notice(&mut self) -> Option<Notice> {
        loop {
            return Some(match self.pipeline.gate_mut().next_action()? {
                Action::Ask { call, tool, arguments, .. } => Notice::Ask { call, tool, arguments },
                Action::Withdraw { call, .. } => Notice::Withdraw(call),
                Action::Finished { outcome, .. } => Notice::Finished(outcome),
                Action::Identified(_)
                | Action::SaveApprovals
                | Action::Started { .. }
                | Action::Moved(..) => continue,
            });
        }
    }
}
