//! What `list`, `install` and `doctor` ask of an app's catalog. Each question reads only the files
//! that it needs, which is usually the newest alone.

use std::collections::BTreeSet;

use gangway_protocol::discovery::AppDir;
use gangway_protocol::mcp::List;

use super::entry::Entry;
use super::store;
use crate::probe::tools::Definitions;

pub(crate) fn title(app: &AppDir) -> Option<String> {
    entries(app).map(|entry| entry.title).find(|title| !title.is_empty())
}

/// Whether clients can list the app's tools while it is closed.
pub(crate) fn has_tools(app: &AppDir) -> bool {
    entries(app).any(|entry| entry.lists.items(List::Tools).is_some())
}

/// The newest list of tools.
pub(crate) fn tools(app: &AppDir) -> Option<Definitions> {
    entries(app).find_map(|entry| entry.lists.items(List::Tools).map(Definitions::of_array))
}

/// The lists that the newest entry has left out for their size, by their key.
pub(crate) fn too_large(app: &AppDir) -> BTreeSet<String> {
    entries(app).next().map(|entry| entry.lists.too_large().clone()).unwrap_or_default()
}

fn entries(app: &AppDir) -> impl Iterator<Item = Entry> {
    store::entries(app, app.per_client().exists())
}
