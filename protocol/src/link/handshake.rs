//! The mutual challenge and response that opens a link, without I/O.
//!
//! ```text
//! child  → gangway/hello      versions, role, key id, nonce
//! bridge → gangway/challenge  version, nonce, the bridge's proof
//! child  → gangway/proof      the child's proof
//! bridge → gangway/welcome
//! ```

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::Sha256;

use super::token::{self, Token};
use crate::wire::envelope::{Envelope, Kind};
use crate::wire::message;

/// The version of the link protocol.
pub const VERSION: u32 = 1;

/// The two kinds of child that can connect to a bridge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A child that the app sets up for its own agent, with a token of its own.
    Managed,
    /// A child that an MCP client starts from its config, and that takes its token from the
    /// discovery record.
    External,
}

impl Role {
    /// The role's name as it appears in JSON: `managed` or `external`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Managed => "managed",
            Self::External => "external",
        }
    }
}

/// Why a handshake failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The line is not the message that was due.
    #[error("it does not speak Gangway's handshake")]
    Unexpected,
    /// The peer's proof is wrong.
    #[error("it could not prove that it knows the token")]
    BadProof,
    /// The two ends have no version in common. Holds the peer's versions.
    #[error("it speaks link versions {0:?}, and this build speaks {VERSION}")]
    Version(Vec<u32>),
}

/// 256 bits that are used once, as 64 lower-case hex digits.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Nonce(String);

impl Nonce {
    /// A fresh nonce.
    pub fn generate() -> Self {
        Self(token::random_hex())
    }

    /// The hex digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Nonce {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        let is_hex = text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        (is_hex && text.len() == 64).then_some(Self(text)).ok_or(Error::Unexpected)
    }
}

/// The public name of a token, by which a bridge finds the grant. It does not reveal the token.
pub fn key_id(token: &Token) -> String {
    hex::encode(&mac(token, "gangway key id").finalize().into_bytes()[..16])
}

/// The child's first message.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hello {
    /// The link versions that the child speaks.
    pub versions: Vec<u32>,
    /// The kind of child that it claims to be.
    pub role: Role,
    /// The [`key_id`] of its token.
    pub key: String,
    nonce: Nonce,
}

impl Hello {
    /// The hello of a child that holds `token`.
    pub fn new(token: &Token, role: Role, nonce: Nonce) -> Self {
        Self { versions: vec![VERSION], role, key: key_id(token), nonce }
    }

    /// The line that the child sends.
    pub fn to_line(&self) -> Bytes {
        message::notification("gangway/hello", json!(self))
    }

    /// Bridge: reads a child's first line.
    pub fn read(line: &[u8]) -> Result<Self, Error> {
        read(line, "gangway/hello")
    }

    /// Bridge: the line to answer with, and the check for the child's next line.
    ///
    /// With no version in common, the line is a refusal and the check is an error.
    pub fn challenge(
        &self,
        token: &Token,
        port: u16,
        nonce: Nonce,
    ) -> (Bytes, Result<ProofCheck, Error>) {
        if !self.versions.contains(&VERSION) {
            let refusal = message::notification("gangway/refused", json!({"versions": [VERSION]}));
            return (refusal, Err(Error::Version(self.versions.clone())));
        }
        let check = ProofCheck(self.proof(token, "child", port, &nonce));
        let proof = hex::encode(self.proof(token, "bridge", port, &nonce).finalize().into_bytes());
        let challenge = Challenge { version: VERSION, nonce, proof };
        (message::notification("gangway/challenge", json!(challenge)), Ok(check))
    }

    /// Child: checks the bridge's first line and returns the line to answer with.
    pub fn answer(&self, token: &Token, port: u16, line: &[u8]) -> Result<Bytes, Error> {
        if let Ok(Refused { versions }) = read(line, "gangway/refused") {
            return Err(Error::Version(versions));
        }
        let Challenge { version, nonce, proof } = read(line, "gangway/challenge")?;
        if version != VERSION {
            return Err(Error::Version(vec![version]));
        }
        verify(self.proof(token, "bridge", port, &nonce), &proof)?;
        let proof = hex::encode(self.proof(token, "child", port, &nonce).finalize().into_bytes());
        Ok(message::notification("gangway/proof", json!(Proof { proof })))
    }

    /// The proof that `speaker` knows the token. It covers the speaker, so that a proof cannot be
    /// sent back to its sender. It covers the port, so that a stranger on a stale port cannot relay
    /// the exchange to the real bridge.
    fn proof(&self, token: &Token, speaker: &str, port: u16, bridge: &Nonce) -> Hmac<Sha256> {
        let (role, child, bridge) = (self.role.as_str(), self.nonce.as_str(), bridge.as_str());
        mac(token, &format!("gangway {VERSION} {speaker} {role} {port} {child} {bridge}"))
    }
}

/// Bridge: what the child has to prove.
pub struct ProofCheck(Hmac<Sha256>);

impl ProofCheck {
    /// Checks the child's second line and returns the welcome to send.
    pub fn verify(self, line: &[u8]) -> Result<Bytes, Error> {
        let Proof { proof } = read(line, "gangway/proof")?;
        verify(self.0, &proof)?;
        Ok(message::notification("gangway/welcome", "{}"))
    }
}

/// Child: checks the bridge's second line.
pub fn read_welcome(line: &[u8]) -> Result<(), Error> {
    read::<serde::de::IgnoredAny>(line, "gangway/welcome").map(drop)
}

#[derive(Serialize, Deserialize)]
struct Challenge {
    version: u32,
    nonce: Nonce,
    proof: String,
}

#[derive(Serialize, Deserialize)]
struct Proof {
    proof: String,
}

#[derive(Deserialize)]
struct Refused {
    versions: Vec<u32>,
}

fn read<T: DeserializeOwned>(line: &[u8], method: &str) -> Result<T, Error> {
    let envelope = Envelope::read(line).map_err(|_| Error::Unexpected)?;
    if envelope.kind != Kind::Notification(method.into()) {
        return Err(Error::Unexpected);
    }
    serde_json::from_str(envelope.fields.params.unwrap_or("{}")).map_err(|_| Error::Unexpected)
}

fn mac(token: &Token, text: &str) -> Hmac<Sha256> {
    Hmac::new_from_slice(token.expose().as_bytes())
        .map(|mac: Hmac<Sha256>| mac.chain_update(text))
        .expect("HMAC takes a key of any length")
}

/// Compares in constant time.
fn verify(expected: Hmac<Sha256>, proof: &str) -> Result<(), Error> {
    let proof = hex::decode(proof).map_err(|_| Error::BadProof)?;
    expected.verify_slice(&proof).map_err(|_| Error::BadProof)
}
