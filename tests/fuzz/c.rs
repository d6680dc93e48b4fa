//! Gives each input to the C library: as each function's text, as a tool's arguments, and as the
//! reply to a request, which must then get an answer.
//!
//! Some inputs have two lines: a tool and its arguments, a template and a URI, or questions and the
//! client's answer. An input that is valid as options for `gangway_suspend` reloads the app.
#![no_main]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::ptr::{null, null_mut};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use gangway_c as _;
use gangway_protocol::link::Token;
use gangway_protocol::link::handshake::{Hello, Nonce, Role};
use gangway_protocol::wire::envelope::{self, Envelope};
use serde_json::{Value, json};

type Bridge = *mut c_void;
type Text = *const c_char;

/// The first members of a `GangwayNotice`.
#[repr(C)]
struct Notice {
    kind: c_int,
    name: Text,
    id: u64,
}

unsafe extern "C" {
    fn gangway_new(options: Text, bridge: *mut Bridge) -> c_int;
    fn gangway_open(bridge: Bridge) -> c_int;
    fn gangway_suspend(bridge: Bridge, options: Text) -> c_int;
    fn gangway_resume(bridge: Bridge, resumed: *mut bool) -> c_int;
    fn gangway_find_resource(bridge: Bridge, uri: Text, found: *mut *mut c_char) -> c_int;
    fn gangway_ask(bridge: Bridge, request: u64, questions: Text) -> c_int;
    fn gangway_log(bridge: Bridge, request: u64, level: Text, logger: Text, data: Text) -> c_int;
    fn gangway_free(bridge: Bridge);
    fn gangway_string_free(text: *mut c_char);
    fn gangway_wait(bridge: Bridge, timeout_ms: u32) -> bool;
    fn gangway_next(bridge: Bridge, takes_requests: bool) -> *mut Notice;
    fn gangway_notice_free(notice: *mut Notice);
    fn gangway_declare(bridge: Bridge, list: c_int, item: Text) -> c_int;
    fn gangway_remove(bridge: Bridge, list: c_int, name: Text) -> c_int;
    fn gangway_close(bridge: Bridge, options: Text) -> c_int;
    fn gangway_grant(bridge: Bridge, options: Text, grant: *mut *mut c_char) -> c_int;
    fn gangway_revoke(bridge: Bridge, grant: u64) -> c_int;
    fn gangway_set_permission(bridge: Bridge, grant: u64, permission: Text) -> c_int;
    fn gangway_answer(bridge: Bridge, approval: u64, answer: Text) -> c_int;
    fn gangway_admit(bridge: Bridge, question: u64, options: Text) -> c_int;
    fn gangway_set_workspaces(bridge: Bridge, folders: Text) -> c_int;
    fn gangway_set_busy(bridge: Bridge, reason: Text) -> c_int;
    fn gangway_progress(bridge: Bridge, request: u64, done: f64, total: f64, words: Text) -> c_int;
    fn gangway_reply(
        bridge: Bridge,
        request: u64,
        kind: c_int,
        data: *const u8,
        length: usize,
        mime_type: Text,
    ) -> c_int;
}

const RESPONSES: c_int = 14;

const TOOL: &CStr = cr#"{"name": "t", "inputSchema": {"type": "object", "properties": {
    "a": {"type": "array", "items": {"type": "integer"}}, "name": {"enum": ["read", null]}}}}"#;

/// An open bridge with a tool, a resource and a prompt, and a client's link to it.
struct App {
    bridge: Bridge,
    link: BufReader<TcpStream>,
}

// SAFETY: Any thread may call the library.
unsafe impl Send for App {}

static APP: LazyLock<Mutex<App>> = LazyLock::new(|| Mutex::new(App::open()));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = CString::new(input.split(|byte| *byte == 0).next().unwrap()).unwrap();
    try_closed_bridges(&text);
    try_template(&text);
    let mut app = APP.lock().unwrap();
    app.try_controls(&text);
    app.try_request(input, &text);
});

fn new_bridge(options: &CStr) -> Bridge {
    let mut bridge = null_mut();
    // SAFETY: Both pointers are valid.
    unsafe { gangway_new(options.as_ptr(), &mut bridge) };
    bridge
}

