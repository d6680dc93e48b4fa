//! Works out which request a bad line belongs to. A line that cannot be passed on fails only that
//! request, by the same rules in the child and in the gate.

use bytes::Bytes;

use super::fault::Fault;
use super::form::Form;
use crate::wire::code;
use crate::wire::envelope::{Envelope, Unreadable};
use crate::wire::frame::Frame;
use crate::wire::id::Id;
use crate::wire::skim::Skim;

/// A line that cannot be passed on.
#[derive(Clone, Debug)]
pub struct BadLine {
    /// What could be learned of it.
    pub skim: Skim,
    /// What is wrong with it.
    pub fault: Fault,
}

/// What a bad line from the client was meant to be.
#[derive(Debug, PartialEq, Eq)]
pub enum FromClient {
    /// A request, which is to hear of its failure in this form.
    Request(Id, Form),
    /// The answer to a request that the app made, which the app is still waiting for.
    Answer(Id),
    /// A notification. It gets no answer.
    Notification,
    /// Nobody can tell, so the client gets an error without an id.
    Unknown,
}

/// What a bad line from the app was meant to be.
#[derive(Debug, PartialEq, Eq)]
pub enum FromApp {
    /// The reply to this request, which may have run.
    Reply(Id),
    /// A request to the client, which the app is still waiting on.
    Question(Id),
    /// A notification. Nobody waits for it.
    Notification,
    /// Nobody can tell. If any request is open, the link has to close, so that none hangs.
    Unknown,
}

impl BadLine {
    /// A whole line with this fault.
    pub fn new(line: &[u8], fault: impl Into<Fault>) -> Self {
        Self { skim: Skim::of(line), fault: fault.into() }
    }

    /// Reads a frame from the client. This also rejects a message that a server would misread or
    /// leave unanswered.
    pub fn check_client(frame: &Frame, max_message: usize) -> Result<(Envelope<'_>, &Bytes), Self> {
        let (envelope, line) = Self::check(frame, max_message)?;
        match envelope.client_fault() {
            Some(why) => Err(Self::new(line, Unreadable::Shape(why))),
            None => Ok((envelope, line)),
        }
    }

    /// Reads a frame of any sender.
    pub fn check(frame: &Frame, max_message: usize) -> Result<(Envelope<'_>, &Bytes), Self> {
        match frame {
            Frame::Line(line) => match Envelope::read(line) {
                Ok(envelope) => Ok((envelope, line)),
                Err(fault) => Err(Self::new(line, fault)),
            },
            Frame::Oversized(skim) => {
                Err(Self { skim: skim.clone(), fault: Fault::TooLarge(max_message) })
            }
        }
    }

    /// A reply that is lost, and of which nothing is known.
    pub fn unknown(fault: Fault) -> Self {
        Self { skim: Skim::default(), fault }
    }

    /// What the line was meant to be, if the client wrote it. `is_open` tells whether an id belongs
    /// to an unanswered request. A bad request with such an id counts as `Unknown`, since an error
    /// under that id would pass for the answer to the earlier request.
    pub fn of_client(&self, modern: bool, is_open: impl FnOnce(&Id) -> bool) -> FromClient {
        let Skim { id, method, is_reply, .. } = &self.skim;
        match id {
            Some(id) if *is_reply && method.is_none() => FromClient::Answer(id.clone()),
            Some(id) if is_open(id) => FromClient::Unknown,
            Some(id) => {
                // JSON-RPC prescribes an error for an invalid request, even for a tool call.
                let method = method.as_deref().filter(|_| self.fault.code() == code::BAD_MESSAGE);
                FromClient::Request(id.clone(), Form::of(method.unwrap_or_default(), modern))
            }
            None if self.is_notification() => FromClient::Notification,
            None => FromClient::Unknown,
        }
    }

    /// Whether the line was meant as a notification. Damage can hide an id that comes after it, so
    /// in a line that is not JSON only the method's name shows a notification.
    fn is_notification(&self) -> bool {
        let method = self.skim.method.as_deref().unwrap_or_default();
        let is_json = self.fault.code() != code::PARSE_ERROR;
        !self.skim.has_id
            && (method.starts_with("notifications/") || (is_json && !method.is_empty()))
    }

    /// What the line was meant to be, if the app wrote it.
    pub fn of_app(&self) -> FromApp {
        match (&self.skim.id, &self.skim.method) {
            (Some(id), Some(_)) => FromApp::Question(id.clone()),
            (Some(id), None) => FromApp::Reply(id.clone()),
            (None, Some(_)) => FromApp::Notification,
            (None, None) => FromApp::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_line_of_the_client_fails_only_what_it_was_meant_to_be() {
        let owner = |line: &str, fault| {
            BadLine::new(line.as_bytes(), fault).of_client(false, |id| *id == Id::Int(9))
        };
        let (large, invalid) = (|| Fault::TooLarge(1), || Unreadable::Shape("").into());
        let call = r#"{"id":1,"method":"tools/call"}"#;
        assert_eq!(owner(call, large()), FromClient::Request(Id::Int(1), Form::ToolResult));
        assert_eq!(owner(call, invalid()), FromClient::Request(Id::Int(1), Form::Error));
        assert_eq!(owner(r#"{"id":9,"method":"ping"}"#, invalid()), FromClient::Unknown);
        assert_eq!(owner(r#"{"id":9,"result":1}"#, invalid()), FromClient::Answer(Id::Int(9)));
        assert_eq!(owner(r#"{"method":"m","params":1}"#, invalid()), FromClient::Notification);
        assert_eq!(owner(r#"{"method":1}"#, invalid()), FromClient::Unknown);
        let broken = || Unreadable::Json(crate::wire::JsonError::Syntax(0)).into();
        let hidden_id = r#"{"method":"tools/call","params":{"size":"5" nail"},"id":1}"#;
        assert_eq!(owner(hidden_id, broken()), FromClient::Unknown);
        assert_eq!(owner(r#"{"method":"notifications/x","#, broken()), FromClient::Notification);
        assert_eq!(owner(r#"{"id":null,"method":"m"}"#, invalid()), FromClient::Unknown);
    }
}
