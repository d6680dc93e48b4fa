//! The exported functions. Their comments become those of `gangway.h`.
//!
//! Each unsafe block here rests on one rule: a pointer that is not null has to be what the header says.

#![allow(unsafe_code, clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks)]

mod code;
mod pointer;

mod lifecycle;

mod notices;

mod declare;

mod control;

mod raw;

mod setup;
