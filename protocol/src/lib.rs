//! What both ends of a Gangway link agree on.
//!
//! Apps use `gangway-bridge` and clients start `gangway`. This crate is the part that those two
//! share, and is internal to Gangway: any release may change it. `docs/protocol.md` in the
//! repository describes the same formats for other languages.

pub mod allocator;
pub mod discovery;
pub mod failure;
pub mod lenient;
pub mod limits;
pub mod link;
pub mod mcp;
pub mod stderr;
pub mod wire;

mod name;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use name::{Name, NameError};

/// Takes a lock. A panic while it was held must not spread to every other user of the lock.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
