//! The table of the bridge's questions that the app has yet to answer.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use gangway_protocol::locked;
use tokio::sync::oneshot;

/// The id of the next question. All bridges share this counter, so that a late answer cannot fit a
/// question of a bridge that was opened again.
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// Open questions whose answer is a `T`, by id.
pub(crate) struct Questions<T>(Mutex<Table<T>>);

struct Table<T> {
    open: HashMap<u64, oneshot::Sender<Outcome<T>>>,
    /// Each id below this was given to code that the app has unloaded.
    first_valid: u64,
}

/// How a question ends, unless the app fails to answer it.
pub(crate) enum Outcome<T> {
    Answered(T),
    /// The app has unloaded the code that was asked, so the question has to be put to the new code.
    AskAgain,
}

impl<T> Default for Questions<T> {
    fn default() -> Self {
        Self(Mutex::new(Table { open: HashMap::new(), first_valid: 0 }))
    }
}

impl<T> Questions<T> {
    /// Opens a question, and gives its id.
    pub(crate) fn add(&self) -> (u64, oneshot::Receiver<Outcome<T>>) {
        let mut table = locked(&self.0);
        let (id, (sender, outcome)) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        table.open.retain(|_, earlier| !earlier.is_closed());
        table.open.insert(id, sender);
        (id, outcome)
    }

    /// Closes a question, and returns the sender for its outcome. Dropping that sender means that
    /// the app has failed to answer.
    pub(crate) fn remove(&self, id: u64) -> Option<oneshot::Sender<Outcome<T>>> {
        locked(&self.0).open.remove(&id)
    }

    /// Closes every question, and tells its asker to open it anew.
    pub(crate) fn ask_again(&self) {
        let mut table = locked(&self.0);
        table.first_valid = NEXT_ID.load(Ordering::Relaxed);
        for (_, question) in table.open.drain() {
            let _ = question.send(Outcome::AskAgain);
        }
    }

    /// Whether this id is from before the last [`Self::ask_again`].
    pub(crate) fn is_replaced(&self, id: u64) -> bool {
        id < locked(&self.0).first_valid
    }
}
