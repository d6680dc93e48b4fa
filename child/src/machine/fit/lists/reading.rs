//! One reading of the app's whole tool list, for one request of the client.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use bytes::Bytes;
use gangway_protocol::mcp::{self, List, Pager, method};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{code, message, text};

use crate::machine::request::{Kind, Request};

/// The largest list that is read.
const MAX_LIST_BYTES: usize = 32 * 1024 * 1024;

/// How many bytes all readings under way may hold together.
const MAX_HELD_BYTES: usize = 4 * MAX_LIST_BYTES;

/// What the list is read for.
#[derive(Clone)]
pub(in crate::machine) enum Purpose {
    /// The client has asked for the first page of the list.
    List,
    /// `gangway_find` has this query.
    Find(String),
    /// A call through `gangway_look` needs the annotations of its tool.
    Look,
}

/// A shared handle to a reading. The request for the next page owns it, so the reading ends when
/// that request is cancelled.
pub(in crate::machine) type Shared = Rc<RefCell<Reading>>;

pub(in crate::machine) struct Reading {
    /// The client's request.
    pub(super) asker: Request,
    pub(super) purpose: Purpose,
    /// How many changes the list had seen when the reading began.
    pub(super) changes: u64,
    /// The number of the link that gave the first page, and that page's reply.
    pub(super) first: Option<(u64, Bytes)>,
    /// How many times the reading has begun again on another link.
    pub(super) restarts: u8,
    pager: Pager,
    /// The tools so far, with commas between them.
    items: String,
    bytes: usize,
    /// The sum of `bytes` over all readings.
    held: Rc<Cell<usize>>,
}

/// What follows a reply.
pub(super) enum Step {
    /// Ask for the next page with this cursor.
    Next(String),
    /// The whole list, as a JSON array.
    Done(String),
    /// The list cannot be read, for the reason in this clause.
    Failed(String),
}

impl Reading {
    pub(super) fn new(
        asker: Request,
        purpose: Purpose,
        changes: u64,
        held: &Rc<Cell<usize>>,
    ) -> Self {
        let (bytes, held) = (asker.line.len(), held.clone());
        held.set(held.get() + bytes);
        let (pager, items) = (Pager::new(List::Tools, MAX_LIST_BYTES), String::new());
        Self { asker, purpose, changes, first: None, restarts: 0, pager, items, bytes, held }
    }

    /// Whether the client is to get this list, and not only something that is found in it.
    pub(in crate::machine) fn is_for_list(&self) -> bool {
        matches!(self.purpose, Purpose::List)
    }

    pub(super) fn has_room(&self) -> bool {
        self.held.get() <= MAX_HELD_BYTES
    }

    /// The request for the page at `cursor`, under the id and the deadlines of the client's request.
    pub(super) fn request(reading: Shared, cursor: Option<&str>) -> Request {
        let Reading { asker, purpose, .. } = &*reading.borrow();
        let reading = Some(reading.clone());
        let kind = match (purpose, cursor) {
            (Purpose::List, None) => return Request { reading, ..asker.clone() },
            (Purpose::Find(_), None) => Kind::List(List::Tools),
            // For `gangway_look`, even the first page is a `Page`. The catalog never answers one,
            // and only the running app may say that a tool is read-only.
            _ => Kind::Page,
        };
        let meta = asker.param("_meta").filter(|_| asker.modern).map(mcp::protocol_meta);
        let params = mcp::list_params(meta.as_ref(), cursor);
        let line = message::request(&asker.id, method::LIST_TOOLS, params);
        Request { kind, line, reading, token: None, is_look: false, ..asker.clone() }
    }

    /// Takes the reply to the last request, on the link with the number `link`. `is_result` is false
    /// for an error of the app's and for a failure of the child's.
    pub(super) fn on_reply(&mut self, line: &Bytes, is_result: bool, link: u64) -> Step {
        let fields = Envelope::read(line).map(|reply| reply.fields).unwrap_or_default();
        let page = match fields.result.filter(|_| is_result).map(|it| self.pager.read(it)) {
            Some(Ok(page)) => page,
            Some(Err(error)) => return Step::Failed(error.to_string()),
            None => return self.on_error(fields.error),
        };
        self.first.get_or_insert_with(|| (link, line.clone()));
        for item in page.items {
            self.items.extend([if self.items.is_empty() { "" } else { "," }, item]);
        }
        self.bytes += line.len();
        self.held.set(self.held.get() + line.len());
        match page.next {
            Some(cursor) => Step::Next(cursor.into()),
            None => Step::Done(format!("[{}]", self.items)),
        }
    }

    fn on_error(&mut self, error: Option<&str>) -> Step {
        let is_the_apps = |error: &&str| envelope::member(error, "data").is_none_or(is_unmarked);
        let Some(error) = error.filter(is_the_apps) else {
            return Step::Failed("no answer came".into());
        };
        if self.pager.ends_at_error(code::of(error)) {
            return Step::Done(format!("[{}]", self.items));
        }
        let message = text::string_member(error, "message");
        Step::Failed(format!("it answered \"{:.300}\"", message.unwrap_or_default()))
    }
}

fn is_unmarked(data: &str) -> bool {
    envelope::member(data, gangway_protocol::failure::DELIVERY).is_none()
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.held.set(self.held.get() - self.bytes);
    }
}
