//! The child's own tools, which it adds to the app's.
//!
//! Each has a variant of [`OwnTool`] and a file here, with its `NAME`, `describe` and `take_call`.
//! [`OwnTools::amend_list`] sees every tool list on its way to the client, and
//! [`OwnTool::take_call`] gets every call of such a tool.

pub(super) mod call;
pub(super) mod connect;
pub(super) mod find;
pub(super) mod job;
pub(super) mod look;
pub(super) mod read;

use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::link::handshake::Role;
use gangway_protocol::mcp::{self, List};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::text;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::client::Client;
use super::fit::lists::ToolLists;
use super::fit::{Fit, arguments};
use super::jobs::Jobs;
use super::link::Link;
use super::locator::Locator;
use super::request::{Kind, Request};
use super::waiting::Waiting;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OwnTool {
    Connect,
    Find,
    Look,
    Call,
    Read,
    Job,
}

/// Which of its own tools this child has, and what it remembers for them.
pub(super) struct OwnTools {
    role: Role,
    has_jobs: bool,
    /// The child's tools that the app lists too. That happens when the app's server is itself a
    /// child.
    also_the_apps: Vec<OwnTool>,
    /// The digest of the tools on the app's latest first page, by which a repeat of that page is
    /// recognised.
    first_page: Option<[u8; 32]>,
    /// The sentence that says what the app's tools cover. It is set while a search is listed in
    /// their place.
    overview: Option<String>,
    /// Whether `gangway_read` is listed. That starts when the client gets a text in parts, or has a
    /// limit that may lead to one.
    lists_read: bool,
}

/// Whether a list is known to hold the tools of the instance that the client will be connected to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AppTools {
    Known,
    /// The catalog has no tools, or the user has yet to say which instance is meant.
    Uncertain,
}

/// The parts of the machine that a tool may use to take a call.
pub(super) struct Parts<'a> {
    pub(super) client: &'a mut Client,
    pub(super) link: &'a mut Link,
    pub(super) waiting: &'a mut Waiting,
    pub(super) jobs: Option<&'a mut Jobs>,
    pub(super) locator: Option<&'a mut Locator>,
    pub(super) tool_lists: &'a ToolLists,
}

impl OwnTool {
    const ALL: [Self; 6] =
        [Self::Connect, Self::Find, Self::Look, Self::Call, Self::Read, Self::Job];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Connect => connect::NAME,
            Self::Find => find::NAME,
            Self::Look => look::NAME,
            Self::Call => call::NAME,
            Self::Read => read::NAME,
            Self::Job => job::NAME,
        }
    }

    /// Whether this tool wraps another, so that [`Self::take_call`] returns the plain call of that
    /// other tool.
    pub(super) fn is_wrapper(self) -> bool {
        mcp::is_wrapper(self.name())
    }

    /// The tool's definition, for an app with this title and this overview of its tools.
    fn describe(self, title: &str, overview: &str) -> Value {
        match self {
            Self::Connect => connect::describe(title),
            Self::Find => find::describe(title, overview),
            Self::Look => look::describe(title),
            Self::Call => call::describe(title),
            Self::Read => read::describe(title),
            Self::Job => job::describe(title),
        }
    }

    /// Repairs the arguments of a call of this tool. Returns the new line, or `None` if nothing
    /// needs a repair.
    pub(super) fn repair(self, call: &Envelope<'_>, fit: &Fit) -> Option<Bytes> {
        let given = call.fields.arguments.filter(|_| fit.is_on && !self.is_wrapper())?;
        let mut schema = self.describe("", "")["inputSchema"].take();
        schema["additionalProperties"] = false.into();
        let repaired = arguments::repair(&schema, given, fit.added_arguments)?;
        Some(text::replace(call.text, given, &repaired).into())
    }

    /// Takes a call of this tool. Returns a request that goes on toward the link, or `None` if the
    /// tool has answered the call or will do so later.
    pub(super) fn take_call(
        self,
        call: Request,
        envelope: &Envelope<'_>,
        parts: Parts<'_>,
        now: Instant,
    ) -> Option<Request> {
        match self {
            Self::Connect => connect::take_call(call, envelope, parts, now),
            Self::Find => find::take_call(call, envelope, parts, now),
            Self::Look => look::take_call(call, envelope, parts),
            Self::Call => call::take_call(call, envelope, parts),
            Self::Read => read::take_call(call, envelope, parts, now),
            Self::Job => job::take_call(call, envelope, parts, now),
        }
    }
}

