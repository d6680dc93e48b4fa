//! The input schemas of the tools on one link, by which arguments are repaired.
//!
//! The schemas are taken from the tool lists that the app sends. If a call may need a repair and
//! its tool is not known, the child reads the list itself. The call waits for that list, but not
//! for long.

use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::limits::DEFAULT_MAX_REPLY;
use gangway_protocol::mcp::{self, List, Pager};
use gangway_protocol::wire::{Id, message};
use serde_json::Value;

use super::fit::Tools;
use super::request::Reply;

#[derive(Default)]
pub(super) struct Schemas {
    /// The tools that this link's server has listed since it last reported a change.
    tools: Tools,
    reading: Option<Reading>,
    /// Whether the child has finished reading the list since the last change, so that another
    /// reading would bring nothing new.
    was_read: bool,
}

struct Reading {
    /// The id of the open request for a page.
    id: Id,
    pager: Pager,
    /// The `_meta` that each request for a page needs from 2026-07-28 on.
    meta: Option<Value>,
    /// Until when calls wait for this reading, or `None` once they have stopped waiting.
    until: Option<Instant>,
}

impl Schemas {
    pub(super) fn tools(&self) -> &Tools {
        &self.tools
    }

    /// Whether a call of this tool can go on without waiting for its schema.
    pub(super) fn is_settled(&self, tool: &str) -> bool {
        self.was_read
            || self.tools.get(tool).is_some()
            || self.reading.as_ref().is_some_and(|reading| reading.until.is_none())
    }

    pub(super) fn is_reading(&self) -> bool {
        self.reading.is_some()
    }

    /// Starts a reading of the tool list, and returns the request for the first page. Calls wait
    /// for the reading until `until`.
    pub(super) fn begin(&mut self, id: Id, meta: Option<Value>, until: Instant) -> Bytes {
        let line = ask(&id, meta.as_ref(), None);
        let pager = Pager::new(List::Tools, DEFAULT_MAX_REPLY);
        self.reading = Some(Reading { id, pager, meta, until: Some(until) });
        line
    }

    pub(super) fn has_asked(&self, id: &Id) -> bool {
        self.reading.as_ref().is_some_and(|reading| reading.id == *id)
    }

    /// Takes the reply to the reading's request. Returns the request for the next page, under `next_id`.
    pub(super) fn on_reply(&mut self, reply: Reply<'_>, next_id: Id) -> Option<Bytes> {
        let mut reading = self.reading.take()?;
        let cursor = reply.ok().and_then(|result| reading.pager.read(result).ok()?.next);
        self.was_read = cursor.is_none();
        let line = ask(&next_id, reading.meta.as_ref(), Some(cursor?));
        self.reading = Some(Reading { id: next_id, ..reading });
        Some(line)
    }

    /// Records a page of tools, given as a JSON array. Either the client or the child may have
    /// asked for it.
    pub(super) fn on_page(&mut self, array: &str) {
        self.tools.add(array);
    }

    /// Forgets the schemas, since the server has reported a change of its tools.
    pub(super) fn on_changed(&mut self) {
        (self.tools, self.was_read) = (Tools::default(), false);
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.reading.as_ref()?.until
    }

    /// Stops calls from waiting for the reading. The list is still recorded if it comes later.
    pub(super) fn on_time(&mut self) {
        if let Some(reading) = &mut self.reading {
            reading.until = None;
        }
    }
}

fn ask(id: &Id, meta: Option<&Value>, cursor: Option<&str>) -> Bytes {
    message::request(id, List::Tools.method(), mcp::list_params(meta, cursor))
}
