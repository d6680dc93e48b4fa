//! On Linux, the kernel finds one socket by its addresses, as sock_diag(7) describes. Reading
//! `/proc/net/tcp` takes far longer, and can miss a socket while others open and close.

use std::net::{IpAddr, SocketAddr};
use std::{fs, io};

use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};

use super::Owner;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const REQUEST_BYTES: u32 = 72;
const LOOPBACK_INTERFACE: u32 = 1;

/// The offset of each value in a reply. A reply is an `nlmsghdr`, followed by an error or an
/// `inet_diag_msg`.
const KIND: usize = 4;
const ERROR: usize = 16;
const STATE: usize = 17;
const UID: usize = 80;
const INODE: usize = 84;

const LISTENING: u8 = 10;

/// What the kernel has at an address.
enum Socket {
    /// A connection that a program holds, and the uid of that program.
    Accepted(u32),
    /// The listener and its uid, which the kernel reports if it has no such connection.
    Listening(u32),
    /// Nothing, or a connection that is closed or waits to be accepted. Many kernels report such a
    /// connection as root's.
    Unheld,
}

pub(super) fn owner(ours: SocketAddr, theirs: SocketAddr) -> io::Result<Owner> {
    if let Socket::Accepted(uid) = find(theirs, ours)? {
        return Ok(judge(uid));
    }
    // No connection comes from port 0, so this finds the listener. The connection is then looked up
    // again. A listener that closes drops its queued connections, so a connection that is still not
    // accepted either waits at this listener or is dead.
    let listener = find(theirs, SocketAddr::new(ours.ip(), 0))?;
    Ok(match (find(theirs, ours)?, listener) {
        (Socket::Accepted(uid) | Socket::Listening(uid), _) | (_, Socket::Listening(uid)) => {
            judge(uid)
        }
        _ => Owner::Unknown,
    })
}

/// Judges the owner of a socket by its uid. In a user namespace, as in a Flatpak, root and all
/// other users outside it appear under one unmapped uid, so such an owner is unknown.
fn judge(uid: u32) -> Owner {
    let is_mapped = |map: String| {
        map.lines().any(|line| {
            let range: Vec<u32> = line.split_whitespace().flat_map(str::parse).collect();
            matches!(range[..], [first, _, count] if uid >= first && uid - first < count)
        })
    };
    match Owner::of_uid(uid) {
        Owner::Stranger(_) if !fs::read_to_string("/proc/self/uid_map").map_or(true, is_mapped) => {
            Owner::Unknown
        }
        owner => owner,
    }
}

fn find(local: SocketAddr, remote: SocketAddr) -> io::Result<Socket> {
    let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
    let kernel = socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol)?;
    send(&kernel, &request(local, remote), SendFlags::empty())?;
    // The kernel has answered by the time that `send` returns. The rest of its reply is cut off.
    let mut reply = [0_u8; INODE + 4];
    let (length, _) = recv(&kernel, &mut reply[..], RecvFlags::DONTWAIT)?;
    let word = |at: usize| u32::from_ne_bytes([0, 1, 2, 3].map(|byte| reply[at + byte]));
    if reply[KIND..KIND + 2] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() {
        return match word(ERROR).cast_signed().wrapping_neg() {
            libc::ENOENT => Ok(Socket::Unheld),
            code => Err(io::Error::from_raw_os_error(code)),
        };
    } else if length < reply.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(match (reply[STATE], word(INODE)) {
        (LISTENING, _) => Socket::Listening(word(UID)),
        (_, 1..) => Socket::Accepted(word(UID)),
        (_, 0) => Socket::Unheld,
    })
}

/// An `nlmsghdr` and an `inet_diag_req_v2`.
fn request(local: SocketAddr, remote: SocketAddr) -> Vec<u8> {
    let family = if local.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
    let ip = |address: SocketAddr| match address.ip() {
        IpAddr::V4(ip) => (u128::from(ip.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(ip) => ip.octets(),
    };
    let (sequence_and_sender, any_state, any_cookie) = ([0; 8], [0xFF; 4], [0xFF; 8]);
    [
        &REQUEST_BYTES.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
        &sequence_and_sender,
        &[family as u8, libc::IPPROTO_TCP as u8, 0, 0],
        &any_state,
        &local.port().to_be_bytes(),
        &remote.port().to_be_bytes(),
        &ip(local),
        &ip(remote),
        // With no interface, a socket that is bound to the loopback device would not be found.
        &LOOPBACK_INTERFACE.to_ne_bytes(),
        &any_cookie,
    ]
    .concat()
}
