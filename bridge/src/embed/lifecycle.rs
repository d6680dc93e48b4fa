//! Whether an embedded bridge is open, closing or finished, as both threads see it.

use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;

use gangway_protocol::link::goodbye::Goodbye;
use gangway_protocol::locked;
use tokio_util::sync::CancellationToken;

use crate::api::bridge::Bridge;
use crate::model::error::Error;

#[derive(Default)]
pub(super) struct Lifecycle {
    /// Present while the bridge is open.
    bridge: Mutex<Option<Bridge>>,
    closing: CancellationToken,
    /// What the first request to close said of a restart.
    back_in: OnceLock<Option<Duration>>,
    abandoned: CancellationToken,
    finished: Mutex<bool>,
    finished_changed: Condvar,
}

impl Lifecycle {
    pub(super) fn bridge(&self) -> Result<Bridge, Error> {
        locked(&self.bridge).clone().filter(|_| !self.closing.is_cancelled()).ok_or(Error::Closed)
    }

    pub(super) fn set_open(&self, bridge: Bridge) {
        *locked(&self.bridge) = Some(bridge);
    }

    pub(super) fn close(&self, back_in: Option<Duration>) {
        let back_in = *self.back_in.get_or_init(|| back_in);
        if let Ok(bridge) = self.bridge() {
            bridge.shut_down(&Goodbye::quit(back_in));
        }
        self.closing.cancel();
    }

    /// Closes for an app that will send no more replies.
    pub(super) fn abandon(&self) {
        self.abandoned.cancel();
        self.close(None);
    }

    /// Resolves once the app has asked to close, in either way, with when it expects to be back.
    pub(super) async fn closing(&self) -> Option<Duration> {
        self.closing.cancelled().await;
        *self.back_in.get()?
    }

    pub(super) async fn abandoned(&self) {
        self.abandoned.cancelled().await;
    }

    /// Drops the bridge, which removes its record if it did not close in order.
    pub(super) fn set_finished(&self) {
        locked(&self.bridge).take();
        *locked(&self.finished) = true;
        self.finished_changed.notify_all();
    }

    /// Blocks until the bridge has finished, or for `limit`.
    pub(super) fn wait_finished(&self, limit: Duration) {
        drop(self.finished_changed.wait_timeout_while(locked(&self.finished), limit, |it| !*it));
    }
}
