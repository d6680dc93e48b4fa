//! The notes for the app's log that the driver has still to write.

use crate::logs::{Note, NoteKind};

/// How many notes may wait for the driver. Further notes are only counted.
const MAX_NOTES: usize = 256;

#[derive(Default)]
pub(super) struct Notes {
    waiting: Vec<Note>,
    dropped: usize,
    /// The last note about the link. A repeat of it is dropped, since an app that stays away would
    /// cause the same note again and again.
    last_of_link: Option<Note>,
}

impl Notes {
    pub(super) fn add(&mut self, note: Note) {
        if !matches!(note.event, NoteKind::Failed | NoteKind::Detached)
            && self.last_of_link.replace(note.clone()).is_some_and(|last| last == note)
        {
            return;
        }
        tracing::debug!("{note}");
        if self.waiting.len() < MAX_NOTES {
            self.waiting.push(note);
        } else {
            self.dropped += 1;
        }
    }

    pub(super) fn take(&mut self) -> Vec<Note> {
        if let count @ 1.. = std::mem::take(&mut self.dropped) {
            let (event, text) = (NoteKind::Other, format!("{count} more notes were dropped"));
            self.waiting.push(Note { event, client: None, request: None, delivery: None, text });
        }
        std::mem::take(&mut self.waiting)
    }
}
