//! The thread that runs one bridge.

use std::future::pending;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{io, iter, thread};

use gangway_protocol::link::goodbye::Goodbye;
use serde_json::json;
use tokio::task::JoinSet;

use super::connections::Connections;
use super::error::Error;
use super::json;
use super::lifecycle::Lifecycle;
use super::notice::NoticeKind;
use super::queue::NoticeSender;
use crate::api::bridge::Bridge;
use crate::api::builder::Builder;
use crate::api::connection::Connection;
use crate::model::event::Events;

/// How many events go in one notice.
const EVENT_BATCH: usize = 256;

/// Serves a connection on the bridge's thread, for a binding that has a server of its own.
pub type Server = Box<dyn Fn(Connection) -> Pin<Box<dyn Future<Output = ()> + Send>> + Send>;

pub(super) struct Worker {
    notices: Arc<NoticeSender>,
    connections: Arc<Connections>,
    lifecycle: Arc<Lifecycle>,
    reports_calls: Arc<AtomicBool>,
}

impl Worker {
    pub(super) fn new(
        notices: Arc<NoticeSender>,
        connections: Arc<Connections>,
        lifecycle: Arc<Lifecycle>,
        reports_calls: Arc<AtomicBool>,
    ) -> Self {
        Self { notices, connections, lifecycle, reports_calls }
    }

    pub(super) fn spawn(self, builder: Builder, server: Option<Server>) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let run = move || {
            let outcome = runtime.block_on(self.run(builder, server));
            drop(runtime);
            if let Err(Error { code, message }) = outcome {
                let failure = json!({ "code": code.as_str(), "message": message });
                self.notices.send(NoticeKind::Failed, 0, failure.to_string());
            }
        };
        thread::Builder::new().name("gangway".into()).spawn(run).map(drop)
    }

    async fn run(&self, builder: Builder, server: Option<Server>) -> Result<(), Error> {
        let bridge = tokio::select! {
            biased;
            _ = self.lifecycle.closing() => return Ok(()),
            bound = builder.bind() => bound?,
        };
        // The app switches these off again, unless it listens for them once it is ready.
        let events = bridge.events().with_call_starts();
        bridge.make_call_ends_while(self.reports_calls.clone());
        self.lifecycle.set_open(bridge.clone());
        let path = bridge.discovery_path();
        let ready = json!({ "port": bridge.port(), "discoveryPath": path.to_string_lossy() });
        self.notices.send(NoticeKind::Ready, 0, ready.to_string());
        tokio::join!(
            self.accept(&bridge, server),
            self.report(events),
            self.close_when_asked(&bridge)
        );
        Ok(())
    }

    async fn accept(&self, bridge: &Bridge, server: Option<Server>) {
        let mut tasks = JoinSet::new();
        while let Some(connection) = bridge.accept().await {
            match &server {
                Some(serve) => tasks.spawn(serve(connection)),
                None => tasks.spawn(self.connections.clone().open(connection).await),
            };
            while tasks.try_join_next().is_some() {}
        }
        while tasks.join_next().await.is_some() {}
    }

    async fn report(&self, mut events: Events) {
        while let Some(first) = events.next().await {
            let mut batch = vec![first];
            batch.extend(iter::from_fn(|| events.try_next()).take(EVENT_BATCH - 1));
            self.notices.send_paced(NoticeKind::Events, 0, json::write(&batch)).await;
        }
    }

    async fn close_when_asked(&self, bridge: &Bridge) {
        let back_in = self.lifecycle.closing().await;
        let stop_waiting_for_replies = async {
            self.lifecycle.abandoned().await;
            self.connections.end_all();
            pending().await
        };
        // The bridge goes first, so that children hear that the app quit.
        tokio::select! {
            biased;
            () = bridge.close_with(Goodbye::quit(back_in)) => {}
            () = stop_waiting_for_replies => {}
        }
    }
}

/// Sends the last notice, even after a panic, so that the app never waits for ever.
impl Drop for Worker {
    fn drop(&mut self) {
        self.lifecycle.set_finished();
        self.notices.send(NoticeKind::Closed, 0, String::new());
        self.notices.close();
    }
}
