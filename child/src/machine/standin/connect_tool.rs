//! `gangway_connect`, the external child's own tool: it reports the state and picks an instance.

use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::{Name, failure, mcp};
use serde_json::{Value, json};

use crate::machine::failure::PickError;
use crate::machine::link::Link;
use crate::machine::peer::Peer;
use crate::machine::request::{Kind, Request};

pub(crate) const NAME: &str = "gangway_connect";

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

pub(super) fn is_called(request: &Request, envelope: &Envelope<'_>) -> bool {
    request.kind == Kind::Call
        && envelope.fields.name.and_then(envelope::string).as_deref() == Some(NAME)
}

/// The instance that a call names, if any.
pub(super) fn named_instance(call: &Request) -> Result<Option<Name>, PickError> {
    match call.param("arguments").and_then(|arguments| envelope::member(arguments, "instance")) {
        None | Some("null" | r#""""#) => Ok(None),
        Some(raw) => {
            let name = envelope::string(raw).ok_or(PickError::NotAString)?;
            name.parse().map(Some).map_err(PickError::BadName)
        }
    }
}

/// The result that reports the state: in words for the model, and as marks for programs.
pub(super) fn report(call: &Request, link: &Link, text: &str) -> String {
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
