//! The server's answers to `initialize` and `server/discover`, whether the client asked or the child
//! did. Each is checked against what the client was told, and goes into the catalog.

use bytes::Bytes;
use gangway_protocol::wire::text;

use super::{Reconnect, restore};
use crate::machine::client::Client;
use crate::machine::failure::Mismatch;
use crate::machine::link::Link;
use crate::machine::lists::{Lists, with_list_changes};
use crate::machine::request::{Reply, Request};
use crate::machine::server::Server;
use crate::machine::session::read_opening;

impl Reconnect {
    /// Passes on the answer to the client's `initialize` or `server/discover`.
    pub(in crate::machine) fn on_opening(
        &mut self,
        request: &Request,
        result: &str,
        line: Bytes,
        lists: &mut Lists,
        client: &mut Client,
        server: &mut Server,
    ) {
        let Some((hello, opening)) = read_opening(request, result) else {
            return client.send(line);
        };
        match with_list_changes(result) {
            declared if declared != result => client.answer(request, &declared),
            _ => client.pass_reply(request, Some(result), line),
        }
        if !hello.modern {
            self.restore.on_opened(false);
            lists.on_opening(&hello, opening, client, server);
        } else if !client.session().is_legacy()
            && !server.has_capabilities()
            && hello.is_supported_by(&opening)
            && lists.on_opening(&hello, opening, client, server)
        {
            lists.save();
        }
    }

    /// Takes the reply to the child's own `initialize`, and restores the client's settings.
    pub(in crate::machine) fn on_initialize_restored(
        &mut self,
        reply: Reply<'_>,
        lists: &mut Lists,
        client: &Client,
        link: &mut Link,
    ) -> Result<(), Mismatch> {
        let session = client.session();
        if let Some((hello, revision)) = session.hello().zip(session.revision())
            && let Some(server) = link.server_mut()
        {
            let checked = self.restore.check_initialize(reply, revision);
            // The answer differs from what the catalog told this client. It is the app's answer to
            // the client's own `initialize`, so it is saved for the next client.
            if let (Err(_), Ok(result), true) = (&checked, reply, server.has_clients_opening()) {
                lists.on_opening(hello, text::to_value(result), client, server);
                lists.save();
                self.restore.on_outdated();
            }
            let opening = checked?;
            server.on_initialize();
            let hello = self.restore.hello_to_save(hello, revision);
            lists.on_opening(&hello, opening, client, server);
            self.restore.send_initialized(link);
            self.restore.send_settings(link);
        }
        Ok(())
    }

    /// Takes the reply to the child's own `server/discover`.
    pub(in crate::machine) fn on_discovered(
        &mut self,
        reply: Reply<'_>,
        lists: &mut Lists,
        client: &Client,
        link: &mut Link,
    ) -> Result<(), Mismatch> {
        let (session, is_up) = (client.session(), link.is_up());
        let Some((hello, server)) = session.modern_hello().zip(link.server_mut()) else {
            return Ok(());
        };
        let mismatch = match restore::check_discover(reply, hello) {
            Ok(opening) => {
                self.restore.on_discovered();
                lists.on_opening(hello, opening, client, server);
                return Ok(());
            }
            Err(mismatch) => mismatch,
        };
        let is_legacy = reply.is_err_and(|error| lists.on_discover_refused(error, server));
        if is_up {
            self.restore.on_discover_lacking();
        } else if session.revision().is_some() {
            return Err(mismatch);
        } else if is_legacy {
            // Only a legacy server needs the child to fail modern requests. Any other server names
            // its revisions itself, and the client can still pick one of them.
            server.set_mismatch(mismatch);
        }
        Ok(())
    }
}
