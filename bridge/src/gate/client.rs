//! What the gate knows of the MCP client behind a child.

use std::sync::Arc;

use gangway_protocol::link::workspace;
use gangway_protocol::mcp::{self, method};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::text;

use crate::model::status::ClientInfo;
use crate::registry::approvals::Owner;
use crate::registry::grant::GrantState;

/// How many characters of a name or a version are kept.
const MAX_SHOWN: usize = 200;

pub(super) struct Client {
    identified: bool,
    /// The identity under which this client's answers of "always" are remembered.
    owner: Owner,
    /// The link, under which the client may have got answers before it gave a name.
    link: Arc<str>,
    opened: bool,
}

impl Client {
    /// Makes the client of a new link. If `grant` was chosen for a client's name, the client keeps
    /// that name whatever it says later. `link` is a text that is unique to the link.
    pub(super) fn new(grant: &GrantState, link: &str) -> Self {
        let link = Arc::<str>::from(link);
        let owner = match grant.is_shared() {
            true => Owner::Link(link.clone()),
            false => Owner::Client(grant.client().unwrap_or_default().into()),
        };
        Self { identified: grant.client().is_some(), owner, link, opened: false }
    }

    pub(super) fn link(&self) -> &str {
        &self.link
    }

    pub(super) fn owner(&self) -> &Owner {
        &self.owner
    }

    /// Returns the client's name and version from the first request that gives them.
    pub(super) fn identify(&mut self, name: &str, request: &Envelope<'_>) -> Option<ClientInfo> {
        if self.identified {
            return None;
        }
        let client = read_info(name, request)?;
        self.identified = true;
        if !client.name.is_empty() {
            self.owner = Owner::Client(client.name.as_str().into());
        }
        Some(client)
    }

    pub(super) fn set_opened(&mut self) {
        self.opened = true;
    }

    /// Whether the client has opened a legacy session. Some clients leave out
    /// `notifications/initialized`, so `initialize` is enough.
    pub(super) fn is_opened(&self) -> bool {
        self.opened
    }
}

/// The client's name and version, if a message with the method `name` gives them.
pub(crate) fn read_info(name: &str, request: &Envelope<'_>) -> Option<ClientInfo> {
    let info = match name {
        method::INITIALIZE => envelope::member(request.fields.params?, "clientInfo"),
        workspace::CLIENT => request.fields.params,
        _ => envelope::member(request.fields.meta?, mcp::CLIENT_INFO),
    };
    let info = info.filter(|info| info.starts_with('{'))?;
    let [name, version] = ["name", "version"]
        .map(|key| printable(&text::string_member(info, key).unwrap_or_default()));
    Some(ClientInfo { name, version })
}

fn printable(text: &str) -> String {
    text.chars().filter(|c| !c.is_control()).take(MAX_SHOWN).collect()
}
