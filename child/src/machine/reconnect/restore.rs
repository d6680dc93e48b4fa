//! What the client has set up with the server, and setting it up again on each new link.

use std::collections::BTreeMap;

use bytes::Bytes;
use gangway_protocol::mcp::{self, method};
use gangway_protocol::wire::{envelope, message, text};
use serde_json::Value;

use crate::machine::failure::{Mismatch, OpeningAnswer};
use crate::machine::link::Link;
use crate::machine::request::{Kind, Reply, Request};
use crate::machine::server::{Own, Server};
use crate::machine::session::{Hello, Session};

/// How many bytes the resource subscriptions may take together. Each counts as its URI plus
/// `SUBSCRIPTION_OVERHEAD`. All are restored at once, so they have to fit the link's queue and its
/// limit on requests in flight.
const MAX_SUBSCRIBED_BYTES: usize = 8 * 1024 * 1024;
pub(super) const SUBSCRIPTION_OVERHEAD: usize = 160;

/// How much of a server's error goes into a failure, in characters.
const MAX_REASON: usize = 500;

#[derive(Default)]
pub(in crate::machine) struct Restore {
    /// Whether the child chose the client's revision without knowing that the app speaks it.
    is_guess: bool,
    /// Whether the app has answered the client's own `initialize` with another revision than the
    /// catalog told the client.
    is_outdated: bool,
    /// Set when an app that serves 2026-07-28 turns out to lack `server/discover`.
    lacks_discover: bool,
    /// The client's `notifications/initialized`.
    initialized: Option<Bytes>,
    /// The JSON text of the log level.
    log_level: Option<String>,
    /// The JSON text of each URI that the client has asked to subscribe to, and whether that was
    /// granted.
    subscriptions: BTreeMap<String, bool>,
    subscribed_bytes: usize,
}

impl Restore {
    /// Notes that the client's `initialize` was answered.
    pub(in crate::machine) fn on_opened(&mut self, is_guess: bool) {
        self.is_guess = is_guess;
    }

    pub(super) fn on_outdated(&mut self) {
        self.is_outdated = true;
    }

    /// The introduction under which the catalog saves the answer to the child's own `initialize`.
    ///
    /// That is normally the client's own. But the child asks for `revision`, and if the app is
    /// known to answer the client's request differently, that answer must not be replaced.
    pub(super) fn hello_to_save(&self, hello: &Hello, revision: &str) -> Hello {
        hello.asking_for(if self.is_outdated { revision } else { &hello.asked })
    }

    pub(super) fn on_initialized(&mut self, line: &[u8]) {
        self.initialized = Some(Bytes::copy_from_slice(line));
    }

    pub(super) fn is_initialized(&self) -> bool {
        self.initialized.is_some()
    }

    pub(super) fn on_discover_lacking(&mut self) {
        self.lacks_discover = true;
    }

    /// Notes that `server/discover` was answered after all.
    pub(super) fn on_discovered(&mut self) {
        self.lacks_discover = false;
    }

    /// Reserves room for a subscription that the client asks for. Returns false if there is none.
    pub(in crate::machine) fn reserve(&mut self, subscribe: &Request) -> bool {
        let Some(uri) = setting(subscribe).filter(|uri| !self.subscriptions.contains_key(uri))
        else {
            return true;
        };
        let has_room = self.subscribed_bytes + cost(&uri) <= MAX_SUBSCRIBED_BYTES;
        if has_room {
            self.subscribed_bytes += cost(&uri);
            self.subscriptions.insert(uri, false);
        }
        has_room
    }

    /// Gives back the room of a subscription that the app has refused.
    pub(super) fn release(&mut self, subscribe: &Request) {
        if let Some(uri) =
            setting(subscribe).filter(|uri| self.subscriptions.get(uri) == Some(&false))
        {
            self.forget(&uri);
        }
    }

    /// Gives back the room of the subscriptions that a link never granted.
    pub(in crate::machine) fn on_link_end(&mut self) {
        for (uri, _) in self.subscriptions.extract_if(.., |_, is_granted| !*is_granted) {
            self.subscribed_bytes -= cost(&uri);
        }
    }

    /// Records a subscription, the end of one, or a log level, for later links. Returns false if
    /// the request cannot be kept.
    pub(in crate::machine) fn keep(&mut self, request: &Request) -> bool {
        let Some(value) = setting(request) else { return false };
        match request.kind {
            Kind::SetLevel => self.log_level = Some(value),
            Kind::Subscribe if !self.reserve(request) => return false,
            Kind::Subscribe => _ = self.subscriptions.insert(value, true),
            _ => self.forget(&value),
        }
        true
    }

