//! Asks the app for the rights of each external client.

use std::sync::Arc;

use crate::error::Error;
use crate::notice::NoticeKind;
use crate::options::Rights;
use crate::questions::{Outcome, Questions};
use crate::queue::NoticeSender;
use crate::reading::Spelling;
use crate::to_json;
use gangway_bridge::ClientInfo;
use gangway_bridge::GrantOptions;

pub(crate) struct Choices {
    /// The questions that have no answer yet. There is at most one for each connection.
    pub(crate) open: Questions<GrantOptions>,
    notices: Arc<NoticeSender>,
}

impl Choices {
    pub(crate) fn new(notices: Arc<NoticeSender>) -> Self {
        Self { open: Questions::default(), notices }
    }

    pub(crate) async fn ask(self: Arc<Self>, client: ClientInfo) -> Option<GrantOptions> {
        loop {
            let (id, outcome) = self.open.add();
            self.notices.send_paced(NoticeKind::Client, id, to_json(&client)).await;
            if let Outcome::Answered(options) = outcome.await.ok()? {
                return Some(options);
            }
        }
    }

    /// Answers a question with the client's grant options in JSON. The client is refused if there
    /// are no options, or if they are not valid.
    pub(crate) fn answer(
        &self,
        id: u64,
        options: Option<&str>,
        spelling: Spelling,
    ) -> Result<(), Error> {
        let question = self.open.remove(id);
        if let Some((question, options)) = question.zip(options) {
            let options = spelling.read::<Rights>(options, "its answer")?.for_external(spelling)?;
            let _ = question.send(Outcome::Answered(options));
        }
        Ok(())
    }
}
