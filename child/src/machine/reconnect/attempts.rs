//! When an external child dials again, and how long its requests wait for that.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use gangway_protocol::limits::HANDSHAKE_DEADLINE;

use crate::machine::failure::{Ending, Outage};
use crate::machine::link::Status;
use crate::machine::request::Request;
use crate::machine::waiting::{Terms, Waiter, Waiting};
use crate::reach::http::fault::Fault;
use crate::reach::unreachable::UnreachableKind;

/// For this long after a link has dropped, the app is assumed to be restarting.
const RESTART_WINDOW: Duration = Duration::from_secs(10);

/// The longest that a call waits for an app that has announced its restart. Common clients give up
/// after 60 s.
const MAX_ANNOUNCED_WAIT: Duration = Duration::from_secs(50);
const MAX_ANNOUNCED: Duration = Duration::from_secs(3600);

/// The back-off starts anew once a link has lasted this long, or has answered a call.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

/// The least time that a request waits. Even with `--wait 0`, a request waits for one whole
/// attempt.
const ONE_ATTEMPT: Duration = HANDSHAKE_DEADLINE.saturating_add(Duration::from_millis(500));

#[derive(Default)]
pub(in crate::machine) struct Attempts {
    wait: Duration,
    launch_wait: Option<Duration>,
    max_backoff: Duration,
    /// How many attempts have begun.
    count: u64,
    /// How many attempts in a row have failed, or have led to a link that soon dropped.
    failed_in_a_row: u32,
    /// Whether the discovery files have changed since the last attempt read them.
    is_outdated: bool,
    dropped_at: Option<Instant>,
    /// The restart that the app announced in its goodbye, until a link is up.
    restart: Option<Restart>,
    /// Until when the app that `--launch` has started is waited for.
    launching_until: Option<Instant>,
    /// How the last attempt failed. This is cleared once a link is up.
    last_failure: Option<Ending>,
    /// Why an app on HTTP opens no new session on the present link. This is cleared once the link
    /// is up.
    renewal_fault: Option<Fault>,
    /// What the bridge said as it closed the last link.
    last_goodbye: Option<String>,
}

struct Restart {
    /// How long a call waits in place of `--wait`. That holds until `until`.
    wait: Duration,
    until: Instant,
}

impl Attempts {
    pub(super) fn new(
        wait: Duration,
        launch_wait: Option<Duration>,
        max_backoff: Duration,
    ) -> Self {
        Self { wait, launch_wait, max_backoff, ..Self::default() }
    }

    pub(in crate::machine) fn begin(&mut self) {
        self.count += 1;
        self.is_outdated = false;
    }

    pub(in crate::machine) fn is_due(
        &self,
        status: Status<'_>,
        waiting: &Waiting,
        now: Instant,
    ) -> bool {
        let Status::Down { retry_at } = status else { return false };
        self.is_outdated
            || retry_at.is_some_and(|at| now >= at)
            || waiting.needs_attempt_after(self.count)
    }

    /// Whether the discovery files have to be watched. A child that connects at its first attempt
    /// needs no watcher until that link ends.
    pub(in crate::machine) fn wants_watch(&self, status: Status<'_>) -> bool {
        match status {
            Status::Up | Status::Ended(_) => false,
            Status::Down { .. } => true,
            Status::Dialing | Status::Restoring | Status::Closing { .. } => self.count > 1,
        }
    }

    pub(in crate::machine) fn on_discovery_changed(&mut self) {
        self.is_outdated = true;
    }

    /// Whether the app refused this client at the last attempt.
    pub(in crate::machine) fn was_refused(&self) -> bool {
        matches!(self.last_failure, Some(Ending::Refused(_)))
    }

    pub(super) fn on_connected(&mut self) {
        self.last_goodbye = None;
        self.renewal_fault = None;
    }

    pub(super) fn on_link_up(&mut self) {
        self.last_failure = None;
        self.renewal_fault = None;
        self.restart = None;
        self.launching_until = None;
    }

    /// Notes that the app has announced that it will be back in `back_in`, and holds the waiting
    /// calls for it.
    pub(in crate::machine) fn on_restart(
        &mut self,
        back_in: Duration,
        waiting: &mut Waiting,
        now: Instant,
    ) {
        let until = now + back_in.min(MAX_ANNOUNCED) + RESTART_WINDOW;
        let wait = back_in.min(MAX_ANNOUNCED_WAIT);
        self.restart = Some(Restart { wait, until });
        waiting.hold_for_restart(now + wait);
    }

    /// How long a call waits, if the app has announced a restart that may still be under way.
    fn announced_wait(&self, now: Instant) -> Option<Duration> {
        self.restart.as_ref().filter(|restart| now < restart.until).map(|restart| restart.wait)
    }

    pub(super) fn on_launch_failed(&mut self) {
        self.launching_until = None;
    }

    pub(super) fn on_call_answered(&mut self) {
        self.failed_in_a_row = 0;
    }

    /// Notes that an attempt came to nothing. Returns when to try again, if that may help.
    pub(super) fn on_failure(
        &mut self,
        ending: &Ending,
        kind: UnreachableKind,
        now: Instant,
    ) -> Option<Instant> {
        self.note_goodbye(ending);
        self.last_failure = Some(ending.clone());
        self.restart.take_if(|restart| now >= restart.until);
        (kind == UnreachableKind::Transient).then(|| now + self.back_off())
    }

    /// Notes that a link which was up has ended. Returns when to try again.
    pub(super) fn on_drop(&mut self, ending: &Ending, up_since: Instant, now: Instant) -> Instant {
        self.note_goodbye(ending);
        self.dropped_at = Some(now);
        if now >= up_since + HEALTHY_AFTER {
            self.failed_in_a_row = 0;
        }
        let is_first = self.failed_in_a_row == 0;
        let pause = self.back_off();
        if is_first { now } else { now + pause }
    }

