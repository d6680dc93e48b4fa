//! The bridge for C and C++, and under the Python package. `include/gangway.h` is made from `ffi`.

mod error;
mod ffi;
mod handle;
mod notice;
mod process;
mod session;
mod signal;
