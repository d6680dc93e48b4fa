//! How a link between a child and a bridge begins and ends.

pub mod goodbye;
pub mod handshake;
pub mod state;
pub mod workspace;

pub(crate) mod token;

pub use token::Token;
