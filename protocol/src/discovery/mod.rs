//! The files through which a bridge and an external child find each other.

pub mod files;
pub mod leftovers;
pub mod lock;

mod home;
mod launch;
mod path;
mod record;
mod watch;

pub use home::lock_beside;
pub use home::{AppDir, Home, NoHome};
pub use launch::Launch;
pub use launch::{PROFILE_VARIABLES, SESSION_VARIABLES};
pub use path::resolve;
pub use record::{ReadError, Record};
pub use watch::FolderWatch;
