//! TLS to an app on `https`. Only the certificates in one file are trusted. Nothing here runs for
//! an app without `https`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gangway_protocol::discovery::files;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{Resumption, WebPkiServerVerifier};
use tokio_rustls::rustls::crypto::{self, CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, OtherError, RootCertStore,
    SignatureScheme,
};

const MAX_FILE: u64 = 4 * 1024 * 1024;

/// The first byte of a certificate in DER.
const DER_SEQUENCE: u8 = 0x30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Certificate(CertificateDer<'static>);

/// Why no TLS connection could be made. `Display` gives a clause about the app.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TlsError {
    #[error("the file of --ca-file, {}, cannot be used: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
    #[error(transparent)]
    Untrusted(Untrusted),
    #[error("the TLS handshake with it fails ({0})")]
    Handshake(io::Error),
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("its certificate (SHA-256 {}) {why}, so nothing was sent", found.fingerprint())]
pub(crate) struct Untrusted {
    pub(crate) found: Certificate,
    why: String,
}

pub(super) struct Tls(TlsConnector);

#[derive(Debug)]
struct Verifier {
    file: Option<PathBuf>,
    trusted: Vec<CertificateDer<'static>>,
    /// The verifier for a certificate that one of the trusted certificates has issued.
    issued: Option<Arc<WebPkiServerVerifier>>,
    provider: Arc<CryptoProvider>,
}

impl Certificate {
    /// The SHA-256 fingerprint, in the form that OpenSSL and browsers show.
    pub(crate) fn fingerprint(&self) -> String {
        Sha256::digest(&self.0).iter().map(|it| format!("{it:02X}")).collect::<Vec<_>>().join(":")
    }

    pub(crate) fn to_pem(&self) -> String {
        let lines: Vec<_> = self.0.chunks(48).map(|part| BASE64_STANDARD.encode(part)).collect();
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
    }

    /// The certificates in a file, in PEM or DER.
    pub(crate) fn read(path: &Path) -> Result<Vec<Self>, TlsError> {
        let read = || {
            let mut content = Vec::new();
            files::open_regular(path)?.take(MAX_FILE).read_to_end(&mut content)?;
            Self::parse(content)
        };
        read().map_err(|error| TlsError::File(path.into(), error))
    }

    pub(super) fn parse(content: Vec<u8>) -> io::Result<Vec<Self>> {
        let all = CertificateDer::pem_slice_iter(&content).collect::<Result<Vec<_>, _>>();
        match all.map_err(io::Error::other)? {
            all if !all.is_empty() => Ok(all.into_iter().map(Self).collect()),
            _ if content.first() == Some(&DER_SEQUENCE) => Ok(vec![Self(content.into())]),
            _ => Err(io::Error::other("it holds no certificate")),
        }
    }
}

impl Tls {
    /// Makes TLS settings that trust the certificates in `file`. Without a file, no certificate is
    /// trusted.
    pub(super) fn trusting(file: Option<&Path>) -> Result<Self, TlsError> {
        let trusted = file.map(Certificate::read).transpose()?.unwrap_or_default();
        let trusted: Vec<_> = trusted.into_iter().map(|it| it.0).collect();
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, which loopback can spare"
        )]
        let provider = Arc::new(ring::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let issued = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
        let (file, issued) = (file.map(PathBuf::from), issued.build().ok());
        let verifier = Verifier { file, trusted, issued, provider: provider.clone() };
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| TlsError::Handshake(io::Error::other(error)))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        // Resumption is off, since a resumed connection shows no certificate to check.
        config.resumption = Resumption::disabled();
        Ok(Self(Arc::new(config).into()))
    }

    pub(super) async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        host: &str,
        socket: S,
    ) -> Result<Encrypted<S>, TlsError> {
        let name = ServerName::try_from(host.to_owned());
        let name = name.map_err(|error| TlsError::Handshake(io::Error::other(error)))?;
        self.0.connect(name, socket).await.map(Encrypted).map_err(|error| {
            untrusted_in(&error).map_or(TlsError::Handshake(error), TlsError::Untrusted)
        })
    }
}

fn untrusted_in(error: &io::Error) -> Option<Untrusted> {
    match error.get_ref()?.downcast_ref()? {
        rustls::Error::InvalidCertificate(CertificateError::Other(OtherError(cause))) => {
            cause.downcast_ref().cloned()
        }
        _ => None,
    }
}

impl ServerCertVerifier for Verifier {
    /// Accepts a certificate that is in the file, or that one in the file has issued.
    ///
    /// A certificate that is itself in the file is not checked for its chain, name or date. Apps
    /// sign their own certificates and often mark them as an authority's, which a check of the
    /// chain would refuse.
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.trusted.iter().any(|it| it == shown) {
            return Ok(ServerCertVerified::assertion());
        }
        let check = |it: &Arc<WebPkiServerVerifier>| {
            it.verify_server_cert(shown, intermediates, name, ocsp, now)
        };
        let why = match (self.issued.as_ref().map(check), &self.file) {
            (Some(Ok(verified)), _) => return Ok(verified),
            (_, None) => "is not trusted yet".into(),
            (
                Some(Err(rustls::Error::InvalidCertificate(
                    error @ (CertificateError::ExpiredContext { .. }
                    | CertificateError::NotValidForNameContext { .. }),
                ))),
                Some(file),
            ) => format!("is not valid for {} ({error})", file.display()),
            (_, Some(file)) => format!("is not the one that {} trusts", file.display()),
        };
        let untrusted = Untrusted { found: Certificate(shown.clone().into_owned()), why };
        Err(CertificateError::Other(OtherError(Arc::new(untrusted))).into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, shown, signed, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, shown, signed, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

/// A TLS stream that may end without TLS's closing message, as those of Python's servers do. That
/// is safe, since a message that is cut short is not valid JSON, and so is never taken for a whole
/// one.
pub(super) struct Encrypted<S>(TlsStream<S>);

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Encrypted<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer).map(|read| match read {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            other => other,
        })
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Encrypted<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
