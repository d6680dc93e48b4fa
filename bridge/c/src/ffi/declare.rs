//! Declared tools, resources and prompts, and the replies to their requests.

use std::ffi::{c_char, c_int, c_void};

use gangway_embed::Error;
use gangway_tools::{List, Reply, ReplyKind};

use super::code::{ErrorCode, catch, run};
use super::pointer;
use crate::handle::GangwayBridge;

/// One of the lists of what the app has declared.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GangwayList {
    /// Tools, each known by its `name`.
    Tools = 1,
    /// Resources, each known by its `uri`.
    Resources = 2,
    /// Prompts, each known by its `name`.
    Prompts = 3,
    /// Resource templates, each known by its `uriTemplate`. An item may also have an `inputSchema`
    /// for its variables, by which they are read as numbers or booleans, and checked.
    Templates = 4,
    /// The prompts and templates whose arguments the app completes. An item is `{"name": "review"}`
    /// with a prompt's name or a `uriTemplate`, or with `*` for all of them.
    Completions = 5,
}

/// What the data of a reply is.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum GangwayReplyKind {
    /// Text. For a prompt, it is one message of the user.
    Text = 1,
    /// JSON. For a tool, it is structured content with its text, and `null` is no content. For a
    /// prompt, an array is MCP's `messages`. For a completion, it is an array of strings.
    Json = 2,
    /// An image or a sound, or for a resource any bytes. It needs a MIME type.
    Bytes = 3,
    /// The words of a failure.
    Error = 4,
    /// A whole MCP result, in JSON.
    Result = 5,
}

/// Adds an item to a `GangwayList`, or replaces the one of its name, and tells the clients. `item`
/// is its JSON as MCP lists it. Declare before opening, so that the first client sees them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_declare(
    bridge: *mut GangwayBridge,
    list: c_int,
    item: *const c_char,
) -> ErrorCode {
    run(|| {
        let tools = unsafe { pointer::bridge(bridge) }?.polled().tools();
        tools.declare(list_of(list)?, unsafe { pointer::text(item, "item") }?).map_err(Error::from)
    })
}

/// Removes the item of this name or URI from a `GangwayList`, if it is there. Requests for it that
/// still wait are refused, as they are when it is replaced by one that differs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_remove(
    bridge: *mut GangwayBridge,
    list: c_int,
    name: *const c_char,
) -> ErrorCode {
    run(|| {
        let tools = unsafe { pointer::bridge(bridge) }?.polled().tools();
        tools.remove(list_of(list)?, unsafe { pointer::text(name, "name") }?);
        Ok(())
    })
}

/// Ends a request with `length` bytes of a `GangwayReplyKind`. `mime_type` may be NULL.
///
/// A reply that cannot be used is an error, and the client gets that as the request's failure. One
/// to a request that has ended is dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_reply(
    bridge: *mut GangwayBridge,
    request: u64,
    kind: c_int,
    data: *const c_void,
    length: usize,
    mime_type: *const c_char,
) -> ErrorCode {
    let reply = || {
        Ok::<_, Error>(Reply {
            kind: reply_kind_of(kind)?,
            data: unsafe { pointer::bytes(data, length, "data") }?,
            mime_type: unsafe { pointer::optional_text(mime_type, "mime_type") }?,
        })
    };
    run(|| {
        let tools = unsafe { pointer::bridge(bridge) }?.polled().tools();
        match reply() {
            Ok(reply) => tools.reply(request, reply).map_err(Error::from),
            Err(error) => Err(Error::from(tools.reject_reply(request, error.message))),
        }
    })
}

/// Reports how far a request has come. `total` is 0 if it is not known, and `message` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_progress(
    bridge: *mut GangwayBridge,
    request: u64,
    done: f64,
    total: f64,
    message: *const c_char,
) -> ErrorCode {
    run(|| {
        let tools = unsafe { pointer::bridge(bridge) }?.polled().tools();
        let message = unsafe { pointer::optional_text(message, "message") }?;
        let is_unknown = total.is_finite() && total <= 0.0;
        tools
            .report_progress(request, done, (!is_unknown).then_some(total), message)
            .map_err(Error::from)
    })
}

