//! What the app has said of one call that it has not answered yet.

use gangway_protocol::wire::{envelope, text};

/// How many characters of a progress message are kept.
const MAX_MESSAGE: usize = 300;

#[derive(Default)]
pub(super) struct Activity {
    awaits_approval: bool,
    progress: Option<Progress>,
}

pub(super) struct Progress {
    pub(super) done: f64,
    pub(super) total: Option<f64>,
    pub(super) message: Option<String>,
}

impl Activity {
    pub(super) fn awaits_approval(&self) -> bool {
        self.awaits_approval
    }

    pub(super) fn progress(&self) -> Option<&Progress> {
        self.progress.as_ref()
    }

    pub(super) fn on_approval(&mut self, is_pending: bool) {
        self.awaits_approval = is_pending;
    }

    /// Records the `params` of a progress notification. Progress is ignored while the call waits
    /// for approval, since it then comes from the bridge and not from the tool.
    pub(super) fn on_progress(&mut self, params: &str) {
        let number = |key| envelope::member(params, key).and_then(|raw| raw.parse().ok());
        if let Some(done) = number("progress").filter(|_| !self.awaits_approval) {
            let message = text::string_member(params, "message");
            let message = message.map(|it| it.chars().take(MAX_MESSAGE).collect());
            self.progress = Some(Progress { done, total: number("total"), message });
        }
    }
}
