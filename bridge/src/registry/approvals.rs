//! The answers of "always" under one managed grant, or under external access as a whole.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use gangway_protocol::locked;
use serde_json::Value;

use super::rights_file::RightsFile;
use crate::model::status::ApprovalInfo;

/// How many answers are remembered. A child can make the approver see any tool name, so the number
/// needs a bound.
const MAX_REMEMBERED: usize = 4096;

/// The client to which an answer of "always" applies.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    Client(Arc<str>),
    /// A client that gave no name under the shared grant. It could be anyone, so the answer holds
    /// only for its one link, and is not saved.
    Link(Arc<str>),
}

/// An answer of "always". It belongs to one client, and lapses when the tool's annotations change.
pub(crate) struct Always {
    pub(crate) owner: Owner,
    pub(crate) tool: String,
    /// The tool's annotations, or null if the app's tool list could not be read.
    pub(crate) annotations: Value,
}

#[derive(Default)]
pub(crate) struct Approvals {
    annotations: Mutex<BTreeMap<(Owner, String), Value>>,
    /// Present for external access, if the bridge has one.
    file: Option<Arc<RightsFile>>,
}

impl Approvals {
    /// The approvals of external clients, which are saved in the rights file if there is one.
    pub(super) fn lasting(file: Option<Arc<RightsFile>>) -> Self {
        let approvals = Self { annotations: Mutex::default(), file };
        approvals.reload();
        approvals
    }

    pub(crate) fn remember(&self, Always { owner, tool, annotations }: Always) {
        let mut remembered = locked(&self.annotations);
        if remembered.len() >= MAX_REMEMBERED {
            return;
        }
        remembered.insert((owner.clone(), tool.clone()), annotations.clone());
        if let (Some(file), Owner::Client(name)) = (&self.file, owner) {
            file.change(move |saved| {
                saved.client(&name).always.insert(tool.clone(), annotations.clone());
            });
        }
    }

    pub(crate) fn allow(&self, call: &Always) -> bool {
        self.annotations_for(call).as_ref() == Some(&call.annotations)
    }

    /// Brings the answers up to date before a call is judged. Another instance may have changed the
    /// file, and the answer for this call lapses if the tool's annotations have changed.
    pub(crate) fn update_for(&self, call: &Always) {
        self.reload();
        let has_lapsed = self.annotations_for(call).is_some_and(|then| then != call.annotations);
        if has_lapsed && !call.annotations.is_null() {
            self.forget(Some(&call.tool), Some(call.owner.name()));
        }
    }

    /// Drops the answers for this tool and this client. `None` stands for any.
    pub(crate) fn forget(&self, tool: Option<&str>, client: Option<&str>) {
        let (tool, client) = (tool.map(String::from), client.map(String::from));
        let is_meant = move |name: &str, of: &str| {
            client.as_ref().is_none_or(|it| it == name) && tool.as_ref().is_none_or(|it| it == of)
        };
        // The lock is held until the file has changed, so that no reload brings an answer back.
        let mut remembered = locked(&self.annotations);
        remembered.retain(|(owner, tool), _| !is_meant(owner.name(), tool));
        if let Some(file) = &self.file {
            file.change(move |saved| {
                for (name, client) in &mut saved.clients {
                    client.always.retain(|tool, _| !is_meant(name, tool));
                }
            });
        }
    }

    pub(super) fn list(&self, client: Option<&str>) -> Vec<ApprovalInfo> {
        let describe = |(owner, tool): &(Owner, String)| ApprovalInfo {
            tool: tool.clone(),
            client: owner.name().into(),
        };
        let is_meant = |it: &ApprovalInfo| client.is_none_or(|name| name == it.client);
        locked(&self.annotations).keys().map(describe).filter(is_meant).collect()
    }

    /// Takes in what other instances have decided. A file that cannot be used grants nothing.
    pub(super) fn reload(&self) {
        let Some(file) = &self.file else { return };
        let mut remembered = locked(&self.annotations);
        let (Ok(saved) | Err(saved)) = file.read();
        remembered.retain(|(owner, _), _| matches!(owner, Owner::Link(_)));
        for (name, client) in saved.clients {
            let owner = Owner::Client(name.into());
            remembered.extend(
                client.always.into_iter().map(|(tool, then)| ((owner.clone(), tool), then)),
            );
        }
    }

    fn annotations_for(&self, call: &Always) -> Option<Value> {
        locked(&self.annotations).get(&(call.owner.clone(), call.tool.clone())).cloned()
    }
}

impl Owner {
    fn name(&self) -> &str {
        match self {
            Self::Client(name) => name,
            Self::Link(_) => "",
        }
    }
}
