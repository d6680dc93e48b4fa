//! Makes answers in the app's place out of the catalog. Nothing here changes any state.

use bytes::Bytes;
use gangway_protocol::mcp::{self, LATEST_LEGACY, LEGACY_REVISIONS, List};
use gangway_protocol::wire::{code, envelope, message, text};
use serde_json::{Value, json};

use super::shown::Content;
use crate::catalog::{Catalog, Entry, Query};
use crate::machine::client::Client;
use crate::machine::locator::Chooser;
use crate::machine::own_tools::AppTools;
use crate::machine::request::{Kind, Request};
use crate::machine::session::Hello;

const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// A view of the catalog for this client, and for the instance that the child has chosen.
pub(in crate::machine) struct Local<'a> {
    catalog: &'a Catalog,
    chooser: &'a Chooser,
    client: &'a Client,
}

/// An answer to `initialize`.
pub(in crate::machine) struct Opening {
    pub(in crate::machine) result: String,
    /// Whether the child chose the revision without knowing that the app speaks it.
    pub(in crate::machine) is_guess: bool,
}

/// A list as the catalog has it.
pub(super) struct SavedList {
    /// The items, as a JSON array.
    pub(super) array: String,
    pub(super) app_tools: AppTools,
}

impl SavedList {
    /// A digest of the list as the client sees it. Where the app's tools are uncertain, the list
    /// includes `gangway_connect`, whose description names the app by `title`.
    pub(super) fn content(&self, title: &str) -> Content {
        Content::with_extra(&self.array, (self.app_tools == AppTools::Uncertain).then_some(title))
    }
}

impl<'a> Local<'a> {
    pub(super) fn new(catalog: &'a Catalog, chooser: &'a Chooser, client: &'a Client) -> Self {
        Self { catalog, chooser, client }
    }

    /// What the child would list now.
    pub(super) fn list(&self, list: List) -> SavedList {
        let items = self.catalog.items(&self.query(self.client.session().hello()), list);
        let is_uncertain = list == List::Tools && (items.is_none() || self.chooser.is_undecided());
        SavedList {
            array: items.unwrap_or_else(|| "[]".into()),
            app_tools: if is_uncertain { AppTools::Uncertain } else { AppTools::Known },
        }
    }

    /// Whether the catalog knows what the app would answer. That also holds for `server/discover`
    /// if the app has only ever answered `initialize`, since the child then answers that there is
    /// no such method.
    pub(in crate::machine) fn has_answer(&self, request: &Request) -> bool {
        let query = self.query(self.client.session().hello());
        match request.kind {
            Kind::List(list) => self.catalog.items(&query, list).is_some(),
            Kind::Initialize if Hello::read(request).is_none() => false,
            _ => self.catalog.opening(&query).is_some(),
        }
    }

    pub(in crate::machine) fn initialize(&self, request: &Request) -> Option<Opening> {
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
    pub(in crate::machine) fn discover(&self, request: &Request) -> Option<String> {
        let mut result = self.discovery(&Hello::read(request)?)?.clone();
        result["resultType"] = "complete".into();
        result["ttlMs"] = 0.into();
        result["cacheScope"] = "private".into();
        Some(with_list_changes(&result.to_string()))
    }

    /// The app's saved answer to `server/discover`.
    pub(in crate::machine) fn discovery(&self, hello: &Hello) -> Option<&'a Value> {
        self.catalog.discovery(&self.query(Some(hello))).map(|entry| &entry.opening)
    }

    /// The app's capabilities, as far as the client or the catalog knows them.
    pub(in crate::machine) fn capabilities(&self) -> Option<Value> {
        let session = self.client.session();
        let saved = || Some(&self.discovery(session.modern_hello()?)?["capabilities"]);
        session.declared().or_else(saved).cloned()
    }

    /// The error that the app would give for this request, if it is one that the child must not
    /// accept in the app's place.
    pub(in crate::machine) fn objection(&self, request: &Request) -> Option<Bytes> {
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
            choice: self.chooser.choice(),
            client_workspace: self.chooser.client_workspace(),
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

/// A successful reply with an empty result.
pub(in crate::machine) fn empty_reply(request: &Request) -> Bytes {
    message::result(&request.id, if request.modern { r#"{"resultType":"complete"}"# } else { "{}" })
}

/// The result of `initialize` or `server/discover` with `listChanged` declared on each list
/// capability, since a restart can change any list. All else keeps its bytes.
pub(in crate::machine) fn with_list_changes(result: &str) -> String {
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

/// The revision that the app would most likely choose for a client that asks for `asked`.
fn choose_revision<'a>(asked: &'a str, entry: Option<&'a Entry>) -> &'a str {
    match entry.filter(|entry| !mcp::is_modern(&entry.revision)) {
        Some(entry) if entry.asked == asked => &entry.revision,
        // The app once answered with an older revision than it was asked for, so that is the newest
        // one that it speaks.
        Some(entry) if entry.revision < entry.asked && entry.revision.as_str() < asked => {
            &entry.revision
        }
        _ if LEGACY_REVISIONS.contains(&asked) => asked,
        _ => LATEST_LEGACY,
    }
}
