//! Undoes the compression of a body. Gangway asks for none, and some servers compress regardless.

use std::io::Write;
use std::mem;

use bytes::{Buf, Bytes};
use flate2::write::{MultiGzDecoder, ZlibDecoder};

use super::fault::Fault;

/// How many compressed bytes are inflated at once. Deflate expands by 1,032 times at most, so a
/// step gives no more than about 1 MiB.
const STEP: usize = 1024;

pub(super) struct Inflater {
    decoder: Decoder,
    unread: Bytes,
}

enum Decoder {
    Gzip(MultiGzDecoder<Vec<u8>>),
    Deflate(ZlibDecoder<Vec<u8>>),
}

impl Inflater {
    /// Makes an inflater for the `Content-Encoding` gzip or deflate. For any other value it returns
    /// `None`, and the body is read as it is, since servers put names such as `utf-8` there.
    pub(super) fn of(encoding: &[u8]) -> Option<Self> {
        let decoder = match &*encoding.trim_ascii().to_ascii_lowercase() {
            b"gzip" | b"x-gzip" => Decoder::Gzip(MultiGzDecoder::new(Vec::new())),
            b"deflate" => Decoder::Deflate(ZlibDecoder::new(Vec::new())),
            _ => return None,
        };
        Some(Self { decoder, unread: Bytes::new() })
    }

    /// Supplies the next chunk of the compressed body. Call this only after [`Self::next`] has
    /// returned `None`.
    pub(super) fn feed(&mut self, chunk: Bytes) {
        self.unread = chunk;
    }

    /// The next part of the body, or `None` if that takes more input.
    pub(super) fn next(&mut self) -> Result<Option<Bytes>, Fault> {
        while !self.unread.is_empty() {
            let step = &self.unread[..self.unread.len().min(STEP)];
            let write = |to: &mut dyn Write| to.write_all(step).and_then(|()| to.flush());
            let part = match &mut self.decoder {
                Decoder::Gzip(it) => write(it).map(|()| mem::take(it.get_mut())),
                Decoder::Deflate(it) => write(it).map(|()| mem::take(it.get_mut())),
            };
            self.unread.advance(step.len());
            match part.map_err(|_| Fault::Unreadable)? {
                part if part.is_empty() => {}
                part => return Ok(Some(part.into())),
            }
        }
        Ok(None)
    }
}
