//! A bridge from one opening to its close.

use std::sync::{Arc, mpsc};

use gangway_bridge::embed::schema::Dialect;
use gangway_bridge::embed::{Embedded, Error, ErrorCode, NoticeKind, NoticeQueue, Server};
use serde::Deserialize;

use crate::notice::Notice;
use crate::process::{self, CloseOnFork};
use crate::signal::Signal;

pub(crate) struct Session {
    bridge: Embedded,
    queue: NoticeQueue,
    /// The port and the record's path, in JSON.
    address: String,
    _close_on_fork: CloseOnFork,
}

#[derive(Deserialize)]
struct Ready {
    port: u16,
}

#[derive(Deserialize)]
struct Failed {
    code: String,
    message: String,
}

impl Session {
    /// Starts the bridge's thread, and waits until the bridge is open.
    pub(crate) fn open(
        options: &str,
        dialect: Dialect,
        server: Option<Server>,
        signal: Arc<Signal>,
    ) -> Result<Self, Error> {
        let (queue, (first, has_first)) = (NoticeQueue::default(), mpsc::sync_channel(1));
        let wake = move || {
            signal.raise();
            let _ = first.try_send(());
        };
        let start = || Embedded::start(options, dialect, server, queue.clone(), wake);
        let bridge = process::without_signals(start)?;
        let ended = || Error::cannot_start("its thread ended");
        let notice = has_first.recv().ok().and_then(|()| queue.pop()).ok_or_else(ended)?;
        match notice.kind {
            NoticeKind::Ready => {
                let Ready { port } = read(&notice.text)?;
                let _close_on_fork = CloseOnFork::new(port, &bridge.lock_path()?);
                Ok(Self { bridge, queue, address: notice.text, _close_on_fork })
            }
            NoticeKind::Failed => {
                let Failed { code, message } = read(&notice.text)?;
                Err(Error { code: ErrorCode::named(&code), message })
            }
            _ => Err(ended()),
        }
    }

    pub(crate) fn bridge(&self) -> &Embedded {
        &self.bridge
    }

    pub(crate) fn address(&self) -> &str {
        &self.address
    }

    pub(crate) fn next(&self) -> Option<Notice> {
        loop {
            let notice = self.queue.pop()?;
            if let Some(notice) = Notice::of_bridge(notice) {
                return Some(notice);
            }
        }
    }
}

fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(Error::cannot_start)
}
