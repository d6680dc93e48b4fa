//! The loopback port that a bridge listens on.

use std::io;
use std::net::Ipv4Addr;

use tokio::net::{TcpListener, TcpSocket, TcpStream};

/// How many sockets may wait to be accepted.
const BACKLOG: u32 = 4096;

pub(crate) struct Port {
    listener: TcpListener,
    number: u16,
}

impl Port {
    /// Opens a free port.
    pub(crate) fn open() -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let listener = socket.listen(BACKLOG)?;
        Ok(Self { number: listener.local_addr()?.port(), listener })
    }

    pub(crate) fn number(&self) -> u16 {
        self.number
    }

    /// The next socket. It is cancel-safe.
    pub(super) async fn accept(&self) -> io::Result<TcpStream> {
        let (socket, _) = self.listener.accept().await?;
        // This fails only for a peer that has left, which the handshake finds out.
        let _ = socket.set_nodelay(true);
        Ok(socket)
    }
}
