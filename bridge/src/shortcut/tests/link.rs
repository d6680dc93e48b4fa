//! A real link whose bridge's thread stands still.

use std::io::{BufRead, BufReader, Write};
use std::iter::from_fn;
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::BorrowedFd;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use gangway_protocol::handshake::{Hello, Nonce, Role, read_welcome};
use rustix::event::{PollFd, PollFlags};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};
use tokio::runtime::Runtime;

use super::{DEADLINE, run, runtime};
use crate::shortcut::{Shortcut, take_turn};
use crate::{Bridge, Connection, GrantOptions, ManagedGrant, Permission};

fn read_line(child: &mut BufReader<TcpStream>) -> String {
    let mut line = String::new();
    child.read_line(&mut line).unwrap();
    line
}

fn dial(port: u16, token: &str) -> BufReader<TcpStream> {
    let mut child = BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap());
    child.get_ref().set_read_timeout(Some(DEADLINE)).unwrap();
    child.get_ref().set_nodelay(true).unwrap();
    let token = token.to_owned().into();
    let hello = Hello::new(&token, Role::Managed, Nonce::generate());
    child.get_ref().write_all(&hello.to_line()).unwrap();
    let proof = hello.answer(&token, port, read_line(&mut child).as_bytes()).unwrap();
    child.get_ref().write_all(&proof).unwrap();
    read_welcome(read_line(&mut child).as_bytes()).unwrap();
    child
}

fn poll_once<T>(future: impl Future<Output = T>) -> Poll<T> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// A bridge with a shortcut, and both ends of one link.
struct Pair {
    child: BufReader<TcpStream>,
    app: tokio::io::BufReader<Connection>,
    _grant: ManagedGrant,
    bridge: Bridge,
    shortcut: Arc<Shortcut>,
    runtime: Runtime,
    _home: TempDir,
}

impl Pair {
    fn open(permission: Permission) -> Self {
        let (runtime, home) = (runtime(), tempfile::tempdir().unwrap());
        let shortcut = Arc::new(Shortcut::new().unwrap());
        let builder = Bridge::builder("notes").home(home.path().join("home"));
        let bridge = run(&runtime, builder.shortcut(Some(shortcut.clone())).bind()).unwrap();
        let grant = bridge.grant(GrantOptions::new().permission(permission)).unwrap();
        let (port, token) = (bridge.port(), grant.spawn().env["GANGWAY_TOKEN"].clone());
        let child = run(&runtime, runtime.spawn_blocking(move || dial(port, &token))).unwrap();
        let app = tokio::io::BufReader::new(run(&runtime, bridge.accept()).unwrap());
        Self { child, app, _grant: grant, bridge, shortcut, runtime, _home: home }
    }

    /// Sends a message as the child, and waits until the bridge's socket has it.
    #[allow(unsafe_code)]
    fn send(&self, message: &Value) {
        self.child.get_ref().write_all(line(message).as_bytes()).unwrap();
        // SAFETY: the shortcut keeps it open.
        let descriptor = unsafe { BorrowedFd::borrow_raw(self.shortcut.descriptor()) };
        let watched = &mut [PollFd::new(&descriptor, PollFlags::IN)];
        assert_eq!(rustix::event::poll(watched, Some(&DEADLINE.try_into().unwrap())), Ok(1));
    }

    /// Returns what the app can read after the turn in which this message is read.
    fn send_in_turn(&mut self, message: &Value) -> Option<Value> {
        self.send(message);
        self.shortcut.read();
        let mut line = String::new();
        let is_read = poll_once(self.app.read_line(&mut line)).is_ready();
        is_read.then(|| serde_json::from_str(&line).unwrap())
    }

    fn reply_in_turn(&mut self, id: &Value, result: &Value) {
        let reply = line(&json!({"jsonrpc": "2.0", "id": id, "result": result}));
        assert!(take_turn(|| poll_once(self.app.write_all(reply.as_bytes()))).is_ready());
    }

    /// Lets the bridge's thread run until the app has a message.
    fn next_for_app(&mut self) -> Value {
        let mut line = String::new();
        run(&self.runtime, self.app.read_line(&mut line)).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn next_for_child(&mut self) -> Value {
        serde_json::from_str(&read_line(&mut self.child)).unwrap()
    }
}

fn line(message: &Value) -> String {
    format!("{message}\n")
}

fn request(id: u64, method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn ping(id: u64) -> Value {
    request(id, "ping", &json!({}))
}

fn call(id: u64) -> Value {
    request(id, "tools/call", &json!({"name": "read"}))
}

#[test]
fn turns_carry_a_small_call_both_ways() {
    let mut pair = Pair::open(Permission::Auto);
    assert_eq!(pair.send_in_turn(&call(1)), Some(call(1)));
    pair.reply_in_turn(&json!(1), &json!({"content": []}));
    assert_eq!(pair.next_for_child()["id"], 1);
}

#[test]
fn a_large_message_of_either_end_is_left_to_the_bridges_thread() {
    let (mut pair, large) = (Pair::open(Permission::Auto), json!({"x": "x".repeat(6000)}));
    assert_eq!(pair.send_in_turn(&request(1, "ping", &large)), None);
    // A second read would end it.
    assert_eq!(pair.send_in_turn(&call(2)), None);
    assert_eq!(pair.next_for_app()["params"], large);
    assert_eq!(pair.next_for_app(), call(2));

    pair.reply_in_turn(&json!(2), &json!({"content": [], "x": "x".repeat(20_000)}));
    assert_eq!(pair.bridge.status().calls.len(), 1);
    pair.send(&ping(3));
    assert_eq!(pair.next_for_app(), ping(3));
    assert_eq!(pair.next_for_child()["id"], 2);
}

#[test]
fn a_change_or_a_held_call_leaves_the_link_to_the_bridges_thread() {
    let mut pair = Pair::open(Permission::Auto);
    pair.bridge.set_busy(Some("a dialog is open"));
    assert_eq!(pair.send_in_turn(&ping(1)), None);
    assert_eq!(pair.next_for_app(), ping(1));

    assert_eq!(pair.send_in_turn(&call(2)), None);
    assert_eq!(pair.bridge.status().calls.len(), 1);
    assert_eq!(pair.send_in_turn(&ping(3)), None);
    assert_eq!(pair.next_for_app(), ping(3));
}

#[test]
fn a_cancel_that_tokio_has_not_seen_wins_over_the_tool_list() {
    let mut pair = Pair::open(Permission::Observe);
    pair.send_in_turn(&request(1, "initialize", &json!({}))).unwrap();
    pair.reply_in_turn(&json!(1), &json!({"protocolVersion": "2025-11-25"}));
    pair.send(&call(2));
    let list = pair.next_for_app();
    assert_eq!(list["method"], "tools/list");

    let params = json!({"requestId": 2});
    pair.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    pair.send(&ping(3));
    let tool = json!({"name": "read", "annotations": {"readOnlyHint": true}});
    pair.reply_in_turn(&list["id"], &json!({"tools": [tool]}));
    let mut before_ping = from_fn(|| Some(pair.next_for_app())).take_while(|it| *it != ping(3));
    assert!(before_ping.all(|message| message != call(2)));
}
