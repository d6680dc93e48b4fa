//! The bridge for C and C++, and under the Python package. `include/gangway.h` is made from `ffi`.

mod ffi;
mod handle;
mod process;
mod signal;
mod watch;
