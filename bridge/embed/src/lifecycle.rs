//! Whether an embedded bridge is open, closing or finished, as both threads see it.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use gangway_bridge::internal::shut_down;
use gangway_protocol::locked;
use tokio_util::sync::CancellationToken;

use gangway_bridge::Bridge;
use gangway_bridge::Error;

#[derive(Default)]
pub(crate) struct Lifecycle {
    /// Present while the bridge is open.
    bridge: Mutex<Option<Bridge>>,
    closing: CancellationToken,
    abandoned: CancellationToken,
    finished: Mutex<bool>,
    finished_changed: Condvar,
}

impl Lifecycle {
    pub(crate) fn bridge(&self) -> Result<Bridge, Error> {
        locked(&self.bridge).clone().filter(|_| !self.closing.is_cancelled()).ok_or(Error::Closed)
    }

    pub(crate) fn set_open(&self, bridge: Bridge) {
        *locked(&self.bridge) = Some(bridge);
    }

    pub(crate) fn close(&self, back_in: Option<Duration>) {
        if let Ok(bridge) = self.bridge() {
            shut_down(&bridge, back_in);
        }
        self.closing.cancel();
    }

    /// Starts to close the bridge for an app that will send no more replies.
    pub(crate) fn abandon(&self) {
        self.abandoned.cancel();
        self.close(None);
    }

    /// Resolves once the app has called `close` or `abandon`.
    pub(crate) async fn closing(&self) {
        self.closing.cancelled().await;
    }

    pub(crate) async fn abandoned(&self) {
        self.abandoned.cancelled().await;
    }

    /// Marks the bridge as finished and drops it, which removes its record if it did not close in
    /// order.
    pub(crate) fn set_finished(&self) {
        locked(&self.bridge).take();
        *locked(&self.finished) = true;
        self.finished_changed.notify_all();
    }

    /// Blocks until the bridge has finished, or for `limit`.
    pub(crate) fn wait_finished(&self, limit: Duration) {
        drop(self.finished_changed.wait_timeout_while(locked(&self.finished), limit, |it| !*it));
    }
}
