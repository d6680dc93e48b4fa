//! What a running request tells its client without waiting for an answer.

#![expect(deprecated, reason = "MCP has deprecated logging, and clients of each revision have it")]

use gangway_protocol::wire::text;
use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam};
use serde_json::Value;

use crate::error::Error;

/// How many characters of a message of progress, or of a logger's name, are kept.
pub(crate) const MAX_MESSAGE: usize = 4096;

/// How many bytes of JSON a log message may have. A longer one becomes text, and is cut.
const MAX_LOG: usize = 16 * 1024;

pub(crate) enum Report {
    Progress(Progress),
    Log(Log),
}

/// How far a request has come.
pub(crate) struct Progress {
    pub(crate) done: f64,
    pub(crate) total: Option<f64>,
    pub(crate) message: Option<String>,
}

/// One message for the client's log.
pub(crate) struct Log(pub(crate) LoggingMessageNotificationParam);

impl Progress {
    pub(crate) fn new(done: f64, total: Option<f64>, message: Option<&str>) -> Result<Self, Error> {
        if !(done.is_finite() && total.is_none_or(f64::is_finite)) {
            return Err(Error::Progress);
        }
        Ok(Self { done, total, message: message.map(cut) })
    }
}

impl Log {
    /// Checks a log message and bounds its size. `data` is JSON.
    pub(crate) fn new(level: &str, logger: Option<&str>, data: &str) -> Result<Self, Error> {
        let level =
            serde_json::from_value(level.into()).map_err(|it| Error::Log(it.to_string()))?;
        let value = serde_json::from_str(data)
            .map_err(|error| Error::Log(format!("its data is not JSON: {error}")))?;
        let value = if data.len() > MAX_LOG {
            let whole = if let Value::String(text) = &value { text } else { data };
            format!(
                "{} [cut]",
                String::from_utf8_lossy(&whole.as_bytes()[..MAX_LOG.min(whole.len())])
            )
            .into()
        } else if text::hazard(data).is_some() {
            data.into()
        } else {
            value
        };
        let mut message = LoggingMessageNotificationParam::new(level, value);
        message.logger = logger.map(cut);
        Ok(Self(message))
    }

    /// Whether a client that has asked for `lowest` and above wants this message.
    pub(crate) fn reaches(&self, lowest: LoggingLevel) -> bool {
        // The variants are in the order of their severity.
        self.0.level as u8 >= lowest as u8
    }
}

fn cut(text: &str) -> String {
    text.chars().take(MAX_MESSAGE).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_message_is_checked_ranked_and_bounded() {
        assert!(Log::new("loud", None, "1").err().unwrap().to_string().contains("`warning`"));
        assert!(Log::new("info", None, "{").is_err());
        let long = Log::new("warning", None, &format!("\"{}\"", "é".repeat(MAX_LOG))).unwrap();
        assert_eq!(long.0.data, format!("{} [cut]", "é".repeat(MAX_LOG / 2)));
        assert!(long.reaches(LoggingLevel::Notice) && !long.reaches(LoggingLevel::Error));
    }
}
