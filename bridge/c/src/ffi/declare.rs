//! Declared tools, resources and prompts, and the replies to their requests.

use std::ffi::{c_char, c_int, c_void};

use gangway_embed::Error;
use gangway_tools::{List, Reply, ReplyKind};

use super::code::{ErrorCode, catch, run};
use super::pointer;
use crate::handle::GangwayBridge;

/// The lists to which an app can add items with `gangway_declare`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GangwayList {
    /// Tools, each known by its `name`.
    Tools = 1,
    /// Resources, each known by its `uri`.
    Resources = 2,
    /// Prompts, each known by its `name`.
    Prompts = 3,
    /// Resource templates, each known by its `uriTemplate`. A template may also have an
    /// `inputSchema` for its variables. The library then converts the variables to numbers or
    /// booleans where that schema asks for them, and checks them.
    Templates = 4,
    /// The prompts and templates for whose arguments the app suggests values. An item is like
    /// `{"name": "review"}`, where the name is a prompt's name, a `uriTemplate`, or `*` for every
    /// prompt and template.
    Completions = 5,
}

/// The kinds of data that `gangway_reply` takes.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum GangwayReplyKind {
    /// Text. For a prompt, the text becomes one message with the role `user`.
    Text = 1,
    /// JSON. For a tool, the client gets it both as structured content and as text, and `null`
    /// gives an empty result. For a prompt, an array is taken as MCP's `messages`. For a
    /// completion, give an array of strings.
    Json = 2,
    /// The bytes of an image or a sound, with their MIME type. A resource may reply with any bytes.
    Bytes = 3,
    /// An error message. The request fails with this text.
    Error = 4,
    /// A whole MCP result, in JSON.
    Result = 5,
}

/// Adds an item to a `GangwayList`, or replaces the item of the same name, and tells the connected
/// clients. `item` is the item's JSON as MCP lists it. Declare everything before you open the
/// bridge, so that the first client sees all of it.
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

/// Removes the item with this name or URI from a `GangwayList`, if it is there. Requests for the
/// item that the app has not taken yet are refused. They are also refused when `gangway_declare`
/// replaces the item with a different one.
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

/// Answers the request with this id. `data` has `length` bytes, and `kind` is the
/// `GangwayReplyKind` that says what they are. `mime_type` may be NULL.
///
/// If the reply cannot be used, this function returns an error, and the request fails with that
/// error. A reply to a request that has already ended is dropped.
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

/// Sends a log message to the client that made this request, if the client wants messages of that
/// level. `level` is one of MCP's levels, such as `info`. `data` is any JSON, such as a string in
/// quotes. `logger` may be NULL.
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

/// Puts questions to the client that made this request. The library asks them in the way that the
/// client's revision of MCP requires. `questions` is a JSON object whose keys the app chooses, as
/// in `{"folders": {"method": "roots/list"}}`. Each value is an `elicitation/create`, a
/// `sampling/createMessage` or a `roots/list` request.
///
/// The response to each question comes under its key in a `GANGWAY_NOTICE_RESPONSES`, unless the
/// request is cancelled first.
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

/// Announces that the content of the resource with this URI has changed. The clients that have
/// subscribed to the resource are told.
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

/// Returns true if no client waits for the reply to this request any longer. The answer is up to
/// date without a call of `gangway_next`, so a long tool can ask between its steps.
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

/// Reads a `GangwayReplyKind`, which also comes as a number.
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
