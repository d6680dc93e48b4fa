//! The fuzzer's checks for HTTP. The input's first line is read as a URL and a header, and the
//! other lines as messages. An endpoint must have only loopback addresses, and a message that is
//! changed must stay valid.

use gangway_protocol::wire::envelope::Envelope;

use super::body::as_line;
use super::endpoint::Endpoint;
use super::mirrors::Mirrors;
use super::outgoing::Outgoing;

pub(crate) fn run(input: &[u8]) {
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
