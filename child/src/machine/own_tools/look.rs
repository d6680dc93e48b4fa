//! `gangway_look`, which calls a read-only tool that is not listed.
//!
//! A client may run it without asking its user, so it must never reach a tool that can write.

use gangway_protocol::mcp;
use gangway_protocol::wire::envelope::{self, Envelope};
use serde_json::{Value, json};

use super::{OwnTool, Parts, call, find};
use crate::machine::client::Client;
use crate::machine::fit::lists::Listing;
use crate::machine::request::Request;

pub(in crate::machine) const NAME: &str = mcp::LOOK_TOOL;

pub(super) fn describe(title: &str) -> Value {
    let description = format!(
        "Runs a tool of {title} that only reads, and returns its result. Get the tool's name and \
         input schema from {} first. This takes only tools that have readOnlyHint; use {} for the \
         others.",
        find::NAME,
        call::NAME,
    );
    json!({
        "name": NAME,
        "description": description,
        "inputSchema": call::input_schema(),
        "annotations": {"readOnlyHint": true},
    })
}

/// Unwraps the call, and marks it so that it has to pass [`check`] before it goes on any link.
pub(super) fn take_call(
    request: Request,
    envelope: &Envelope<'_>,
    parts: Parts<'_>,
) -> Option<Request> {
    call::unwrap(OwnTool::Look, request, envelope, parts).map(|it| Request { is_look: true, ..it })
}

/// Returns the call if `listing` says that its tool is read-only, and otherwise refuses it.
pub(in crate::machine) fn check(
    request: Request,
    listing: &Listing,
    client: &mut Client,
) -> Option<Request> {
    let name = request.param("name").and_then(envelope::string).unwrap_or_default();
    let hint = |tool| ["annotations", "readOnlyHint"].into_iter().try_fold(tool, envelope::member);
    let text = match listing.get(&name).filter(|tool| !mcp::is_app_only(tool)) {
        Some(tool) if hint(tool) == Some("true") => return Some(request),
        Some(_) => format!(
            "{} was not run: it may change something, and {NAME} runs only tools that have \
             readOnlyHint. Call {} with the same arguments.",
            request.name,
            call::NAME,
        ),
        None => call::BadCall::NotOffered(request.name.to_string()).to_string(),
    };
    call::refuse(&request, &text, client);
    None
}
