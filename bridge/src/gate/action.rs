//! What the gate's driver has to do, apart from writing lines.

use std::time::Duration;

use gangway_protocol::wire::Id;
use serde_json::{Map, Value};

use crate::history::line::Arguments;
use crate::model::approval::{Approval, Denial, Withdrawal};
use crate::model::event::{Decision, Outcome};
use crate::model::status::{CallState, ClientInfo};

/// What came of asking the approver.
pub(crate) enum Answer {
    Given(Approval),
    Denied(Denial),
    Failed,
}

/// Something that the gate asks its driver to do. A `call` field is the call's JSON-RPC id, and a
/// `number` is the call's id within the bridge.
#[derive(Debug)]
pub(crate) enum Action {
    /// A call has arrived.
    Started { number: u64, tool: String, arguments: Option<Arguments> },
    /// The call with this number has been let through, or has come back to be judged again.
    Moved(u64, CallState),
    /// Ask the approver, and give the gate its answer.
    Ask {
        call: Id,
        number: u64,
        tool: String,
        title: Option<String>,
        annotations: Map<String, Value>,
        arguments: Value,
    },
    /// Close the prompt for this call, if it has one.
    Withdraw { call: Id, why: Withdrawal },
    /// Save the grant's answers of "always", before the app gets its next line.
    SaveApprovals,
    /// The client gave its name.
    Identified(ClientInfo),
    /// A call ran, or was kept from running.
    Finished { number: u64, decision: Decision, outcome: Outcome, duration: Duration },
}
