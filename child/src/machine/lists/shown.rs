//! What the client has seen of each list, so that it can be told when a list has changed without a
//! notification from the app.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gangway_protocol::mcp::List;
use gangway_protocol::wire::text;

#[derive(Default)]
pub(super) struct Shown([View; List::ALL.len()]);

#[derive(Clone, Copy, Default, PartialEq)]
enum View {
    /// The client has seen nothing of this list.
    #[default]
    None,
    /// The client has whatever the present server lists, and the child has not read that list yet.
    Live,
    /// The client has the list of a server that is gone now, and the child never read that list.
    Unknown,
    Digest(u64),
}

impl Shown {
    /// Records that the client got this list.
    pub(super) fn on_shown(&mut self, list: List, content: Content) {
        self.0[list as usize] = content.into();
    }

    /// Records that the client has, or will fetch, whatever the present server lists.
    pub(super) fn on_live(&mut self, list: List) {
        self.0[list as usize] = View::Live;
    }

    /// Records the present server's list, which the child has read, as the client's view. A view
    /// that the client got from elsewhere is kept.
    pub(super) fn on_read(&mut self, list: List, content: Content) {
        if matches!(self.0[list as usize], View::None | View::Live) {
            self.on_shown(list, content);
        }
    }

    pub(super) fn on_link_end(&mut self) {
        self.0
            .iter_mut()
            .filter(|view| **view == View::Live)
            .for_each(|view| *view = View::Unknown);
    }

    /// Whether the client may have a later list than the catalog.
    pub(super) fn is_unknown(&self, list: List) -> bool {
        self.0[list as usize] == View::Unknown
    }

    /// Compares the client's view with the `actual` list. If they may differ, this calls `tell`,
    /// which reports a change to the client and returns whether it could.
    pub(super) fn compare(&mut self, list: List, actual: Content, tell: impl FnOnce() -> bool) {
        let (view, actual) = (self.0[list as usize], View::from(actual));
        if view != View::None && view != actual {
            if !tell() {
                return;
            }
            // Resources and their templates share one notification, so the client reads both.
            for twin in List::ALL.into_iter().filter(|it| it.capability() == list.capability()) {
                self.0[twin as usize] = View::None;
            }
        }
        self.0[list as usize] = actual;
    }
}

/// A digest of a list's items, by which two lists are compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Digest(u64),
    /// The present server's list could not be read, so it may differ from any other.
    Unread,
}

impl Content {
    /// The digest of a JSON array. The order of the items does not count, since some servers
    /// shuffle them.
    pub(super) fn of(array: &str) -> Self {
        Self::with_extra(array, None)
    }

    /// Like [`Self::of`], with `extra` counted as one more item.
    pub(super) fn with_extra(array: &str, extra: Option<&str>) -> Self {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let items = text::items(array).unwrap_or_default().into_iter().chain(extra);
        Self::Digest(items.map(|item| hasher.hash_one(item)).fold(0, u64::wrapping_add))
    }
}

impl From<Content> for View {
    fn from(content: Content) -> Self {
        match content {
            Content::Digest(digest) => Self::Digest(digest),
            Content::Unread => Self::Live,
        }
    }
}
