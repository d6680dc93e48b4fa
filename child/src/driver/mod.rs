//! Gives the machine its stdio, socket, watcher and clock. It decides nothing.

mod clock;
mod connector;
mod fitter;
mod http;
mod link;
mod recorder;
mod signals;
mod socket;
mod stdio;
mod watcher;

use std::fs::File;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::panic;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use gangway_protocol::allocator;
use gangway_protocol::discovery::AppDir;
use gangway_protocol::link::Token;
use gangway_protocol::wire::frame::{Frame, Framer};
use tokio::runtime::LocalOptions;
use tokio::task::JoinHandle;

use self::clock::Clock;
use self::connector::{Connector, Report, Route};
use self::fitter::Fitter;
use self::link::AppLink;
use self::recorder::Recorder;
use self::signals::Signals;
use self::stdio::{Input, Output};
use crate::catalog::store;
use crate::logs::file::LogFiles;
use crate::logs::trace::{Direction, Trace};
use crate::machine::{Action, Config, Event, External, Machine};
use crate::reach::http::endpoint::Endpoint;
use crate::reach::http::transport::Transport;
use crate::reach::scan::Source;

/// How long the last write to stdout may take, where a thread does the writing.
const FLUSH_LIMIT: Duration = Duration::from_millis(500);

/// Which kind of child to run.
pub(crate) enum Mode {
    Managed {
        address: SocketAddr,
        token: Token,
    },
    External {
        source: Source,
        settings: External,
        log: LogFiles,
    },
    /// An external child for an app on HTTP. `folder` holds that URL's catalog.
    Http {
        endpoint: Box<Endpoint>,
        folder: AppDir,
        settings: External,
        log: LogFiles,
    },
}

/// Serves the client on stdin and `output` until it leaves.
pub(crate) fn run(
    config: Config,
    mode: Mode,
    trace: Option<PathBuf>,
    output: File,
) -> anyhow::Result<()> {
    allocator::return_large_blocks();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build_local(LocalOptions::default());
    let runtime = runtime.context("cannot start")?;
    let trace = trace.map(Trace::start).transpose().context("cannot start")?;
    // The driver runs as a task, since a task is polled straight after an exchange wakes it. The
    // future of `block_on` would first wait for the runtime's next check for I/O.
    let served = runtime.block_on(runtime.spawn_local(serve(config, mode, trace, output)));
    let outcome = served.unwrap_or_else(|error| panic::resume_unwind(error.into_panic()));
    // The runtime's threads are not waited for, since one may be stuck reading a terminal.
    runtime.shutdown_background();
    outcome
}

async fn serve(
    config: Config,
    mode: Mode,
    trace: Option<Trace>,
    output: File,
) -> anyhow::Result<()> {
    let mut signals = Signals::new().context("cannot handle signals")?;
    let (input, output) = stdio::open(output).context("cannot use stdin and stdout")?;
    let (max_message, max_from_app) = (config.max_message, config.max_from_app());
    let (machine, app_folder, log, route) = match mode {
        Mode::Managed { address, token } => {
            (Machine::managed(config), None, None, Route::Managed { address, token })
        }
        Mode::External { source, settings, log } => {
            let folder = source.folder.clone();
            let machine = Machine::external(config, settings, store::load(&folder));
            (machine, Some(folder), Some(log), Route::External(source))
        }
        Mode::Http { endpoint, folder, settings, log } => {
            let machine = Machine::external(config, settings, store::load(&folder));
            let transport = Arc::new(Transport::new(*endpoint, folder.clone(), max_from_app));
            (machine, Some(folder), Some(log), Route::Http(transport))
        }
    };
    let mut driver = Driver {
        input,
        output,
        from_client: Framer::new(max_message),
        machine,
        connector: Connector::new(route, max_from_app),
        link: None,
        farewell: None,
        fitter: Fitter::default(),
        clock: Clock::default(),
        recorder: Recorder::new(log, trace),
        app_folder,
    };

    // The signals have a task of their own, so that they are not polled with each message.
    let mut signalled = tokio::spawn(poll_fn(move |cx| signals.poll(cx)));
    // Yielding lets the runtime see the client's first request. With the app closed, the answer
    // then goes out before the log is written and the watcher is started.
    tokio::task::yield_now().await;
    let ended = poll_fn(|cx| match driver.poll(cx) {
        Poll::Pending => {
            Pin::new(&mut signalled).poll(cx).map(|_| Err(io::ErrorKind::Interrupted.into()))
        }
        ready => ready,
    });
    let ended = ended.await;
    driver.output.end_line(driver.machine.client_queue().rest_of_line());
    driver.close_link();
    if let Some(farewell) = driver.farewell.take() {
        let _ = farewell.await;
    }
    driver.recorder.on_notes(driver.machine.take_notes());
    driver.recorder.finish();
    match ended {
        Ok(outcome) => {
            let _ =
                tokio::time::timeout(FLUSH_LIMIT, poll_fn(|cx| driver.output.poll_flush(cx))).await;
            outcome.map_err(anyhow::Error::msg)
        }
        // A signal or a broken stdout is how a client says that it is done.
        Err(error) => {
            tracing::debug!("exiting: {error}");
            Ok(())
        }
    }
}