impl OwnTools {
    pub(super) fn new(role: Role, has_jobs: bool) -> Self {
        Self {
            role,
            has_jobs,
            also_the_apps: Vec::new(),
            first_page: None,
            overview: None,
            lists_read: false,
        }
    }

    /// Lists `gangway_read` from now on. Returns whether that is a change.
    pub(super) fn list_read(&mut self) -> bool {
        !std::mem::replace(&mut self.lists_read, true)
    }

    pub(super) fn set_overview(&mut self, overview: Option<String>) {
        self.overview = overview;
    }

    /// The tool of this child's that a `tools/call` names, if any.
    pub(super) fn called_by(&self, call: &Envelope<'_>, fit: &Fit) -> Option<OwnTool> {
        OwnTool::named(&envelope::string(call.fields.name?)?).filter(|tool| self.has(*tool, fit))
    }

    /// Adds the child's tools to the reply in `line`, if that holds the first page of tools.
    /// Returns the new line. A tool of the app's that has the same name as an added one is left
    /// out.
    ///
    /// Some servers answer their last cursor with the first page again. The TypeScript SDK ends the
    /// list there only if both pages are the same, so such a page gets the tools too.
    pub(super) fn amend_list(
        &mut self,
        kind: Kind,
        line: &Bytes,
        app_tools: AppTools,
        title: &str,
    ) -> Option<Bytes> {
        let mut added = OwnTool::ALL.to_vec();
        added.retain(|tool| self.lists(*tool, app_tools));
        if added.is_empty() || !matches!(kind, Kind::List(List::Tools) | Kind::Page) {
            return None;
        }
        let reply = Envelope::read(line).ok()?;
        let (old, array) = reply.fields.result.zip(reply.fields.tools)?;
        let page = Some(Sha256::digest(array).into());
        if kind == Kind::Page && page != self.first_page {
            return None;
        }
        self.first_page = page;
        let mut tools = text::items(array)?;
        self.also_the_apps.clear();
        tools.retain(|item| {
            let name = envelope::member(item, "name").and_then(envelope::string);
            let twin = name.and_then(|it| OwnTool::named(&it)).filter(|it| added.contains(it));
            self.also_the_apps.extend(twin.filter(|it| !self.also_the_apps.contains(it)));
            twin.is_none()
        });
        let overview = self.overview.as_deref().unwrap_or_default();
        let definitions: Vec<_> =
            added.iter().map(|it| it.describe(title, overview).to_string()).collect();
        for (tool, definition) in added.iter().zip(&definitions) {
            // While `gangway_connect` is listed, it is the tool to call first.
            tools.insert(if *tool == OwnTool::Connect { 0 } else { tools.len() }, definition);
        }
        let mut result = text::replace(old, array, &format!("[{}]", tools.join(",")));
        if envelope::member(old, "cacheScope").is_some() {
            result = text::with_member(&result, "cacheScope", r#""private""#);
        }
        Some(text::replace(reply.text, old, &result).into())
    }

    /// Whether this child takes calls of `tool`.
    fn has(&self, tool: OwnTool, fit: &Fit) -> bool {
        match tool {
            OwnTool::Connect => self.role == Role::External,
            OwnTool::Find | OwnTool::Look | OwnTool::Call => fit.max_tools.is_some(),
            OwnTool::Read => fit.is_on,
            OwnTool::Job => self.has_jobs,
        }
    }

    /// Whether `tool` belongs in a list. A client may also call one that is not listed.
    fn lists(&self, tool: OwnTool, app_tools: AppTools) -> bool {
        match tool {
            OwnTool::Connect => self.role == Role::External && app_tools == AppTools::Uncertain,
            OwnTool::Find | OwnTool::Look | OwnTool::Call => self.overview.is_some(),
            OwnTool::Read => self.lists_read,
            OwnTool::Job => self.has_jobs,
        }
    }
}
