//! Shows on stderr how a call is going: on one line in a terminal, else one line for each change.

use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use serde_json::Value;

use crate::cli::output;

/// The width of the progress line. It is short because a line that wraps cannot be drawn over.
const WIDTH: usize = 72;

pub(super) struct Progress {
    since: Instant,
    latest: String,
    is_drawn: bool,
}

impl Progress {
    pub(super) fn start() -> Self {
        Self { since: Instant::now(), latest: "waiting".into(), is_drawn: false }
    }

    /// Takes the `params` of a progress notification, or `None` when only time has passed.
    pub(super) fn show(&mut self, report: Option<&Value>) {
        let news = report.map(describe).filter(|text| *text != self.latest);
        let is_new = news.is_some();
        if let Some(text) = news {
            self.latest = text;
        }
        if io::stderr().is_terminal() {
            let line = format!("{} s: {}", self.since.elapsed().as_secs(), self.latest);
            let _ = write!(io::stderr(), "\r{line:WIDTH$.WIDTH$}");
            self.is_drawn = true;
        } else if is_new {
            output::note(&self.latest);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn {
            let _ = write!(io::stderr(), "\r{:WIDTH$}\r", "");
        }
    }
}

/// The text for a progress notification: a percentage if the total is known, else the message, else
/// the count. A count without a total is left out beside a message, where it may mean nothing:
/// while a call waits for approval, the bridge counts in millionths.
fn describe(params: &Value) -> String {
    let done = params["progress"].as_f64().unwrap_or(0.0);
    let message = params["message"].as_str().unwrap_or_default().replace(char::is_control, " ");
    match (params["total"].as_f64().filter(|total| *total > 0.0), message.trim()) {
        (Some(total), message) => {
            format!("{}% {message}", (100.0 * done / total) as i64).trim_end().to_owned()
        }
        (None, "") => format!("{} done", (done * 100.0).round() / 100.0),
        (None, message) => message.to_owned(),
    }
}