struct Driver {
    machine: Machine,
    input: Input,
    output: Output,
    from_client: Framer,
    connector: Connector,
    /// The present link. There is only ever one, so no event of an old link can reach the machine.
    link: Option<AppLink>,
    /// The task that ends the last HTTP session.
    farewell: Option<JoinHandle<()>>,
    fitter: Fitter,
    clock: Clock,
    recorder: Recorder,
    app_folder: Option<AppDir>,
}

impl Driver {
    /// Ready with the machine's outcome, or with the error of a broken stdout.
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Result<(), String>>> {
        loop {
            let mut progressed = self.perform_actions();
            progressed |= self.poll_connector(cx);
            progressed |= self.read_client(cx);
            if let Some(link) = &mut self.link {
                progressed |= link.poll(cx, &mut self.machine, &mut self.recorder);
            }
            if let Poll::Ready(fitted) = self.fitter.poll(cx) {
                self.machine.handle(fitted, Instant::now());
                progressed = true;
            }
            // The catalog is saved before replies are written, since a client that only probes
            // ends the child as soon as it has its answer.
            progressed |= self.perform_actions();
            let write = |queue: &mut _| self.output.poll_write(cx, queue);
            progressed |=
                self.recorder.write(Direction::ToClient, self.machine.client_queue(), write)?;
            self.recorder.on_notes(self.machine.take_notes());
            progressed |= self.poll_clock(cx);
            progressed |= self.perform_actions();
            if let Some(outcome) = self.machine.outcome() {
                return Poll::Ready(Ok(outcome));
            } else if !progressed {
                self.connector.set_watching(self.machine.wants_watch(), cx);
                return Poll::Pending;
            }
        }
    }

    fn read_client(&mut self, cx: &mut Context<'_>) -> bool {
        if !self.machine.wants_client() {
            let hung_up = self.input.poll_hang_up(cx);
            if hung_up {
                self.machine.handle(Event::ClientClosed { drained: false }, Instant::now());
            }
            return hung_up;
        }
        let Poll::Ready(read) = self.input.poll_read(cx, self.from_client.buffer()) else {
            return false;
        };
        let now = Instant::now();
        while let Some(frame) = self.from_client.next_frame() {
            self.on_client_frame(frame, now);
        }
        if read.unwrap_or(0) == 0 {
            if let Some(frame) = self.from_client.finish() {
                self.on_client_frame(frame, now);
            }
            self.machine.handle(Event::ClientClosed { drained: true }, now);
        }
        true
    }

    fn on_client_frame(&mut self, frame: Frame, now: Instant) {
        self.recorder.on_read(Direction::FromClient, &frame);
        self.machine.handle(Event::FromClient(frame), now);
        // A look-up has to be done before the next line, and a `Close` before the socket is polled.
        self.perform_actions();
    }

    fn poll_connector(&mut self, cx: &mut Context<'_>) -> bool {
        let Poll::Ready(report) = self.connector.poll(cx) else { return false };
        let event = match report {
            Report::Connected { link, found } => {
                self.link = Some(link);
                Event::Connected(found)
            }
            Report::Other(event) => event,
        };
        self.machine.handle(event, Instant::now());
        true
    }

    fn poll_clock(&mut self, cx: &mut Context<'_>) -> bool {
        let is_due = self.clock.poll_due(cx, self.machine.deadline());
        if is_due {
            if let Some(link) = &mut self.link {
                link.catch_up(&mut self.machine, &mut self.recorder);
            }
            self.machine.handle(Event::Time, Instant::now());
        }
        is_due
    }

    fn perform_actions(&mut self) -> bool {
        let mut performed = false;
        while let Some(action) = self.machine.next_action() {
            performed = true;
            self.perform(action);
        }
        performed
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Dial(choice) => self.connector.dial(choice, self.machine.needs_link()),
            Action::Close => {
                self.close_link();
                self.connector.abandon();
            }
            Action::Find(choice) => {
                self.machine.handle(Event::Found(self.connector.find(&choice)), Instant::now());
            }
            Action::Locate(told, choice) => {
                if let Some(located) = self.connector.locate(told.as_ref(), &choice) {
                    self.machine.handle(located, Instant::now());
                }
            }
            Action::Launch(choice) => self.connector.launch(&choice),
            Action::ForgetCatalog(entry) => self.in_catalog(|it| store::remove(it, *entry)),
            Action::SaveCatalog(entry) => self.in_catalog(|it| store::save(it, *entry)),
            Action::Fit(task) => self.fitter.start(task),
            Action::NoteBlocked => self.in_catalog(store::note_blocked),
        }
    }

    fn close_link(&mut self) {
        if let Some(farewell) = self.link.take().and_then(AppLink::close) {
            self.farewell = Some(farewell);
        }
    }

    fn in_catalog(&self, change: impl FnOnce(&AppDir)) {
        if let Some(folder) = &self.app_folder {
            change(folder);
        }
    }
}
