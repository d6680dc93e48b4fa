//! What the bridge tells the app as it happens.

use std::time::{Duration, SystemTime};

use serde::{Serialize, Serializer};
use tokio::sync::broadcast::{
    self,
    error::{RecvError, TryRecvError},
};

use super::status::{CallInfo, ClientInfo, ConnectionInfo, epoch_milliseconds};

/// Something that happened on the bridge. No event holds a token or a call's arguments.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A client connected. It has not given its name yet.
    #[non_exhaustive]
    Connected {
        /// The new connection.
        connection: ConnectionInfo,
    },
    /// A client gave its name.
    #[non_exhaustive]
    Identified {
        /// The connection, now with a client.
        connection: ConnectionInfo,
    },
    /// A connection ended.
    #[non_exhaustive]
    Disconnected {
        /// The connection as it last was.
        connection: ConnectionInfo,
        /// Why the connection ended, in words for a person.
        reason: String,
    },
    /// A tool call has ended, whether it ran or was kept from running.
    CallFinished(Call),
    /// External access went on or off.
    #[non_exhaustive]
    ExternalAccess {
        /// Whether external access is on now.
        on: bool,
        /// Whether external access went off by itself, because its idle timeout had passed.
        lapsed: bool,
    },
    /// The app fell more than 1,024 events behind, and the oldest events were dropped. Read the
    /// status again to catch up.
    #[non_exhaustive]
    Lagged {
        /// How many events were dropped.
        missed: u64,
    },
    /// The rights file or the history file cannot be used. The bridge keeps serving calls.
    #[non_exhaustive]
    FileFailed {
        /// A message that names the file and says what is wrong.
        message: String,
    },
    /// A tool call arrived.
    ///
    /// Only a reader made with [`Events::with_call_starts`] gets this event.
    CallStarted(CallInfo),
}

/// A finished tool call.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Call {
    /// The call's id, which is unique within the bridge.
    pub call: u64,
    /// When the call arrived.
    #[serde(serialize_with = "epoch_milliseconds")]
    #[cfg_attr(feature = "embed", schemars(with = "u64"))]
    pub since: SystemTime,
    /// The id of the call's connection, or 0 if the client was turned away before it had one.
    pub connection: u64,
    /// The id of the grant under which the call was made.
    pub grant: u64,
    /// The name and version that the client gives for itself.
    pub client: Option<ClientInfo>,
    /// The tool's name.
    pub tool: String,
    /// Whether the bridge let the call run, and on what grounds.
    pub decision: Decision,
    /// How the call ended.
    pub outcome: Outcome,
    /// The time from the call's arrival to its end, including any wait for approval.
    #[serde(rename = "durationMs", serialize_with = "milliseconds")]
    #[cfg_attr(feature = "embed", schemars(with = "f64"))]
    pub duration: Duration,
}

/// Whether the bridge let a call run, and on what grounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// The permission mode let the call run without approval.
    Allowed,
    /// The approver allowed this call, or had earlier allowed its tool for good.
    Approved,
    /// The permission mode, the allow-list or a limit refused the call.
    Refused,
    /// The approver denied the call, or failed.
    Denied,
    /// The approver did not answer in time.
    TimedOut,
    /// Before the call began, the client cancelled it or disconnected, or the app stopped it or
    /// revoked its grant.
    Withdrawn,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The tool gave a result.
    Ok,
    /// The tool gave an error, or a reply that could not be passed on.
    Error,
    /// The tool asked the client for input. The request that carries the client's answer is
    /// reported as a call of its own.
    InputRequired,
    /// The client or the app cancelled the call while it ran.
    Cancelled,
    /// The connection ended while the call ran.
    Interrupted,
    /// The call never reached the app.
    NotRun,
}

/// A reader of the bridge's events, made by [`Bridge::events`](crate::Bridge::events).
///
/// A slow reader never delays a call. If it falls too far behind, it loses the oldest events and
/// gets [`Event::Lagged`] in their place.
#[derive(Debug)]
pub struct Events {
    receiver: broadcast::Receiver<Event>,
    wants_starts: bool,
}

impl Events {
    pub(crate) fn new(receiver: broadcast::Receiver<Event>) -> Self {
        Self { receiver, wants_starts: false }
    }

    /// Makes this reader return [`Event::CallStarted`] too, which it leaves out by default.
    #[must_use]
    pub fn with_call_starts(mut self) -> Self {
        self.wants_starts = true;
        self
    }

    /// Waits for the next event. Returns `None` once the bridge has closed and every event has been
    /// read.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let event = Self::translate(self.receiver.recv().await)?;
            if self.wants(&event) {
                return Some(event);
            }
        }
    }

    /// Like [`Self::next`], but blocks the thread. Call it only outside the async runtime.
    pub fn blocking_next(&mut self) -> Option<Event> {
        loop {
            let event = Self::translate(self.receiver.blocking_recv())?;
            if self.wants(&event) {
                return Some(event);
            }
        }
    }

    /// The next event, if one is already waiting.
    pub fn try_next(&mut self) -> Option<Event> {
        loop {
            let event = match self.receiver.try_recv() {
                Err(TryRecvError::Lagged(missed)) => Event::Lagged { missed },
                received => received.ok()?,
            };
            if self.wants(&event) {
                return Some(event);
            }
        }
    }

    fn wants(&self, event: &Event) -> bool {
        self.wants_starts || !matches!(event, Event::CallStarted(_))
    }

    fn translate(received: Result<Event, RecvError>) -> Option<Event> {
        match received {
            Ok(event) => Some(event),
            Err(RecvError::Lagged(missed)) => Some(Event::Lagged { missed }),
            Err(RecvError::Closed) => None,
        }
    }
}

fn milliseconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_micros() as f64 / 1000.0)
}
