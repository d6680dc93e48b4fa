//! The bridge as a library for C and C++, on which the Python and .NET packages are built too.
//! `include/gangway.h` is generated from `ffi`.

mod ffi;
mod handle;
mod process;
mod signal;
mod watch;
