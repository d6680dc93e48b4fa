//! `--tools` and `--max-tools`, which filter the tool list and replace a list that is too long for
//! the client with a search.
//!
//! The child needs all pages of the list in order to replace it, to search it, or to check that a
//! tool is read-only. Fetching those pages is called a *reading*. The child asks for them under the
//! id of the client's request. So in both kinds of child, a reading waits for the link, is
//! cancelled, times out and is answered from the catalog just as that request would be. [`Client`]
//! sets each reply aside, and the settle step passes it to [`ToolLists::on_page`].

mod listing;
mod reading;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::failure;
use gangway_protocol::mcp::{List, method};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{Id, message};

pub(in crate::machine) use self::listing::{Listing, select};
pub(in crate::machine) use self::reading::Shared as SharedReading;
use self::reading::{Purpose, Reading, Step};
use crate::machine::client::Client;
use crate::machine::link::Link;
use crate::machine::own_tools::{AppTools, call, find, look};
use crate::machine::peer::Notification;
use crate::machine::request::{Kind, Request};

/// How many times a reading may begin again because its link has ended.
const MAX_RESTARTS: u8 = 2;

#[derive(Default)]
pub(in crate::machine) struct ToolLists {
    /// The tools that the last complete reading found.
    listing: Listing,
    /// The value of `changes` when that reading began, if the app itself answered it.
    read_at: Option<u64>,
    /// Counts the events after which the app's list may have changed.
    changes: u64,
    /// Counts the links that have ended, since a cursor is valid only on the link that gave it.
    links: u64,
    /// The client's subscription stream on which the app reports changes of its tools.
    stream: Option<Id>,
    /// The bytes that all readings hold.
    held: Rc<Cell<usize>>,
}

/// The reply to a request of a reading.
pub(in crate::machine) struct PageReply {
    pub(in crate::machine) reading: SharedReading,
    pub(in crate::machine) line: Bytes,
    /// Whether `line` holds a page. This is false for an error, and for one of Gangway's failures
    /// even if that has the form of a result.
    pub(in crate::machine) is_result: bool,
    /// What the catalog knows of the tools, if the reply comes from there.
    pub(in crate::machine) saved: Option<AppTools>,
}

/// The request that has to be sent after a page has been handled.
pub(in crate::machine) enum Next {
    /// A request that is routed like a new request of the client.
    Route(Request),
    /// A call through `gangway_look` that goes straight onto the link, since the app on that link
    /// has just listed its tool as read-only.
    Send(Request),
}

/// Following the app.
impl ToolLists {
    pub(in crate::machine) fn on_link_end(&mut self) {
        (self.links, self.changes, self.stream) = (self.links + 1, self.changes + 1, None);
    }

    pub(in crate::machine) fn on_notification(&mut self, notification: &Notification<'_>) {
        let path = ["notifications", List::Tools.filter_key()];
        let agreed = || path.into_iter().try_fold(notification.params?, envelope::member);
        match notification.method {
            method::TOOLS_CHANGED => self.changes += 1,
            method::ACKNOWLEDGED if agreed() == Some("true") => {
                self.changes += 1;
                self.stream.clone_from(&notification.stream);
            }
            _ => {}
        }
    }

    /// The tools as they were last read, which may be long ago.
    pub(in crate::machine) fn last_read(&self) -> &Listing {
        &self.listing
    }

    /// Whether the last reading is known to be up to date: the app has reported no change since,
    /// and would have. From 2026-07-28 on, the app reports changes only while a subscription stream
    /// is open.
    fn is_current(&self, request: &Request, link: &Link) -> bool {
        let stream = || link.requests()?.get(&link.wire_id(self.stream.as_ref()?)?);
        self.read_at == Some(self.changes)
            && (!request.modern || stream().is_some_and(|it| it.kind == Kind::Listen))
    }
}

/// The client's requests. Each function returns the request that goes on toward the app, if any.
impl ToolLists {
    /// Takes a request for the first page of tools.
    pub(in crate::machine) fn list(
        &self,
        request: Request,
        client: &mut Client,
    ) -> Option<Request> {
        match client.fit().max_tools {
            Some(_) => self.begin(request, Purpose::List, 0, client),
            None => Some(request),
        }
    }

    /// Takes a call of `gangway_find`.
    pub(in crate::machine) fn find(
        &self,
        call: Request,
        query: String,
        client: &mut Client,
        link: &Link,
    ) -> Option<Request> {
        if !self.is_current(&call, link) {
            return self.begin(call, Purpose::Find(query), 0, client);
        }
        find::answer(&call, &query, &self.listing, AppTools::Known, client);
        None
    }

    /// Checks that a call through `gangway_look` names a read-only tool, just before the call goes
    /// on the link. The check comes this late because the call may have waited for an app that has
    /// restarted with other tools.
    pub(in crate::machine) fn look(
        &self,
        call: Request,
        client: &mut Client,
        link: &Link,
    ) -> Option<Request> {
        match self.is_current(&call, link) {
            true => look::check(call, &self.listing, client),
            false => self.begin(call, Purpose::Look, 0, client),
        }
    }