/// Sends a message to the log of a request's client, if the client wants that level. `level` is one
/// of MCP's, such as `info`. `data` is JSON, such as a string. `logger` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_log(
    bridge: *mut GangwayBridge,
    request: u64,
    level: *const c_char,
    logger: *const c_char,
    data: *const c_char,
) -> ErrorCode {
    run(|| {
        let tools = unsafe { pointer::bridge(bridge) }?.polled().tools();
        let level = unsafe { pointer::text(level, "level") }?;
        let logger = unsafe { pointer::optional_text(logger, "logger") }?;
        Ok(tools.log(request, level, logger, unsafe { pointer::text(data, "data") }?)?)
    })
}

/// Asks a request's client, in the way that the client's revision of MCP has for that. `questions`
/// has an `elicitation/create`, a `sampling/createMessage` or a `roots/list` under each key of the
/// app's choice, as in `{"folders": {"method": "roots/list"}}`.
///
/// Each key comes back in a `GANGWAY_NOTICE_RESPONSES`, unless the request is cancelled first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_ask(
    bridge: *mut GangwayBridge,
    request: u64,
    questions: *const c_char,
) -> ErrorCode {
    run(|| {
        let tools = unsafe { pointer::bridge(bridge) }?.polled().tools();
        Ok(tools.ask(request, unsafe { pointer::text(questions, "questions") }?)?)
    })
}

/// Tells the clients that have subscribed to this URI that its content has changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_resource_updated(
    bridge: *mut GangwayBridge,
    uri: *const c_char,
) -> ErrorCode {
    run(|| {
        let tools = unsafe { pointer::bridge(bridge) }?.polled().tools();
        tools.resource_updated(unsafe { pointer::text(uri, "uri") }?);
        Ok(())
    })
}

/// Finds the resource or template for a URI, so that the app can read its own resources. `found` gets
/// JSON such as `{"name": "scene://{id}", "arguments": {"id": "7"}, "mimeType": null}`. Free it with
/// `gangway_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_find_resource(
    bridge: *mut GangwayBridge,
    uri: *const c_char,
    found: *mut *mut c_char,
) -> ErrorCode {
    run(|| {
        let place = unsafe { pointer::place(found, "found") }?;
        let tools = unsafe { pointer::bridge(bridge) }?.polled().tools();
        *place = pointer::give(tools.find_resource(unsafe { pointer::text(uri, "uri") }?)?);
        Ok(())
    })
}

/// Whether nobody waits for this request's reply. It is up to date without `gangway_next`, so a long
/// tool can ask between its steps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_is_cancelled(bridge: *mut GangwayBridge, request: u64) -> bool {
    catch(|| Ok(unsafe { pointer::bridge(bridge) }?.polled().tools().is_cancelled(request)))
        .unwrap_or(true)
}

/// Reads a `GangwayList`. It comes as a number, since C can pass any number for an enum.
fn list_of(number: c_int) -> Result<List, Error> {
    let lists = [
        (GangwayList::Tools, List::Tools),
        (GangwayList::Resources, List::Resources),
        (GangwayList::Prompts, List::Prompts),
        (GangwayList::Templates, List::Templates),
        (GangwayList::Completions, List::Completions),
    ];
    let list = lists.into_iter().find_map(|(it, list)| (it as c_int == number).then_some(list));
    list.ok_or_else(|| Error::invalid("list is not a GangwayList"))
}

/// The same for a `GangwayReplyKind`.
fn reply_kind_of(number: c_int) -> Result<ReplyKind, Error> {
    let kinds = [
        (GangwayReplyKind::Text, ReplyKind::Text),
        (GangwayReplyKind::Json, ReplyKind::Json),
        (GangwayReplyKind::Bytes, ReplyKind::Bytes),
        (GangwayReplyKind::Error, ReplyKind::Error),
        (GangwayReplyKind::Result, ReplyKind::Result),
    ];
    let kind = kinds.into_iter().find_map(|(it, kind)| (it as c_int == number).then_some(kind));
    kind.ok_or_else(|| Error::invalid("kind is not a GangwayReplyKind"))
}
