//! A loopback port that nobody listens on.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use socket2::{Domain, Socket, Type};

/// A port that refuses connections, and that no other test can take while this value lives.
///
/// The port is the near end of a connection. A socket that is only bound would not do, since macOS
/// lets a connection to such a socket time out.
pub struct RefusingPort {
    socket: Socket,
    _far_end: TcpListener,
}

impl RefusingPort {
    /// Takes a free port.
    pub fn reserve() -> Self {
        let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        let far_end = TcpListener::bind(any_port).unwrap();
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        // Without this, the system could give the same port to another outgoing connection.
        socket.bind(&any_port.into()).unwrap();
        socket.connect(&far_end.local_addr().unwrap().into()).unwrap();
        Self { socket, _far_end: far_end }
    }

    /// The port's number.
    pub fn number(&self) -> u16 {
        self.socket.local_addr().unwrap().as_socket().unwrap().port()
    }
}