    fn begin(
        &self,
        asker: Request,
        purpose: Purpose,
        restarts: u8,
        client: &mut Client,
    ) -> Option<Request> {
        let mut reading = Reading::new(asker, purpose, self.changes, &self.held);
        reading.restarts = restarts;
        ask(Rc::new(RefCell::new(reading)), None, client)
    }
}

/// The steps of a reading.
impl ToolLists {
    pub(in crate::machine) fn on_page(
        &mut self,
        reply: PageReply,
        client: &mut Client,
        link: &Link,
        now: Instant,
    ) -> Option<Next> {
        let mut reading = reply.reading.borrow_mut();
        if reading.first.as_ref().is_some_and(|(link, _)| *link != self.links) {
            return self.restart(&reading, &reply, client, now).map(Next::Route);
        }
        match reading.on_reply(&reply.line, reply.is_result, self.links) {
            Step::Next(cursor) => {
                drop(reading);
                ask(reply.reading.clone(), Some(&cursor), client).map(Next::Route)
            }
            Step::Done(array) => self.finish(&reading, &array, reply.saved, client, link),
            Step::Failed(why) => {
                give_up(&reading, Some(&reply), &why, client);
                None
            }
        }
    }

    /// Begins a reading again after its link has ended. A call through `gangway_look` that has
    /// failed meanwhile stays failed, since the next link may lead to another instance than the
    /// call was meant for.
    fn restart(
        &self,
        old: &Reading,
        reply: &PageReply,
        client: &mut Client,
        now: Instant,
    ) -> Option<Request> {
        let Request { timeout_at, detach_at, expires_at, .. } = old.asker;
        let is_late = [timeout_at, detach_at, expires_at].into_iter().flatten().any(|at| now >= at);
        if is_late || old.restarts == MAX_RESTARTS || (old.asker.is_look && !reply.is_result) {
            give_up(old, Some(reply), "the connection ended", client);
            return None;
        }
        self.begin(old.asker.clone(), old.purpose.clone(), old.restarts + 1, client)
    }

    fn finish(
        &mut self,
        reading: &Reading,
        array: &str,
        saved: Option<AppTools>,
        client: &mut Client,
        link: &Link,
    ) -> Option<Next> {
        self.listing.update(array, client.fit().tools.as_ref());
        self.read_at = saved.is_none().then_some(reading.changes);
        let asker = reading.asker.clone();
        let next = match &reading.purpose {
            Purpose::List => {
                self.show(reading, saved, client);
                None
            }
            Purpose::Find(query) => {
                let app_tools = saved.unwrap_or(AppTools::Known);
                find::answer(&asker, query, &self.listing, app_tools, client);
                None
            }
            Purpose::Look if link.is_up() => {
                look::check(asker, &self.listing, client).map(Next::Send)
            }
            Purpose::Look => Some(Next::Route(asker)),
        };
        client.learn_all_tools(array);
        next
    }

    /// Answers the client's request for the tool list. A long list is replaced by `gangway_find`,
    /// `gangway_look` and `gangway_call`. Otherwise the client gets the app's first page.
    fn show(&self, reading: &Reading, saved: Option<AppTools>, client: &mut Client) {
        let Some((_, first)) = &reading.first else { return };
        let is_long = client.fit().max_tools.is_some_and(|max| self.listing.len() > max);
        let line = match result_of(first).filter(|_| is_long) {
            Some(page) => message::result(&reading.asker.id, self.listing.fold(page)),
            None => first.clone(),
        };
        let overview = is_long.then(|| find::overview(&self.listing));
        client.show_tools(&reading.asker, result_of(&line), line.clone(), saved, overview);
    }
}

/// Returns a reading's request for the page at `cursor`. If the readings together hold too many
/// bytes, this gives the reading up instead.
fn ask(reading: SharedReading, cursor: Option<&str>, client: &mut Client) -> Option<Request> {
    if reading.borrow().has_room() || (cursor.is_none() && reading.borrow().is_for_list()) {
        return Some(Reading::request(reading, cursor));
    }
    give_up(&reading.borrow(), None, "too many requests wait for it", client);
    None
}

/// Answers a request whose list cannot be read. A client that asked for the list gets what the app
/// gave for the first page, and can ask for the other pages itself.
fn give_up(reading: &Reading, reply: Option<&PageReply>, why: &str, client: &mut Client) {
    let asker = &reading.asker;
    match (&reading.first, reply) {
        (Some((_, first)), _) if reading.is_for_list() => {
            client.show_tools(asker, result_of(first), first.clone(), None, None);
        }
        (None, Some(PageReply { line, .. })) if reading.is_for_list() => {
            client.show_tools(asker, result_of(line), line.clone(), None, None);
        }
        // If the child could not send the request for the page, its own failure best explains why
        // the app is out of reach.
        (_, Some(PageReply { line, .. }))
            if failure::is_not_sent(line) && result_of(line).is_some() =>
        {
            client.pass_reply(asker, None, line.clone());
        }
        _ => {
            let title = client.title();
            let text = format!(
                "Nothing was run, because the list of tools could not be read from {title}: {why}. \
                 Try again. If you know the tool's name, {} can call it without the list.",
                call::NAME
            );
            call::refuse(asker, &text, client);
        }
    }
}

fn result_of(reply: &Bytes) -> Option<&str> {
    Envelope::read(reply).ok()?.fields.result
}
