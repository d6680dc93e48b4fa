//! What the client has negotiated: its era, its revision and the capabilities that it was told of.

use std::sync::Arc;

use gangway_protocol::lenient::IdTypes;
use gangway_protocol::mcp::{self, List};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::text;
use serde_json::Value;

use super::request::{Kind, Request};

#[derive(Default)]
pub(super) struct Session {
    hello: Option<Hello>,
    /// The client's introduction in a `server/discover` that was answered. The client may still
    /// fall back to `initialize`.
    probe: Option<Hello>,
    /// The revision in which the client has been answered.
    revision: Option<String>,
    /// The capabilities that the client was told of.
    declared: Option<Value>,
    id_types: IdTypes,
    /// Whether the client has asked for a revision. A batch is accepted only after that.
    has_begun: bool,
    /// Whether a request after the opening has had a result.
    is_working: bool,
    /// Whether the client has been given `""` as the cursor of a next page.
    has_empty_cursor: bool,
}

/// How a client introduced itself.
#[derive(Clone)]
pub(super) struct Hello {
    pub(super) modern: bool,
    /// The revision that the client asked for.
    pub(super) asked: String,
    pub(super) capabilities: Value,
    /// The `params` of the client's `initialize`, or the revision, client info and capabilities
    /// from its `_meta`. Any part that is too large to parse into a JSON tree is left out, here and
    /// in `capabilities`.
    body: Value,
    /// The `params` of the client's `initialize`, as the text that it sent.
    initialize: Option<Arc<str>>,
}

impl Hello {
    /// Reads an `initialize`, or any request from 2026-07-28 on.
    pub(super) fn read(request: &Request) -> Option<Self> {
        let fields = Envelope::read(&request.line).ok()?.fields;
        let modern = request.kind != Kind::Initialize;
        let (body, version, capabilities) = match modern {
            true if request.modern => {
                (mcp::protocol_meta(fields.meta?), mcp::PROTOCOL_VERSION, mcp::CLIENT_CAPABILITIES)
            }
            true => return None,
            false => (text::to_value(fields.params?), "protocolVersion", "capabilities"),
        };
        let asked = body[version].as_str()?.to_owned();
        let initialize = fields.params.filter(|_| !modern).map(Arc::from);
        Some(Self { modern, asked, capabilities: body[capabilities].clone(), body, initialize })
    }

    /// A copy of this introduction that asks for `revision`.
    pub(super) fn asking_for(&self, revision: &str) -> Self {
        Self { asked: revision.into(), ..self.clone() }
    }

    /// The `params` of the client's `initialize`, if it sent one, changed to ask for `revision`.
    pub(super) fn initialize_params(&self, revision: &str) -> Option<String> {
        let revision = Value::from(revision).to_string();
        Some(text::with_member(self.initialize.as_ref()?, "protocolVersion", &revision))
    }

    /// The member `key` of the client's info, which is `name` or `version`. It is empty if the
    /// client gave none.
    pub(super) fn client_says(&self, key: &str) -> &str {
        let info = &self.body[if self.modern { mcp::CLIENT_INFO } else { "clientInfo" }];
        info[key].as_str().unwrap_or_default()
    }

    /// The `params` for a request of the child's own, which asks for the page at `cursor`, if any.
    pub(super) fn params(&self, cursor: Option<&str>) -> String {
        mcp::list_params(self.modern.then_some(&self.body), cursor)
    }

    /// Whether this result of `server/discover` lists the revision that the client asked for.
    pub(super) fn is_supported_by(&self, discovery: &Value) -> bool {
        let offered = discovery["supportedVersions"].as_array();
        offered.is_some_and(|all| all.iter().any(|one| *one == *self.asked))
    }
}

impl Session {
    pub(super) fn hello(&self) -> Option<&Hello> {
        self.hello.as_ref()
    }

    /// The client's introduction, if it speaks a revision from 2026-07-28 on or has asked for one
    /// in `server/discover`.
    pub(super) fn modern_hello(&self) -> Option<&Hello> {
        self.hello.as_ref().or(self.probe.as_ref()).filter(|hello| hello.modern)
    }