/// Gives the text to bridges that are never opened. Opening one would be unsafe, since fuzzed
/// options can name any folder as the home.
fn try_closed_bridges(text: &CStr) {
    let bridge = new_bridge(cr#"{"app": "fuzz"}"#);
    // SAFETY: Each bridge is null or new, and the text ends with NUL.
    unsafe {
        for list in 1..=5 {
            gangway_declare(bridge, list, text.as_ptr());
            gangway_remove(bridge, list, text.as_ptr());
        }
        gangway_close(bridge, text.as_ptr());
        gangway_free(bridge);
        gangway_free(new_bridge(text));
    }
}

/// The first line and the rest, or the whole text twice if it has one line.
fn halves(text: &CStr) -> [CString; 2] {
    let mut parts = text.to_bytes().trim_ascii_end().splitn(2, |byte| *byte == b'\n');
    let first = parts.next().unwrap();
    [first, parts.next().unwrap_or(first)].map(|part| CString::new(part).unwrap())
}

/// Checks that no URI gives a template a path that leaves its folder, unless the template asks so.
fn try_template(text: &CStr) {
    let (bridge, [item, uri]) = (new_bridge(cr#"{"app": "fuzz"}"#), halves(text));
    let mut found = null_mut();
    // SAFETY: The bridge is new, each text ends with NUL, and `found` is freed after it was read.
    unsafe {
        if gangway_declare(bridge, 4, item.as_ptr()) == 0
            && gangway_find_resource(bridge, uri.as_ptr(), &mut found) == 0
        {
            let is_plain = value(&item).is_some_and(|item| item["_meta"].is_null());
            let arguments = value(CStr::from_ptr(found)).unwrap()["arguments"].take();
            for path in arguments.as_object().unwrap().values().filter_map(Value::as_str) {
                let leaves = path.starts_with('/') || path.split('/').any(|part| part == "..");
                assert!(!is_plain || !leaves, "{path}");
            }
            gangway_string_free(found);
        }
        gangway_free(bridge);
    }
}

fn value(text: &CStr) -> Option<Value> {
    serde_json::from_slice(text.to_bytes()).ok()
}

/// A closed bridge with a tool, a resource and a prompt.
fn declared_bridge() -> Bridge {
    let bridge = new_bridge(cr#"{"app": "fuzz", "externalAccess": false}"#);
    let items = [TOOL, cr#"{"name": "r", "uri": "a:r"}"#, cr#"{"name": "t"}"#];
    for (list, item) in (1..).zip(items) {
        // SAFETY: The bridge is new, and the text ends with NUL.
        assert_eq!(unsafe { gangway_declare(bridge, list, item.as_ptr()) }, 0);
    }
    bridge
}

fn grant(bridge: Bridge, options: Text) -> Option<Value> {
    let mut text = null_mut();
    // SAFETY: The bridge is open, and its text is freed after it was read.
    unsafe {
        (gangway_grant(bridge, options, &mut text) == 0).then(|| {
            let grant = serde_json::from_slice(CStr::from_ptr(text).to_bytes()).unwrap();
            gangway_string_free(text);
            grant
        })
    }
}

impl App {
    fn open() -> Self {
        assert!(std::env::var_os("GANGWAY_HOME").is_some(), "tests/fuzz/run sets a scratch home");
        let bridge = declared_bridge();
        // SAFETY: The bridge is new.
        assert_eq!(unsafe { gangway_open(bridge) }, 0);
        let env = grant(bridge, null()).unwrap()["spawn"]["env"].take();
        let port = env["GANGWAY_PORT"].as_str().unwrap().parse().unwrap();
        let token: Token = serde_json::from_value(env["GANGWAY_TOKEN"].clone()).unwrap();
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        socket.set_nodelay(true).unwrap();
        let mut app = Self { bridge, link: BufReader::new(socket) };
        let hello = Hello::new(&token, Role::Managed, Nonce::generate());
        let challenge = app.exchange(&hello.to_line());
        app.exchange(&hello.answer(&token, port, &challenge).unwrap());
        let params = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}},
            "clientInfo": {"name": "fuzz", "version": "1"},
        });
        app.exchange(&request("initialize", &params.to_string()));
        app.link.get_ref().set_nonblocking(true).unwrap();
        app
    }

    fn exchange(&mut self, line: &[u8]) -> Vec<u8> {
        self.link.get_mut().write_all(line).unwrap();
        let mut answer = Vec::new();
        self.link.read_until(b'\n', &mut answer).unwrap();
        answer
    }

    fn try_controls(&self, text: &CStr) {
        let (bridge, text) = (self.bridge, text.as_ptr());
        // SAFETY: The bridge is open, and the text ends with NUL.
        unsafe {
            if let Some(id) = grant(bridge, text).map(|it| it["grant"]["id"].as_u64().unwrap()) {
                gangway_revoke(bridge, id);
            }
            gangway_set_permission(bridge, u64::MAX, text);
            gangway_answer(bridge, 1, text);
            gangway_admit(bridge, 1, text);
            gangway_set_workspaces(bridge, text);
            gangway_set_workspaces(bridge, c"[]".as_ptr());
            gangway_set_busy(bridge, text);
            gangway_set_busy(bridge, null());
        }
    }

    /// Sends a request, replies to it with the input, and waits for the answer. The input's length
    /// chooses the request and the kind of reply. If no answer comes, libFuzzer reports the hang.
    fn try_request(&mut self, input: &[u8], text: &CStr) {
        let [first, second] = halves(text);
        let object = value(&second).filter(Value::is_object).unwrap_or(json!({}));
        // SAFETY: The bridge is open, and the text ends with NUL.
        let is_tool = value(&first).is_some_and(|tool| tool["name"] == "t")
            && unsafe { gangway_declare(self.bridge, 1, first.as_ptr()) } == 0;
        let methods = ["tools/call", "resources/read", "prompts/get"];
        let method = methods[if is_tool { 0 } else { input.len() % 3 }];
        let params = json!({
            "name": "t",
            "uri": "a:r",
            "arguments": object,
            "_meta": {"progressToken": 1},
        });
        self.link.get_mut().write_all(&request(method, &params.to_string())).unwrap();
        if !self.try_reload(text) {
            return;
        }
        let mut line = Vec::new();
        loop {
            let data = if is_tool { second.to_bytes() } else { input };
            self.reply(1 + (input.len() / 3 % 5) as c_int, data, text, &first);
            match self.link.read_until(b'\n', &mut line) {
                Ok(0) => panic!("the link ended"),
                Ok(_) => {
                    let message = Envelope::read(&line).unwrap();
                    if message.fields.result.or(message.fields.error).is_some() {
                        break;
                    } else if let Some(id) = envelope::member(message.text, "id") {
                        let answer = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{object}}}"#);
                        self.link.get_mut().write_all((answer + "\n").as_bytes()).unwrap();
                    }
                    line.clear();
                }
                Err(_) => std::thread::sleep(Duration::from_micros(20)),
            }
        }
        if is_tool {
            // SAFETY: The bridge is open, and the text ends with NUL.
            unsafe { gangway_declare(self.bridge, 1, TOOL.as_ptr()) };
        }
    }

    /// Suspends and resumes the bridge if `options` are valid. Returns whether the link was kept,
    /// which it need not be after a very short timeout.
    fn try_reload(&mut self, options: &CStr) -> bool {
        let mut is_kept = true;
        // SAFETY: Each bridge is used only until it is freed, and the text ends with NUL.
        unsafe {
            if gangway_suspend(self.bridge, options.as_ptr()) == 0 {
                gangway_free(std::mem::replace(&mut self.bridge, declared_bridge()));
                assert_eq!(gangway_resume(self.bridge, &mut is_kept), 0);
            }
            if !is_kept {
                gangway_free(self.bridge);
                *self = Self::open();
            }
        }
        is_kept
    }

    /// Replies to each request. If `questions` are valid, they are asked and answered first.
    fn reply(&self, kind: c_int, data: &[u8], text: &CStr, questions: &CStr) {
        let (bridge, text) = (self.bridge, text.as_ptr());
        // SAFETY: The bridge is open, and each notice is freed after it was read.
        unsafe {
            while gangway_wait(bridge, 0)
                && let Some(notice) = gangway_next(bridge, true).as_mut()
            {
                let is_due = match notice.kind {
                    1..=3 => gangway_ask(bridge, notice.id, questions.as_ptr()) != 0,
                    other => other == RESPONSES,
                };
                if is_due {
                    gangway_progress(bridge, notice.id, 1.0, 2.0, text);
                    gangway_log(bridge, notice.id, c"error".as_ptr(), null(), text);
                    gangway_reply(bridge, notice.id, kind, data.as_ptr(), data.len(), text);
                }
                gangway_notice_free(notice);
            }
        }
    }
}

fn request(method: &str, params: &str) -> Vec<u8> {
    format!("{{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"{method}\",\"params\":{params}}}\n").into()
}
