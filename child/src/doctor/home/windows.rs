//! A folder's access rights on Windows.

use std::fs::Metadata;
use std::path::Path;

use crate::doctor::report::Report;

/// Accepts every folder. Only the record's ACL matters, and reading the record checks that.
pub(super) fn check_access(_: &mut Report<'_>, _: &Path, _: &Metadata) -> bool {
    true
}
