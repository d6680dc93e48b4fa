//! `gangway_connect`, the external child's own tool: it reports the state and picks an instance.

use std::time::Instant;

use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::{Name, failure, mcp};
use serde_json::{Value, json};

use super::Parts;
use crate::machine::client::Client;
use crate::machine::failure::{PickError, RequestFailure};
use crate::machine::link::Link;
use crate::machine::peer::Peer;
use crate::machine::request::{Kind, Request};

pub(super) const NAME: &str = "gangway_connect";

pub(super) fn describe(title: &str) -> Value {
    let description = format!(
        "Reports whether {title} is reachable, and connects to it. The tools of {title} appear \
         once it is running. If several of its instances are open, this lists them; call it again \
         with the one that the user means."
    );
    let instance = json!({"type": "string", "description": "The name of the instance to use."});
    let schema = json!({"type": "object", "properties": {"instance": instance}});
    json!({"name": NAME, "description": description, "inputSchema": schema})
}

/// Starts a call of `gangway_connect`. A call that names another instance than the present one
/// waits for a look-up. Any other call is returned, and waits for the link until [`on_link_up`] or
/// [`give_up`] answers it.
pub(super) fn take_call(
    mut call: Request,
    envelope: &Envelope<'_>,
    Parts { client, link, jobs, locator, .. }: Parts<'_>,
    now: Instant,
) -> Option<Request> {
    let Some(locator) = locator else { return Some(call) };
    call.kind = Kind::Connect;
    // `--detach-after` also limits how long this call waits.
    if let Some(jobs) = jobs {
        jobs.start_clock(&mut call, envelope, now);
    }
    let other = named_instance(&call).and_then(|named| match named {
        Some(name) => Ok(locator.check_pick(&name, link)?.then_some(name)),
        None => Ok(None),
    });
    match other {
        Ok(None) => return Some(call),
        Ok(Some(instance)) => locator.find(call, instance),
        Err(error) => client.fail(&call, &RequestFailure::Pick(error)),
    }
    None
}

/// Answers a call that has found the link up.
pub(in crate::machine) fn on_link_up(call: &Request, client: &mut Client, link: &Link) {
    let title = client.title();
    let instance = link.server().map(|server| format!(", instance {}", server.instance()));
    let mut text = format!("Connected to {title}{}.", instance.unwrap_or_default());
    if let Some(reason) = link.peer().and_then(Peer::busy) {
        text += &format!(" {title} is busy: {reason}.");
    }
    if link.peer().is_some_and(Peer::is_workspace_closed) {
        text += " This client's folder is closed there, so its calls are refused. To work in what \
                 is open now, call this tool with the instance's name.";
    }
    client.answer(call, &report(call, link, &text));
}

/// Answers a call that has waited in vain for a link. The answer is an error only if the call named
/// an instance.
pub(in crate::machine) fn give_up(
    call: &Request,
    failure: &RequestFailure,
    client: &mut Client,
    link: &Link,
) {
    match named_instance(call) {
        Ok(None) => client.answer(call, &report(call, link, &client.words(failure))),
        _ => client.fail(call, failure),
    }
}

/// The instance that a call names, if any.
fn named_instance(call: &Request) -> Result<Option<Name>, PickError> {
    match call.param("arguments").and_then(|arguments| envelope::member(arguments, "instance")) {
        None | Some("null" | r#""""#) => Ok(None),
        Some(raw) => {
            let name = envelope::string(raw).ok_or(PickError::NotAString)?;
            name.parse().map(Some).map_err(PickError::BadName)
        }
    }
}

/// The result that reports the state: in words for the model, and as marks for programs.
fn report(call: &Request, link: &Link, text: &str) -> String {
    let mut result = failure::tool_result(call.form, text);
    result["_meta"] = json!({mcp::CONNECTED: link.is_up()});
    if let Some(habits) = link.server().map(|it| it.habits()).filter(|all| !all.is_empty()) {
        result["_meta"][mcp::HABITS] = json!(habits);
    }
    if let Some(reason) = link.peer().and_then(Peer::busy) {
        result["_meta"][mcp::BUSY] = reason.into();
    }
    result.to_string()
}