    fn forget(&mut self, uri: &str) {
        if self.subscriptions.remove(uri).is_some() {
            self.subscribed_bytes -= cost(uri);
        }
    }

    /// Sends the opening on a new link, as the client sent it on the first. `was_discovered` tells
    /// whether the catalog holds an answer to `server/discover`, which the client may have had from
    /// another child.
    pub(super) fn begin(&self, session: &Session, was_discovered: bool, link: &mut Link) {
        if let Some((hello, revision)) = session.hello().zip(session.revision())
            && let Some(params) = hello.initialize_params(revision)
        {
            link.ask(Own::Initialize, method::INITIALIZE, params);
        } else if let Some(hello) = session.modern_hello()
            && (session.was_told_revision() || was_discovered)
            && !self.lacks_discover
        {
            // The revision is checked first, since a server that has gone back to an older one
            // might run a call under other rules.
            link.ask(Own::Discover, method::DISCOVER, hello.params(None));
        }
    }

    /// Checks the reply to the child's own `initialize`, and returns its result.
    pub(super) fn check_initialize(
        &mut self,
        reply: Reply<'_>,
        revision: &str,
    ) -> Result<Value, Mismatch> {
        let mismatch = |answer| Mismatch { revision: revision.into(), answer };
        let result = reply.map_err(|error| mismatch(refusal(method::INITIALIZE, error)))?;
        let result = text::to_value(result);
        // If the child had to guess the revision, an older one is no mismatch. The client would
        // have accepted the app's revision, and later legacy revisions only add to it.
        let offered = result["protocolVersion"].as_str().unwrap_or("none");
        let is_older = mcp::LEGACY_REVISIONS.contains(&offered) && offered < revision;
        if offered != revision && !(self.is_guess && is_older) {
            return Err(mismatch(OpeningAnswer::Offers(offered.into())));
        }
        self.is_guess = is_older;
        Ok(result)
    }

    /// Sends the client's `notifications/initialized`, once the server has had `initialize`.
    pub(super) fn send_initialized(&self, link: &mut Link) {
        if let Some(line) = &self.initialized
            && link.server_mut().is_some_and(Server::take_initialized)
        {
            link.send(line.clone());
        }
    }

    pub(super) fn send_settings(&self, link: &mut Link) {
        if let Some(level) = &self.log_level {
            link.ask(Own::Setting, method::SET_LEVEL, format_args!(r#"{{"level":{level}}}"#));
        }
        for params in self.granted() {
            link.ask(Own::Setting, method::SUBSCRIBE, params);
        }
    }

    /// A notification of an update for each resource that the client has subscribed to.
    pub(super) fn resource_updates(&self) -> impl Iterator<Item = Bytes> {
        self.granted().map(|params| message::notification(method::RESOURCE_UPDATED, params))
    }

    /// The `params` that name each subscription that the client was granted.
    fn granted(&self) -> impl Iterator<Item = String> {
        let granted = self.subscriptions.iter().filter(|(_, is_granted)| **is_granted);
        granted.map(|(uri, _)| format!(r#"{{"uri":{uri}}}"#))
    }
}

/// Checks the reply to the child's own `server/discover`, and returns its result.
pub(super) fn check_discover(reply: Reply<'_>, hello: &Hello) -> Result<Value, Mismatch> {
    let mismatch = |answer| Mismatch { revision: hello.asked.clone(), answer };
    let result = reply.map_err(|error| mismatch(refusal(method::DISCOVER, error)))?;
    let result = text::to_value(result);
    match hello.is_supported_by(&result) {
        true => Ok(result),
        false => Err(mismatch(OpeningAnswer::Offers(result["supportedVersions"].to_string()))),
    }
}

/// The JSON text of the log level or the URI in a request. Its escapes are normalised where
/// possible, so that equal strings compare equal.
fn setting(request: &Request) -> Option<String> {
    let key = if request.kind == Kind::SetLevel { "level" } else { "uri" };
    let raw = request.param(key).filter(|raw| raw.starts_with('"'))?;
    Some(envelope::string(raw).map_or_else(|| raw.to_owned(), |text| Value::from(text).to_string()))
}

fn cost(uri: &str) -> usize {
    uri.len() + SUBSCRIPTION_OVERHEAD
}

fn refusal(method: &'static str, error: &str) -> OpeningAnswer {
    OpeningAnswer::Refused { method, reason: reason(error) }
}

/// The message of a server's error.
pub(in crate::machine) fn reason(error: &str) -> String {
    let message = text::string_member(error, "message");
    message.as_deref().unwrap_or("no reason given").chars().take(MAX_REASON).collect()
}