    pub(super) fn revision(&self) -> Option<&str> {
        self.revision.as_deref()
    }

    /// The capabilities that this child has told the client of.
    pub(super) fn declared(&self) -> Option<&Value> {
        self.declared.as_ref()
    }

    pub(super) fn id_types(&self) -> IdTypes {
        self.id_types
    }

    pub(super) fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// Whether the client is past its opening. This goes by results, since some clients never send
    /// `notifications/initialized`.
    pub(super) fn is_working(&self) -> bool {
        self.is_working
    }

    pub(super) fn has_empty_cursor(&self) -> bool {
        self.has_empty_cursor
    }

    pub(super) fn is_modern(&self) -> bool {
        self.hello.as_ref().is_some_and(|hello| hello.modern)
    }

    pub(super) fn is_legacy(&self) -> bool {
        self.hello.as_ref().is_some_and(|hello| !hello.modern)
    }

    /// Whether the client has had an answer that promises it a revision.
    pub(super) fn was_told_revision(&self) -> bool {
        self.revision.is_some() || self.probe.is_some()
    }

    /// Whether the error for a request whose id cannot be read has `"id":null`, as in JSON-RPC.
    /// Otherwise the error has no id.
    pub(super) fn wants_null_id(&self) -> bool {
        let is_old = |revision: &str| revision < mcp::LATEST_LEGACY;
        self.modern_hello().is_none() && self.revision().is_none_or(is_old)
    }

    /// Whether the client may believe that the app has this list. A modern client that this child
    /// has told nothing is assumed to, since it may have asked another copy of the child.
    pub(super) fn declares(&self, list: List) -> bool {
        self.declared.as_ref().map_or(self.is_modern(), |all| all[list.capability()].is_object())
    }

    /// Notes what a request says of the client. A modern request sets the revision that the client
    /// asks for. `server/discover` does not, since it commits the client to nothing.
    pub(super) fn on_request(&mut self, request: &Request, envelope: &Envelope<'_>) {
        self.id_types.note(&request.id);
        self.has_begun |= request.modern || request.kind == Kind::Initialize;
        let is_opening = matches!(request.kind, Kind::Discover | Kind::Initialize);
        if !request.modern || self.is_legacy() || is_opening {
            return;
        }
        let asked = envelope.fields.protocol_version.and_then(envelope::string);
        if self.hello.as_ref().map(|hello| hello.asked.as_str()) != asked.as_deref() {
            (self.hello, self.revision) = (Hello::read(request), None);
        }
    }

    /// Notes the `result` that a request gets.
    pub(super) fn on_result(&mut self, request: &Request, result: &str) {
        if matches!(request.kind, Kind::List(_) | Kind::Page) {
            self.has_empty_cursor |= envelope::member(result, "nextCursor") == Some(r#""""#);
        }
        if !matches!(request.kind, Kind::Initialize | Kind::Discover) {
            self.is_working |= request.kind != Kind::Ping && self.revision.is_some();
            return self.confirm(request);
        }
        let Some((hello, mut result)) = read_opening(request, result) else { return };
        let declared = result.get_mut("capabilities").map(Value::take).unwrap_or_default();
        if !hello.modern {
            self.revision = Some(result["protocolVersion"].as_str().unwrap_or(&hello.asked).into());
            (self.hello, self.declared) = (Some(hello), Some(declared));
        } else if !self.is_legacy() && hello.is_supported_by(&result) {
            (self.probe, self.declared) = (Some(hello), Some(declared));
        }
    }

    /// Notes that a request from 2026-07-28 on succeeded, which settles the revision.
    pub(super) fn confirm(&mut self, request: &Request) {
        if self.revision.is_none() && request.modern {
            self.revision = self.hello.as_ref().map(|hello| hello.asked.clone());
        }
    }
}

/// Reads an `initialize` or `server/discover`, and its result.
pub(super) fn read_opening(request: &Request, result: &str) -> Option<(Hello, Value)> {
    Some((Hello::read(request)?, text::to_value(result)))
}
