//! The discovery record.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::files;
use crate::link::token::Token;
use crate::wire::{json, text};

const VERSION: u64 = 1;
const MAX_BYTES: usize = 1024 * 1024;

/// Where a running instance listens, and the token for external children.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The format version.
    pub version: u64,
    /// A loopback address, as a literal.
    pub host: String,
    /// The port that the bridge listens on.
    pub port: u16,
    /// The external token.
    pub token: Token,
    /// The bridge's process id. It is for display and is never signalled.
    #[serde(default, deserialize_with = "null_as_default")]
    pub pid: u32,
    /// What messages call the app.
    #[serde(default, deserialize_with = "null_as_default")]
    pub title: String,
    /// The folders that this instance has open.
    #[serde(default, deserialize_with = "null_as_default")]
    pub workspaces: Vec<PathBuf>,
    /// Whether the workspaces may change while the bridge runs. If so, each child tells the bridge
    /// which workspace it works in, with `gangway/binding`.
    #[serde(default, rename = "takesBinding", skip_serializing_if = "std::ops::Not::not")]
    pub takes_binding: bool,
    /// The mode that external clients get, or `per_client`. It is for display.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
}

/// Why a file under the home cannot be used. No variant quotes the file's content.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// There is no such file.
    #[error("it is missing")]
    Missing,
    /// It cannot be read, or is not to be trusted.
    #[error("{0}")]
    Unreadable(io::Error),
    /// It is cut short or not in the right form.
    #[error("it is damaged or half-written ({0})")]
    Damaged(String),
    /// A later release wrote it.
    #[error("it has version {0}, which is newer than this gangway reads ({VERSION})")]
    Newer(u64),
    /// Its host is not on this machine.
    #[error("its host is not a loopback address such as 127.0.0.1")]
    NotLoopback,
}

impl Record {
    /// The record of a bridge in this process.
    pub fn new(port: u16, token: Token, title: String, workspaces: Vec<PathBuf>) -> Self {
        let host = Ipv4Addr::LOCALHOST.to_string();
        Self {
            version: VERSION,
            host,
            port,
            token,
            pid: std::process::id(),
            title,
            workspaces,
            takes_binding: false,
            mode: None,
        }
    }

    /// Reads and checks a record.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let record: Self = read_versioned(path)?;
        record.address()?;
        if record.port == 0 || record.token.expose().is_empty() {
            return Err(ReadError::Damaged("its port or token is empty".into()));
        }
        Ok(record)
    }

    /// Publishes the record in one step.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        write_json(path, self)
    }

    /// The address to dial.
    pub fn address(&self) -> Result<SocketAddr, ReadError> {
        let host = self.host.parse().ok().filter(IpAddr::is_loopback);
        Ok(SocketAddr::new(host.ok_or(ReadError::NotLoopback)?, self.port))
    }
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut content = serde_json::to_vec_pretty(value)?;
    content.push(b'\n');
    files::write_atomic(path, &content)
}

/// Reads a JSON file, and checks its `version` before its other fields.
pub(super) fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T, ReadError> {
    let content = files::read_trusted(path, MAX_BYTES).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => ReadError::Missing,
        _ => ReadError::Unreadable(error),
    })?;
    let content = text::without_bom(&content);
    let whole: &RawValue =
        serde_json::from_slice(content).map_err(|error| ReadError::Damaged(error.to_string()))?;
    let version = json::member(whole.get(), "version").unwrap_or("null");
    match version.parse().ok() {
        Some(VERSION) => serde_json::from_str(&text::with_whole_characters(whole.get()))
            .map_err(describe_field_error),
        Some(newer) if newer > VERSION => Err(ReadError::Newer(newer)),
        _ if version == "null" => Err(ReadError::Damaged("it has no version number".into())),
        _ => {
            Err(ReadError::Damaged(format!("its version is not a whole number such as {VERSION}")))
        }
    }
}

/// Reads null as the type's default. Bridges in other languages write null for a value that they
/// lack, as Go does for an empty list.
fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    value: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(value)?.unwrap_or_default())
}

/// Describes a bad field without its value. serde's own message quotes a value of the wrong type,
/// and that value could be the token.
fn describe_field_error(error: serde_json::Error) -> ReadError {
    let text = error.to_string();
    if text.starts_with("missing field") || text.starts_with("duplicate field") {
        return ReadError::Damaged(text);
    }
    let expected = text.rsplit_once(", expected ").map_or("another value", |(_, rest)| rest);
    ReadError::Damaged(format!("expected {expected}"))
}
