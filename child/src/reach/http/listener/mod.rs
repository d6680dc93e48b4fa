//! Finds out which user's program is at the other end of a loopback connection. This matters
//! because any user of the machine can listen on an app's port while the app is closed.
//!
//! The check is made on the connection that will carry the request, before its first byte is
//! written. So the port cannot change hands between the check and the request.
//!
//! No library is used, since the crates that list sockets give a user only on Linux, and read every
//! process to do so.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(target_os = "macos", test, fuzzing))]
pub(super) mod pcb_list;
#[cfg(windows)]
mod windows;

use std::net::SocketAddr;

use tokio::net::TcpStream;

#[cfg(target_os = "linux")]
use self::linux as os;
#[cfg(target_os = "macos")]
use self::macos as os;
#[cfg(windows)]
use self::windows as os;

/// The owner of a socket, in the classes that decide what may be sent to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// This user or the system.
    Trusted,
    /// Another user. It holds what the system knows of the program, such as "uid 1001".
    Stranger(String),
    /// The system cannot tell, as when it forwards the port to a container or a virtual machine.
    Unknown,
}

#[cfg(unix)]
impl Owner {
    fn of_uid(uid: u32) -> Self {
        let is_trusted = uid == 0 || uid == rustix::process::geteuid().as_raw();
        if is_trusted { Self::Trusted } else { Self::Stranger(format!("uid {uid}")) }
    }
}

/// Looks up the owner of the other end of `socket`.
pub(super) fn owner(socket: &TcpStream, dialled: SocketAddr) -> Owner {
    let owner = socket.local_addr().and_then(|ours| os::owner(ours, dialled));
    owner.unwrap_or_else(|error| {
        tracing::debug!("the owner of {dialled} cannot be looked up: {error}");
        Owner::Unknown
    })
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn this_users_listener_is_trusted_before_and_after_it_accepts() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let socket = TcpStream::connect(address).await.unwrap();
        assert_eq!(owner(&socket, address), Owner::Trusted);
        let _accepted = listener.accept().await.unwrap();
        drop(listener);
        assert_eq!(owner(&socket, address), Owner::Trusted);
    }
}
