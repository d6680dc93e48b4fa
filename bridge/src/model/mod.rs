//! Plain data, which any other module may use and which imports none of them.

pub(crate) mod approval;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod rights;
pub(crate) mod status;
