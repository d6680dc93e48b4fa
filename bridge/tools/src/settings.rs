//! The options that concern the server of declared tools.

use std::time::Duration;

use serde::Deserialize;

const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);
const QUESTION_TIMEOUT: Duration = Duration::from_secs(600);

/// How the server describes itself, and how long its requests wait.
///
/// The fields have the names of a binding's options, and reading ignores other members. So the
/// settings can be read from the whole options of a bridge.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// The app's name, which is the server's name too.
    pub app: String,
    /// What messages call the app. The default is the app's name.
    pub title: Option<String>,
    /// The server's version. The default is `0`.
    pub version: Option<String>,
    /// What the server tells a model about its use.
    pub instructions: Option<String>,
    /// How long a request waits for the app to take it before it is refused. The default is 30 s.
    pub queue_timeout_ms: Option<u64>,
    /// How long a question waits for the client's answer. The default is ten minutes.
    pub question_timeout_ms: Option<u64>,
}

impl Settings {
    pub(crate) fn title(&self) -> &str {
        self.title.as_deref().filter(|title| !title.is_empty()).unwrap_or(&self.app)
    }

    pub(crate) fn version(&self) -> &str {
        self.version.as_deref().unwrap_or("0")
    }

    pub(crate) fn queue_timeout(&self) -> Duration {
        self.queue_timeout_ms.map_or(QUEUE_TIMEOUT, Duration::from_millis)
    }

    pub(crate) fn question_timeout(&self) -> Duration {
        self.question_timeout_ms.map_or(QUESTION_TIMEOUT, Duration::from_millis)
    }
}
