//! The local socket beside the port.

use std::io::{ErrorKind, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::process::Command;

use gangway_protocol::link::Token;
use gangway_protocol::link::handshake::{Hello, Nonce, Role};
use gangway_tests::wire::{call, content, reply, text};
use gangway_tests::{DEADLINE, FakeBridge, Process, Scratch, TCP_ONLY, TestBridge, binary};
use rustix::process::{Uid, geteuid};
use serde_json::json;

fn name(port: u16) -> SocketAddr {
    SocketAddr::from_abstract_name(format!("gangway/127.0.0.1:{port}")).unwrap()
}

/// How many links the local socket carries. The system lists each under the listener's name.
fn links(port: u16) -> usize {
    let sockets = std::fs::read("/proc/net/unix").unwrap();
    let name = format!(" @gangway/127.0.0.1:{port}");
    let sockets = String::from_utf8_lossy(&sockets);
    sockets.lines().filter(|line| line.ends_with(&name)).count() - 1
}

/// Starts a child that is free to choose, whichever way the suite is run.
fn start(mut command: Command) -> Process {
    Process::start(command.env_remove(TCP_ONLY))
}

#[test]
fn both_kinds_of_child_take_it_unless_told_to_use_the_port() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let grant = bridge.grant(Default::default()).unwrap();
    let commands =
        || [scratch.gangway(&["connect", "lab"]), scratch.managed_command(&json!(grant.spawn()))];

    let _on_tcp =
        commands().map(|mut it| (Process::start(it.env(TCP_ONLY, "1")), bridge.connection()));
    assert_eq!(links(bridge.port()), 0);
    let _local = commands().map(|it| (start(it), bridge.connection()));
    assert_eq!(links(bridge.port()), 2);
}

#[test]
fn a_child_that_cannot_see_the_apps_process_takes_it() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let mut command = scratch.command("unshare");
    command.args(["--map-root-user", "--pid", "--kill-child"]);
    command.arg(binary("gangway")).args(["connect", "lab"]);
    let _link = (start(command), bridge.connection());
    assert_eq!(links(bridge.port()), 1);
}

#[test]
fn it_carries_more_than_it_holds_in_both_directions_at_once() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let mut child = start(scratch.gangway(&["connect", "lab"]));
    crate::echo(&mut child);
    let words = |id: usize| id.to_string().repeat([3_000_000, 10, 200_000][id % 3]);
    let mut input = child.take_writer();
    std::thread::scope(|scope| {
        let send = |id| writeln!(input, "{}", call(id, "echo", json!({"text": words(id)})));
        scope.spawn(|| (0..9).try_for_each(send).unwrap());
        (0..9).for_each(|id| assert!(text(&child.reply_to(id)) == words(id), "{id}"));
    });
}

#[test]
fn a_peer_without_the_token_gets_no_byte_from_it() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let mut socket = UnixStream::connect_addr(&name(bridge.port())).unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    let hello = Hello::new(&Token::generate(), Role::External, Nonce::generate());
    socket.write_all(&hello.to_line()).unwrap();
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
}

#[test]
fn it_closes_with_the_bridge() {
    let bridge = TestBridge::new(&Scratch::new());
    bridge.close();
    let error = UnixStream::connect_addr(&name(bridge.port())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ConnectionRefused);
}

#[test]
fn another_user_who_has_taken_its_name_hears_nothing_and_keeps_no_child_out() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let name = name(bridge.port());
    let listen = || {
        if geteuid().is_root() {
            rustix::thread::set_thread_res_uid(None, Uid::from_raw(1000), None).unwrap();
        }
        UnixListener::bind_addr(&name).unwrap()
    };
    let stranger = std::thread::scope(|scope| scope.spawn(listen).join().unwrap());
    stranger.set_nonblocking(true).unwrap();

    // In a namespace that maps no user, any listener may be another user's. Only root can make one
    // that surely is.
    let mut unmapped = scratch.command("unshare");
    unmapped.arg("--user").arg(binary("gangway")).args(["connect", "lab"]);
    let plain = geteuid().is_root().then(|| scratch.gangway(&["connect", "lab"]));
    for command in plain.into_iter().chain([unmapped]) {
        let mut child = start(command);
        child.send(call(1, "x", json!({})));
        let mut app = bridge.accept();
        let asked = app.method("tools/call");
        app.send(reply(&asked, content("fine")));
        assert_eq!(text(&child.reply_to(1)), "fine");
        assert_eq!(stranger.accept().unwrap().0.read(&mut [0]).unwrap(), 0);
        // A child that outlived its link would dial again, and be taken for the next one.
        drop(child);
    }
}
