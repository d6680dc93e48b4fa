//! One socket, with the bridge's real gate, an approver and a simulated server behind it.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use gangway_bridge::harness::{Harness, Notice};
use gangway_bridge::{Approval, GrantOptions, Permission};
use gangway_protocol::wire::Id;
use gangway_protocol::wire::frame::Framer;
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::Value;

use super::app::HIDDEN;
use super::lines::{self, CUT_REPLY, MAX_MESSAGE};
use super::referee::{Referee, Seen};
use super::server::Server;

const GATE_MAX_MESSAGE: usize = MAX_MESSAGE / 2;

pub(super) struct Link {
    gate: Harness,
    server: Server,
    approver: Approver,
    /// What the child has written and the gate has not read.
    to_gate: Framer,
    /// What the gate has written and the child has not read.
    to_child: VecDeque<String>,
    /// Whether the bridge's end is open. What it wrote before it closed can still be read.
    is_open: bool,
    /// Whether the app has stopped without closing the socket.
    is_frozen: bool,
    has_lost_a_line: bool,
    is_busy: bool,
    /// How soon the bridge's goodbye says that the app will be back, if it announces a restart.
    back_in: Option<Duration>,
}

/// The app's user, who is asked about writes.
struct Approver {
    permission: Permission,
    /// Each call with its arguments, as JSON text.
    prompts: Vec<(Id, String)>,
    approved: BTreeSet<String>,
    approves_all: bool,
}

impl Link {
    pub(super) fn new(
        permission: Permission,
        has_allow_list: bool,
        server: Server,
        back_in: Option<Duration>,
    ) -> Self {
        let mut options = GrantOptions::new();
        if has_allow_list {
            options = options.allow_tools([format!("!{HIDDEN}")]);
        }
        let (prompts, approved) = Default::default();
        Self {
            gate: Harness::new(permission, options, GATE_MAX_MESSAGE),
            server,
            approver: Approver { permission, prompts, approved, approves_all: false },
            to_gate: Framer::new(GATE_MAX_MESSAGE),
            to_child: VecDeque::new(),
            is_open: true,
            is_frozen: false,
            has_lost_a_line: false,
            is_busy: false,
            back_in,
        }
    }

    pub(super) fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    pub(super) fn has_lost_a_line(&self) -> bool {
        self.has_lost_a_line
    }

    /// Takes bytes from the child, which may end within a line.
    pub(super) fn write(&mut self, bytes: &[u8]) {
        self.to_gate.buffer().extend_from_slice(bytes);
    }

    /// The next line for the child.
    pub(super) fn read(&mut self) -> Option<String> {
        self.to_child.pop_front()
    }

    /// Whether the child has read all that the bridge will ever write.
    pub(super) fn has_ended(&self) -> bool {
        !self.is_open && !self.is_frozen && self.to_child.is_empty()
    }

    /// The gate reads all that the socket holds, and the server all that the gate passes on.
    pub(super) fn gate_reads(&mut self, now: Instant, referee: &mut Referee<'_>) {
        while self.is_open
            && let Some(frame) = self.to_gate.next_frame()
        {
            self.gate.on_child(frame, now);
        }
        self.settle(referee);
    }

    /// The gate reads one line of the server's. Returns whether there was one.
    pub(super) fn server_writes(
        &mut self,
        may_damage: bool,
        rng: &mut StdRng,
        now: Instant,
        referee: &mut Referee<'_>,
    ) -> bool {
        let is_heard = self.is_open && self.gate.wants_app();
        let Some(message) = self.server.next_output().filter(|_| is_heard) else { return false };
        let is_damaged = may_damage && message["result"].is_object() && rng.random_bool(0.04);
        let line = match (is_damaged, rng.random_range(0..8)) {
            (true, 0) => CUT_REPLY.to_owned(),
            (true, _) => lines::damaged(message, "result", rng),
            (false, 0) => format!("Loading... {}", lines::text(message)),
            (false, _) => lines::text(message),
        };
        if is_damaged {
            self.has_lost_a_line = true;
            referee.count(Seen::DamagedLine);
        }
        self.gate.on_app(format!("{line}\n").as_bytes(), now);
        self.settle(referee);
        true
    }

    /// Spoils a reply that has passed the gate, as a bridge in another language might.
    pub(super) fn damage_reply(&mut self, rng: &mut StdRng) {
        let Some(line) = self.to_child.front_mut() else { return };
        let message: Value = serde_json::from_str(line).unwrap_or_default();
        if message["result"].is_object() {
            let is_cut = rng.random_bool(0.2);
            *line = if is_cut { CUT_REPLY.into() } else { lines::damaged(message, "result", rng) };
            self.has_lost_a_line = true;
        }
    }

