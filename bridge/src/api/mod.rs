//! The handles that an app holds. They sit on top of the rest of the crate.

pub(crate) mod bridge;
pub(crate) mod builder;
pub(crate) mod grant;
pub(crate) mod spawn;
