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
    /// A child passed the handshake. Its client has not given its name yet.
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
        /// Why, in words.
        reason: String,
    },
    /// A tool call ran, or was kept from running.
    CallFinished(Call),
    /// External access went on or off.
    #[non_exhaustive]
    ExternalAccess {
        /// Whether it is on now.
        on: bool,
        /// Whether it went off by itself, after the idle time.
        lapsed: bool,
    },
    /// The app fell more than 1,024 events behind, and the oldest were dropped. Read the status again.
    #[non_exhaustive]
    Lagged {
        /// How many.
        missed: u64,
    },
    /// The rights file or the history cannot be used. Calls go on.
    #[non_exhaustive]
    FileFailed {
        /// The file, the cause and the remedy.
        message: String,
    },
    /// A tool call arrived.
    ///
    /// Only a reader [that asks](Events::with_call_starts) gets this.
    CallStarted(CallInfo),
}

/// A finished tool call.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Call {
    /// Unique within the bridge.
    pub call: u64,
    /// When it arrived.
    #[serde(serialize_with = "epoch_milliseconds")]
    #[cfg_attr(feature = "embed", schemars(with = "u64"))]
    pub since: SystemTime,
    /// The id of its connection, or 0 if its client was turned away before it had one.
    pub connection: u64,
    /// The id of its grant.
    pub grant: u64,
    /// What the client calls itself.
    pub client: Option<ClientInfo>,
    /// The tool's name.
    pub tool: String,
    /// What the gate decided.
    pub decision: Decision,
    /// How it ended.
    pub outcome: Outcome,
    /// From its arrival to its end, with any wait for approval.
    #[serde(rename = "durationMs", serialize_with = "milliseconds")]
    #[cfg_attr(feature = "embed", schemars(with = "f64"))]
    pub duration: Duration,
}

/// What the gate decided about a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// The mode lets it run.
    Allowed,
    /// The approver allowed it, now or earlier.
    Approved,
    /// The mode, the allow-list or a limit refused it.
    Refused,
    /// The approver denied it, or failed.
    Denied,
    /// The approver did not answer in time.
    TimedOut,
    /// A cancel, a stop, a disconnect or a revocation came before the call began.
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
    /// The tool asked the client for input; the next round is a call of its own.
    InputRequired,
    /// The client or the app cancelled it while it ran.
    Cancelled,
    /// The connection ended while it ran.
    Interrupted,
    /// It never reached the app.
    NotRun,
}

/// A reader of events. It holds up nothing: one that falls behind gets [`Event::Lagged`].
#[derive(Debug)]
pub struct Events {
    receiver: broadcast::Receiver<Event>,
    wants_starts: bool,
}

impl Events {
    pub(crate) fn new(receiver: broadcast::Receiver<Event>) -> Self {
        Self { receiver, wants_starts: false }
    }

    /// Also gets [`Event::CallStarted`] from now on.
    #[must_use]
    pub fn with_call_starts(mut self) -> Self {
        self.wants_starts = true;
        self
    }

    /// The next event, or `None` once the bridge has closed and all are read.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let event = Self::translate(self.receiver.recv().await)?;
            if self.wants(&event) {
                return Some(event);
            }
        }
    }

    /// The same, for a thread outside the async runtime.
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
