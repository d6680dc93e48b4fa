//! The answers of "always" under one managed grant, or under external access as a whole.
//!
//! Only `reload`, `save` and `forget` read or write the rights file. The other methods do no I/O,
//! so the gate can call them.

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
    /// only until its one link ends, and is not saved.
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
    remembered: Mutex<Remembered>,
    /// The rights file. Only the approvals of external access have one, and only if the app has set
    /// one.
    file: Option<Arc<RightsFile>>,
}

#[derive(Default)]
struct Remembered {
    annotations: BTreeMap<(Owner, String), Value>,
    /// The content of the rights file from which the answers were read. It is `None` once they have
    /// changed in memory.
    source: Option<Vec<u8>>,
}

impl Approvals {
    /// The approvals of external clients, which are saved in the rights file if there is one.
    pub(super) fn lasting(file: Option<Arc<RightsFile>>) -> Self {
        let approvals = Self { remembered: Mutex::default(), file };
        approvals.reload();
        approvals
    }

    /// Remembers an answer. It takes effect at once, and [`Self::save`] writes it to the rights
    /// file.
    pub(crate) fn remember(&self, Always { owner, tool, annotations }: Always) {
        let mut remembered = locked(&self.remembered);
        let key = (owner.clone(), tool.clone());
        if remembered.annotations.len() >= MAX_REMEMBERED
            && !remembered.annotations.contains_key(&key)
        {
            drop(remembered);
            tracing::warn!(
                "\"always\" for {tool:?} holds for this call only, since {MAX_REMEMBERED} such \
                 answers are remembered already; have the app forget some approvals"
            );
            return;
        }
        remembered.source = None;
        remembered.annotations.insert(key, annotations.clone());
        if let (Some(file), Owner::Client(name)) = (&self.file, owner) {
            file.note(move |saved| {
                saved.client(&name).always.insert(tool.clone(), annotations.clone());
            });
        }
    }

    pub(crate) fn allow(&self, call: &Always) -> bool {
        self.annotations_for(call).as_ref() == Some(&call.annotations)
    }

    /// Drops the answer for this call if the tool's annotations have changed. Returns whether it did,
    /// so that there is something to save.
    pub(crate) fn drop_lapsed(&self, call: &Always) -> bool {
        let has_lapsed = !call.annotations.is_null()
            && self.annotations_for(call).is_some_and(|then| then != call.annotations);
        if has_lapsed {
            self.drop_answers(Some(&call.tool), Some(call.owner.name()));
        }
        has_lapsed
    }

    /// Drops the answers for this tool and this client, and saves that. `None` stands for any.
    pub(crate) fn forget(&self, tool: Option<&str>, client: Option<&str>) {
        self.drop_answers(tool, client);
        self.save();
    }

    /// Drops the answers that belong to a link which has ended.
    pub(crate) fn forget_link(&self, link: &str) {
        let is_its = |owner: &Owner| matches!(owner, Owner::Link(it) if **it == *link);
        locked(&self.remembered).annotations.retain(|(owner, _), _| !is_its(owner));
    }

    pub(crate) fn save(&self) {
        if let Some(file) = &self.file {
            file.save();
        }
    }

    fn drop_answers(&self, tool: Option<&str>, client: Option<&str>) {
        let (tool, client) = (tool.map(String::from), client.map(String::from));
        let is_meant = move |name: &str, of: &str| {
            client.as_ref().is_none_or(|it| it == name) && tool.as_ref().is_none_or(|it| it == of)
        };
        // The lock is held until the file knows of the change, so that no reload brings an answer back.
        let mut remembered = locked(&self.remembered);
        remembered.source = None;
        remembered.annotations.retain(|(owner, tool), _| !is_meant(owner.name(), tool));
        if let Some(file) = &self.file {
            file.note(move |saved| {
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
        locked(&self.remembered).annotations.keys().map(describe).filter(is_meant).collect()
    }

    /// Takes in what other instances have decided. A file that cannot be used grants nothing.
    pub(crate) fn reload(&self) {
        let Some(file) = &self.file else { return };
        let Remembered { annotations, source } = &mut *locked(&self.remembered);
        let Some(saved) = file.read_if_changed(source) else { return };
        annotations.retain(|(owner, _), _| matches!(owner, Owner::Link(_)));
        for (name, client) in saved.clients {
            let owner = Owner::Client(name.into());
            annotations.extend(
                client.always.into_iter().map(|(tool, then)| ((owner.clone(), tool), then)),
            );
        }
    }

    fn annotations_for(&self, call: &Always) -> Option<Value> {
        locked(&self.remembered).annotations.get(&(call.owner.clone(), call.tool.clone())).cloned()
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::registry::events::EventBus;

    fn always(tool: &str) -> Always {
        Always { owner: Owner::Client("editor".into()), tool: tool.into(), annotations: json!({}) }
    }

    #[test]
    fn a_full_table_takes_a_new_answer_once_a_link_has_ended() {
        let approvals = Approvals::default();
        let of_link =
            |link: &str, tool: &str| Always { owner: Owner::Link(link.into()), ..always(tool) };
        approvals.remember(of_link("stays", "a"));
        (1..MAX_REMEMBERED).for_each(|tool| approvals.remember(of_link("ends", &tool.to_string())));
        approvals.remember(always("a"));
        assert!(!approvals.allow(&always("a")));

        // An answer that replaces another needs no room.
        let changed = || Always { annotations: json!({"title": "A"}), ..of_link("stays", "a") };
        approvals.remember(changed());

        approvals.forget_link("ends");
        approvals.remember(always("a"));
        assert!(approvals.allow(&always("a")) && approvals.allow(&changed()));
        assert_eq!(approvals.list(None).len(), 2);
    }

    #[test]
    fn a_reload_misses_no_change_of_another_instance() {
        let folder = tempfile::tempdir().unwrap();
        let file =
            || RightsFile::new(&folder.path().join("rights.json"), Arc::new(EventBus::new()));
        let [ours, theirs] = [(); 2].map(|()| Approvals::lasting(Some(Arc::new(file()))));
        let allowed = |tool| {
            ours.reload();
            ours.allow(&always(tool))
        };

        // The file comes back to the content that was last read.
        ours.remember(always("a"));
        ours.save();
        theirs.forget(Some("a"), None);
        assert!(!allowed("a"));

        // The file keeps its size, and may keep its date.
        theirs.remember(always("a"));
        theirs.save();
        assert!(allowed("a") && allowed("a"));
        theirs.remember(always("b"));
        theirs.forget(Some("a"), None);
        assert!(!allowed("a") && allowed("b"));
    }
}
