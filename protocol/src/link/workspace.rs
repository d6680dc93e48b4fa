//! The workspace that an external child's client works in. The child tells the bridge which
//! workspace that is, and the bridge lets the client's calls pass only while it is open.

use std::path::PathBuf;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::wire::{json, message};

/// The method by which a child sends its [`WorkspaceClaim`].
pub const METHOD: &str = "gangway/binding";

/// The method by which a bridge says whether that claim holds, after a change of its workspaces.
pub const HOLDS: &str = "gangway/binding_holds";

/// The method by which a child passes on the first `clientInfo` that its client gave.
pub const CLIENT: &str = "gangway/client";

/// The size of the longest claim that is read. A record has the same limit, so it cannot name more
/// folders than fit in a claim.
const MAX_BYTES: usize = 1024 * 1024;

/// The folders that the app has to have open for a client's calls to pass. If both lists are empty,
/// any workspaces will do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkspaceClaim {
    /// Workspaces that all have to be open.
    pub workspaces: Vec<PathBuf>,
    /// Folders that the client works in. If the app has any workspace open, at least one of these
    /// has to lie inside an open workspace.
    pub places: Vec<PathBuf>,
}

impl WorkspaceClaim {
    /// Whether calls may pass while these workspaces are open.
    pub fn holds(&self, open: &[PathBuf]) -> bool {
        let is_inside = |place: &PathBuf| open.iter().any(|workspace| place.starts_with(workspace));
        self.workspaces.iter().all(|workspace| open.contains(workspace))
            && (open.is_empty() || self.places.is_empty() || self.places.iter().any(is_inside))
    }

    /// The notification that sends this claim. A path that is not Unicode is changed on the way,
    /// and then matches no workspace.
    pub fn to_line(&self) -> Bytes {
        let texts = |all: &[PathBuf]| all.iter().map(|it| it.display().to_string()).collect();
        let (workspaces, places): (Vec<_>, Vec<_>) = (texts(&self.workspaces), texts(&self.places));
        message::notification(METHOD, json!({"workspaces": workspaces, "places": places}))
    }

    /// Reads the `params` of that notification.
    pub fn from_params(params: Option<&str>) -> Option<Self> {
        serde_json::from_str(params.filter(|params| params.len() <= MAX_BYTES)?).ok()
    }
}

/// The notification that a claim holds, or does not.
pub fn holds(does_hold: bool) -> Bytes {
    message::notification(HOLDS, json!({"holds": does_hold}))
}

/// Reads the `params` of that notification.
pub fn read_holds(params: Option<&str>) -> bool {
    params.and_then(|params| json::member(params, "holds")) != Some("false")
}
