//! On macOS, a socket's owner comes from the list of sockets that `netstat` reads. Unlike
//! `libproc`, that list has other users' sockets too.

#![allow(unsafe_code)]

use std::io;
use std::net::SocketAddr;
use std::ptr::null_mut;

use super::Owner;
use super::pcb_list;

/// The smallest and the largest size of the buffer for the list. A socket takes under 1 KiB of it.
const MIN_LIST: usize = 256 * 1024;
const MAX_LIST: usize = 256 * 1024 * 1024;

pub(super) fn owner(ours: SocketAddr, theirs: SocketAddr) -> io::Result<Owner> {
    Ok(pcb_list::find_uid(&list()?, theirs, ours).map_or(Owner::Unknown, Owner::of_uid))
}

fn list() -> io::Result<Vec<u8>> {
    let (name, mut room) = (c"net.inet.tcp.pcblist_n".as_ptr(), MIN_LIST);
    loop {
        let (mut list, mut size) = (vec![0_u8; room], room);
        // SAFETY: The name ends in a zero, and the buffer has the size that is given.
        if unsafe { libc::sysctlbyname(name, list.as_mut_ptr().cast(), &mut size, null_mut(), 0) }
            == 0
        {
            list.truncate(size);
            return Ok(list);
        }
        let error = io::Error::last_os_error();
        if error.raw_os_error() != Some(libc::ENOMEM) || room >= MAX_LIST {
            return Err(error);
        }
        room *= 4;
    }
}
