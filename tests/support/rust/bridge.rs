//! Bridges inside the test's own process, whose connections the test answers by hand.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::ops::Deref;

use gangway_bridge::{Bridge, Builder, Connection, Event, Events, GrantOptions, ManagedGrant};
use gangway_protocol::discovery::Record;
use gangway_protocol::link::Token;
use gangway_protocol::link::handshake::{Hello, Nonce};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::runtime::{Handle, Runtime};

use crate::{DEADLINE, Peer, Process, Scratch, eventually};

/// A real bridge for the app `lab`, titled `Lab`.
pub struct TestBridge {
    bridge: Bridge,
    events: Events,
    runtime: Option<Runtime>,
}

impl TestBridge {
    /// Starts a bridge with the default settings.
    pub fn new(scratch: &Scratch) -> Self {
        Self::with(scratch, |builder| builder)
    }

    /// Starts a bridge with the settings that `configure` makes.
    pub fn with(scratch: &Scratch, configure: impl FnOnce(Builder) -> Builder) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.unwrap();
        let builder = configure(Bridge::builder("lab").title("Lab").home(scratch.home()));
        let bridge = runtime.block_on(builder.bind()).unwrap();
        Self { events: bridge.events(), bridge, runtime: Some(runtime) }
    }

    /// Runs a future on the bridge's runtime, under the deadline.
    #[track_caller]
    pub fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        within(self.runtime.as_ref().unwrap().handle(), future)
    }

    /// The next connection.
    #[track_caller]
    pub fn connection(&self) -> Connection {
        self.wait(self.bridge.accept()).expect("the bridge is closed")
    }

    /// Wraps a connection in a [`Peer`], through which the test plays the app's server.
    pub fn peer(&self, connection: Connection) -> Peer {
        let handle = self.runtime.as_ref().unwrap().handle();
        let (reader, writer) = tokio::io::split(connection);
        Peer::new(Blocking(reader, handle.clone()), Blocking(writer, handle.clone()))
    }

    /// The next connection, as a peer.
    #[track_caller]
    pub fn accept(&self) -> Peer {
        self.peer(self.connection())
    }

    /// Makes a grant and starts its child. Returns the grant, the child and the app's end.
    #[track_caller]
    pub fn managed(
        &self,
        scratch: &Scratch,
        options: GrantOptions,
    ) -> (ManagedGrant, Process, Peer) {
        let grant = self.grant(options).unwrap();
        let child = scratch.managed(&json!(grant.spawn()));
        (grant, child, self.accept())
    }

    /// The next event of this name, as JSON. Others before it are dropped.
    #[track_caller]
    pub fn event(&mut self, name: &str) -> Value {
        let handle = self.runtime.as_ref().unwrap().handle();
        loop {
            let event: Event = within(handle, self.events.next()).expect("no more events");
            let event = json!(event);
            if event["event"] == name {
                return event;
            }
        }
    }

    /// Closes the bridge gracefully.
    #[track_caller]
    pub fn close(&self) {
        self.wait(self.bridge.close());
    }
}

#[track_caller]
fn within<T>(handle: &Handle, future: impl Future<Output = T>) -> T {
    handle.block_on(async { tokio::time::timeout(DEADLINE, future).await }).expect("timed out")
}

impl Deref for TestBridge {
    type Target = Bridge;

    fn deref(&self) -> &Bridge {
        &self.bridge
    }
}

impl Drop for TestBridge {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

struct Blocking<T>(T, Handle);

impl Read for Blocking<ReadHalf<Connection>> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.block_on(self.0.read(buffer))
    }
}

impl Write for Blocking<WriteHalf<Connection>> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        within(&self.1, self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A listener that does the handshake and nothing else, so that a test can break the protocol.
pub struct FakeBridge {
    listener: TcpListener,
    /// The token in its record.
    pub token: Token,
}

impl FakeBridge {
    /// Listens, and publishes a record for the app `lab`, titled `Lab`.
    pub fn new(scratch: &Scratch) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let bridge = Self { listener, token: Token::generate() };
        let record = Record::new(bridge.port(), bridge.token.clone(), "Lab".into(), Vec::new());
        record.write(&scratch.record()).unwrap();
        bridge
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.listener.local_addr().unwrap().port()
    }

    /// How to spawn a managed child for it.
    pub fn spawn(&self) -> Value {
        let (port, token) = (self.port().to_string(), self.token.expose());
        let env = json!({"GANGWAY_PORT": port, "GANGWAY_TOKEN": token, "GANGWAY_TITLE": "Lab"});
        json!({"args": ["managed"], "env": env})
    }

    /// The next socket, before any handshake.
    #[track_caller]
    pub fn socket(&self) -> TcpStream {
        let mut accepted = None;
        eventually("a child dials", || {
            accepted = self.listener.accept().ok();
            accepted.is_some()
        });
        let (socket, _) = accepted.unwrap();
        socket.set_nonblocking(false).unwrap();
        socket.set_nodelay(true).unwrap();
        socket
    }

    /// The next child, after the handshake. Dropping the peer closes the socket.
    #[track_caller]
    pub fn accept(&self) -> Peer {
        let mut socket = self.socket();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        // The child sends nothing past its proof before the welcome, so no input is lost here.
        let mut lines = BufReader::new(socket.try_clone().unwrap()).split(b'\n');
        let hello = Hello::read(&lines.next().unwrap().unwrap()).unwrap();
        let (challenge, check) = hello.challenge(&self.token, self.port(), Nonce::generate());
        socket.write_all(&challenge).unwrap();
        socket.write_all(&check.unwrap().verify(&lines.next().unwrap().unwrap()).unwrap()).unwrap();
        socket.set_read_timeout(None).unwrap();
        Peer::new(socket.try_clone().unwrap(), ClosesOnDrop(socket))
    }
}

struct ClosesOnDrop(TcpStream);

impl Write for ClosesOnDrop {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for ClosesOnDrop {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
