//! Finds an external client's own grant, by the name in its first request. This happens before the
//! app's server hears of the connection.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use gangway_protocol::failure::{self, BadLine, Delivery, FromClient};
use gangway_protocol::limits::HIGH_WATER;
use gangway_protocol::link::goodbye::{Goodbye, Reason};
use gangway_protocol::link::workspace;
use gangway_protocol::mcp::method::{CALL_TOOL, PING};
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::frame::{Frame, Framer};
use gangway_protocol::wire::{code, message};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::socket;
use crate::gate::client::read_info;
use crate::gate::judge::tool_of;
use crate::gate::refusal::Refusal;
use crate::history::line::Arguments;
use crate::model::event::{Call, Decision, Outcome};
use crate::model::status::ClientInfo;
use crate::registry::Registry;
use crate::registry::clients::{Clients, Unwelcome};
use crate::registry::grant::GrantState;

/// How many lines may come before the first request.
const MAX_EARLY: usize = 64;

/// A connection under the external grant, whose client has not been named yet.
pub(super) struct Introduction<'a> {
    socket: &'a mut TcpStream,
    framer: &'a mut Framer,
    /// What has been read, up to the first request.
    frames: Vec<Frame>,
}

pub(super) struct Introduced {
    pub(super) client: ClientInfo,
    pub(super) grant: Arc<GrantState>,
    /// What the child has sent so far.
    pub(super) frames: Vec<Frame>,
}

impl<'a> Introduction<'a> {
    pub(super) fn new(socket: &'a mut TcpStream, framer: &'a mut Framer) -> Self {
        Self { socket, framer, frames: Vec::new() }
    }

    /// Reads the client's name and waits up to `patience` for its grant. Returns `None` if the
    /// client was turned away or the link has ended.
    pub(super) async fn run(
        mut self,
        shared: &GrantState,
        clients: &Clients,
        registry: &Registry,
        patience: Duration,
    ) -> Option<Introduced> {
        let mut stopped_before = 0;
        let decide = async {
            let client = self.read_first_request().await?;
            stopped_before = shared.stopped_before();
            tokio::select! {
                () = tokio::time::sleep(patience) => Ok((client.clone(), Err(Unwelcome::Undecided(client.name)))),
                grant = clients.grant_for(client.clone(), shared, registry.grants()) => Ok((client, grant)),
                error = self.read_ahead() => Err(error),
            }
        };
        let decided = tokio::select! {
            biased;
            () = shared.ended() => None,
            decided = decide => Some(decided.ok()?),
        };
        let goodbye = match decided {
            None => shared.goodbye().unwrap_or_default(),
            Some((client, Ok(grant))) => {
                if shared.stopped_before() != stopped_before {
                    self.report_calls(&client, shared, registry);
                    self.refuse_calls(&Refusal::Stopped.to_string()).await.ok()?;
                }
                return Some(Introduced { client, grant, frames: self.frames });
            }
            Some((client, Err(why))) => {
                self.report_calls(&client, shared, registry);
                Goodbye::new(Reason::Refused, why.to_string())
            }
        };
        tracing::info!("turned a client away: {}", goodbye.message);
        let mut lines = vec![goodbye.to_line()];
        self.frames.extend(std::iter::from_fn(|| self.framer.next_frame()));
        lines.extend(self.frames.iter().filter_map(|frame| refusal(frame, &goodbye.message)));
        socket::close_after(self.socket, &lines.concat()).await;
        None
    }

    /// Reads up to the client's first request, and returns the name and version in it. A client
    /// that gives no name gets the empty name. A ping may come before `initialize`, so pings are
    /// answered here.
    async fn read_first_request(&mut self) -> io::Result<ClientInfo> {
        // The child may announce the name that its client gave first, on this link or an earlier
        // one. That name wins over the one in the request.
        let mut first_name = None;
        while self.frames.len() < MAX_EARLY {
            let Some(frame) = self.framer.next_frame() else {
                self.read().await?;
                continue;
            };
            let Frame::Line(line) = &frame else {
                self.frames.push(frame);
                break;
            };
            let client = match Envelope::read(line) {
                Ok(ref request @ Envelope { kind: Kind::Request(ref id, ref method), .. }) => {
                    match read_info(method, request) {
                        None if method == PING => {
                            self.socket.write_all(&message::result(id, "{}")).await?;
                            continue;
                        }
                        client => Some(client.unwrap_or_default()),
                    }
                }
                Ok(ref note) if note.kind == Kind::Notification(workspace::CLIENT.into()) => {
                    first_name = first_name.or(read_info(workspace::CLIENT, note));
                    continue;
                }
                Ok(_) if line.len() < HIGH_WATER => None,
                _ => Some(ClientInfo::default()),
            };
            self.frames.push(frame);
            if let Some(client) = client {
                return Ok(first_name.unwrap_or(client));
            }
        }
        Ok(first_name.unwrap_or_default())
    }

    /// Reports the calls that have come so far as refused. They belong to no connection.
    fn report_calls(&mut self, client: &ClientInfo, shared: &GrantState, registry: &Registry) {
        self.frames.extend(std::iter::from_fn(|| self.framer.next_frame()));
        for (request, _) in self.frames.iter().filter_map(|frame| BadLine::check(frame, 0).ok()) {
            let Some(tool) = tool_of(&request) else { continue };
            let call = Call {
                call: registry.next_call().fetch_add(1, Ordering::SeqCst),
                since: SystemTime::now(),
                connection: 0,
                grant: shared.id(),
                client: Some(client.clone()),
                tool,
                decision: Decision::Refused,
                outcome: Outcome::NotRun,
                duration: Duration::ZERO,
            };
            registry.finish_call(call, Some(&Arguments::of(request.fields.arguments)));
        }
    }

    /// Refuses the calls that have come so far, and removes them from `frames`.
    async fn refuse_calls(&mut self, why: &str) -> io::Result<()> {
        self.frames.extend(std::iter::from_fn(|| self.framer.next_frame()));
        let is_call = |frame: &mut Frame| {
            let kind = BadLine::check(frame, 0).map(|(request, _)| request.kind);
            matches!(kind, Ok(Kind::Request(_, method)) if method == CALL_TOOL)
        };
        let calls = self.frames.extract_if(.., is_call);
        let answers: Vec<_> = calls.filter_map(|call| refusal(&call, why)).collect();
        self.socket.write_all(&answers.concat()).await
    }

    /// Keeps reading while the app decides, to notice a client that leaves. Resolves only with the
    /// error that ends the link.
    async fn read_ahead(&mut self) -> io::Error {
        while self.framer.buffer().len() < HIGH_WATER {
            if let Err(error) = self.read().await {
                return error;
            }
        }
        std::future::pending().await
    }

    async fn read(&mut self) -> io::Result<()> {
        match self.socket.read_buf(self.framer.buffer()).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(()),
        }
    }
}

/// The answer to a request that the app will never see.
fn refusal(frame: &Frame, why: &str) -> Option<Bytes> {
    let (id, form) = match BadLine::check(frame, 0) {
        Ok((request, _)) => match &request.kind {
            Kind::Request(id, method) => (id.clone(), request.form(method)),
            _ => return None,
        },
        Err(bad) => match bad.of_client(false, |_| false) {
            FromClient::Request(id, form) => (id, form),
            _ => return None,
        },
    };
    let text = format!("The request was not sent: {why}.");
    Some(failure::answer(&id, form, code::REFUSED, Delivery::NotSent, &text))
}
