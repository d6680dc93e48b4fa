//! The format of a ledger on disk. A later release has to read what an earlier one has left.
//!
//! ```json
//! {"version": 1, "scope": "<boot and pid namespace>", "owner": {"pid": 400, "start": 9100},
//!  "servers": [{"group": 410, "members": [{"pid": 410, "start": 9150}], "outside": []}]}
//! ```

use serde::{Deserialize, Serialize};

use crate::liveness::members::Members;
use crate::liveness::process::Process;

pub(super) const VERSION: u32 = 1;

/// One host's file. It exists while the host has servers.
#[derive(Serialize, Deserialize)]
pub(super) struct LedgerFile {
    pub(super) version: u32,
    /// The boot and the pid namespace within which the process ids and start times below are valid.
    pub(super) scope: String,
    pub(super) owner: Process,
    pub(super) servers: Vec<Members>,
}
