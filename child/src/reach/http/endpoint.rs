//! Where an app serves MCP, and what it wants with each request.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use gangway_protocol::Name;
use gangway_protocol::wire::envelope::Envelope;
use gangway_protocol::wire::text;
use hyper::Uri;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::uri::PathAndQuery;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The headers that frame a request, which the user cannot set.
const OWN_HEADERS: [&str; 8] = [
    "accept",
    "connection",
    "content-length",
    "content-type",
    "last-event-id",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
];

/// The shortest value that is hidden as a secret. Hiding a shorter one would garble the words
/// around it.
const MIN_SECRET: usize = 4;

/// The URL of an app on HTTP, and the headers to send there. It displays as the URL without its
/// query, which may hold a token.
pub(crate) struct Endpoint {
    url: Uri,
    addresses: Vec<SocketAddr>,
    headers: HeaderMap,
    /// The variable that should hold a token, if it holds none that can be used.
    missing_token: Option<String>,
    ca_file: Option<PathBuf>,
}

/// A mistake in the flags for an app on HTTP. No message quotes a header's value or a query, since
/// those may be secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EndpointError {
    #[error("--url is not a URL; it looks like http://127.0.0.1:3845/mcp")]
    NotAUrl,
    #[error("--url must be http or https to localhost, 127.0.0.1 or [::1], and {0} is not")]
    NotLoopback(String),
    #[error("--url cannot hold a user name or a password; use --bearer-env or --header")]
    Credentials,
    #[error("--header must look like 'Name: value', on one line")]
    BadHeader,
    #[error("--header cannot set {0}, which gangway sets itself")]
    OwnHeader(HeaderName),
    #[error("--bearer-env takes the name of a variable, not the token itself")]
    BadVariable,
    #[error("--header-env must look like Name=VAR, where VAR is the name of a variable")]
    BadHeaderEnv,
    /// The variable of this flag is not set. The message names only the flag, since the user may
    /// have given the secret itself in place of a variable's name.
    #[error("the variable of {0} is not set; set it, for a client in the \"env\" of its entry")]
    Unset(String),
}

impl Endpoint {
    /// Checks the URL and the headers, and reads the token from the variable that `bearer_env`
    /// names.
    pub(crate) fn new(
        url: &str,
        bearer_env: Option<&str>,
        header_lines: &[String],
    ) -> Result<Self, EndpointError> {
        let url: Uri = url.trim().parse().map_err(|_| EndpointError::NotAUrl)?;
        let addresses = addresses_of(&url)?;
        let mut headers = HeaderMap::new();
        for line in header_lines {
            let (name, value) = read_header(line)?;
            headers.append(name, value);
        }
        let host = url.authority().and_then(|it| it.as_str().parse().ok());
        headers.entry(header::HOST).or_insert(host.ok_or(EndpointError::NotAUrl)?);
        let mut missing_token = None;
        if let Some(variable) = bearer_env {
            match read_token(variable)? {
                Some(token) => drop(headers.insert(header::AUTHORIZATION, token)),
                // A name with lower-case letters may be the token itself, so it is not shown.
                None if variable.contains(char::is_lowercase) => missing_token = Some("…".into()),
                None => missing_token = Some(variable.to_owned()),
            }
        }
        Ok(Self { url, addresses, headers, missing_token, ca_file: None })
    }

    pub(crate) fn with_ca_file(self, ca_file: Option<PathBuf>) -> Self {
        Self { ca_file, ..self }
    }

    pub(crate) fn ca_file(&self) -> Option<&Path> {
        self.ca_file.as_deref()
    }

    /// The name in the app's certificate, if the URL is `https`.
    pub(crate) fn tls_host(&self) -> Option<&str> {
        let host = self.url.host().filter(|_| self.url.scheme_str() == Some("https"))?;
        Some(host.trim_matches(['[', ']']))
    }

    /// The instance name that is made up for this URL. It keeps the URL's catalog apart from the
    /// others.
    pub(crate) fn name(&self) -> Name {
        let digest = Sha256::digest(self.url.to_string());
        let name = format!("url-{}", hex::encode(&digest[..4])).parse();
        name.unwrap_or_else(|_| Name::default_instance())
    }

