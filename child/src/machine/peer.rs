//! What the child knows of the app on one link: the open requests and questions, and the app's
//! state. It also matches the app's notifications to the requests that they concern.

use bytes::Bytes;
use gangway_protocol::lenient::{Habit, Notices, habit};
use gangway_protocol::link::{state, workspace};
use gangway_protocol::mcp::method;
use gangway_protocol::wire::Id;

use super::questions::Questions;
use super::request::{Kind, Message, Request};
use super::requests::Requests;
use super::schemas::Schemas;
use super::server::{Own, Server};

#[derive(Default)]
pub(super) struct Peer {
    requests: Requests,
    questions: Questions,
    notices: Notices,
    schemas: Schemas,
    /// The reason why the app takes no new calls, while the bridge reports it as busy.
    busy: Option<String>,
    /// Whether the bridge says that this client's workspace is closed.
    is_workspace_closed: bool,
    /// Whether the bridge has reported a change of its workspaces.
    has_changed_workspaces: bool,
    /// What an external child has learned of the server. A managed child learns nothing.
    server: Option<Box<Server>>,
}

/// A notification of the app's that is meant for the client.
pub(super) struct Notification<'a> {
    pub(super) method: &'a str,
    pub(super) params: Option<&'a str>,
    /// The client's id for the subscription stream that the notification belongs to.
    pub(super) stream: Option<Id>,
    /// The notification, under the client's ids.
    pub(super) line: Bytes,
}

impl Peer {
    pub(super) fn with_server(server: Server) -> Self {
        Self { server: Some(Box::new(server)), ..Self::default() }
    }

    pub(super) fn requests(&self) -> &Requests {
        &self.requests
    }

    pub(super) fn requests_mut(&mut self) -> &mut Requests {
        &mut self.requests
    }

    pub(super) fn schemas(&self) -> &Schemas {
        &self.schemas
    }

    pub(super) fn schemas_mut(&mut self) -> &mut Schemas {
        &mut self.schemas
    }

    pub(super) fn questions_mut(&mut self) -> &mut Questions {
        &mut self.questions
    }

    pub(super) fn has_questions(&self) -> bool {
        !self.questions.is_empty()
    }

    pub(super) fn busy(&self) -> Option<&str> {
        self.busy.as_deref()
    }

    /// Whether the instance has had any workspace open during this link.
    pub(super) fn has_workspaces(&self) -> bool {
        let had_some = self.server.as_ref().is_some_and(|it| !it.instance().workspaces.is_empty());
        had_some || self.has_changed_workspaces
    }

    pub(super) fn is_workspace_closed(&self) -> bool {
        self.is_workspace_closed
    }

    /// Handles a `gangway/` notification, in which the bridge reports on the app or on a call. If
    /// the report says that a prompt for approval has opened or closed, this returns the call's
    /// wire id.
    pub(super) fn on_report(&mut self, method: &str, params: Option<&str>) -> Option<Id> {
        match method {
            state::BUSY => self.busy = state::read_busy(params),
            state::STOPPED => {
                self.requests.set_aside(&state::read_call(params)?);
            }
            workspace::HOLDS => {
                self.is_workspace_closed = !workspace::read_holds(params);
                self.has_changed_workspaces = true;
            }
            state::APPROVAL => {
                let (call, is_pending) = state::read_approval(params)?;
                self.requests.on_approval(&call, is_pending);
                return Some(call);
            }
            habit::METHOD => {
                if let Some((server, habit)) = self.server.as_mut().zip(Habit::from_params(params))
                {
                    server.on_habit(habit);
                }
            }
            _ => {}
        }
        None
    }

    pub(super) fn notices_mut(&mut self) -> &mut Notices {
        &mut self.notices
    }

    pub(super) fn server(&self) -> Option<&Server> {
        self.server.as_deref()
    }

    pub(super) fn server_mut(&mut self) -> Option<&mut Server> {
        self.server.as_deref_mut()
    }

    /// Records a request that an external child makes for itself, and returns the id to send it
    /// under.
    pub(super) fn ask(&mut self, own: Own) -> Option<Id> {
        let (server, id) = (self.server.as_mut()?, self.requests.own_id());
        server.on_asked(id.clone(), own);
        self.notices.on_request(&id);
        Some(id)
    }

    /// Forgets all that was learned of the server. Returns the ids by which the client knows the
    /// questions that were open.
    pub(super) fn forget_session(&mut self) -> Vec<Id> {
        if let Some(server) = &mut self.server {
            **server = Server::new(server.instance().clone(), server.takes_claim());
        }
        std::mem::take(&mut self.questions).into_ids()
    }

    /// The requests in flight, and the ids by which the client knows the open questions.
    pub(super) fn into_open(self) -> (Vec<Request>, Vec<Id>) {
        (self.requests.into_all(), self.questions.into_ids())
    }

    /// Translates a notification of the app's into the client's ids. Returns `None` for a
    /// notification about a request that is no longer open, since some clients treat one as fatal.
    pub(super) fn on_notification<'a>(
        &mut self,
        method: &'a str,
        message: Message<'a>,
    ) -> Option<Notification<'a>> {
        if method == method::TOOLS_CHANGED {
            self.schemas.on_changed();
        }
        let fields = &message.envelope.fields;
        let (stream, line) = match method {
            // The app withdraws a question, or else ends a subscription stream.
            method::CANCELLED => match self.questions.withdraw(message) {
                Some(line) => (None, line),
                None => {
                    let (request, line) = self.requests.named_by(message, fields.request_id)?;
                    (request.kind == Kind::Listen).then(|| (Some(request.id.clone()), line))?
                }
            },
            _ if fields.subscription_id.and_then(Id::from_json).is_some() => {
                let (request, line) = self.requests.named_by(message, fields.subscription_id)?;
                (Some(request.id.clone()), line)
            }
            _ => (None, message.line.clone()),
        };
        Some(Notification { method, params: fields.params, stream, line })
    }

    /// Whether the app owes a reply, to the client or to the child itself.
    pub(super) fn awaits_reply(&self) -> bool {
        self.requests.has_work()
            || self.schemas.is_reading()
            || self.server.as_ref().is_some_and(|server| server.is_asked())
    }
}
