//! Reads macOS's list of TCP sockets. After a header, each socket is a row of records that begin with
//! their length and kind: its `xinpcb_n`, its `xsocket_n`, and others. xnu packs them to four bytes.

use std::net::{IpAddr, SocketAddr};

const XSO_SOCKET: u32 = 0x01;
const XSO_INPCB: u32 = 0x10;
const INP_IPV4: u8 = 0x01;

/// The offset of each value in an `xinpcb_n`. An IPv4 address is the last four bytes of sixteen.
const REMOTE_PORT: usize = 16;
const LOCAL_PORT: usize = 18;
const VERSIONS: usize = 44;
const REMOTE_IP: usize = 48;
const LOCAL_IP: usize = 64;

/// The offset of the owner's uid in an `xsocket_n`. A connection has its listener's uid even before
/// it is accepted.
const UID: usize = 64;

/// The owner of the socket that has these addresses, if that is in the list.
pub(crate) fn find_uid(list: &[u8], local: SocketAddr, remote: SocketAddr) -> Option<u32> {
    let (mut rest, mut is_wanted) = (list, false);
    loop {
        let length = word(rest, 0).filter(|length| *length >= 8)? as usize;
        let (record, is_header) = (rest.get(..length)?, rest.len() == list.len());
        match word(record, 4)? {
            _ if is_header => {}
            XSO_INPCB => {
                is_wanted = address(record, LOCAL_IP, LOCAL_PORT)? == local
                    && address(record, REMOTE_IP, REMOTE_PORT)? == remote;
            }
            XSO_SOCKET if is_wanted => return word(record, UID),
            _ => {}
        }
        rest = rest.get(length.next_multiple_of(8)..)?;
    }
}

fn address(record: &[u8], ip_at: usize, port_at: usize) -> Option<SocketAddr> {
    let ip = match record.get(VERSIONS)? & INP_IPV4 {
        0 => IpAddr::from(bytes::<16>(record, ip_at)?).to_canonical(),
        _ => IpAddr::from(bytes::<4>(record, ip_at + 12)?),
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes(bytes(record, port_at)?)))
}

fn word(record: &[u8], at: usize) -> Option<u32> {
    bytes(record, at).map(u32::from_ne_bytes)
}

fn bytes<const N: usize>(record: &[u8], at: usize) -> Option<[u8; N]> {
    record.get(at..)?.first_chunk().copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(length: u32, kind: u32, fields: &[(usize, &[u8])]) -> Vec<u8> {
        let mut record = [length.to_ne_bytes(), kind.to_ne_bytes()].concat();
        record.resize(length.next_multiple_of(8) as usize, 0);
        for (at, value) in fields {
            record[*at..][..value.len()].copy_from_slice(value);
        }
        record
    }

    fn socket(local: u16, remote: u16, uid: u32) -> Vec<u8> {
        let (ip, ports) = ([127, 0, 0, 1], [remote.to_be_bytes(), local.to_be_bytes()].concat());
        let pcb = record(104, 0x10, &[(16, &ports), (44, &[1]), (60, &ip), (76, &ip)]);
        [pcb, record(100, 0x01, &[(64, &uid.to_ne_bytes())]), record(204, 0x20, &[])].concat()
    }

    #[test]
    fn the_owner_is_that_of_the_other_end_and_a_cut_list_names_no_other() {
        let sockets = [socket(80, 0, 501), socket(5000, 80, 502), socket(80, 5000, 503)];
        let list = [record(24, 0x10, &[]), sockets.concat()].concat();
        let [ours, theirs] = [5000, 80].map(|port| ([127, 0, 0, 1], port).into());
        assert_eq!(find_uid(&list, theirs, ours), Some(503));
        assert_eq!(find_uid(&list, theirs, theirs), None);
        for end in 0..list.len() {
            assert!(matches!(find_uid(&list[..end], theirs, ours), None | Some(503)));
        }
    }
}
