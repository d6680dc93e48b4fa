//! The whole list of the app's tools, and what a client gets in its place.

use std::cell::OnceCell;

use bytes::Bytes;
use gangway_protocol::mcp::{self, ToolPatterns};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::text;

use crate::machine::fit::Tools;
use crate::search::{self, Index};

/// The app's tools from all pages, without those that `--tools` excludes.
#[derive(Default)]
pub(in crate::machine) struct Listing {
    tools: Tools,
    /// The search index. It is built at the first search, since most sessions never search.
    index: OnceCell<Index>,
}

impl Listing {
    /// Replaces the tools with those in this JSON array. The index is kept if the tools are the
    /// same as before.
    pub(super) fn update(&mut self, array: &str, patterns: Option<&ToolPatterns>) {
        let mut new = Self::default();
        new.tools.replace(patterns.and_then(|it| matching(array, it)).as_deref().unwrap_or(array));
        if !new.definitions().eq(self.definitions()) {
            *self = new;
        }
    }

    pub(in crate::machine) fn len(&self) -> usize {
        self.tools.all().len()
    }

    /// The JSON text of the tool with this name.
    pub(in crate::machine) fn get(&self, name: &str) -> Option<&str> {
        self.tools.get(name).map(|tool| tool.definition())
    }

    /// The name and the definition of each tool that matches and that a model may call, best first.
    pub(in crate::machine) fn search(&self, query: &str) -> impl Iterator<Item = (&str, &str)> {
        let found = self.index.get_or_init(|| Index::new(self.definitions())).search(query);
        let tools = found.into_iter().map(|at| &self.tools.all()[at]);
        tools.map(|it| (it.name(), it.definition())).filter(|(_, it)| !mcp::is_app_only(it))
    }

    /// At most `count` words that say what the tools cover.
    pub(in crate::machine) fn topics(&self, count: usize) -> Vec<String> {
        search::topics(self.definitions(), count)
    }

    /// Folds the list: returns the `result` of `first_page` with only the tools that stay listed
    /// beside the search, and with no next page.
    pub(super) fn fold(&self, first_page: &str) -> String {
        let listed: Vec<_> = self.definitions().filter(|tool| stays_listed(tool)).collect();
        let members = text::members(first_page).unwrap_or_default();
        let others = members.iter().filter(|it| !["tools", "nextCursor"].contains(&&*it.key));
        let others: String = others.flat_map(|member| [",", member.text]).collect();
        format!(r#"{{"tools":[{}]{others}}}"#, listed.join(","))
    }

    fn definitions(&self) -> impl Iterator<Item = &str> + Clone {
        self.tools.all().iter().map(|tool| tool.definition())
    }
}

/// Removes the tools that `patterns` exclude from the reply in `line`. Returns `None` if the reply
/// is no page of tools, or has no such tool.
pub(in crate::machine) fn select(line: &Bytes, patterns: &ToolPatterns) -> Option<Bytes> {
    let reply = Envelope::read(line).ok()?;
    let (old, array) = reply.fields.result.zip(reply.fields.tools)?;
    let mut result = text::replace(old, array, &matching(array, patterns)?);
    if envelope::member(old, "cacheScope").is_some() {
        result = text::with_member(&result, "cacheScope", r#""private""#);
    }
    Some(text::replace(reply.text, old, &result).into())
}

/// The tools of a JSON array that `patterns` allow, or `None` if they allow all.
fn matching(array: &str, patterns: &ToolPatterns) -> Option<String> {
    let mut tools = text::items(array)?;
    let count = tools.len();
    tools.retain(|tool| text::string_member(tool, "name").is_some_and(|it| patterns.allows(&it)));
    (tools.len() < count).then(|| format!("[{}]", tools.join(",")))
}

/// Whether a tool stays in a list that is replaced by a search. It stays if the app has pinned it.
/// It also stays if the client needs its definition: to show its MCP Apps page, to let such a page
/// call it, or to call it as a task.
fn stays_listed(tool: &str) -> bool {
    let at = |path: &[&str]| path.iter().try_fold(tool, |json, key| envelope::member(json, key));
    at(&["_meta", mcp::PINNED]) == Some("true")
        || mcp::has_page(tool)
        || mcp::is_app_only(tool)
        || at(&["execution", "taskSupport"]) == Some(r#""required""#)
}
