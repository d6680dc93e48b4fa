//! A real link whose bridge's thread stands still.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::BorrowedFd;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use gangway_protocol::handshake::{Hello, Nonce, Role, read_welcome};
use rustix::event::{PollFd, PollFlags};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};

use super::{DEADLINE, run, runtime};
use crate::shortcut::{Shortcut, take_turn};
use crate::{Bridge, GrantOptions};

const CALL: &str = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n";
const REPLY: &str = "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n";

fn read_line(child: &mut BufReader<TcpStream>) -> String {
    let mut line = String::new();
    child.read_line(&mut line).unwrap();
    line
}

fn dial(port: u16, token: &str) -> BufReader<TcpStream> {
    let mut child = BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap());
    child.get_ref().set_read_timeout(Some(DEADLINE)).unwrap();
    let token = token.to_owned().into();
    let hello = Hello::new(&token, Role::Managed, Nonce::generate());
    child.get_ref().write_all(&hello.to_line()).unwrap();
    let proof = hello.answer(&token, port, read_line(&mut child).as_bytes()).unwrap();
    child.get_ref().write_all(&proof).unwrap();
    read_welcome(read_line(&mut child).as_bytes()).unwrap();
    child
}

/// Does what an event loop does.
#[allow(unsafe_code)]
fn read_when_ready(shortcut: &Shortcut) {
    // SAFETY: the shortcut keeps it open.
    let descriptor = unsafe { BorrowedFd::borrow_raw(shortcut.descriptor()) };
    let watched = &mut [PollFd::new(&descriptor, PollFlags::IN)];
    assert_eq!(rustix::event::poll(watched, Some(&DEADLINE.try_into().unwrap())), Ok(1));
    shortcut.read();
}

fn poll_once<T>(future: impl Future<Output = T>) -> Poll<T> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

#[test]
fn turns_carry_a_small_call_both_ways_and_leave_a_large_one_to_the_bridges_thread() {
    let (runtime, home) = (runtime(), tempfile::tempdir().unwrap());
    let shortcut = Arc::new(Shortcut::new().unwrap());
    let builder = Bridge::builder("notes").home(home.path().join("home"));
    let bridge = run(&runtime, builder.shortcut(Some(shortcut.clone())).bind()).unwrap();
    let grant = bridge.grant(GrantOptions::new()).unwrap();
    let (port, token) = (bridge.port(), grant.spawn().env["GANGWAY_TOKEN"].clone());
    let mut child = run(&runtime, runtime.spawn_blocking(move || dial(port, &token))).unwrap();
    let mut app = tokio::io::BufReader::new(run(&runtime, bridge.accept()).unwrap());

    let mut line = String::new();
    child.get_ref().write_all(CALL.as_bytes()).unwrap();
    read_when_ready(&shortcut);
    assert!(poll_once(app.read_line(&mut line)).is_ready());
    assert_eq!(line, CALL);
    assert!(take_turn(|| poll_once(app.write_all(REPLY.as_bytes()))).is_ready());
    assert_eq!(read_line(&mut child), REPLY);

    let large = CALL.replace('}', &format!(r#","params":{{"x":"{}"}}}}"#, "x".repeat(20_000)));
    line.clear();
    child.get_ref().write_all(large.as_bytes()).unwrap();
    read_when_ready(&shortcut);
    assert!(poll_once(app.fill_buf()).is_pending());
    run(&runtime, app.read_line(&mut line)).unwrap();
    assert_eq!(line, large);
}
