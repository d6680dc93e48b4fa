//! `gangway_job`, the child's own tool for calls that have outlasted `--detach-after`.

use bytes::Bytes;
use gangway_protocol::mcp::List;
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::text;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::request::Kind;

pub(crate) const NAME: &str = "gangway_job";

/// What a call of the tool asks for.
pub(super) enum Ask {
    List,
    Wait(String),
    Cancel(String),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum BadArguments {
    #[error("\"job\" must be a string: the id from a \"still running\" answer.")]
    Job,
    #[error("\"cancel\" must be true or false, and needs a \"job\".")]
    Cancel,
    #[error("The only arguments of {NAME} are \"job\", \"wait\" and \"cancel\".")]
    Other,
}

impl Ask {
    /// Reads the JSON text of the arguments. Models fill optional ones with null or `""`.
    ///
    /// `wait` is not read. It only makes one wait differ from the last, since some clients end an
    /// agent's run at the fifth identical call.
    pub(super) fn read(arguments: Option<&str>) -> Result<Self, BadArguments> {
        let member = |key| arguments.and_then(|all| envelope::member(all, key));
        let job = match member("job") {
            None | Some("null" | r#""""#) => None,
            Some(raw) => Some(envelope::string(raw).ok_or(BadArguments::Job)?.trim().to_owned()),
        };
        let members = arguments.and_then(text::members).unwrap_or_default();
        // A misspelt "job" must not pass for a request for the list.
        let is_known = |it: &text::Member<'_>| ["job", "wait", "cancel"].contains(&it.key.as_str());
        if job.is_none() && !members.iter().all(is_known) {
            return Err(BadArguments::Other);
        }
        match (job, member("cancel")) {
            (None, None | Some("null" | "false")) => Ok(Self::List),
            (Some(job), None | Some("null" | "false")) => Ok(Self::Wait(job)),
            (Some(job), Some("true")) => Ok(Self::Cancel(job)),
            _ => Err(BadArguments::Cancel),
        }
    }
}

/// Adds the tool to the client's tool lists.
#[derive(Default)]
pub(super) struct Listing {
    /// Whether the app has listed a tool of this name, as it does if its server is itself a child.
    is_also_apps: bool,
    /// The digest of the app's tools on the last first page.
    first_page: Option<[u8; 32]>,
}

impl Listing {
    pub(super) fn is_also_apps(&self) -> bool {
        self.is_also_apps
    }

    /// The reply to a request of this kind with the tool added, if it holds the first page of tools.
    ///
    /// Some servers answer their last cursor with the first page again. The TypeScript SDK ends the
    /// list there only if both pages are the same, so such a page gets the tool too.
    pub(super) fn amend(&mut self, kind: Kind, line: &Bytes, title: &str) -> Option<Bytes> {
        if !matches!(kind, Kind::List(List::Tools) | Kind::Page) {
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
        let count = tools.len();
        tools.retain(|it| {
            envelope::member(it, "name").and_then(envelope::string).as_deref() != Some(NAME)
        });
        self.is_also_apps = tools.len() < count;
        let own = describe(title).to_string();
        tools.push(&own);
        let mut result = text::replace(old, array, &format!("[{}]", tools.join(",")));
        if envelope::member(old, "cacheScope").is_some() {
            result = text::with_member(&result, "cacheScope", r#""private""#);
        }
        Some(text::replace(reply.text, old, &result).into())
    }
}

fn describe(title: &str) -> Value {
    let description = format!(
        "Gets the result of a slow call to {title}. When a tool answers that it is \"still \
         running\" as a job, its work goes on: do not repeat that call, but call this with the \
         arguments that the answer gives, and again for as long as it says \"still running\". \
         With no arguments, this lists the jobs."
    );
    let properties = json!({
        "job": {"type": "string", "description": "The id of the job to wait for."},
        "wait": {"type": "integer", "description": "The number that the last answer gave. It counts the waits, and is not a time."},
        "cancel": {"type": "boolean", "description": "Cancel the job instead of waiting."},
    });
    json!({
        "name": NAME,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties},
        "annotations": {"destructiveHint": false, "idempotentHint": true, "openWorldHint": false},
    })
}
