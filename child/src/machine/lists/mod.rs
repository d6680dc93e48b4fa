//! Keeps the catalog up to date, and finds the lists that changed behind the client's back.

mod local;
mod refresh;
mod shown;

use std::collections::VecDeque;
use std::time::Instant;

use gangway_protocol::mcp::{List, Page, method};
use gangway_protocol::wire::code;
use serde_json::Value;

use self::local::SavedList;
pub(super) use self::local::{Local, empty_reply, with_list_changes};
pub(super) use self::refresh::Refresh;
use self::refresh::{Step, Unread};
use self::shown::{Content, Shown};
use super::client::Client;
use super::failure::Ending;
use super::interface::Action;
use super::link::Link;
use super::locator::Chooser;
use super::own_tools::AppTools;
use super::request::{Reply, Request};
use super::server::{Own, Server};
use super::session::{Hello, Session};
use crate::catalog::{self, Catalog, Entry};

/// The room that a reply needs around the items of a list.
const REPLY_OVERHEAD: usize = 512;

pub(super) struct Lists {
    catalog: Catalog,
    /// The changes to the catalog's files that the driver has still to make.
    writes: VecDeque<Action>,
    /// Whether the current entry may differ from its file.
    is_unsaved: bool,
    /// Whether the current entry has an unsaved list that keeps changing. Such a list is saved once
    /// it stops changing.
    has_held_list: bool,
    shown: Shown,
    /// Whether the client's view may differ from the actual lists. Comparing them takes time.
    needs_review: bool,
    /// The size limit of a saved list. The catalog serves a list as one message, so a larger list
    /// is of no use.
    max_bytes: usize,
    is_for_one_call: bool,
}

impl Lists {
    pub(super) fn new(catalog: Catalog, max_message: usize, is_for_one_call: bool) -> Self {
        let (writes, shown) = Default::default();
        let max_bytes = max_message.saturating_sub(REPLY_OVERHEAD);
        Self {
            catalog,
            writes,
            is_unsaved: false,
            has_held_list: false,
            shown,
            needs_review: false,
            max_bytes,
            is_for_one_call,
        }
    }

