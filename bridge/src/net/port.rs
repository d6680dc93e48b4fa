//! The loopback port that a bridge listens on, and the local socket beside it.

use std::future::pending;
use std::io;
use std::net::Ipv4Addr;

use gangway_protocol::socket::{Stream, local};
use tokio::net::{TcpListener, TcpSocket};

/// How many sockets may wait to be accepted, on each of the two.
const BACKLOG: u16 = 4096;

pub(crate) struct Port {
    /// It is dropped first, since its name belongs to whoever has the port.
    local: Option<local::Listener>,
    tcp: TcpListener,
    number: u16,
}

impl Port {
    /// Opens a free port.
    pub(crate) fn open() -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let tcp = socket.listen(BACKLOG.into())?;
        let address = tcp.local_addr()?;
        let local = local::Listener::bind(address, BACKLOG.into())
            .inspect_err(|error| tracing::debug!("links use TCP, with no local socket: {error}"));
        Ok(Self { local: local.ok(), tcp, number: address.port() })
    }

    pub(crate) fn number(&self) -> u16 {
        self.number
    }

    /// The next stream of either kind. It is cancel-safe.
    pub(super) async fn accept(&self) -> io::Result<Stream> {
        let local = async {
            match &self.local {
                Some(local) => local.accept().await,
                None => pending().await,
            }
        };
        tokio::select! {
            stream = local => stream.map(Stream::Local),
            accepted = self.tcp.accept() => {
                let (stream, _) = accepted?;
                // It fails only for a peer that has left, which the handshake finds out.
                let _ = stream.set_nodelay(true);
                Ok(Stream::Tcp(stream))
            }
        }
    }
}
