//! The answers that an external child can give in the app's place. Nothing here changes any state.

use bytes::Bytes;
use gangway_protocol::mcp::{self, LATEST_LEGACY, LEGACY_REVISIONS, List};
use gangway_protocol::wire::{code, envelope, message, text};
use serde_json::{Value, json};

use super::aim::Aim;
use super::connect_tool;
use crate::catalog::{Catalog, Entry, Query};
use crate::machine::client::Client;
use crate::machine::request::{Kind, Request};
use crate::machine::session::Hello;

const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// The catalog, as it looks to one client that is after one instance.
pub(super) struct Local<'a> {
    catalog: &'a Catalog,
    aim: &'a Aim,
    client: &'a Client,
}

/// An answer to `initialize`.
pub(super) struct Opening {
    pub(super) result: String,
    /// Whether the child chose the revision without knowing that the app speaks it.
    pub(super) is_guess: bool,
}

impl<'a> Local<'a> {
    pub(super) fn new(catalog: &'a Catalog, aim: &'a Aim, client: &'a Client) -> Self {
        Self { catalog, aim, client }
    }

    /// What the child would list now, as a JSON array.
    pub(super) fn items(&self, list: List) -> String {
        let items = self.catalog.items(&self.query(self.client.session().hello()), list);
        let own_tool = || connect_tool::describe(self.client.title());
        match items {
            None if list == List::Tools => format!("[{}]", own_tool()),
            Some(tools) if list == List::Tools && self.aim.is_undecided() => {
                let rest = tools.strip_prefix('[').unwrap_or("]").trim_start();
                let comma = if rest.starts_with(']') { "" } else { "," };
                format!("[{}{comma}{rest}", own_tool())
            }
            items => items.unwrap_or_else(|| "[]".into()),
        }
    }

    /// Whether the catalog knows what the app would answer. If the app has only ever answered
    /// `initialize`, the answer to `server/discover` is that it has none.
    pub(super) fn has_answer(&self, request: &Request) -> bool {
        let query = self.query(self.client.session().hello());
        match request.kind {
            Kind::List(list) => self.catalog.items(&query, list).is_some(),
            Kind::Initialize if Hello::read(request).is_none() => false,
            _ => self.catalog.opening(&query).is_some(),
        }
    }

    pub(super) fn initialize(&self, request: &Request) -> Option<Opening> {
        let hello = Hello::read(request)?;
        let entry = self.catalog.opening(&self.query(Some(&hello)));
        let revision = choose_revision(&hello.asked, entry);
        let mut result = json!({
            "protocolVersion": revision,
            "capabilities": {"tools": {}, "prompts": {}, "resources": {"subscribe": true}},
            "serverInfo": {"name": self.client.title(), "version": "unknown"},
        });
        if let Some(entry) = entry {
            result["capabilities"] = entry.opening["capabilities"].clone();
            let info = entry.server_info();
            if info["name"].is_string() && info["version"].is_string() {
                result["serverInfo"] = info.clone();
            }
            if let Some(instructions) = entry.opening["instructions"].as_str() {
                result["instructions"] = instructions.into();
            }
        }
        let result = with_list_changes(&result.to_string());
        Some(Opening { result, is_guess: entry.is_none_or(|entry| entry.revision != revision) })
    }

    /// The answer to `server/discover`, if the app has ever given one.
    pub(super) fn discover(&self, request: &Request) -> Option<String> {
        let mut result = self.discovery(&Hello::read(request)?)?.clone();
        result["resultType"] = "complete".into();
        result["ttlMs"] = 0.into();
        result["cacheScope"] = "private".into();
        Some(with_list_changes(&result.to_string()))
    }

