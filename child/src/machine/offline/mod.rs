//! Answers requests in the app's place, while the app is closed, restarting or blocked.

mod patience;

use gangway_protocol::wire::Id;

pub(super) use self::patience::{PATIENCE, Patience};
use super::client::Client;
use super::failure::RequestFailure;
use super::link::{Link, Status};
use super::lists::{Lists, empty_reply};
use super::locator::Chooser;
use super::own_tools::connect;
use super::reconnect::Reconnect;
use super::request::{Kind, Request};
use super::server::{Own, Server};

/// The parts of the stand-in that are needed to answer without the app. The answers come from the
/// catalog in `lists`. Whatever the client sets up meanwhile is stored in `reconnect` for the next
/// link.
pub(super) struct Offline<'a> {
    pub(super) lists: &'a mut Lists,
    pub(super) reconnect: &'a mut Reconnect,
    pub(super) chooser: &'a Chooser,
}

impl Offline<'_> {
    /// Answers a request that does not need the app. Returns whether it did.
    pub(super) fn answer(&mut self, request: &Request, client: &mut Client, link: &Link) -> bool {
        let local = self.lists.local(self.chooser, client);
        if request.kind.needs_app()
            || (self.reconnect.attempts.was_refused() && request.kind != Kind::Ping)
        {
            return false;
        } else if let Some(error) = local.objection(request) {
            client.send(error);
            return true;
        }
        match request.kind {
            Kind::Ping => client.send(empty_reply(request)),
            Kind::List(list) => self.lists.serve(request, list, self.chooser, client),
            Kind::Listen => {
                self.reconnect.streams.add(request, client);
                self.acknowledge_streams(client);
            }
            Kind::Discover => match local.discover(request) {
                Some(result) => client.answer(request, &result),
                // Any error but "unsupported version" makes a client fall back to `initialize`.
                None => client.deny_method(request, &self.reconnect.outage(client, link).into()),
            },
            // These requests are left for the app. A setting that the child accepted now could miss
            // the restore, which may already have sent its settings.
            Kind::Initialize if matches!(link.status(), Status::Restoring) => return false,
            _ if matches!(link.status(), Status::Restoring)
                && !link.server().is_some_and(Server::is_opening) =>
            {
                return false;
            }
            Kind::Initialize => {
                let Some(opening) = local.initialize(request) else { return false };
                client.answer(request, &opening.result);
                self.reconnect.restore.on_opened(opening.is_guess);
                self.lists.request_review();
            }
            Kind::Subscribe if !self.reconnect.restore.reserve(request) => {
                client.fail(request, &RequestFailure::TooManySubscriptions);
            }
            _ if self.reconnect.restore.keep(request) => client.send(empty_reply(request)),
            _ => return false,
        }
        true
    }

    /// Answers a request that has stopped waiting: in the app's place, or else with the failure.
    pub(super) fn give_up(
        &mut self,
        request: &Request,
        failure: &RequestFailure,
        client: &mut Client,
        link: &Link,
    ) {
        if request.kind == Kind::Connect {
            connect::give_up(request, failure, client, link);
        } else if !self.answer(request, client, link) {
            client.fail(request, failure);
        }
    }

    /// Acknowledges, in the app's place, each subscription stream that is not acknowledged yet.
    pub(super) fn acknowledge_streams(&mut self, client: &mut Client) {
        let capabilities = self.lists.local(self.chooser, client).capabilities();
        self.reconnect.streams.acknowledge_all(capabilities, client);
    }

    /// Answers, in place of a blocked app, a request that is in flight under `wire_id`.
    ///
    /// An `initialize` or `server/discover` becomes the child's own request, and the app's late
    /// reply is checked as in a restore. A request for a list is withdrawn, and the child reads
    /// that list again.
    fn take_over(&mut self, request: &Request, wire_id: Id, client: &mut Client, link: &mut Link) {
        let local = self.lists.local(self.chooser, client);
        let own = match request.kind {
            Kind::Listen => return self.acknowledge_streams(client),
            Kind::Initialize => Some(Own::Initialize),
            Kind::Discover if local.discover(request).is_some() => Some(Own::Discover),
            Kind::Discover | Kind::List(_) => None,
            _ => return,
        };
        if !self.answer(request, client, link) {
            return;
        }
        let Some((own, peer)) = own.zip(link.peer_mut()) else {
            link.withdraw(&wire_id);
            if let (Kind::List(list), Some(server)) = (request.kind, link.server_mut()) {
                server.refresh_mut().read_again(list);
            }
            return;
        };
        peer.requests_mut().retire(&wire_id);
        if let Some(server) = peer.server_mut() {
            server.take_over_opening(wire_id, own);
        }
        link.return_to_restore();
    }
}