    pub(super) fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    pub(super) fn path(&self) -> PathAndQuery {
        self.url.path_and_query().cloned().unwrap_or_else(|| PathAndQuery::from_static("/"))
    }

    pub(super) fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// Whether a request holds a token, a header of the user's or a query.
    pub(super) fn has_secret(&self) -> bool {
        self.url.query().is_some() || self.headers.keys().any(|name| name != header::HOST)
    }

    pub(super) fn missing_token(&self) -> Option<&str> {
        self.missing_token.as_deref()
    }

    /// Whether a redirect leads to another path of the same server.
    pub(super) fn is_same_server(&self, to: &Uri) -> bool {
        match to.authority() {
            None => to.path().starts_with('/') && !to.path().starts_with("//"),
            Some(_) => {
                addresses_of(to).is_ok_and(|all| all.iter().any(|it| self.addresses.contains(it)))
            }
        }
    }

    /// Resolves an address that the app has given to a path on its server. Returns `None` if the
    /// address leads to another server. It may be relative to the URL, as `?sessionId=1` and
    /// `messages` are.
    pub(super) fn resolve(&self, address: &str) -> Option<PathAndQuery> {
        let path = self.url.path();
        let has_scheme = address.split(['/', '?']).next().is_some_and(|it| it.ends_with(':'));
        let whole = match address.as_bytes().first() {
            _ if has_scheme => address.to_owned(),
            Some(b'/') => address.to_owned(),
            None | Some(b'?') => format!("{path}{address}"),
            Some(_) => {
                let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                format!("{folder}/{}", address.trim_start_matches("./"))
            }
        };
        let to = whole.parse().ok().filter(|to| self.is_same_server(to))?;
        to.path_and_query().cloned()
    }

    /// Takes the user's secrets out of each string in the `error` of a reply. Any part of the error
    /// that is too large to search is left out.
    pub(super) fn hide_in_error(&self, line: Bytes) -> Bytes {
        let changed = Envelope::read(&line).ok().and_then(|reply| {
            let raw = reply.fields.error?;
            let error = text::to_value(raw);
            let mut hidden = error.clone();
            self.hide_in(&mut hidden);
            let is_changed = hidden != error || !text::fits_tree(raw);
            is_changed.then(|| text::replace(reply.text, raw, &hidden.to_string()))
        });
        changed.map_or(line, Bytes::from)
    }

    pub(super) fn hide_in_json(&self, mut value: Value) -> String {
        self.hide_in(&mut value);
        self.hide(&value.to_string())
    }

    fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(words) => *words = self.hide(words),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.hide_in(member)),
            _ => {}
        }
    }

    /// Takes the user's secrets out of a text of the app's, which may quote a request.
    pub(super) fn hide(&self, text: &str) -> String {
        let given = self.headers.iter().filter(|(name, _)| *name != header::HOST);
        let values = given.filter_map(|(_, value)| str::from_utf8(value.as_bytes()).ok());
        let queries = self.url.query().into_iter().flat_map(|query| query.split('&'));
        // The app may quote only the last word of `Bearer …` or `key=…`, so that word is hidden
        // too.
        let last_word = |value: &'_ str| value.rsplit_once([' ', '=']).map(|it| it.1.to_owned());
        let secrets = values.chain(queries).flat_map(|it| [Some(it.to_owned()), last_word(it)]);
        let secrets = secrets.flatten().filter(|secret| secret.len() >= MIN_SECRET);
        secrets.fold(text.to_owned(), |text, secret| text.replace(&secret, "<hidden>"))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let authority = self.url.authority().map_or("", |it| it.as_str());
        write!(f, "{}://{authority}{}", self.url.scheme_str().unwrap_or_default(), self.url.path())
    }
}

