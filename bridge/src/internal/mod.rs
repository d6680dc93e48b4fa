//! What `gangway-embed` and `gangway-tools` need of the bridge. This module is not part of the
//! documented API, and may change in any release.

mod caller;
mod raw;
mod refusal;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use gangway_protocol::discovery::Home;
use gangway_protocol::link::goodbye::Goodbye;

use crate::api::spawn::{find_child_binary, hide_console};
use crate::{Bridge, Builder, Error};

pub use self::caller::Caller;
pub use self::raw::RawConnection;
pub use self::refusal::{Refusal, bad_reply_words};
pub use crate::gate::passes::{CurrentTool, Pass};
pub use crate::net::inbox::Inbox;
pub use crate::registry::Kept;

/// The name by which messages will call the app: its title, or else its name.
pub fn title(builder: &Builder) -> &str {
    builder.shown_title()
}

/// What the app and its user have decided on this bridge.
pub fn kept(bridge: &Bridge) -> Kept {
    bridge.registry().kept()
}

/// Makes the new bridge start with the decisions that [`kept`] took from an earlier one. They
/// override the builder's options for the same things.
pub fn resume(mut builder: Builder, kept: Option<Kept>) -> Builder {
    builder.kept = kept;
    builder
}

/// Does the steps of closing that need no waiting. No call begins afterwards.
pub fn shut_down(bridge: &Bridge, back_in: Option<Duration>) {
    bridge.shut_down(&Goodbye::quit(back_in));
}

/// A command that runs the `gangway` binary. If `binary` is `None`, the binary is searched for as a
/// bridge with this `home` would search for it.
pub fn child_command(binary: Option<PathBuf>, home: Option<PathBuf>) -> Result<Command, Error> {
    let binary = match binary {
        Some(binary) => binary,
        None => find_child_binary(&home.map_or_else(Home::from_env, |it| Ok(Home::at(it)))?),
    };
    let mut command = Command::new(binary);
    hide_console(&mut command);
    Ok(command)
}
