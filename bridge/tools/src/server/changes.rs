//! Watches the app's lists, so that a client can be told when one changes.

use std::sync::Arc;

use tokio::sync::watch;

use crate::list::List;
use crate::offer::Offer;
use crate::offers::Offers;

/// The changes since this value was made. Several changes of one list may count as one.
#[derive(Clone)]
pub(super) struct Changes([watch::Receiver<Vec<Arc<Offer>>>; 3]);

impl Changes {
    pub(super) fn of(offers: &Offers) -> Self {
        Self(List::ALL.map(|list| offers.watch(list)))
    }

    /// Waits for a list to change. The server keeps the `Offers` alive, so no channel closes.
    pub(super) async fn next(&mut self) -> List {
        let [tools, resources, prompts] = &mut self.0;
        tokio::select! {
            _ = tools.changed() => List::Tools,
            _ = resources.changed() => List::Resources,
            _ = prompts.changed() => List::Prompts,
        }
    }
}