    /// Notes that an app on HTTP has forgotten the session. The app may be restarting, so this
    /// counts as a drop although the link stays.
    pub(in crate::machine) fn on_session_lost(&mut self, now: Instant) {
        self.dropped_at = Some(now);
    }

    pub(in crate::machine) fn on_renewal_failed(&mut self, fault: Fault) {
        self.renewal_fault = Some(fault);
    }

    /// Until when a call that comes now waits for the app, if the app seems to be restarting.
    pub(super) fn hold_until(&self, status: Status<'_>, now: Instant) -> Option<Instant> {
        let is_restarting = matches!(status, Status::Closing { was_up: true, .. })
            || self.dropped_at.is_some_and(|at| now < at + RESTART_WINDOW);
        self.announced_wait(now).or(is_restarting.then_some(self.wait)).map(|wait| now + wait)
    }

    /// The terms on which a request waits. This also sets when it expires.
    pub(super) fn terms(&self, request: &mut Request, status: Status<'_>, now: Instant) -> Terms {
        // A request waits for an attempt that begins after the request came, unless it has waited
        // before. The child's first attempt began before any input was read, so that attempt counts
        // for every request.
        let has_waited = request.expires_at.is_some();
        let is_first_attempt = self.count == 1 && matches!(status, Status::Dialing);
        let needs_app = request.kind.needs_app();
        let launching_until = self.launching_until.filter(|until| needs_app && now < *until);
        let wait = self.announced_wait(now).filter(|_| needs_app).unwrap_or(self.wait);
        request.expires_at.get_or_insert(now + wait.max(ONE_ATTEMPT));
        request.expires_at = request.expires_at.max(launching_until);
        Terms {
            attempt: self.count + u64::from(!has_waited && !is_first_attempt),
            hold_until: self.hold_until(status, now).filter(|_| needs_app).max(launching_until),
            is_launching: launching_until.is_some(),
        }
    }

    /// After a failed attempt, holds the waiting calls if `--launch` may yet bring the app up.
    /// Returns whether this child should start the app.
    pub(super) fn hold_for_launch(
        &mut self,
        kind: UnreachableKind,
        waiting: &mut Waiting,
        now: Instant,
    ) -> bool {
        match (self.launch_wait, kind) {
            // The app has announced that it restarts by itself, and an updater may be at work.
            _ if self.announced_wait(now).is_some() => {}
            (Some(wait), UnreachableKind::Absent) if waiting.wants_launch() => {
                waiting.hold_for_launch(*self.launching_until.insert(now + wait));
                return true;
            }
            // Another child may have launched the app, which is about to publish its record.
            (Some(_), UnreachableKind::Unpublished) => waiting.hold_calls(now + self.wait),
            _ => {}
        }
        false
    }

    /// After a failed attempt, takes the requests that have no reason to wait any longer.
    pub(super) fn take_failed_waiters(
        &self,
        waiting: &mut Waiting,
        now: Instant,
    ) -> VecDeque<Waiter> {
        // An app that has refused this client is not restarting, though it has just dropped a link.
        if self.was_refused() {
            waiting.release_holds();
        }
        waiting.take_after_attempt(self.count, now)
    }

    pub(super) fn outage(&self, status: Status<'_>) -> Outage {
        match (status, &self.last_failure, &self.last_goodbye) {
            (Status::Restoring, ..) => match self.renewal_fault.clone() {
                Some(fault) => Outage::AttemptFailed(Ending::Http(fault), None),
                None => Outage::Restoring,
            },
            (Status::Closing { goodbye, .. }, ..) => Outage::Closed(goodbye.into()),
            // The failure's own text would advise starting the app, but the app is restarting by
            // itself.
            (_, Some(Ending::DialFailed(failure)), Some(goodbye))
                if self.restart.is_some() && failure.kind() == UnreachableKind::Absent =>
            {
                Outage::Closed(goodbye.clone())
            }
            (_, Some(ending), goodbye) => Outage::AttemptFailed(ending.clone(), goodbye.clone()),
            (_, None, Some(goodbye)) => Outage::Closed(goodbye.clone()),
            (_, None, None) => Outage::NoAnswerYet,
        }
    }

    fn note_goodbye(&mut self, ending: &Ending) {
        if let Ending::Goodbye(goodbye) = ending {
            self.last_goodbye = Some(goodbye.clone());
        }
    }

    fn back_off(&mut self) -> Duration {
        let pause = FIRST_BACKOFF * 2_u32.pow(self.failed_in_a_row.min(16));
        self.failed_in_a_row = self.failed_in_a_row.saturating_add(1);
        pause.min(self.max_backoff)
    }
}

/// The kind of failure, if `ending` counts as a failed attempt. Returns `None` if a working link
/// was lost, or if the child itself ended the link.
pub(in crate::machine) fn failed_attempt(
    ending: &Ending,
    up_since: Option<Instant>,
) -> Option<UnreachableKind> {
    match ending {
        Ending::DialFailed(failure) => Some(failure.kind()),
        Ending::Mismatch(_) | Ending::Http(_) => Some(UnreachableKind::Transient),
        Ending::Lost | Ending::Goodbye(_) | Ending::UnownedReply(_) => {
            up_since.is_none().then_some(UnreachableKind::Transient)
        }
        Ending::Refused(_) => Some(UnreachableKind::Blocked),
        Ending::Picked(_) | Ending::PickWithdrawn | Ending::Relocated | Ending::ClientLeft => None,
    }
}
