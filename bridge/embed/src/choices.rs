//! Asks the app for the rights of each external client.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;

use crate::error::Error;
use crate::notice::NoticeKind;
use crate::options::Rights;
use crate::queue::NoticeSender;
use crate::reading::Spelling;
use crate::to_json;
use gangway_bridge::ClientInfo;
use gangway_bridge::GrantOptions;
use gangway_protocol::locked;

/// All bridges share it, so that a late answer cannot fit a question of a bridge that was opened again.
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Choices {
    /// There is at most one for each connection.
    open: Mutex<HashMap<u64, oneshot::Sender<GrantOptions>>>,
    notices: Arc<NoticeSender>,
}

impl Choices {
    pub(crate) fn new(notices: Arc<NoticeSender>) -> Self {
        Self { open: Mutex::default(), notices }
    }

    pub(crate) async fn ask(self: Arc<Self>, client: ClientInfo) -> Option<GrantOptions> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = oneshot::channel();
        locked(&self.open).retain(|_, earlier| !earlier.is_closed());
        locked(&self.open).insert(id, sender);
        self.notices.send_paced(NoticeKind::Client, id, to_json(&client)).await;
        answer.await.ok()
    }

    /// Takes the client's options in JSON. Without any, or with wrong ones, it is refused.
    pub(crate) fn answer(
        &self,
        id: u64,
        options: Option<&str>,
        spelling: Spelling,
    ) -> Result<(), Error> {
        let question = locked(&self.open).remove(&id);
        if let Some((question, options)) = question.zip(options) {
            let _ = question
                .send(spelling.read::<Rights>(options, "its answer")?.for_external(spelling)?);
        }
        Ok(())
    }
}
