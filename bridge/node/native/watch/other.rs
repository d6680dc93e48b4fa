//! No watch, where a bridge has no shortcut. The type has no value.

use std::io;
use std::sync::Arc;

use gangway_bridge::embed::Shortcut;
use napi::Env;

pub(crate) enum Watch {}

impl Watch {
    pub(crate) fn start(_: &Env) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn shortcut(&self) -> Arc<Shortcut> {
        match *self {}
    }
}
