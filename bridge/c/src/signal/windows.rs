//! A pair of loopback sockets, since `select`, Qt and asyncio watch only sockets on Windows.

use std::io;
pub(super) use std::net::TcpStream as Socket;
use std::net::{Ipv4Addr, TcpListener};
use std::os::windows::io::{AsRawSocket, BorrowedSocket};

pub(super) fn pair() -> io::Result<(Socket, Socket)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let writer = Socket::connect(listener.local_addr()?)?;
    writer.set_nodelay(true)?;
    loop {
        // Another program may have connected first.
        let (reader, peer) = listener.accept()?;
        if peer == writer.local_addr()? {
            return Ok((reader, writer));
        }
    }
}

pub(super) fn number(socket: &Socket) -> isize {
    socket.as_raw_socket() as isize
}

/// The socket with this number, only for `poll`.
#[allow(unsafe_code)]
pub(crate) fn borrow(number: u32) -> BorrowedSocket<'static> {
    // SAFETY: It is not INVALID_SOCKET. `poll` changes no socket, and reports one that has been closed.
    unsafe { BorrowedSocket::borrow_raw(number.min(i32::MAX as u32).into()) }
}
