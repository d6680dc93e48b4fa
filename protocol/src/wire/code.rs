//! JSON-RPC error codes. Gangway's own lie outside the range that JSON-RPC and MCP reserve.

use super::json;

/// The line is not JSON.
pub const PARSE_ERROR: i64 = -32700;
/// The line is not a valid request.
pub const INVALID_REQUEST: i64 = -32600;
/// Nobody here serves the method.
pub const METHOD_NOT_FOUND: i64 = -32601;
/// The request's `params` do not fit its method.
pub const INVALID_PARAMS: i64 = -32602;
/// The server failed.
pub const INTERNAL_ERROR: i64 = -32603;
/// From 2026-07-28 on: the server does not speak the request's revision.
pub const UNSUPPORTED_PROTOCOL_VERSION: i64 = -32022;
/// The link is down, or dropped while the request was in flight.
pub const UNAVAILABLE: i64 = -31000;
/// `--call-timeout` expired.
pub const TIMED_OUT: i64 = -31001;
/// The request or its reply is too large or damaged.
pub const BAD_MESSAGE: i64 = -31002;
/// A limit or the app's policy refused the request.
pub const REFUSED: i64 = -31003;

/// The code in the JSON text of an error.
pub fn of(error: &str) -> Option<i64> {
    json::member(error, "code")?.parse().ok()
}
