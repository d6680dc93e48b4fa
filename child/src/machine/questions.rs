//! Requests that the app has made of the client over one link, such as sampling and elicitation.

use std::collections::BTreeMap;

use bytes::Bytes;
use gangway_protocol::lenient::IdTypes;
use gangway_protocol::wire::Id;

use super::request::Message;

const MAX_QUESTIONS: usize = 4096;

#[derive(Debug, thiserror::Error)]
#[error("The client has left {MAX_QUESTIONS} requests unanswered.")]
pub(super) struct TooManyQuestions;

#[derive(Default)]
pub(super) struct Questions {
    /// The open questions, by the id that the client sees.
    open: BTreeMap<Id, Question>,
    id_types: IdTypes,
}

struct Question {
    app_id: Id,
    token: Option<Id>,
}

impl Questions {
    /// Opens a question that the client is to see as `id`. Returns the line for the client.
    pub(super) fn ask(
        &mut self,
        app_id: &Id,
        id: Id,
        asked: Message<'_>,
    ) -> Result<Bytes, TooManyQuestions> {
        if self.open.len() >= MAX_QUESTIONS {
            return Err(TooManyQuestions);
        }
        let fields = &asked.envelope.fields;
        let line = asked.relabel(fields.id, app_id, &id);
        let token = fields.progress_token.and_then(Id::from_json);
        self.id_types.note(&id);
        self.open.insert(id, Question { app_id: app_id.clone(), token });
        Ok(line)
    }

    /// Closes a question, and returns the id that the app gave it.
    pub(super) fn close(&mut self, id: &Id) -> Option<Id> {
        let original = self.id_types.original_of(id);
        self.open.remove(original.as_ref().unwrap_or(id)).map(|question| question.app_id)
    }

    /// Closes the question that the app cancels, and returns the cancellation for the client.
    pub(super) fn withdraw(&mut self, cancel: Message<'_>) -> Option<Bytes> {
        let field = cancel.envelope.fields.request_id;
        let app_id = Id::from_json(field?)?;
        let (id, _) = self.open.extract_if(.., |_, question| question.app_id == app_id).next()?;
        Some(cancel.relabel(field, &app_id, &id))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub(super) fn wants_progress(&self, token: &Id) -> bool {
        self.open.values().any(|question| question.token.as_ref() == Some(token))
    }

    /// The ids that the client knows the open questions by.
    pub(super) fn into_ids(self) -> Vec<Id> {
        self.open.into_keys().collect()
    }
}
