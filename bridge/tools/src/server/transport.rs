//! Carries rmcp's messages over a connection, and keeps rmcp from making large trees of them.
//!
//! rmcp holds JSON as trees, and makes several as it reads a message. So the two large parts go past
//! it as text: a call's arguments in the request's extensions, and a result's structured content as
//! [`structure`] describes.

use std::io;

use bytes::Bytes;
use gangway_bridge::internal::{Inbox, Pass};
use gangway_protocol::failure::{self, Delivery, Form};
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::{TreeSize, code};
use rmcp::RoleServer;
use rmcp::model::{GetExtensions, JsonRpcMessage, ServerResult};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use tokio::sync::mpsc;

use crate::arguments::Arguments;
use crate::structure;
use crate::tree::{Tree, Unread};

/// How many JSON values a message may hold outside a tool's arguments. rmcp keeps them as a tree
/// while the request waits.
const MAX_OTHER_VALUES: usize = 2000;

type Incoming = RxJsonRpcMessage<RoleServer>;
type Outgoing = TxJsonRpcMessage<RoleServer>;

/// Gives each request its [`Pass`] as an extension, and each call with arguments its [`Arguments`].
pub(super) struct Transport {
    inbox: Inbox,
    /// The answer to a request that rmcp will not see. It stays here if `receive` is cancelled.
    refusal: Option<Bytes>,
    output: mpsc::Sender<Bytes>,
}

/// Why rmcp does not get a message. `Display` gives a clause.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("it has more than {MAX_OTHER_VALUES} JSON values outside a tool's arguments")]
    TooLarge,
    #[error("it has a key that begins with $serde_json::private outside a tool's arguments")]
    PrivateKey,
    #[error("it is not a request that MCP knows ({0})")]
    Invalid(#[from] serde_json::Error),
}

impl Transport {
    pub(super) fn new(inbox: Inbox, output: mpsc::Sender<Bytes>) -> Self {
        Self { inbox, refusal: None, output }
    }
}

impl rmcp::transport::Transport<RoleServer> for Transport {
    type Error = io::Error;

    fn send(&mut self, message: Outgoing) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (line, output) = (to_line(message), self.output.clone());
        async move { output.send(line?).await.map_err(|_| io::ErrorKind::BrokenPipe.into()) }
    }

    async fn receive(&mut self) -> Option<Incoming> {
        loop {
            if let Some(refusal) = &self.refusal {
                self.output.send(refusal.clone()).await.ok()?;
                self.refusal = None;
            }
            let (line, pass) = self.inbox.next().await?;
            if pass.read() {
                match read(&line, pass) {
                    Ok(message) => return Some(message),
                    Err(why) => self.refusal = why.answer(&line),
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads a line that the gate has found to be a valid message, and leaves a call's arguments unread.
fn read(line: &Bytes, pass: Pass) -> Result<Incoming, Unusable> {
    // Arguments that are no object stay in the message, where rmcp refuses them.
    let place = pass.arguments().filter(|place| line[place.start] == b'{');
    let mut message = match &place {
        Some(place) => parse(&[&line[..place.start], b"{}", &line[place.end..]].concat())?,
        None => parse(line)?,
    };
    if let JsonRpcMessage::Request(request) = &mut message {
        let extensions = request.request.extensions_mut();
        extensions.insert(pass);
        if let Some(place) = place {
            extensions.insert(Arguments::of_text(line.slice(place)));
        }
    }
    Ok(message)
}

fn parse(line: &[u8]) -> Result<Incoming, Unusable> {
    let limit = TreeSize { values: MAX_OTHER_VALUES, objects: MAX_OTHER_VALUES };
    match Tree::read(&String::from_utf8_lossy(line), limit) {
        // rmcp would parse the string under such a key, and so make a tree of any size.
        Ok(tree) if tree.has_private_key => Err(Unusable::PrivateKey),
        Ok(tree) => Ok(serde_json::from_value(tree.value)?),
        Err(Unread::TooLarge) => Err(Unusable::TooLarge),
        Err(Unread::Invalid(error)) => Err(error.into()),
    }
}

impl Unusable {
    /// The answer to the line, if the line is a request.
    fn answer(&self, line: &[u8]) -> Option<Bytes> {
        let message = Envelope::read(line).ok()?;
        let Kind::Request(id, method) = &message.kind else { return None };
        let (form, code) = match self {
            Self::Invalid(_) => (Form::Error, code::INVALID_REQUEST),
            Self::TooLarge | Self::PrivateKey => (message.form(method), code::BAD_MESSAGE),
        };
        let text = format!("The request did not run: {self}.");
        Some(failure::answer(id, form, code, Delivery::NotSent, &text))
    }
}

/// Writes a message as one line, with a tool's structured content put back in its place.
fn to_line(mut message: Outgoing) -> io::Result<Bytes> {
    if let JsonRpcMessage::Response(response) = &mut message
        && let ServerResult::CallToolResult(result) = &mut response.result
        && let Some(structure) = structure::take(result)
    {
        let (id, result) = (serde_json::to_string(&response.id)?, serde_json::to_string(result)?);
        drop(message);
        // A tool's result is an object that has at least the member `content`.
        let members = &result[1..];
        let start = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"structuredContent":"#);
        return Ok([&start, &structure, ",", members, "}\n"].concat().into());
    }
    let mut line = serde_json::to_vec(&message)?;
    line.push(b'\n');
    Ok(line.into())
}