/// The loopback addresses that `url` stands for. No host name is looked up, so that nothing can
/// lead off the loopback.
fn addresses_of(url: &Uri) -> Result<Vec<SocketAddr>, EndpointError> {
    let (scheme, authority) =
        url.scheme_str().zip(url.authority()).ok_or(EndpointError::NotAUrl)?;
    if authority.as_str().contains('@') {
        return Err(EndpointError::Credentials);
    }
    let host = authority.host();
    let port = match &authority.as_str()[host.len()..] {
        "" if scheme == "https" => 443,
        "" => 80,
        _ => authority.port_u16().filter(|port| *port != 0).ok_or(EndpointError::NotAUrl)?,
    };
    let ips: Vec<IpAddr> = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        _ if !matches!(scheme, "http" | "https") => Vec::new(),
        Ok(ip) if ip.is_loopback() => vec![ip],
        _ if host.eq_ignore_ascii_case("localhost") => {
            vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        }
        _ => Vec::new(),
    };
    if ips.is_empty() {
        return Err(EndpointError::NotLoopback(format!("{scheme}://{host}")));
    }
    Ok(ips.into_iter().map(|ip| (ip, port).into()).collect())
}

fn read_header(line: &str) -> Result<(HeaderName, HeaderValue), EndpointError> {
    let read = line.split_once(':').and_then(|(name, value)| {
        let value = HeaderValue::from_bytes(value.trim().as_bytes()).ok()?;
        Some((name.trim().parse::<HeaderName>().ok()?, value))
    });
    match read.ok_or(EndpointError::BadHeader)? {
        (name, _) if OWN_HEADERS.contains(&name.as_str()) => Err(EndpointError::OwnHeader(name)),
        header => Ok(header),
    }
}

fn read_token(variable: &str) -> Result<Option<HeaderValue>, EndpointError> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if !variable.starts_with(|c: char| !c.is_ascii_digit()) || !variable.chars().all(is_plain) {
        return Err(EndpointError::BadVariable);
    }
    let token = std::env::var(variable).unwrap_or_default();
    let token = token.trim().strip_prefix("Bearer ").unwrap_or(token.trim());
    Ok(format!("Bearer {token}").parse().ok().filter(|_| !token.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_http_to_the_loopback_is_an_endpoint() {
        for url in ["http://127.0.0.1:1/mcp", "https://[::1]:1", " http://LOCALHOST/a?b "] {
            assert!(Endpoint::new(url, None, &[]).is_ok(), "{url}");
        }
        for url in [
            "ws://localhost/mcp",
            "https://example.invalid/mcp",
            "http://192.0.2.1/mcp",
            "http://0.0.0.0:1/mcp",
            "http://localhost.example/mcp",
            "http://localhost@example.invalid/",
            "http://a:b@localhost/",
            "http://localhost:65536/",
            "localhost:3845/mcp",
            "/mcp",
        ] {
            assert!(Endpoint::new(url, None, &[]).is_err(), "{url}");
        }
    }

    #[test]
    fn the_address_in_an_old_stream_may_be_relative() {
        let endpoint = Endpoint::new("http://localhost:7/a/sse?key=1", None, &[]).unwrap();
        for (address, path) in [
            ("?s=1", Some("/a/sse?s=1")),
            ("messages?s=http://b", Some("/a/messages?s=http://b")),
            ("/messages/?s=1", Some("/messages/?s=1")),
            ("http://127.0.0.1:7/m?s=1", Some("/m?s=1")),
            ("http://localhost:8/m", None),
            ("//localhost:8/m", None),
        ] {
            assert_eq!(endpoint.resolve(address).as_ref().map(PathAndQuery::as_str), path);
        }
    }

    #[test]
    fn a_redirect_stays_with_the_server() {
        let endpoint = Endpoint::new("http://localhost:7/mcp", None, &[]).unwrap();
        let follows = |to: &str| endpoint.is_same_server(&to.parse().unwrap());
        assert!(["/mcp/", "http://127.0.0.1:7/mcp/"].into_iter().all(follows));
        assert!(
            !["http://localhost:8/", "http://example.invalid:7/", "//a/b"].into_iter().any(follows)
        );
    }
}
