//! Plain data types. Any other module may use them, and they import nothing from the rest of the
//! crate.

pub(crate) mod approval;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod rights;
pub(crate) mod status;
