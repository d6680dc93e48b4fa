//! The requests that an exchange makes for itself. None of them changes anything in the app.

use bytes::Bytes;
use gangway_protocol::mcp::{self, List, Pager, method};
use gangway_protocol::wire::envelope::Envelope;
use gangway_protocol::wire::message;
use tokio::time::timeout;

use super::answer::{Answer, Miss};
use super::{Exchange, Outcome, Report, SIDE_TIME};
use crate::reach::http::fault::Fault;
use crate::reach::http::outgoing::{Outgoing, Role};
use crate::reach::http::rejection::{Rejection, Verdict};

impl Exchange {
    /// Finds out whether a rejection means that the app has forgotten the session. `message` is the
    /// rejected message, or `None` for the session's stream.
    ///
    /// If the session is forgotten and the message has provably not run, this fails with
    /// [`Outcome::Rejected`], so that the message is sent again. If the message may have run, the
    /// forgotten session is only reported.
    pub(super) async fn check_session(
        &self,
        rejection: &Rejection,
        message: Option<&Outgoing>,
    ) -> Result<(), Outcome> {
        let role = message.map(|message| &message.role);
        let mut verdict = Verdict::Alive;
        if rejection.may_be_of_session(&self.session)
            && let Err(Some(probe)) = self.probe().await
        {
            verdict = rejection.judge(&probe, role, &self.session);
        }
        // Some servers check the session only for calls, so the probe passes even in a forgotten
        // session.
        let is_suspect = role == Some(&Role::Call)
            && rejection.is_usual_for_session()
            && self.session.is_open()
            && !self.session.is_old();
        // A call that meets a forgotten session twice may itself be what ends each session, so it
        // is not sent a third time.
        let is_last_try = message.is_some_and(|it| it.is_repeat && it.role.is_work());
        match verdict {
            Verdict::Alive if !is_suspect => {}
            Verdict::Unseen if !is_last_try => return Err(Outcome::Rejected),
            _ => self.report(Report::Forgotten).await,
        }
        Ok(())
    }

    /// Tests whether the app still knows the session, by a request that it answers in any session
    /// that it knows.
    ///
    /// Fails with the app's rejection, or with `None` if the app's response holds no readable
    /// answer. A timeout counts as a pass, since the app may be busy.
    pub(super) async fn probe(&self) -> Result<(), Option<Rejection>> {
        if !self.session.is_open() {
            return Ok(());
        }
        match timeout(SIDE_TIME, self.ask_own(self.session.probe())).await {
            Ok(Ok(Answer { is_error: false, .. })) => self.session.on_probe_passed(),
            Ok(Ok(Answer { line, .. })) => {
                let rejection = Rejection::of_error(200, line);
                if rejection.may_be_of_session(&self.session) {
                    return Err(Some(rejection));
                }
            }
            Ok(Err(Miss::Rejected(it))) if it.may_be_of_session(&self.session) => {
                return Err(Some(it));
            }
            Ok(Err(
                Miss::Accepted(_)
                | Miss::Ended(Outcome::Failed(
                    Fault::Broken | Fault::NoAnswer | Fault::Unreadable | Fault::Page,
                )),
            )) => return Err(None),
            _ => {}
        }
        Ok(())
    }

    /// Counts a successful `tools/list` as a passed probe, if that is the method that probes use.
    pub(super) fn on_result(&self, role: &Role) {
        if *role == Role::ListTools && self.session.probe() == method::LIST_TOOLS {
            self.session.on_probe_passed();
        }
    }

    pub(super) async fn ask_own(&self, name: &str) -> Result<Answer, Miss> {
        let id = self.transport.own_id();
        self.ask(&message::request(&id, name, "{}"), &id).await
    }

    /// Reads the app's tool list with the `_meta` of `request`, in order to learn which arguments
    /// have to be repeated in headers. It stops at the first failure.
    pub(super) async fn learn_mirrors(&self, request: &Bytes) -> Option<()> {
        let meta = mcp::protocol_meta(Envelope::read(request).ok()?.fields.meta?);
        let mut pager = Pager::new(List::Tools, usize::MAX);
        let mut params = mcp::list_params(Some(&meta), None);
        loop {
            let id = self.transport.own_id();
            let list = message::request(&id, method::LIST_TOOLS, params);
            let response = self.send(&list, true).await.ok()?;
            let Answer { line, .. } = self.read_answer(response, &id, true).await.ok()?;
            let reply = Envelope::read(&line).ok()?;
            self.transport.mirrors().learn(&reply);
            params =
                mcp::list_params(Some(&meta), Some(pager.read(reply.fields.result?).ok()?.next?));
        }
    }
}