    /// The user answers the oldest prompt; `None` is an approver that fails.
    pub(super) fn decide(
        &mut self,
        answer: Option<Approval>,
        now: Instant,
        referee: &mut Referee<'_>,
    ) {
        // The real relay also reads the socket before it takes the approver's answer.
        self.gate_reads(now, referee);
        if !self.is_open || self.approver.prompts.is_empty() {
            return;
        }
        let (call, arguments) = self.approver.prompts.remove(0);
        let is_approved = matches!(answer, Some(Approval::Once | Approval::Always));
        self.approver.approved.extend(is_approved.then_some(arguments));
        self.approver.approves_all |= answer == Some(Approval::Always);
        referee.count(if is_approved { Seen::Approval } else { Seen::Denial });
        self.gate.on_approval(&call, answer, now);
        self.settle(referee);
    }

    pub(super) fn stop_calls(&mut self, now: Instant, referee: &mut Referee<'_>) {
        if self.is_open {
            self.gate.stop_calls(now);
            referee.count(Seen::Stop);
            self.settle(referee);
            referee.check(
                !self.is_open || self.approver.prompts.is_empty(),
                "a prompt outlived a stop",
            );
        }
    }

    pub(super) fn set_busy(&mut self, is_busy: bool, now: Instant, referee: &mut Referee<'_>) {
        if self.is_open && std::mem::replace(&mut self.is_busy, is_busy) != is_busy {
            self.gate_reads(now, referee);
            self.gate.on_busy(is_busy.then(|| "a dialog is open".into()), now);
            referee.count(Seen::Busy);
            self.settle(referee);
        }
    }

    /// The bridge says goodbye, because the app quits or because its server has ended.
    pub(super) fn say_goodbye(&mut self, app_quits: bool, now: Instant, referee: &mut Referee<'_>) {
        if self.is_open {
            if app_quits {
                self.gate.close(self.back_in, now)
            } else {
                self.gate.on_app_end(now)
            }
            referee.count(Seen::Goodbye);
            self.settle(referee);
        }
    }

    /// The app says goodbye as it quits, and then stops for good with the socket open.
    pub(super) fn freeze_in_goodbye(&mut self, now: Instant, referee: &mut Referee<'_>) {
        self.is_frozen |= self.is_open;
        self.say_goodbye(true, now, referee);
        self.is_open = false;
    }

    /// The app dies, and the socket's reset loses some of what it wrote last.
    pub(super) fn kill(&mut self, rng: &mut StdRng) {
        (self.is_open, self.is_frozen) = (false, false);
        self.to_child.truncate(rng.random_range(0..=self.to_child.len()));
    }

    /// The child has closed its end. The gate still reads what came before.
    pub(super) fn close(mut self, now: Instant, referee: &mut Referee<'_>) {
        self.gate_reads(now, referee);
        self.gate.on_link_end(now);
        self.settle(referee);
        let has_prompts = self.is_open && !self.approver.prompts.is_empty();
        referee.check(!has_prompts, "a prompt outlived its link");
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.gate.deadline().filter(|_| self.is_open)
    }

    pub(super) fn on_time(&mut self, now: Instant, referee: &mut Referee<'_>) {
        self.gate.on_time(now);
        self.settle(referee);
    }

    /// Does what the gate asks, as the relay would.
    fn settle(&mut self, referee: &mut Referee<'_>) {
        if !self.is_open {
            return;
        }
        while let Some(notice) = self.gate.next_notice() {
            self.approver.note(notice);
        }
        while let Some(line) = self.gate.take_for_app() {
            let message: Value = serde_json::from_slice(&line).unwrap();
            referee.check(self.approver.permits(&message), "a write ran without permission");
            self.server.receive(message, referee);
        }
        self.to_child.extend(std::iter::from_fn(|| lines::pop(self.gate.child_queue())));
        self.is_open = !self.gate.is_finished();
    }
}

impl Approver {
    fn note(&mut self, notice: Notice) {
        match notice {
            Notice::Ask { call, arguments, .. } => {
                self.prompts.push((call, arguments.to_string()));
            }
            Notice::Withdraw(withdrawn) => self.prompts.retain(|(call, _)| *call != withdrawn),
            Notice::Finished(_) => {}
        }
    }

    fn permits(&self, message: &Value) -> bool {
        let params = &message["params"];
        params["name"] != "write"
            || self.permission == Permission::Auto
            || self.approves_all
            || self.approved.contains(&params["arguments"].to_string())
    }
}
