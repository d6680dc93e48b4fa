//! On Windows, the table of connections gives the process at the other end, and that process's
//! token gives its user.

#![allow(unsafe_code)]

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP_STATE_LISTEN, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID,
    TCP_TABLE_OWNER_PID_ALL,
};
use windows_sys::Win32::Networking::WinSock::{ADDRESS_FAMILY, AF_INET, AF_INET6};
use windows_sys::Win32::Security::{
    EqualSid, GetTokenInformation, IsWellKnownSid, PSID, TOKEN_QUERY, TOKEN_USER, TokenUser,
    WinLocalServiceSid, WinLocalSystemSid, WinNetworkServiceSid,
};
use windows_sys::Win32::System::RemoteDesktop::{
    WTS_CURRENT_SERVER_HANDLE, WTSEnumerateProcessesW, WTSFreeMemory,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::Owner;

/// The kernel's process, which holds the sockets of HTTP.sys for the programs of any user.
const KERNEL: u32 = 4;

/// The session in which services run.
const SERVICES: u32 = 0;

/// The largest table that is read. A connection takes at most 56 bytes of it.
const MAX_TABLE: u32 = 64 * 1024 * 1024;

pub(super) fn owner(ours: SocketAddr, theirs: SocketAddr) -> io::Result<Owner> {
    let Some(pid) = process_of(ours, theirs)?.filter(|pid| *pid > KERNEL) else {
        return Ok(Owner::Unknown);
    };
    let (own_pid, stranger) = (std::process::id(), Owner::Stranger(format!("process {pid}")));
    let own_user = User::of(own_pid)?;
    if let Ok(user) = User::of(pid) {
        return Ok(if user.is(&own_user) || user.is_system() { Owner::Trusted } else { stranger });
    }
    // Only an administrator may read the token of another user's process, or of a service. A process
    // in this session may also be this user's own, elevated or outside this process's sandbox.
    Ok(match sessions_of([pid, own_pid])? {
        [Some(theirs), Some(ours)] if theirs != ours && theirs != SERVICES => stranger,
        _ => Owner::Unknown,
    })
}

/// The id of the process that holds the other end of the connection.
///
/// The table may name no process before the connection is accepted. This then returns the process
/// of the listener that Windows prefers: one for that address, or else one for all addresses.
fn process_of(ours: SocketAddr, theirs: SocketAddr) -> io::Result<Option<u32>> {
    let sockets = sockets()?;
    let on_port = || sockets.iter().filter(|it| it.pid != 0 && it.local.port() == theirs.port());
    let listeners = || on_port().filter(|it| it.remote.is_none());
    let found = on_port()
        .find(|it| it.local == theirs && it.remote == Some(ours))
        .or_else(|| listeners().find(|it| it.local == theirs))
        .or_else(|| {
            let for_all = listeners().filter(|it| it.local.ip().is_unspecified());
            for_all.min_by_key(|it| it.local.is_ipv4() != theirs.is_ipv4())
        });
    Ok(found.map(|it| it.pid))
}

struct Socket {
    local: SocketAddr,
    /// `None` for a listener.
    remote: Option<SocketAddr>,
    pid: u32,
}

/// All TCP sockets of IPv4 and IPv6. Both tables are read, since a socket that serves both may be
/// in either.
fn sockets() -> io::Result<Vec<Socket>> {
    let address = |ip: IpAddr, port| SocketAddr::new(ip.to_canonical(), u16::from_be(port as u16));
    let remote = |state: u32, address| (state != MIB_TCP_STATE_LISTEN as u32).then_some(address);
    // SAFETY: Each row is that of its family's table.
    let (v4, v6) = unsafe {
        (table::<MIB_TCPROW_OWNER_PID>(AF_INET)?, table::<MIB_TCP6ROW_OWNER_PID>(AF_INET6))
    };
    let v4 = v4.into_iter().map(|row| Socket {
        local: address(row.dwLocalAddr.to_ne_bytes().into(), row.dwLocalPort),
        remote: remote(
            row.dwState,
            address(row.dwRemoteAddr.to_ne_bytes().into(), row.dwRemotePort),
        ),
        pid: row.dwOwningPid,
    });
    // A system without IPv6 has no such table.
    let v6 = v6.unwrap_or_default().into_iter().map(|row| Socket {
        local: address(row.ucLocalAddr.into(), row.dwLocalPort),
        remote: remote(row.dwState, address(row.ucRemoteAddr.into(), row.dwRemotePort)),
        pid: row.dwOwningPid,
    });
    Ok(v4.chain(v6).collect())
}

/// # Safety
/// `Row` must be the row, with a process id, of that family's table.
unsafe fn table<Row: Copy>(family: ADDRESS_FAMILY) -> io::Result<Vec<Row>> {
    let mut size: u32 = 16 * 1024;
    loop {
        let mut words = vec![0_u32; (size as usize).div_ceil(size_of::<u32>())];
        let (buffer, class) = (words.as_mut_ptr().cast(), TCP_TABLE_OWNER_PID_ALL);
        // SAFETY: The buffer has the size that is given.
        match unsafe { GetExtendedTcpTable(buffer, &mut size, 0, family.into(), class, 0) } {
            NO_ERROR => {
                let (count, rows) = (words[0] as usize, words[1..].as_ptr().cast::<Row>());
                // SAFETY: The table is a count and that many rows, which are aligned as the count is.
                return Ok(unsafe { std::slice::from_raw_parts(rows, count) }.to_vec());
            }
            // The table may grow before the next try.
            ERROR_INSUFFICIENT_BUFFER if size <= MAX_TABLE / 2 => size *= 2,
            code => return Err(io::Error::from_raw_os_error(code.cast_signed())),
        }
    }
}

/// The session of each process. This list needs no right to the processes themselves.
fn sessions_of(pids: [u32; 2]) -> io::Result<[Option<u32>; 2]> {
    let (mut list, mut count) = (null_mut(), 0);
    // SAFETY: If the call succeeds, it has allocated `count` entries, which are freed after their use.
    unsafe {
        if WTSEnumerateProcessesW(WTS_CURRENT_SERVER_HANDLE, 0, 1, &mut list, &mut count) == 0 {
            return Err(io::Error::last_os_error());
        }
        let all = std::slice::from_raw_parts(list, count as usize);
        let sessions = pids.map(|pid| Some(all.iter().find(|it| it.ProcessId == pid)?.SessionId));
        WTSFreeMemory(list.cast());
        Ok(sessions)
    }
}

/// A `TOKEN_USER` and the SID that it points to, which has at most 68 bytes.
struct User(Vec<u64>);

impl User {
    fn of(pid: u32) -> io::Result<Self> {
        let (mut token, mut user) = (null_mut(), vec![0_u64; 16]);
        let (size, buffer) = (size_of_val(&user[..]) as u32, user.as_mut_ptr().cast());
        // SAFETY: Each handle is owned only once it is open, and the buffer has the given size.
        unsafe {
            let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
            if process.is_null() {
                return Err(io::Error::last_os_error());
            }
            let process = OwnedHandle::from_raw_handle(process);
            if OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token) == 0 {
                return Err(io::Error::last_os_error());
            }
            let token = OwnedHandle::from_raw_handle(token);
            if GetTokenInformation(token.as_raw_handle(), TokenUser, buffer, size, &mut 0) == 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(Self(user))
    }

    fn is(&self, other: &Self) -> bool {
        // SAFETY: Both SIDs are valid while their users live.
        unsafe { EqualSid(self.sid(), other.sid()) != 0 }
    }

    fn is_system(&self) -> bool {
        let accounts = [WinLocalSystemSid, WinLocalServiceSid, WinNetworkServiceSid];
        // SAFETY: The SID is valid while `self` lives.
        accounts.into_iter().any(|account| unsafe { IsWellKnownSid(self.sid(), account) != 0 })
    }

    fn sid(&self) -> PSID {
        // SAFETY: `of` has filled the buffer, which is aligned for the structure and has not moved.
        unsafe { (*self.0.as_ptr().cast::<TOKEN_USER>()).User.Sid }
    }
}
