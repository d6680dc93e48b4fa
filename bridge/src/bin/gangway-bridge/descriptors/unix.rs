//! The descriptor limit on Unix.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Raises the limit on open descriptors. A hosted connection takes up to seven, and the usual limit
/// is 256 or 1,024.
///
/// The limit is not raised without bound, since servers inherit it and some loop over every
/// possible descriptor.
pub fn raise_limit() {
    let limit = getrlimit(Resource::Nofile);
    // Some versions of macOS refuse more than 10,240.
    for wanted in [32_768, 10_240] {
        let wanted = limit.maximum.map_or(wanted, |most| most.min(wanted));
        if limit.current.is_none_or(|current| current >= wanted)
            || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok()
        {
            return;
        }
    }
}
