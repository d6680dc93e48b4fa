//! Which configs `--client` and `--config` ask for.

use std::path::{Path, PathBuf};

use super::client::Client;
use super::clients::{self, CLIENTS, OTHER};
use super::yaml::{YAML_CLIENTS, YamlClient};
use crate::nearest::is_slip;

pub(crate) enum Selection {
    /// The own config of every client that is found.
    Detected,
    /// The own configs of these clients, found or not. A name may be one that is not in the table.
    Named(Vec<String>),
    /// One file, in the form of this client, or else of the client that it seems to belong to.
    File { path: PathBuf, client: Option<&'static Client> },
}

/// Why the flags select nothing that can be changed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SelectionError {
    #[error("--config names one file, so it takes at most one --client")]
    SeveralClients,
    #[error("--config takes JSON or TOML; --client goose or hermes alone prints the YAML to paste")]
    Yaml,
    #[error("there is no client {name:?}; did you mean {}?", similar.join(" or "))]
    Misspelt { name: String, similar: Vec<&'static str> },
    #[error("the form of {0:?} is not known; use a client that --help names, or other")]
    UnknownForm(String),
    #[error("{0} does not read a file of this format; check --config and --client")]
    WrongFormat(&'static str),
}

impl Selection {
    pub(crate) fn new(names: Vec<String>, file: Option<PathBuf>) -> Result<Self, SelectionError> {
        if file.is_some() && names.len() > 1 {
            return Err(SelectionError::SeveralClients);
        }
        if file.as_ref().is_some_and(|path| has_extension(path, &["yaml", "yml"])) {
            return Err(SelectionError::Yaml);
        }
        for name in names.iter().filter(|name| clients::named(name).is_none()) {
            let similar = resembling(name);
            if YamlClient::named(name).is_some() {
                if file.is_some() {
                    return Err(SelectionError::Yaml);
                }
            } else if !similar.is_empty() {
                return Err(SelectionError::Misspelt { name: name.clone(), similar });
            } else if file.is_some() && name != OTHER.name {
                return Err(SelectionError::UnknownForm(name.clone()));
            }
        }
        Ok(match file {
            Some(path) => {
                let client = names.first().map(|name| clients::named(name).unwrap_or(&OTHER));
                if let Some(client) = client.filter(|client| is_of_another_format(&path, client)) {
                    return Err(SelectionError::WrongFormat(client.title));
                }
                Self::File { path, client }
            }
            None if names.is_empty() => Self::Detected,
            None => Self::Named(names),
        })
    }
}

/// The values that `--client` knows.
pub(crate) fn client_names() -> impl Iterator<Item = &'static str> {
    CLIENTS.iter().map(|client| client.name).chain(YAML_CLIENTS.iter().map(|client| client.name))
}

pub(super) fn is_toml(path: &Path) -> bool {
    has_extension(path, &["toml"])
}

fn is_of_another_format(path: &Path, client: &Client) -> bool {
    if client.dialect.is_toml() { has_extension(path, &["json", "jsonc"]) } else { is_toml(path) }
}

fn has_extension(path: &Path, any: &[&str]) -> bool {
    path.extension().is_some_and(|own| any.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// The clients that an unknown name may be a misspelling of.
fn resembling(name: &str) -> Vec<&'static str> {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let is_close = |known: &str| {
        let (known, name) = (letters(known), letters(name));
        is_slip(&name, &known) || known.starts_with(&name) || name.starts_with(&known)
    };
    let by_title = CLIENTS.iter().filter(|client| is_close(client.title)).map(|client| client.name);
    let by_name: Vec<_> = client_names().filter(|known| is_close(known)).collect();
    if by_name.is_empty() { by_title.collect() } else { by_name }
}