    pub(super) fn local<'a>(&'a self, chooser: &'a Chooser, client: &'a Client) -> Local<'a> {
        Local::new(&self.catalog, chooser, client)
    }

    /// Lets the client have the entries that were saved for its name.
    pub(super) fn on_client_named(&mut self, name: &str) {
        if self.catalog.needs_client() {
            self.catalog.open_for(name);
        }
    }

    pub(super) fn next_write(&mut self) -> Option<Action> {
        self.writes.pop_front()
    }

    /// Answers a request for `list` from the catalog.
    pub(super) fn serve(
        &mut self,
        request: &Request,
        list: List,
        chooser: &Chooser,
        client: &mut Client,
    ) {
        let saved = self.local(chooser, client).list(list);
        self.show(request, list, &saved, client);
    }

    /// Answers a request for a list that the app lacks with an empty list.
    pub(super) fn serve_empty(&mut self, request: &Request, list: List, client: &mut Client) {
        let empty = SavedList { array: "[]".into(), app_tools: AppTools::Known };
        self.show(request, list, &empty, client);
    }

    fn show(&mut self, request: &Request, list: List, saved: &SavedList, client: &mut Client) {
        let result = local::list_result(request, list, &saved.array);
        client.answer_list(request, &result, saved.app_tools);
        if !request.is_unseen() {
            self.shown.on_shown(list, saved.content(client.title()));
        }
    }

    /// Takes in the server's answer to `initialize` or `server/discover`. Returns whether the
    /// catalog lacked it.
    pub(super) fn on_opening(
        &mut self,
        hello: &Hello,
        opening: Value,
        client: &Client,
        server: &mut Server,
    ) -> bool {
        let revision = opening["protocolVersion"].as_str().filter(|_| !hello.modern);
        server.set_capabilities(opening["capabilities"].clone());
        self.is_unsaved = true;
        let is_new = self.catalog.insert(Entry {
            version: Entry::VERSION,
            instance: server.instance().clone(),
            title: client.title().to_owned(),
            client: client.name().unwrap_or_default().to_owned(),
            asked: hello.asked.clone(),
            revision: revision.unwrap_or(&hello.asked).to_owned(),
            capabilities: hello.capabilities.clone(),
            opening,
            lists: Default::default(),
        });
        if self.is_for_one_call && !is_new {
            server.refresh_mut().skip_first_reading();
        }
        is_new
    }

    /// Returns whether this error for `server/discover` shows a server from before 2026-07-28. The
    /// catalog then stops promising that revision.
    pub(super) fn on_discover_refused(&mut self, error: &str, server: &Server) -> bool {
        let is_legacy = !matches!(
            code::of(error),
            None | Some(code::UNSUPPORTED_PROTOCOL_VERSION | code::INTERNAL_ERROR)
        );
        if is_legacy {
            let stale = self.catalog.forget_modern(server.instance());
            self.writes.extend(stale.into_iter().map(|entry| Action::ForgetCatalog(entry.into())));
        }
        is_legacy
    }

    /// Asks the server for the lists that are due, once the child may make requests of its own. The
    /// client's opening has to come first, since an SDK's server fixes its era on the first message
    /// that it sees.
    pub(super) fn refresh(&mut self, session: &Session, link: &mut Link, now: Instant) {
        let is_ready = link.is_up() && session.revision().is_some();
        let Some(server) = link.server_mut() else { return };
        let has_work = server.refresh_mut().has_work(now);
        let may_ask =
            |hello: &&Hello| hello.modern || server.is_initialized() || session.is_working();
        let Some(hello) = session.hello().filter(|_| has_work && is_ready).filter(may_ask) else {
            return;
        };
        if !server.has_capabilities() {
            if hello.modern && server.refresh_mut().take_discover() {
                link.ask(Own::Discover, method::DISCOVER, hello.params(None));
            }
            return;
        }
        let due = server.refresh_mut().take_due();
        let (offered, lacking): (Vec<_>, _) = due.into_iter().partition(|it| server.offers(*it));
        for list in lacking {
            self.finish(list, Ok("[]".into()), server.refresh_mut(), now);
        }
        offered.iter().for_each(|list| server.refresh_mut().begin(*list, self.max_bytes));
        for list in offered {
            link.ask(Own::Page(list), list.method(), hello.params(None));
        }
    }

    /// Takes the reply to the child's own request for a page.
    pub(super) fn on_page(
        &mut self,
        list: List,
        reply: Reply<'_>,
        session: &Session,
        link: &mut Link,
        now: Instant,
    ) {
        let Some(refresh) = link.server_mut().map(Server::refresh_mut) else { return };
        match (refresh.on_page(list, reply), session.hello()) {
            (Step::Next(cursor), Some(hello)) => {
                link.ask(Own::Page(list), list.method(), hello.params(Some(cursor)));
            }
            (Step::Next(_), None) => {}
            (Step::Done(read), _) => self.finish(list, read, refresh, now),
        }
    }

    /// Notes the first page of a list that the client is getting from the server. If that page is
    /// the whole list, it may update the catalog too.
    pub(super) fn on_first_page(&mut self, list: List, result: &str, refresh: &mut Refresh) {
        let whole = Page::read(list, result).filter(|page| page.next.is_none());
        let Some(array) = whole.and_then(|page| catalog::array_of(&page.items)) else {
            return self.shown.on_shown(list, refresh.current(list).unwrap_or(Content::Unread));
        };
        let content = Content::of(&array);
        self.shown.on_shown(list, content);
        if refresh.has_begun() {
            refresh.on_seen(list, content);
            if self.catalog.current().is_some_and(|entry| entry.lists.set_items(list, array)) {
                (self.is_unsaved, self.has_held_list) = (true, true);
                if !refresh.is_held(list) {
                    self.save();
                }
            }
        }
    }

    /// Notes a notification from the server that has been passed on to the client. Only one that
    /// reports a changed list has an effect.
    pub(super) fn on_notification(&mut self, method: &str, refresh: &mut Refresh, now: Instant) {
        for list in List::ALL.into_iter().filter(|list| list.changed_method() == method) {
            if refresh.on_changed(list, now) {
                self.shown.on_live(list);
            }
        }
    }

    pub(super) fn on_link_end(&mut self, ending: &Ending) {
        self.shown.on_link_end();
        if self.has_held_list {
            self.save();
        }
        // A client that the app has refused must not see the app's lists any longer.
        if let Ending::Refused(_) = ending {
            let own = self.catalog.forget_all().into_iter();
            self.writes.extend(own.map(|entry| Action::ForgetCatalog(entry.into())));
        }
    }

    /// Has the next [`Self::review`] compare the lists.
    pub(super) fn request_review(&mut self) {
        self.needs_review = true;
    }

    /// Tells the client of each list that differs from what the client has seen. `tell` sends the
    /// notification, and returns whether it could.
    pub(super) fn review(
        &mut self,
        chooser: &Chooser,
        link: &Link,
        client: &mut Client,
        tell: impl Fn(List, &mut Client) -> bool,
    ) {
        let is_wanted = std::mem::take(&mut self.needs_review);
        if !is_wanted || client.session().revision().is_none() || chooser.is_picking() {
            return;
        }
        for list in List::ALL {
            let actual = match link.server().filter(|_| link.is_up()) {
                Some(server) => server.refresh().current(list),
                None if self.shown.is_unknown(list) => None,
                None => Some(self.local(chooser, client).list(list).content(client.title())),
            };
            if let Some(actual) = actual {
                self.shown.compare(list, actual, || tell(list, client));
            }
        }
    }

    pub(super) fn save(&mut self) {
        (self.is_unsaved, self.has_held_list) = (false, false);
        let Some(entry) = self.catalog.current().filter(|entry| entry.is_sound()) else { return };
        let is_outdated =
            |write: &Action| matches!(write, Action::SaveCatalog(old) if old.has_key_of(entry));
        self.writes.retain(|write| !is_outdated(write));
        self.writes.push_back(Action::SaveCatalog(Box::new(entry.clone())));
    }

    /// Ends the reading of one list. Each list is saved as soon as it is read, so that a slow list
    /// holds up no other.
    fn finish(
        &mut self,
        list: List,
        read: Result<String, Unread>,
        refresh: &mut Refresh,
        now: Instant,
    ) {
        let content = read.as_deref().map_or(Content::Unread, Content::of);
        if refresh.on_read(list, content, now) {
            self.shown.on_read(list, content);
        }
        self.is_unsaved |= match (self.catalog.current(), read) {
            (Some(entry), Ok(array)) => entry.lists.set_items(list, array),
            (Some(entry), Err(Unread::TooLarge)) => {
                tracing::info!("{} is too large for the catalog", list.method());
                entry.lists.set_too_large(list)
            }
            _ => false,
        };
        if self.is_unsaved {
            self.save();
        }
        self.catalog.trim();
        self.request_review();
    }
}
