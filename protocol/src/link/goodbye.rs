//! What a bridge says before it closes a link on purpose.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::wire::message;

/// The method of the goodbye notification.
pub const METHOD: &str = "gangway/goodbye";

/// Why a bridge closes a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", from = "String")]
#[non_exhaustive]
pub enum Reason {
    /// The app is quitting.
    Quit,
    /// The app withdrew the grant.
    Revoked,
    /// The app's MCP server for this connection ended.
    ServerExited,
    /// A message could not be read, and nobody can tell which request it belonged to.
    ProtocolError,
    /// Any other reason, including one that this version does not know.
    #[default]
    Other,
    /// The app does not accept this client, and has seen none of its requests.
    Refused,
}

impl From<String> for Reason {
    fn from(name: String) -> Self {
        let known =
            [Self::Quit, Self::Revoked, Self::ServerExited, Self::ProtocolError, Self::Refused];
        known.into_iter().find(|reason| json!(reason) == name).unwrap_or_default()
    }
}

/// The notification that a bridge is closing a link. It has a reason for programs, and a clause for
/// people.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Goodbye {
    /// Why the link closes.
    pub reason: Reason,
    /// The same in words, such as "the app quit". The child shows it to the client.
    pub message: String,
    /// In how many milliseconds the app expects to be back, if it is restarting.
    #[serde(rename = "backInMs", skip_serializing_if = "Option::is_none")]
    pub back_in_ms: Option<u64>,
}

impl Goodbye {
    /// Makes a goodbye. The message is cut to a length that fits into any error text.
    pub fn new(reason: Reason, message: impl AsRef<str>) -> Self {
        Self { reason, message: message.as_ref().chars().take(4096).collect(), back_in_ms: None }
    }

    /// The goodbye of an app that quits. With `back_in`, the app is restarting and expects to be
    /// back after that time.
    pub fn quit(back_in: Option<Duration>) -> Self {
        let Some(back_in) = back_in else { return Self::new(Reason::Quit, "the app quit") };
        let seconds = back_in.as_secs_f64().ceil();
        let message = format!("the app is restarting, which it expects to take {seconds} s");
        let back_in_ms = Some(back_in.as_millis().try_into().unwrap_or(u64::MAX));
        Self { back_in_ms, ..Self::new(Reason::Quit, message) }
    }

    /// Reads the `params` of a goodbye. One that cannot be read still ends the link.
    pub fn from_params(params: Option<&str>) -> Self {
        let read: Self = params.and_then(|raw| serde_json::from_str(raw).ok()).unwrap_or_default();
        let message = match read.message.as_str() {
            "" => "the app closed the connection",
            message => message,
        };
        Self { back_in_ms: read.back_in_ms, ..Self::new(read.reason, message) }
    }

    /// The notification to send.
    pub fn to_line(&self) -> Bytes {
        message::notification(METHOD, json!(self))
    }
}
