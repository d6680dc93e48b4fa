//! What the gate reads from the app's replies.

use gangway_protocol::wire::envelope::{self, Envelope};

use crate::model::event::Outcome;

pub(super) fn outcome(reply: &Envelope<'_>) -> Outcome {
    let fields = &reply.fields;
    if fields.error.is_some() || fields.is_error == Some("true") {
        Outcome::Error
    } else if fields.result_type.and_then(envelope::string).as_deref() == Some("input_required") {
        Outcome::InputRequired
    } else {
        Outcome::Ok
    }
}
