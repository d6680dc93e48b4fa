//! A listing of the machine's processes, since Unix cannot list one group's alone.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex;

use super::os;
use super::os::facts::Entry;

/// Returns a listing that began after this function was called. Callers that wait together share
/// one listing, so that stopping a thousand servers does not take a thousand listings.
pub(crate) async fn take() -> io::Result<Arc<[Entry]>> {
    static LAST: Mutex<Option<(Instant, Arc<[Entry]>)>> = Mutex::const_new(None);
    let asked = Instant::now();
    let mut last = LAST.lock().await;
    if let Some((began, listing)) = &*last
        && *began > asked
    {
        return Ok(listing.clone());
    }
    let began = Instant::now();
    let listing: Arc<[Entry]> = tokio::task::spawn_blocking(os::list_processes).await??.into();
    *last = Some((began, listing.clone()));
    Ok(listing)
}
