//! The handshake test vectors in docs/protocol.md.

use gangway_protocol::link::Token;
use gangway_protocol::link::handshake::{Hello, Nonce, Role, read_welcome};
use serde_json::Value;

const PAGE: &str = include_str!("../../../docs/protocol.md");

#[test]
fn the_documented_exchange_is_what_both_ends_say() {
    let section = PAGE.split("### Test vectors").nth(1).unwrap();
    let input = |name: &str| {
        section.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().to_owned()
    };
    let nonce = |name| Nonce::try_from(input(name)).unwrap();
    let (token, port) = (Token::from(input("token ")), input("port ").parse().unwrap());
    let documented: Vec<_> = section.lines().filter(|line| line.starts_with('{')).take(4).collect();

    let hello = Hello::new(&token, Role::External, nonce("child nonce "));
    let read = Hello::read(documented[0].as_bytes()).unwrap();
    let (challenge, check) = read.challenge(&token, port, nonce("bridge nonce "));
    let proof = hello.answer(&token, port, documented[1].as_bytes()).unwrap();
    let welcome = check.unwrap().verify(documented[2].as_bytes()).unwrap();
    read_welcome(documented[3].as_bytes()).unwrap();

    let parse = |line: &[u8]| serde_json::from_slice::<Value>(line).unwrap();
    for (ours, documented) in [hello.to_line(), challenge, proof, welcome].iter().zip(documented) {
        assert_eq!(parse(ours), parse(documented.as_bytes()));
    }
}
