//! The thread that runs one bridge.

use std::future::pending;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::{io, iter, thread};

use gangway_bridge::Event;
use gangway_protocol::locked;
use tokio::task::JoinSet;

use crate::connections::Connections;
use crate::error::Error;
use crate::lifecycle::Lifecycle;
use crate::notice::{Address, NoticeKind, Wake};
use crate::queue::NoticeSender;
use crate::to_json;
use gangway_bridge::Bridge;
use gangway_bridge::Builder;
use gangway_bridge::Connection;
use gangway_bridge::Events;

/// How many events go in one notice.
const EVENT_BATCH: usize = 256;

/// Serves a connection on the bridge's thread, for a binding that has a server of its own.
pub(crate) type Server = Box<dyn Fn(Connection) -> Pin<Box<dyn Future<Output = ()> + Send>> + Send>;

pub(crate) struct Worker {
    pub(crate) notices: Arc<NoticeSender>,
    pub(crate) connections: Arc<Connections>,
    pub(crate) lifecycle: Arc<Lifecycle>,
    /// Whether the app wants the events of each call's start, and of its end.
    pub(crate) reported: Arc<Mutex<(bool, bool)>>,
}

impl Worker {
    pub(crate) fn spawn(self, builder: Builder, server: Option<Server>) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let run = move || {
            let outcome = runtime.block_on(self.run(builder, server));
            drop(runtime);
            if let Err(error) = outcome {
                self.notices.wake(Wake::Opened(Err(error)));
            }
        };
        thread::Builder::new().name("gangway".into()).spawn(run).map(drop)
    }

    async fn run(&self, builder: Builder, server: Option<Server>) -> Result<(), Error> {
        let bridge = tokio::select! {
            biased;
            () = self.lifecycle.closing() => return Ok(()),
            bound = builder.bind() => bound?,
        };
        let events = bridge.events().with_call_starts();
        self.lifecycle.set_open(bridge.clone());
        let address = Address {
            port: bridge.port(),
            instance: bridge.instance().into(),
            discovery_path: bridge.discovery_path(),
        };
        self.notices.wake(Wake::Opened(Ok(address)));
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
            let (started, finished) = *locked(&self.reported);
            batch.retain(|event| match event {
                Event::CallStarted(_) => started,
                Event::CallFinished(_) => finished,
                _ => true,
            });
            if !batch.is_empty() {
                self.notices.send_paced(NoticeKind::Events, 0, to_json(&batch)).await;
            }
        }
    }

    async fn close_when_asked(&self, bridge: &Bridge) {
        self.lifecycle.closing().await;
        let stop_waiting_for_replies = async {
            self.lifecycle.abandoned().await;
            self.connections.end_all();
            pending().await
        };
        // The bridge is closed before its connections end, so that children hear that the app quit.
        tokio::select! {
            biased;
            () = bridge.close() => {}
            () = stop_waiting_for_replies => {}
        }
    }
}

/// Tells the binding of the end, even after a panic, so that the app never waits for ever.
impl Drop for Worker {
    fn drop(&mut self) {
        self.lifecycle.set_finished();
        self.notices.wake(Wake::Finished);
        self.notices.close();
    }
}
