//! What a bridge and a child tell each other about a call that takes long.

use bytes::Bytes;
use serde_json::json;

use crate::wire::id::Id;
use crate::wire::{json, message, text};

/// The method that says whether the app is busy.
pub const BUSY: &str = "gangway/busy";

/// The method that says whether a call waits for the user's approval.
pub const APPROVAL: &str = "gangway/approval";

/// The method that says that the app has stopped a call, which its server may still answer.
pub const STOPPED: &str = "gangway/stopped";

/// The method by which a child says that a call which waits for approval has become a job.
pub const DETACHED: &str = "gangway/detached";

/// How many characters of a reason are kept.
const MAX_REASON: usize = 500;

/// Tidies the app's reason for being busy into a short clause that fits into a longer sentence.
pub fn busy_reason(reason: &str) -> String {
    let clause: String = reason.trim().trim_end_matches('.').chars().take(MAX_REASON).collect();
    if clause.is_empty() { "it gives no reason".into() } else { clause }
}

/// The notification that the app is busy for this reason, or is no longer.
pub fn busy(reason: Option<&str>) -> Bytes {
    message::notification(BUSY, json!({"reason": reason}))
}

/// Reads the `params` of that notification.
pub fn read_busy(params: Option<&str>) -> Option<String> {
    text::string_member(params?, "reason").as_deref().map(busy_reason)
}

/// The notification that a call has begun or ceased to wait for approval.
pub fn approval(call: &Id, is_pending: bool) -> Bytes {
    message::notification(
        APPROVAL,
        format_args!(r#"{{"requestId":{call},"pending":{is_pending}}}"#),
    )
}

/// Reads the `params` of that notification.
pub fn read_approval(params: Option<&str>) -> Option<(Id, bool)> {
    let call = Id::from_json(json::member(params?, "requestId")?)?;
    Some((call, json::member(params?, "pending") == Some("true")))
}

/// The notification that the app has stopped a call. The call's answer follows it.
pub fn stopped(call: &Id) -> Bytes {
    message::notification(STOPPED, format_args!(r#"{{"requestId":{call}}}"#))
}

/// The notification that a call has become a job, so that its client's time limit no longer
/// applies.
pub fn detached(call: &Id) -> Bytes {
    message::notification(DETACHED, format_args!(r#"{{"requestId":{call}}}"#))
}

/// Reads the call's id from the `params` of [`stopped`] or [`detached`].
pub fn read_call(params: Option<&str>) -> Option<Id> {
    Id::from_json(json::member(params?, "requestId")?)
}
