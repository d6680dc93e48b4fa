//! One entry of the catalog: the opening and the lists that one instance gave one kind of client.

use gangway_protocol::mcp;
use gangway_protocol::wire::text::without_bom;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lists::SavedLists;
use crate::reach::instance::Instance;

/// The text at which the lists begin, in a file as the child writes it.
const BEFORE_LISTS: &[u8] = br#","lists":"#;

/// One file of the catalog.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) version: u32,
    pub(crate) instance: Instance,
    pub(crate) title: String,
    /// The revision that the client asked for.
    pub(crate) asked: String,
    /// The revision that the app spoke.
    pub(crate) revision: String,
    /// The client's name. It counts only for an app that gives each client rights of its own.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) client: String,
    /// The client's capabilities.
    pub(crate) capabilities: Value,
    /// The result of `initialize` or `server/discover`.
    pub(crate) opening: Value,
    /// The saved lists. They have to be the last member, since [`Self::read`] parses only what
    /// comes before them.
    #[serde(flatten, skip_deserializing)]
    pub(crate) lists: SavedLists,
}

impl Entry {
    pub(crate) const VERSION: u32 = 1;

    /// Reads an entry's file, whatever its version. The lists are left to be parsed at their first
    /// use.
    pub(crate) fn read(mut file: Vec<u8>) -> Option<Self> {
        file.drain(..file.len() - without_bom(&file).len());
        let parse = |json: &[u8]| serde_json::from_slice::<Self>(json).ok();
        // Try the part before the lists first, and then the whole file. That part is no whole entry
        // if an editor has moved the members, or if the app's opening has a member "lists" too.
        let first_part = memmem::find(&file, BEFORE_LISTS).map(|at| [&file[..at], b"}"].concat());
        let entry = first_part.and_then(|json| parse(&json)).or_else(|| parse(&file))?;
        entry.has_sound_opening().then(|| Self { lists: SavedLists::in_file(file), ..entry })
    }

    /// Whether the opening and the lists are well-formed, so that a client can be served from them.
    pub(crate) fn is_sound(&self) -> bool {
        self.has_sound_opening() && self.lists.are_sound()
    }

    fn has_sound_opening(&self) -> bool {
        self.opening["capabilities"].is_object()
            && (!self.is_modern() || self.opening["supportedVersions"].is_array())
    }

    pub(crate) fn is_modern(&self) -> bool {
        mcp::is_modern(&self.revision)
    }

    pub(crate) fn has_key_of(&self, other: &Self) -> bool {
        self.instance == other.instance
            && self.asked == other.asked
            && self.capabilities == other.capabilities
    }

    pub(crate) fn server_info(&self) -> &Value {
        match self.is_modern() {
            true => &self.opening["_meta"][mcp::SERVER_INFO],
            false => &self.opening["serverInfo"],
        }
    }
}

#[cfg(test)]
mod tests {
    use gangway_protocol::mcp::List;

    use super::*;

    const TOOLS: &str = r#""lists":{"tools":[{"name":"a"}]},"too_large":["prompts"]"#;

    fn file(opening: &str, lists: &str) -> String {
        format!(
            concat!(
                r#"{{"version":1,"instance":{{"name":"default","workspaces":[]}},"title":"Lab","#,
                r#""asked":"2025-11-25","revision":"2025-11-25","capabilities":{{}},"#,
                r#""opening":{{"capabilities":{{}}{}}},{}}}"#,
            ),
            opening, lists
        )
    }

    #[test]
    fn a_file_is_written_as_it_was_read_whatever_the_opening_holds() {
        for opening in ["", r#","lists":{"tools":[]}"#] {
            let file = file(opening, TOOLS);
            let entry = Entry::read(file.clone().into()).unwrap();
            assert_eq!(entry.lists.items(List::Tools), Some(r#"[{"name":"a"}]"#));
            assert_eq!(serde_json::to_string(&entry).unwrap(), file);
        }
    }

    #[test]
    fn damaged_lists_are_never_served() {
        for lists in [r#""lists":{"tools":[{"name":"a"},{"na"#, r#""lists":{"tools":[{"a":1}]}"#] {
            let entry = Entry::read(file("", lists).into()).unwrap();
            assert!(!entry.lists.knows(List::Tools));
        }
    }
}
