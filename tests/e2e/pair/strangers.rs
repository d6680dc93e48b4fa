//! Peers that do not know the token, on either end.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use gangway_protocol::discovery::Record;
use gangway_protocol::link::Token;
use gangway_protocol::link::handshake::{Hello, Nonce, Role};
use gangway_tests::wire::{assert_fails, call};
use gangway_tests::{DEADLINE, FakeBridge, Peer, Scratch, TestBridge};
use serde_json::json;

use crate::echo;

fn dial(port: u16) -> TcpStream {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    socket
}

/// All that arrives until the peer closes or resets the socket.
#[track_caller]
fn heard(mut socket: TcpStream) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = socket.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_peer_without_the_token_gets_no_byte() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let external = Record::read(&scratch.record()).unwrap().token;
    let openings = [
        Hello::new(&Token::generate(), Role::External, Nonce::generate()).to_line().to_vec(),
        Hello::new(&external, Role::Managed, Nonce::generate()).to_line().to_vec(),
        b"POST /mcp HTTP/1.1\r\nHost: localhost\r\n\r\n".to_vec(),
        format!("{}\n", call(1, "write", json!({}))).into_bytes(),
        vec![b'\n'; 5000],
        vec![b'x'; 5000],
        Vec::new(),
    ];
    let sockets = openings.map(|opening| {
        let mut socket = dial(bridge.port());
        socket.write_all(&opening).unwrap();
        socket
    });
    assert_eq!(sockets.map(heard).concat(), "");
    assert_eq!(bridge.status().connections.len(), 0);
}

#[test]
fn a_replayed_hello_or_proof_opens_nothing() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let token = Record::read(&scratch.record()).unwrap().token;
    let hello = Hello::new(&token, Role::External, Nonce::generate());
    let begin = || {
        let socket = dial(bridge.port());
        let mut peer = Peer::new(socket.try_clone().unwrap(), socket);
        peer.write(&hello.to_line());
        (peer.line().unwrap(), peer)
    };
    let (challenge, mut honest) = begin();
    let proof = hello.answer(&token, bridge.port(), challenge.as_bytes()).unwrap();
    honest.write(&proof);
    assert_eq!(honest.recv()["method"], "gangway/welcome");

    let (_, mut replay) = begin();
    replay.write(&proof);
    assert_eq!(replay.line(), None);
    let (challenge, mut mirror) = begin();
    mirror.send(challenge.replace("gangway/challenge", "gangway/proof"));
    assert_eq!(mirror.line(), None);
    assert_eq!(bridge.status().connections.len(), 1);
}

#[test]
fn a_flood_of_half_open_connections_keeps_no_child_out() {
    let scratch = Scratch::new();
    let app = scratch.lab(&[]);
    let port = app.ready["port"].as_u64().unwrap() as u16;
    let spawn = app.spawn();
    let mut flood: Vec<_> = (0..100).map(|_| dial(port)).collect();
    std::thread::scope(|scope| {
        let children = scope.spawn(|| {
            for _ in 0..5 {
                echo(&mut scratch.connect(&[]));
                echo(&mut scratch.managed(spawn));
            }
        });
        // The flood goes on meanwhile, for at most 3000 connections.
        for turn in (0..3000).take_while(|_| !children.is_finished()) {
            assert_eq!(heard(std::mem::replace(&mut flood[turn % 100], dial(port))), "");
        }
    });
    assert_eq!(scratch.connections(app.pid()), 10);
}

#[test]
fn a_stranger_on_a_stale_port_sees_no_token_and_no_mcp() {
    let scratch = Scratch::new();
    let stranger = FakeBridge::new(&scratch);
    for is_managed in [true, false] {
        let mut child =
            if is_managed { scratch.managed(&stranger.spawn()) } else { scratch.connect(&[]) };
        child.send(call(1, "secret_tool", json!({})));
        let mut socket = stranger.socket();
        let mut hello = String::new();
        BufReader::new(&socket).read_line(&mut hello).unwrap();
        let guess = Hello::read(hello.as_bytes()).unwrap();
        let (challenge, _) =
            guess.challenge(&Token::generate(), stranger.port(), Nonce::generate());
        socket.write_all(&challenge).unwrap();
        assert_eq!(heard(socket), "");
        assert!(!hello.contains(stranger.token.expose()) && !hello.contains("secret_tool"));
        if is_managed {
            assert_eq!(child.wait().code(), Some(1));
        } else {
            assert_fails(&child.reply_to(1), "not_sent", "temporarily unavailable");
        }
    }
}

#[test]
fn a_stranger_cannot_relay_the_handshake_to_the_real_bridge() {
    let scratch = Scratch::new();
    let (bridge, stranger) = (TestBridge::new(&scratch), FakeBridge::new(&Scratch::new()));
    let mut spawn = json!(bridge.grant(Default::default()).unwrap().spawn());
    spawn["env"]["GANGWAY_PORT"] = stranger.port().to_string().into();
    let mut child = scratch.managed(&spawn);
    let peer = |socket: TcpStream| Peer::new(socket.try_clone().unwrap(), socket);
    let (mut to_child, mut to_bridge) = (peer(stranger.socket()), peer(dial(bridge.port())));
    to_bridge.send(to_child.line().unwrap());
    to_child.send(to_bridge.line().unwrap());
    assert_eq!((to_child.line(), child.wait().code()), (None, Some(1)));
    child.await_stderr("could not prove that it knows the token");
}

#[test]
fn ends_of_different_ages_agree_on_a_version_or_say_so() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let token = Record::read(&scratch.record()).unwrap().token;
    let answer_to = |versions: Vec<u32>| {
        let mut hello = Hello::new(&token, Role::External, Nonce::generate());
        hello.versions = versions;
        let socket = dial(bridge.port());
        let mut peer = Peer::new(socket.try_clone().unwrap(), socket);
        peer.write(
            str::from_utf8(&hello.to_line())
                .unwrap()
                .replace("\"role\"", "\"new\":1,\"role\"")
                .as_bytes(),
        );
        hello.answer(&token, bridge.port(), peer.line().unwrap().as_bytes())
    };
    assert!(answer_to(vec![2, 1]).is_ok());
    assert!(answer_to(vec![2]).unwrap_err().to_string().contains("link versions [1]"));
}
