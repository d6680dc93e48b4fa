//! The certificate that an entry for an `https` URL trusts, where the user has named none.

use std::path::Path;

use anyhow::{Context, bail};
use gangway_protocol::discovery::{Home, files};
use serde::Serialize;

use super::Request;
use super::expansion::starts_with_variable;
use super::flags::Flags;
use super::plan::Mode;
use crate::reach::http::tls::Certificate;
use crate::reach::http::transport::look_at;

/// A certificate that the app has shown, and the file in the Gangway home in which it is saved.
#[derive(Serialize)]
pub(crate) struct Pinned {
    /// The certificate's SHA-256 digest.
    pub(crate) fingerprint: String,
    pub(crate) file: String,
    /// Whether the certificate differs from one that was saved before.
    #[serde(rename = "changed")]
    pub(crate) is_changed: bool,
    #[serde(skip)]
    pem: String,
}

impl Pinned {
    pub(super) fn save(&self) -> anyhow::Result<()> {
        files::write_atomic(Path::new(&self.file), self.pem.as_bytes())
            .with_context(|| format!("The app's certificate cannot be saved as {}", self.file))
    }
}

/// Returns the request's flags, with `--ca-file` added if its URL needs that, and the certificate
/// that has to be saved in that file.
pub(super) fn find(home: &Home, request: &Request) -> anyhow::Result<(Flags, Option<Pinned>)> {
    let flags = request.flags.clone();
    let endpoint = flags.parsed.http.endpoint_of_entry()?;
    let Some(endpoint) = endpoint.filter(|it| it.tls_host().is_some()) else {
        return Ok((flags, None));
    };
    if let Some(file) = endpoint.ca_file() {
        if request.via.is_none() && !starts_with_variable(&file.to_string_lossy()) {
            Certificate::read(file)?;
        }
        return Ok((flags, None));
    } else if request.via.is_some() {
        bail!("With --via, an https URL needs --ca-file, with a path on the app's side.");
    }
    // A refresh never trusts a new certificate. That is the user's decision, and an app may refresh
    // its entries unattended.
    if request.mode == Mode::Refresh {
        return Ok((flags, None));
    }
    let path = home.app(request.app()).of_url(&endpoint.name()).certificate();
    let file = path.to_string_lossy().into_owned();
    let (saved, flags) = (Certificate::read(&path).ok(), flags.with_ca_file(file.clone()));
    let found = match look_at(&endpoint) {
        Ok(found) => found.context("The app has shown no certificate.")?,
        Err(failure) if failure.is_closed_url() && saved.is_some() => return Ok((flags, None)),
        Err(failure) => bail!(
            "Nothing was changed, since the app's certificate cannot be read: {failure} Or name \
             the certificate with --ca-file."
        ),
    };
    let is_changed = saved.is_some_and(|all| !all.contains(&found));
    Ok((
        flags,
        Some(Pinned { fingerprint: found.fingerprint(), file, is_changed, pem: found.to_pem() }),
    ))
}
