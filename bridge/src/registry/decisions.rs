//! What the user has decided about external clients, in the form of the rights file. This module
//! does no I/O.

use std::collections::BTreeMap;

use gangway_protocol::wire::text::without_bom;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::rights::Permission;

const VERSION: u64 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Decisions {
    version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) external_access: Option<bool>,
    /// The mode of the external grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) permission: Option<Permission>,
    #[serde(default)]
    pub(super) clients: BTreeMap<String, ClientDecisions>,
    /// Members that a later release has added, which are written back as they were.
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ClientDecisions {
    /// The mode of the client's own grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) permission: Option<Permission>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) revoked: bool,
    /// Each tool that is always allowed, with the annotations that it had when the user allowed it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) always: BTreeMap<String, Value>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// Why a file's content cannot be used. `Display` gives a clause.
#[derive(Debug, thiserror::Error)]
pub(super) enum BadFile {
    #[error("it is damaged ({0})")]
    Damaged(#[from] serde_json::Error),
    #[error("it has version {0}, and this release of Gangway reads version {VERSION}")]
    Version(u64),
}

impl Decisions {
    pub(super) fn parse(content: &[u8]) -> Result<Self, BadFile> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let content = without_bom(content);
        match serde_json::from_slice(content)? {
            Versioned { version: VERSION } => Ok(serde_json::from_slice(content)?),
            Versioned { version } => Err(BadFile::Version(version)),
        }
    }

    pub(super) fn into_content(mut self) -> Vec<u8> {
        self.version = VERSION;
        self.clients.retain(|_, client| *client != ClientDecisions::default());
        [serde_json::to_vec_pretty(&self).unwrap_or_default(), b"\n".into()].concat()
    }

    pub(super) fn client(&mut self, name: &str) -> &mut ClientDecisions {
        self.clients.entry(name.into()).or_default()
    }
}
