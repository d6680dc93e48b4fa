//! Connects to a loopback port on Windows as promptly as elsewhere.

#![allow(unsafe_code)]

use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::AsRawSocket;
use std::ptr::null_mut;

use tokio::net::{TcpSocket, TcpStream};
use windows_sys::Win32::Networking::WinSock::{
    SIO_TCP_INITIAL_RTO, SOCKET, TCP_INITIAL_RTO_DEFAULT_RTT,
    TCP_INITIAL_RTO_NO_SYN_RETRANSMISSIONS, TCP_INITIAL_RTO_PARAMETERS, WSAIoctl,
};
use windows_sys::Win32::System::SystemInformation::GetSystemWindowsDirectoryW;

pub(super) async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    restore_system_root();
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    disable_syn_retries(&socket);
    socket.connect(address).await
}

/// Sets `SystemRoot` if it is missing. Winsock finds its own DLLs through that variable, and a
/// client may pass an empty environment.
fn restore_system_root() {
    if std::env::var_os("SystemRoot").is_some() {
        return;
    }
    let mut buffer = [0; 260];
    // SAFETY: the buffer has the stated length.
    let length = unsafe { GetSystemWindowsDirectoryW(buffer.as_mut_ptr(), buffer.len() as u32) };
    if let Some(folder @ [_, ..]) = buffer.get(..length as usize) {
        // SAFETY: on Windows the environment has a lock of its own.
        unsafe { std::env::set_var("SystemRoot", OsString::from_wide(folder)) };
    }
}

/// Makes a refused connect fail at once. Windows would otherwise repeat it for two seconds, which
/// would look like a paused app.
///
/// An error is ignored, since a Windows without this option is only slower to report the refusal.
fn disable_syn_retries(socket: &TcpSocket) {
    let parameters = TCP_INITIAL_RTO_PARAMETERS {
        Rtt: TCP_INITIAL_RTO_DEFAULT_RTT as u16,
        MaxSynRetransmissions: TCP_INITIAL_RTO_NO_SYN_RETRANSMISSIONS as u8,
    };
    // SAFETY: the socket is open, the input has the stated size, and the call is not overlapped.
    unsafe {
        WSAIoctl(
            socket.as_raw_socket() as SOCKET,
            SIO_TCP_INITIAL_RTO,
            (&raw const parameters).cast(),
            size_of_val(&parameters) as u32,
            null_mut(),
            0,
            &mut 0,
            null_mut(),
            None,
        )
    };
}
