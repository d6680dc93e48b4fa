//! What cbindgen reads: the exported functions, and the two enums that they share with `embed`.

#[path = "../c/src/ffi/mod.rs"]
mod ffi;
#[path = "../c/src/handle.rs"]
mod handle;
#[path = "../embed/src/error.rs"]
mod error;
#[path = "../embed/src/notice.rs"]
mod notice;
