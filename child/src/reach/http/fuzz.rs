//! The fuzzer's checks for HTTP: for what the user gives, what the app sends, and what the system
//! says of the app's socket.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use gangway_protocol::wire::envelope::Envelope;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::body::{Events, Response, as_line};
use super::connection::{Connection, Request};
use super::encoding::Inflater;
use super::endpoint::Endpoint;
use super::listener::pcb_list;
use super::mirrors::Mirrors;
use super::outgoing::Outgoing;
use super::pool::Pool;
use super::rejection::Rejection;
use super::tls::Certificate;

pub(crate) fn run(input: &[u8]) {
    messages(input);
    compression(input);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(body(input));
    for certificate in Certificate::parse(input.into()).unwrap_or_default() {
        assert_eq!(Certificate::parse(certificate.to_pem().into()).unwrap(), [certificate]);
    }
    // A list of sockets that is cut short may lack the owner, but never names another.
    let [local, remote] = [1, 2].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    let [whole, part] = [input.len(), input.len() * 3 / 4]
        .map(|length| pcb_list::find_uid(&input[..length], local, remote));
    assert!(part.is_none() || part == whole);
}

/// Reads the first line as a URL and a header, and the other lines as messages. An endpoint must
/// have only loopback addresses, and a message that is changed must stay valid.
fn messages(input: &[u8]) {
    let mut lines = input.split(|byte| *byte == b'\n');
    let first = String::from_utf8_lossy(lines.next().unwrap_or_default());
    let (url, header) = first.split_once(' ').unwrap_or((&first, "a: b"));
    let endpoint = Endpoint::new(url, None, &[header.into()]).ok();
    if let Some(endpoint) = &endpoint {
        assert!(endpoint.addresses().iter().all(|address| address.ip().is_loopback()), "{url}");
        drop((endpoint.name(), endpoint.path(), endpoint.to_string()));
    }
    let mut mirrors = Mirrors::default();
    for line in lines.map(|line| as_line(line.to_vec())) {
        let Ok(message) = Envelope::read(&line) else { continue };
        assert!(Outgoing::read(&line).is_some());
        mirrors.headers(&message);
        let learnt = mirrors.learn(&message).map(String::into_bytes);
        let hidden = endpoint.as_ref().map(|it| it.hide_in_error(line.clone()).to_vec());
        for changed in learnt.iter().chain(&hidden) {
            assert!(Envelope::read(changed).is_ok(), "{}", changed.escape_ascii());
        }
    }
}

/// Checks that a body inflates to the same whatever the size of its chunks, and that the input
/// survives being compressed.
fn compression(input: &[u8]) {
    let inflate = |encoding: &str, body: &[u8], size: usize| {
        let (mut inflater, mut whole) = (Inflater::of(encoding.as_bytes()).unwrap(), Vec::new());
        for chunk in body.chunks(size) {
            inflater.feed(Bytes::copy_from_slice(chunk));
            while let Some(part) = inflater.next().ok()? {
                whole.extend_from_slice(&part);
            }
        }
        Some(whole)
    };
    let size = 16 + input.len() % 32;
    for encoding in ["gzip", "deflate"] {
        if let [Some(a), Some(b)] = [usize::MAX, size].map(|it| inflate(encoding, input, it)) {
            assert!(a == b, "{} bytes or {}", a.len(), b.len());
        }
    }
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(input).unwrap();
    assert_eq!(inflate("deflate", &encoder.finish().unwrap(), size).as_deref(), Some(input));
}

/// Reads the input as a stream of events, old or new, and as the body of a rejection.
async fn body(input: &[u8]) {
    let endpoint = Endpoint::new("http://127.0.0.1:1/a/sse?key=secret-word", None, &[]).unwrap();
    let ((mut response, _app), mut events) = (respond(input).await, Events::new(1024));
    if let Some(path) = events.address(&mut response).await.and_then(|it| endpoint.resolve(&it)) {
        assert!(path.path().starts_with('/'), "{path}");
    }
    while let Ok(Some(data)) = events.next(&mut response).await {
        let line = as_line(data);
        assert_eq!(memchr::memchr2(b'\n', b'\r', &line), Some(line.len() - 1));
    }
    let (response, _app) = respond(input).await;
    Rejection::read(response, &endpoint).await;
}

/// A response with this body from a new listener, and the app's end of its connection.
async fn respond(body: &[u8]) -> (Response, TcpStream) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let socket = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let (mut app, _) = listener.accept().await.unwrap();
    // The connection ends with a reset. Otherwise each input would hold a port for a minute.
    socket2::SockRef::from(&app).set_linger(Some(Duration::ZERO)).unwrap();
    let Ok(mut connection) = Connection::over(socket, None).await else { panic!("no connection") };
    let (length, encoding) = (body.len(), if body.starts_with(b"\x1f") { "gzip" } else { "none" });
    let head =
        format!("HTTP/1.1 200 OK\r\ncontent-length: {length}\r\ncontent-encoding: {encoding}");
    let answer = async {
        app.read_u8().await.unwrap();
        app.write_all(&[head.as_bytes(), b"\r\n\r\n", body].concat()).await.unwrap();
    };
    let (response, ()) = tokio::join!(connection.send(Request::default()), answer);
    let pool = Arc::new(Pool::default());
    pool.distrust();
    (Response::new(response.unwrap(), connection, pool, None), app)
}
