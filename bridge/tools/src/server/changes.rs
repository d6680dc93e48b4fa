//! Tells a client when one of the app's lists or resources changes.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gangway_protocol::locked;
use rmcp::ErrorData;
use rmcp::model::*;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};
use tokio::time::{Instant, timeout_at};

use crate::list::List;
use crate::offer::Offer;
use crate::offers::Offers;

/// How long a list has to be quiet before its further changes are announced. The first change is
/// announced at once. Those that follow are announced together, since a client reads the whole list
/// again each time.
const QUIET: Duration = Duration::from_millis(100);

/// The longest delay of an announcement, for a list that keeps changing.
const LONGEST_HOLD: Duration = Duration::from_secs(1);

/// How many resources one client may subscribe to, and how many bytes each URI may have.
const MAX_SUBSCRIPTIONS: usize = 1024;
const MAX_URI: usize = 8192;

type ListWatch = watch::Receiver<Vec<Arc<Offer>>>;

/// The changes since this value was made.
pub(super) struct Changes {
    lists: [(List, ListWatch); 4],
    updates: broadcast::Receiver<Arc<str>>,
}

/// The URIs of the resources whose updates a client wants.
#[derive(Default)]
pub(super) struct Subscriptions(Mutex<BTreeSet<String>>);

impl Changes {
    pub(super) fn of(offers: &Offers) -> Self {
        let lists = [List::Tools, List::Resources, List::Templates, List::Prompts];
        Self {
            lists: lists.map(|list| (list, offers.watch(list))),
            updates: offers.watch_updates(),
        }
    }

    /// Gives `send` a notification for each change, for as long as the app's `Offers` last.
    pub(super) async fn tell<F: Future>(
        self,
        subscriptions: &Subscriptions,
        send: impl Fn(ServerNotification) -> F,
    ) {
        let [tools, resources, templates, prompts] = self.lists.map(|it| tell_list(it, &send));
        let updates = tell_updates(self.updates, subscriptions, &send);
        tokio::join!(tools, resources, templates, prompts, updates);
    }
}

async fn tell_list<F: Future>(
    (list, mut changes): (List, ListWatch),
    send: &impl Fn(ServerNotification) -> F,
) {
    while changes.changed().await.is_ok() {
        send(list_changed(list)).await;
        while has_changed_again(&mut changes).await {
            send(list_changed(list)).await;
        }
    }
}

/// Waits until the list is quiet, and returns whether it has changed meanwhile.
async fn has_changed_again(changes: &mut ListWatch) -> bool {
    let (end, mut has_changed) = (Instant::now() + LONGEST_HOLD, false);
    while Instant::now() < end
        && let Ok(Ok(())) = timeout_at(end.min(Instant::now() + QUIET), changes.changed()).await
    {
        has_changed = true;
    }
    has_changed
}

fn list_changed(list: List) -> ServerNotification {
    match list {
        List::Tools => ToolListChangedNotification::default().into(),
        List::Prompts => PromptListChangedNotification::default().into(),
        _ => ResourceListChangedNotification::default().into(),
    }
}

async fn tell_updates<F: Future>(
    mut updates: broadcast::Receiver<Arc<str>>,
    subscriptions: &Subscriptions,
    send: &impl Fn(ServerNotification) -> F,
) {
    loop {
        let uris = match updates.recv().await {
            Ok(uri) => Vec::from_iter(locked(&subscriptions.0).get(&*uri).cloned()),
            // Some updates were lost, and any subscribed resource may be among them, so all are
            // announced.
            Err(RecvError::Lagged(_)) => {
                updates = updates.resubscribe();
                locked(&subscriptions.0).iter().cloned().collect()
            }
            Err(RecvError::Closed) => return,
        };
        for uri in uris {
            let update = ResourceUpdatedNotificationParam::new(uri);
            send(ResourceUpdatedNotification::new(update).into()).await;
        }
    }
}

impl Subscriptions {
    pub(super) fn add(&self, uri: String) -> Result<(), ErrorData> {
        let mut uris = locked(&self.0);
        if uri.len() > MAX_URI || uris.len() >= MAX_SUBSCRIPTIONS && !uris.contains(&uri) {
            let words = format!(
                "A client may subscribe to {MAX_SUBSCRIPTIONS} URIs of up to {MAX_URI} bytes each."
            );
            return Err(ErrorData::invalid_params(words, None));
        }
        uris.insert(uri);
        Ok(())
    }

    pub(super) fn remove(&self, uri: &str) {
        locked(&self.0).remove(uri);
    }
}
