//! An embedded bridge, driven as by an app that polls.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};

use super::embedded::Embedded;
use super::error::{Error, ErrorCode};
use super::notice::{Notice, NoticeKind};
use super::options::CloseOptions;
use super::queue::NoticeQueue;
use super::rule::Rule;
use super::schema::Dialect;

const DIALECT: Dialect = Dialect {
    approve: &Rule::Callback,
    required: &[("server", Rule::Callback)],
    optional: &[("onError", Rule::Callback)],
};
const DEADLINE: Duration = Duration::from_secs(20);

struct App {
    bridge: Embedded,
    queue: NoticeQueue,
    woken: Receiver<()>,
}

impl App {
    fn start(options: &Value) -> Result<Self, Error> {
        let (queue, (wake, woken)) = (NoticeQueue::default(), mpsc::channel());
        let wake = move || _ = wake.send(());
        let bridge = Embedded::start(&options.to_string(), DIALECT, None, queue.clone(), wake)?;
        Ok(Self { bridge, queue, woken })
    }

    fn poll(&self) -> Notice {
        self.woken.recv_timeout(DEADLINE).unwrap();
        self.queue.pop().unwrap()
    }
}

#[test]
fn an_app_that_polls_gets_each_notice_in_order_and_then_no_more() {
    let home = tempfile::tempdir().unwrap();
    let options = json!({"app": "notes", "server": true, "home": home.path().join("home")});
    let app = App::start(&options).unwrap();
    assert_eq!(app.poll().kind, NoticeKind::Ready);
    app.bridge.set_external_access(false).unwrap();
    assert_eq!(app.poll().text, r#"[{"event":"external_access","on":false,"lapsed":false}]"#);
    app.bridge.close(&CloseOptions::default());
    assert_eq!(app.bridge.grant("{}").unwrap_err().code, ErrorCode::Closed);
    assert_eq!(app.poll().kind, NoticeKind::Closed);
    assert_eq!(app.woken.recv_timeout(DEADLINE), Err(RecvTimeoutError::Disconnected));
}

#[test]
fn a_bad_option_is_named_with_what_it_must_be() {
    let home = tempfile::tempdir().unwrap();
    let rows = [
        ("server", json!(null), "options.server must be a function"),
        ("maxMessage", json!(1.5), "options.maxMessage must be a whole number above 0"),
        ("workspaces", json!(["a", ""]), "options.workspaces[1] must be a path"),
        ("launch", json!({}), "options.launch.command must be a path"),
        (
            "externalGrant",
            json!({"allowedTools": []}),
            "options.externalGrant.allowedTools is not an option; use permission, allowTools, context",
        ),
        (
            "externalGrant",
            json!({"permission": "all"}),
            r#"options.externalGrant.permission must be one of "observe", "confirm", "auto""#,
        ),
    ];
    for (key, value, message) in rows {
        let mut options = json!({"app": "notes", "server": true, "home": home.path()});
        options[key] = value;
        let error = App::start(&options).err().unwrap();
        assert_eq!((error.code, error.message.as_str()), (ErrorCode::InvalidOption, message));
    }
}
