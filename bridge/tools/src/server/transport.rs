//! Carries rmcp's messages over a connection, and keeps rmcp from making large trees of them.
//!
//! rmcp holds JSON as trees, and makes several as it reads a message. So the two large parts go past
//! it as text: a call's arguments in the request's extensions, and a result's structured content as
//! [`structure`] describes. The app's questions go past it as text too.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use gangway_bridge::internal::{Inbox, Pass};
use gangway_protocol::failure::{self, Delivery, Form};
use gangway_protocol::wire::envelope::{self, Envelope, Kind};
use gangway_protocol::wire::{TreeSize, code, text};
use rmcp::model::{
    ClientRequest, GetExtensions, InputRequiredResult, JsonRpcMessage, ServerRequest, ServerResult,
};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::arguments::Arguments;
use crate::backlog::Backlog;
use crate::structure;
use crate::tree::{Tree, Unread};

/// How many JSON values a message may hold outside a tool's arguments. rmcp keeps them as a tree
/// while the request waits.
const MAX_OTHER_VALUES: usize = 2000;

/// The key in `_meta` under which the text of `inputRequests` passes rmcp.
const QUESTIONS: &str = "gangway/inputRequests";

type Incoming = RxJsonRpcMessage<RoleServer>;
type Outgoing = TxJsonRpcMessage<RoleServer>;

/// rmcp's transport for one connection. It gives each request its [`Pass`] as an extension, and
/// each call with arguments its [`Arguments`].
pub(super) struct Transport {
    inbox: Inbox,
    /// The answer to a request that rmcp will not see. It stays here if `receive` is cancelled.
    refusal: Option<Bytes>,
    output: mpsc::Sender<Bytes>,
    backlog: Arc<Backlog>,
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
    pub(super) fn new(inbox: Inbox, output: mpsc::Sender<Bytes>, backlog: Arc<Backlog>) -> Self {
        Self { inbox, refusal: None, output, backlog }
    }
}

impl rmcp::transport::Transport<RoleServer> for Transport {
    type Error = io::Error;

    fn send(&mut self, message: Outgoing) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (line, output) = (to_line(message), self.output.clone());
        let held = self.backlog.hold(line.as_ref().map_or(0, Bytes::len));
        async move {
            let sent = output.send(line?).await;
            drop(held);
            sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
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
                    Err(why) => match why.in_place_of_response(&line) {
                        Some(error) => return Some(error),
                        None => self.refusal = why.answer(&line),
                    },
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
        let is_prompt = matches!(request.request, ClientRequest::GetPromptRequest(_));
        let extensions = request.request.extensions_mut();
        if is_prompt && let Some(arguments) = prompt_arguments(line) {
            extensions.insert(arguments);
        }
        extensions.insert(pass);
        if let Some(place) = place {
            extensions.insert(Arguments::of_text(line.slice(place)));
        }
    }
    Ok(message)
}

/// The arguments of a request for a prompt as the client's own text, in which they have their order.
fn prompt_arguments(line: &Bytes) -> Option<Arguments> {
    let params = envelope::member(str::from_utf8(line).ok()?, "params")?;
    let object = envelope::member(params, "arguments").filter(|it| it.starts_with('{'))?;
    Some(Arguments::of_text(line.slice_ref(object.as_bytes())))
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
    /// If the unusable line is a response to a question, returns an error response to give rmcp in
    /// its place. The question would otherwise go on waiting.
    fn in_place_of_response(&self, line: &[u8]) -> Option<Incoming> {
        let message = Envelope::read(line).ok()?;
        let Kind::Response(Some(_)) = message.kind else { return None };
        let id = serde_json::from_str(message.fields.id?).ok()?;
        let words = format!("the client's answer cannot be used, since {self}.");
        Some(JsonRpcMessage::error(ErrorData::invalid_params(words, None), Some(id)))
    }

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

/// A result that asks for a further round. `questions` is the text of its `inputRequests`.
pub(super) fn input_required(state: &str, questions: String) -> InputRequiredResult {
    let mut result = InputRequiredResult::from_request_state(state);
    result.meta.get_or_insert_default().insert(QUESTIONS.into(), questions.into());
    result
}

/// Writes a message that holds questions, with their text put in its place.
fn question_line(message: &mut Outgoing) -> Option<String> {
    match message {
        JsonRpcMessage::Request(request) => {
            let ServerRequest::CustomRequest(question) = &request.request else { return None };
            let (id, method) = (json!(request.id), json!(question.method));
            let params = question.params.as_ref()?.as_str()?;
            Some(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{method},"params":{params}}}"#))
        }
        JsonRpcMessage::Response(response) => {
            let ServerResult::InputRequiredResult(result) = &mut response.result else {
                return None;
            };
            let Value::String(questions) = result.meta.as_mut()?.remove(QUESTIONS)? else {
                return None;
            };
            result.meta.take_if(|meta| meta.is_empty());
            let (id, members) = (json!(response.id), &json!(result).to_string()[1..]);
            let result = format!(r#"{{"inputRequests":{questions},{members}"#);
            Some(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#))
        }
        _ => None,
    }
}

/// Writes a message as one line, with a tool's structured content or the tools put back in place.
fn to_line(mut message: Outgoing) -> io::Result<Bytes> {
    if let Some(line) = question_line(&mut message) {
        return Ok((line + "\n").into());
    }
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
    if let JsonRpcMessage::Response(response) = &mut message
        && let ServerResult::ListToolsResult(result) = &mut response.result
        && let Some(tools) = structure::take_tools(result)
    {
        let (id, result) = (serde_json::to_string(&response.id)?, serde_json::to_string(result)?);
        let result = text::with_member(&result, "tools", &tools);
        return Ok([r#"{"jsonrpc":"2.0","id":"#, &id, r#","result":"#, &result, "}\n"]
            .concat()
            .into());
    }
    let mut line = serde_json::to_vec(&message)?;
    line.push(b'\n');
    Ok(line.into())
}
