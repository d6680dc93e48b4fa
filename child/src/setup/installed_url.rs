//! The URL at which the entries in the clients' configs reach an app, so that a command which is
//! given only the app's name reaches the same place.

use gangway_protocol::Name;

use super::clients;
use super::config::Config;
use super::entry::Entry;
use super::flags;
use super::places::Places;
use crate::connect_args::ConnectArgs;
use crate::url_args::UrlArgs;

/// Why a command cannot take an app's URL from its entries.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UrlError {
    #[error(
        "The clients' entries for {0} differ in their URL or their headers. Choose with --url, \
         and add the flags that go with that URL."
    )]
    Several(Name),
    /// In this shell, the variable may hold a secret that is not meant for the app.
    #[error(
        "{0} is reached at a URL, and its entry reads the variable {1}. Set that variable here, \
         and repeat --url and the other flags that you gave to `gangway install`."
    )]
    Variable(Name, String),
}

/// The flags of the app's URL, if the app has entries on this side and each of them has a URL.
/// Only the user's own configs are read, and never a project's, which someone else may have written.
pub(crate) fn find(places: &Places, app: &Name) -> Result<Option<UrlArgs>, UrlError> {
    let configs = clients::own_files(places);
    let configs = configs.filter_map(|(client, path)| Config::load(client, &path).ok());
    let entries = configs.flat_map(|config| config.entries_of(app)).map(|(_, entry)| entry);
    let entries: Vec<_> = entries.filter(|entry| entry.via().is_none()).collect();
    if !entries.iter().all(|entry| ConnectArgs::has_url(entry.connect_words())) {
        return Ok(None);
    }
    let read = |entry: &Entry| Some(flags::parse(&entry.revealed_words()).ok()?.http);
    let mut all = entries.iter().filter_map(read);
    let Some(http) = all.next() else { return Ok(None) };
    if all.any(|other| other != http) {
        return Err(UrlError::Several(app.clone()));
    }
    if let Some(variable) = http.variables().next() {
        return Err(UrlError::Variable(app.clone(), variable.into()));
    }
    Ok(Some(http))
}
