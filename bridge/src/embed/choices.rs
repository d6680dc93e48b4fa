//! Asks the app for the rights of each external client.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;

use super::error::Error;
use super::notice::NoticeKind;
use super::queue::NoticeSender;
use super::{json, options};
use crate::model::rights::GrantOptions;
use crate::model::status::ClientInfo;
use gangway_protocol::locked;

/// All bridges share it, so that a late answer cannot fit a question of a bridge that was opened again.
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub(super) struct Choices {
    /// There is at most one for each connection.
    open: Mutex<HashMap<u64, oneshot::Sender<GrantOptions>>>,
    notices: Arc<NoticeSender>,
}

impl Choices {
    pub(super) fn new(notices: Arc<NoticeSender>) -> Self {
        Self { open: Mutex::default(), notices }
    }

    pub(super) async fn ask(self: Arc<Self>, client: ClientInfo) -> Option<GrantOptions> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = oneshot::channel();
        locked(&self.open).retain(|_, earlier| !earlier.is_closed());
        locked(&self.open).insert(id, sender);
        self.notices.send_paced(NoticeKind::Client, id, json::write(&client)).await;
        answer.await.ok()
    }

    /// Takes the client's options in JSON. Without any, or with wrong ones, it is refused.
    pub(super) fn answer(&self, id: u64, options: Option<&str>) -> Result<(), Error> {
        let question = locked(&self.open).remove(&id);
        if let Some((question, options)) = question.zip(options) {
            let _ = question.send(options::read_rights(options)?);
        }
        Ok(())
    }
}
