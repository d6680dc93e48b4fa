//! A pair of Unix sockets.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
pub(super) use std::os::unix::net::UnixStream as Socket;

pub(super) fn pair() -> io::Result<(Socket, Socket)> {
    Socket::pair()
}

pub(super) fn number(socket: &Socket) -> isize {
    socket.as_raw_fd() as isize
}

/// The descriptor with this number, only for `poll`.
#[allow(unsafe_code)]
pub(crate) fn borrow(number: u32) -> BorrowedFd<'static> {
    // SAFETY: It is not -1. `poll` changes no descriptor, and reports one that has been closed.
    unsafe { BorrowedFd::borrow_raw(number.min(i32::MAX as u32) as i32) }
}
