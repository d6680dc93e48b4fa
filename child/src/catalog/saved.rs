//! A summary of an app's catalog, for `list`, `install` and `doctor`.

use std::collections::BTreeSet;

use gangway_protocol::discovery::AppDir;
use gangway_protocol::mcp::List;
use gangway_protocol::wire::text;
use serde_json::Value;

use super::store;

/// What the catalog holds for an app.
pub(crate) struct Saved {
    pub(crate) title: Option<String>,
    /// Whether clients can list the app's tools while it is closed.
    pub(crate) has_tools: bool,
    /// The newest list of tools, in JSON.
    tools: Option<String>,
    /// The lists that the newest entry has left out for their size, by their key.
    pub(crate) too_large: BTreeSet<String>,
}

impl Saved {
    pub(crate) fn read(app: &AppDir) -> Self {
        let catalog = store::load(app);
        let entries = catalog.all();
        let tools = entries.iter().find_map(|entry| entry.items(List::Tools)).map(String::from);
        Self {
            has_tools: tools.is_some(),
            tools,
            too_large: entries.first().map(|entry| entry.too_large.clone()).unwrap_or_default(),
            title: entries.iter().map(|entry| entry.title.clone()).find(|title| !title.is_empty()),
        }
    }

    pub(crate) fn tools(&self) -> Option<Vec<Value>> {
        let tools = text::items(self.tools.as_ref()?).unwrap_or_default();
        Some(tools.into_iter().map(text::to_value).collect())
    }
}
