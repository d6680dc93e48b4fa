//! The flags by which a command reaches an app on HTTP.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use crate::reach::http::endpoint::{Endpoint, EndpointError};
use crate::url_secrets::with_queries;

pub(crate) const URL: &str = "url";
const BEARER_ENV: &str = "bearer-env";
pub(crate) const CA_FILE: &str = "ca-file";
pub(crate) const HEADER: &str = "header";
pub(crate) const HEADER_ENV: &str = "header-env";
pub(crate) const QUERY_ENV: &str = "query-env";

/// The name of the header that a flag sets, in lower case. The value may be quoted for a shell.
pub(crate) fn header_set_by(flag: &str, value: &str) -> Option<String> {
    let name = match flag {
        BEARER_ENV => "authorization",
        HEADER => value.split_once(':')?.0,
        HEADER_ENV => value.split_once('=')?.0,
        _ => return None,
    };
    Some(name.trim_matches(['\'', '"', ' ']).to_ascii_lowercase())
}

// The values are checked after clap, whose errors would quote a secret.
#[derive(Args, Clone, Debug, Default, PartialEq)]
pub(crate) struct UrlArgs {
    /// Reach an app that serves MCP at this http or https URL on the loopback
    #[arg(long = URL, value_name = "URL")]
    url: Option<String>,
    /// Send the token in this variable as "Authorization: Bearer"
    #[arg(long = BEARER_ENV, value_name = "VAR", requires = URL)]
    bearer_env: Option<String>,
    /// For https, trust the certificate in this file: the app's own, or its issuer's
    #[arg(long = CA_FILE, value_name = "FILE", value_hint = ValueHint::AnyPath, requires = URL)]
    ca_file: Option<String>,
    /// Send this header, as 'Name: value'; may be repeated
    #[arg(long = HEADER, value_name = "HEADER", requires = URL)]
    header: Vec<String>,
    /// Send this header, with the value in this variable; may be repeated
    #[arg(long = HEADER_ENV, value_name = "NAME=VAR", requires = URL)]
    header_env: Vec<String>,
    /// Add the text in this variable, such as key=value, to the URL's query; may be repeated
    #[arg(long = QUERY_ENV, value_name = "VAR", requires = URL)]
    query_env: Vec<String>,
}

impl UrlArgs {
    /// The endpoint that these flags name, if any. This reads the environment variables that they
    /// name.
    pub(crate) fn endpoint(&self) -> Result<Option<Endpoint>, EndpointError> {
        self.endpoint_with(|variable| std::env::var(variable).ok())
    }

    /// Checks the flags for use in a client's config entry. Their variables need not be set, since
    /// they are set only when the client starts that entry.
    pub(crate) fn check(&self) -> Result<(), EndpointError> {
        self.endpoint_of_entry().map(drop)
    }

    /// The endpoint that these flags name, where a variable that is not set counts as empty.
    pub(crate) fn endpoint_of_entry(&self) -> Result<Option<Endpoint>, EndpointError> {
        self.endpoint_with(|variable| Some(std::env::var(variable).unwrap_or_default()))
    }

    /// The same flags for another path of the URL.
    pub(crate) fn with_path(&self, path: &str) -> Option<Self> {
        let url = self.url.as_ref()?.trim();
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let origin = base.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
        Some(Self { url: Some(format!("{origin}{path}{query}")), ..self.clone() })
    }

    pub(crate) fn with_ca_file(&self, file: String) -> Self {
        Self { ca_file: Some(file), ..self.clone() }
    }

    /// The environment variables that these flags name.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        let of_headers = self.header_env.iter().filter_map(|pair| Some(pair.split_once('=')?.1));
        self.bearer_env.iter().chain(&self.query_env).map(String::as_str).chain(of_headers)
    }

    fn endpoint_with(
        &self,
        read: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Endpoint>, EndpointError> {
        let Some(url) = &self.url else { return Ok(None) };
        let read = |flag: String, variable| read(variable).ok_or(EndpointError::Unset(flag));
        let queries = self.query_env.iter().map(|it| read(format!("--{QUERY_ENV}"), it));
        let url = with_queries(url.trim(), &queries.collect::<Result<Vec<_>, _>>()?);
        let mut headers = self.header.clone();
        for pair in &self.header_env {
            let parts = pair.split_once('=').filter(|(name, _)| !name.contains(':'));
            let (name, variable) = parts.ok_or(EndpointError::BadHeaderEnv)?;
            headers.push(format!("{name}: {}", read(format!("--{HEADER_ENV} {name}"), variable)?));
        }
        let endpoint = Endpoint::new(&url, self.bearer_env.as_deref(), &headers)?;
        Ok(Some(endpoint.with_ca_file(self.ca_file.as_ref().map(PathBuf::from))))
    }

    pub(crate) fn is_given(&self) -> bool {
        self.url.is_some()
    }

    /// Each flag that is given, with its value.
    pub(crate) fn values(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let single = [(URL, &self.url), (BEARER_ENV, &self.bearer_env), (CA_FILE, &self.ca_file)];
        let single = single.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        let lists =
            [(HEADER, &self.header), (HEADER_ENV, &self.header_env), (QUERY_ENV, &self.query_env)];
        single.chain(lists.into_iter().flat_map(|(flag, all)| all.iter().map(move |it| (flag, it))))
    }
}
