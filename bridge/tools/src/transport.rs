//! Carries rmcp's messages over a connection, and keeps it from making large trees of them.
//!
//! rmcp holds JSON as trees, and makes several as it reads a message. So a call's arguments are read
//! here, once, and a result's structured content stays text.

use std::io;

use bytes::Bytes;
use gangway_bridge::internal::Inbox;
use gangway_protocol::failure::{self, Delivery, Form};
use gangway_protocol::mcp::method::CALL_TOOL;
use gangway_protocol::wire::envelope::{self, Envelope, Kind};
use gangway_protocol::wire::{TreeSize, code, text};
use rmcp::RoleServer;
use rmcp::model::{ClientRequest, GetExtensions, JsonRpcMessage, ServerResult};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use crate::structure;

/// How much JSON the arguments of a tool may hold. They are a tree while their schema checks them.
const MAX_ARGUMENTS: TreeSize = TreeSize { values: 1_000_000, objects: 100_000 };

/// How many JSON values the rest of a message may hold, which rmcp keeps while a request waits.
const MAX_OTHER_VALUES: usize = 2000;

type Incoming = RxJsonRpcMessage<RoleServer>;
type Outgoing = TxJsonRpcMessage<RoleServer>;

pub(crate) struct Transport {
    inbox: Inbox,
    /// The answer to a request that rmcp will not see. It stays here if `receive` is cancelled.
    refusal: Option<Bytes>,
    /// It takes whole lines, so a cancelled `send` leaves no half of one.
    output: mpsc::Sender<Bytes>,
}

/// Why rmcp does not get a message. `Display` gives a clause.
#[derive(Debug, thiserror::Error)]
enum Unread {
    #[error(
        "its arguments have more than {} JSON values or {} objects; split them over several calls",
        MAX_ARGUMENTS.values,
        MAX_ARGUMENTS.objects
    )]
    LargeArguments,
    #[error("it has more than {MAX_OTHER_VALUES} JSON values outside a tool's arguments")]
    LargeRest,
    #[error("it is not a request that MCP knows ({0})")]
    Invalid(#[from] serde_json::Error),
}

impl Transport {
    /// The transport, and the task that writes for it. That ends after the transport's last line.
    pub(crate) fn new(
        inbox: Inbox,
        mut writer: impl AsyncWrite + Unpin,
    ) -> (Self, impl Future<Output = ()>) {
        let (output, mut lines) = mpsc::channel::<Bytes>(1);
        let write = async move {
            while let Some(line) = lines.recv().await
                && writer.write_all(&line).await.is_ok()
            {}
        };
        (Self { inbox, refusal: None, output }, write)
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
            let Some(envelope) = Envelope::read(&line).ok().filter(|_| pass.read()) else {
                continue;
            };
            match read(&envelope) {
                Ok(mut message) => {
                    if let JsonRpcMessage::Request(request) = &mut message {
                        request.request.extensions_mut().insert(pass);
                    }
                    return Some(message);
                }
                Err(why) => self.refusal = why.answer(&envelope),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn read(envelope: &Envelope<'_>) -> Result<Incoming, Unread> {
    let is_call = matches!(&envelope.kind, Kind::Request(_, method) if method == CALL_TOOL);
    let arguments = envelope.fields.arguments.filter(|it| is_call && it.starts_with('{'));
    let Some(arguments) = arguments else { return read_rest(envelope.text) };
    let TreeSize { values, objects } = TreeSize::of(arguments);
    if values > MAX_ARGUMENTS.values || objects > MAX_ARGUMENTS.objects {
        return Err(Unread::LargeArguments);
    }
    let mut message = read_rest(&text::replace(envelope.text, arguments, "{}"))?;
    if let JsonRpcMessage::Request(request) = &mut message
        && let ClientRequest::CallToolRequest(call) = &mut request.request
    {
        call.params.arguments = Some(serde_json::from_str(arguments)?);
    }
    Ok(message)
}

fn read_rest(line: &str) -> Result<Incoming, Unread> {
    if line.len() > MAX_OTHER_VALUES && TreeSize::of(line).values > MAX_OTHER_VALUES {
        return Err(Unread::LargeRest);
    }
    Ok(serde_json::from_str(line)?)
}

impl Unread {
    /// Only a request gets one.
    fn answer(&self, message: &Envelope<'_>) -> Option<Bytes> {
        let Kind::Request(id, method) = &message.kind else { return None };
        let (form, code) = match self {
            Self::Invalid(_) => (Form::Error, code::INVALID_REQUEST),
            Self::LargeArguments | Self::LargeRest => (message.form(method), code::BAD_MESSAGE),
        };
        let text = format!("The request did not run: {self}.");
        Some(failure::answer(id, form, code, Delivery::NotSent, &text))
    }
}

/// A tool's structured content comes as text, and is put in its place here.
fn to_line(mut message: Outgoing) -> io::Result<Bytes> {
    let structure = match &mut message {
        JsonRpcMessage::Response(response) => match &mut response.result {
            ServerResult::CallToolResult(result) => structure::take(result),
            _ => None,
        },
        _ => None,
    };
    let mut line = serde_json::to_string(&message)?;
    drop(message);
    if let Some(structure) = structure
        && let Some(result) = envelope::member(&line, "result")
    {
        let whole = text::with_member(result, "structuredContent", &structure);
        line = text::replace(&line, result, &whole);
    }
    line.push('\n');
    Ok(line.into())
}