    /// The app's saved answer to `server/discover`.
    pub(super) fn discovery(&self, hello: &Hello) -> Option<&'a Value> {
        self.catalog.discovery(&self.query(Some(hello))).map(|entry| &entry.opening)
    }

    /// The app's capabilities, as far as the client or the catalog knows them.
    pub(super) fn capabilities(&self) -> Option<Value> {
        let session = self.client.session();
        let saved = || Some(&self.discovery(session.modern_hello()?)?["capabilities"]);
        session.declared().or_else(saved).cloned()
    }

    /// The error that the app would give, where the child must not say yes in its place.
    pub(super) fn objection(&self, request: &Request) -> Option<Bytes> {
        if let Some(hello) = Hello::read(request).filter(|hello| hello.modern)
            && let Some(discovery) = self.discovery(&hello)
            && !hello.is_supported_by(discovery)
        {
            let data =
                json!({"supported": discovery["supportedVersions"], "requested": hello.asked});
            let (code, text) = (code::UNSUPPORTED_PROTOCOL_VERSION, "Unsupported protocol version");
            return Some(message::error_with(&request.id, code, text, data));
        }
        let param = |key| request.param(key).map(text::to_value);
        let is_level = |level: Value| LOG_LEVELS.iter().any(|known| level == *known);
        let text = match request.kind {
            Kind::Listen if !param("notifications").is_some_and(is_filter) => {
                "Invalid params: notifications is not a valid filter"
            }
            Kind::SetLevel if !param("level").is_some_and(is_level) => {
                "Invalid params: level is not one of MCP's log levels"
            }
            _ => return None,
        };
        Some(message::error(&request.id, code::INVALID_PARAMS, text))
    }

    fn query<'q>(&'q self, hello: Option<&'q Hello>) -> Query<'q> {
        Query {
            target: self.aim.target(),
            place: self.aim.place(),
            revision: hello.map_or(LATEST_LEGACY, |hello| &hello.asked),
            capabilities: hello.map_or(&Value::Null, |hello| &hello.capabilities),
        }
    }
}

/// The result of a list that is served on one page.
pub(super) fn list_result(request: &Request, list: List, array: &str) -> String {
    let hints = r#","resultType":"complete","ttlMs":0,"cacheScope":"private""#;
    format!(r#"{{"{}":{array}{}}}"#, list.key(), if request.modern { hints } else { "" })
}

/// The reply that says only yes.
pub(super) fn empty_reply(request: &Request) -> Bytes {
    message::result(&request.id, if request.modern { r#"{"resultType":"complete"}"# } else { "{}" })
}

/// The result of `initialize` or `server/discover` with `listChanged` declared on each list
/// capability, since a restart can change any list. All else keeps its bytes.
pub(super) fn with_list_changes(result: &str) -> String {
    List::ALL.into_iter().fold(result.to_owned(), |result, list| {
        let path = ["capabilities", list.capability()];
        match path.into_iter().try_fold(&*result, envelope::member) {
            Some(capability) if capability.starts_with('{') => {
                let declared = text::with_member(capability, "listChanged", "true");
                text::replace(&result, capability, &declared)
            }
            _ => result,
        }
    })
}

fn is_filter(filter: Value) -> bool {
    let is_flag = |list: List| filter.get(list.filter_key()).is_none_or(Value::is_boolean);
    let are_uris =
        |uris: &Value| uris.as_array().is_some_and(|all| all.iter().all(Value::is_string));
    filter.is_object()
        && List::ALL.into_iter().all(is_flag)
        && filter.get("resourceSubscriptions").is_none_or(are_uris)
}

/// What the app would most likely answer to a client that asks for this revision.
fn choose_revision<'a>(asked: &'a str, entry: Option<&'a Entry>) -> &'a str {
    match entry.filter(|entry| !mcp::is_modern(&entry.revision)) {
        Some(entry) if entry.asked == asked => &entry.revision,
        // The app once answered a client with less than it asked for, so that is its newest.
        Some(entry) if entry.revision < entry.asked && entry.revision.as_str() < asked => {
            &entry.revision
        }
        _ if LEGACY_REVISIONS.contains(&asked) => asked,
        _ => LATEST_LEGACY,
    }
}
