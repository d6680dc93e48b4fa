//! Opens a session with `initialize`, on Streamable HTTP or on the old HTTP+SSE transport. If the
//! app refuses a second `initialize`, an earlier session is taken over.

use bytes::Bytes;
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{Id, text};
use tokio::time::timeout;

use super::answer::{Answer, Miss};
use super::{Exchange, Outcome, Report, SIDE_TIME};
use crate::probe::CLIENT_NAME;
use crate::reach::http::body::{Events, Response};
use crate::reach::http::fault::Fault;
use crate::reach::http::outgoing::Outgoing;
use crate::reach::http::rejection::Rejection;
use crate::reach::http::session::{SESSION_ID, Session};
use crate::reach::http::spare::Spare;
use crate::reach::http::transport::SendError;

impl Exchange {
    pub(super) async fn open_session(
        &mut self,
        message: &Outgoing,
        id: &Id,
    ) -> Result<Answer, Outcome> {
        self.session = Session::default();
        let mut asked = match self.send(&message.body, message.is_modern).await {
            Ok(response) => {
                self.session.id = response.header(SESSION_ID).cloned();
                self.read_answer(response, id, message.is_modern).await
            }
            // A server on the old transport may just close a POST to its stream.
            Err(SendError::Failed(Fault::Broken)) => Err(Fault::Broken.into()),
            Err(error) => return Err(error.into()),
        };
        let is_second = match &asked {
            Ok(Answer { is_error: false, .. }) => false,
            Ok(it) => Rejection::of_error(200, it.line.clone()).refuses_second_opening(),
            Err(Miss::Rejected(rejection)) => rejection.refuses_second_opening(),
            Err(_) => false,
        };
        if is_second && let Some(answer) = self.adopt_spare(id).await {
            self.report(Report::Opened(self.session.clone())).await;
            return Ok(answer);
        }
        if asked.is_err()
            && let Some((stream, events, address)) = self.find_old_transport().await
        {
            asked = self.open_old(message, id, (stream, events), &address).await;
        }
        let answer = asked.or_else(|miss| miss.into_answer(id))?;
        if let Some(result) = Envelope::read(&answer.line).ok().and_then(|it| it.fields.result) {
            self.session.settle(result);
            if !self.session.is_old() {
                self.replace_spare(&message.body, result).await;
            }
        }
        self.report(Report::Opened(self.session.clone())).await;
        Ok(answer)
    }

    /// Goes on with a session that the app still has: this child's last, or one that was left for it.
    async fn adopt_spare(&mut self, id: &Id) -> Option<Answer> {
        let refused = self.session.clone();
        for spare in self.transport.take_spares() {
            self.session = Session::default();
            self.session.id = spare.id.as_ref().and_then(|it| it.parse().ok());
            self.session.settle(&spare.result);
            if self.session.is_open() && self.probe().await.is_ok() {
                let line = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, spare.result);
                self.transport.on_opened(spare.clone());
                self.session.is_adopted = true;
                *self.session.spare() = Some(spare);
                return Some(Answer { line: (line + "\n").into(), is_error: false, rest: None });
            }
        }
        self.session = refused;
        None
    }

    /// Ends any session that was left for this child, since the app has opened a new one.
    ///
    /// If the client is one of Gangway's own commands, the new session is marked to be left open in
    /// turn. That is not needed if the app has just shown that it takes several sessions.
    async fn replace_spare(&self, request: &Bytes, result: &str) {
        let id = self.session.id.as_ref().and_then(|it| it.to_str().ok()).map(String::from);
        let takes_several = self.transport.end_left_session(id.as_deref()).await;
        let spare = Spare { id, result: result.into() };
        self.transport.on_opened(spare.clone());
        let client = Envelope::read(request).ok().and_then(|request| {
            text::string_member(envelope::member(request.fields.params?, "clientInfo")?, "name")
        });
        if client.as_deref() == Some(CLIENT_NAME) && !takes_several {
            *self.session.spare() = Some(spare);
        }
    }

    /// Checks whether the URL serves the old HTTP+SSE transport of 2024-11-05. If so, this returns
    /// the open stream and the address that it names for posting.
    async fn find_old_transport(&mut self) -> Option<(Response, Events, String)> {
        self.session = Session::default();
        let first_event = async {
            let mut events = Events::new(self.transport.max_message());
            let mut stream = self.get(&mut events).await.ok().filter(Response::is_stream)?;
            let address = events.address(&mut stream).await?;
            Some((stream, events, address))
        };
        timeout(SIDE_TIME, first_event).await.ok().flatten()
    }

    async fn open_old(
        &mut self,
        message: &Outgoing,
        id: &Id,
        (mut stream, mut events): (Response, Events),
        address: &str,
    ) -> Result<Answer, Miss> {
        let path = self.transport.endpoint().resolve(address).ok_or(Fault::ForeignAddress)?;
        self.session = Session::posting_to(path);
        let answer = tokio::select! {
            biased;
            answer = self.ask(&message.body, id) => answer?,
            _ = self.read_events(&mut stream, &mut events) => return Err(Fault::Broken.into()),
        };
        *self.session.first_stream() = Some((stream, events));
        Ok(answer)
    }
}
