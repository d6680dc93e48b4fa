//! The fuzz target that plays any bytes to an external child's machine. The machine may write only
//! valid messages, may save only what it can read back, and must end once its stdin closes.
//!
//! The input is a script. A line that starts with `<` comes from the app, and a `$` in it stands
//! for the id of the oldest request that no earlier `$` has stood for. The line `!` drops the link,
//! and `.` lets two seconds pass. Any other line comes from the client.
//!
//! The child folds a list of more than two tools, and leaves out the tool `hidden`. Each call that
//! the app gets has to be one that the client made directly, or made through a wrapper tool that
//! allows it. This shows that no repair of arguments can change which tool is called. Images and
//! text have low limits.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use gangway_protocol::Name;
use gangway_protocol::mcp::{self, ToolPatterns, method};
use gangway_protocol::wire::envelope::{self, Envelope, Kind};
use gangway_protocol::wire::frame::{Frame, Framer};

use super::fit::Settings;
use super::{Action, Config, Detach, Event, External, Found, Location, Machine};
use crate::catalog::{Catalog, Entry};
use crate::reach::client_workspace::{ClientWorkspace, folder_of_root};
use crate::reach::instance::Instance;

const MAX_MESSAGE: usize = 4096;
const HIDDEN: &str = "hidden";
const STEP: Duration = Duration::from_secs(2);

pub(crate) fn run(input: &[u8]) {
    let mut script = Script::new();
    for line in input.split(|byte| *byte == b'\n') {
        match line {
            [b'<', message @ ..] => script.app_writes(message),
            b"!" if script.is_linked => {
                script.is_linked = false;
                script.handle(Event::LinkLost);
            }
            b"." => script.pass_time(),
            _ => script.client_writes(line),
        }
        str::from_utf8(line).ok().and_then(folder_of_root);
    }
    script.handle(Event::ClientClosed { drained: true });
    (0..2).for_each(|_| script.pass_time());
    assert!(script.machine.outcome().is_some(), "the child outlived its stdin");
}

struct Script {
    machine: Machine,
    now: Instant,
    is_linked: bool,
    /// The ids of the requests that the app has got.
    asked: VecDeque<String>,
    calls: Calls,
}

/// The tools that the client has called. Those that it called through `LOOK_TOOL` are kept apart.
#[derive(Default)]
struct Calls {
    allowed: BTreeSet<String>,
    looked_at: BTreeSet<String>,
    /// Whether the app has written anything that could mark a tool as read-only.
    may_have_hint: bool,
    /// Whether the client has written a line that the child may repair into any call.
    has_odd_line: bool,
}

impl Calls {
    fn on_client(&mut self, line: &[u8]) {
        let Ok(Envelope { fields, .. }) = Envelope::read(line) else {
            return self.has_odd_line |= line.contains(&b'{');
        };
        let string = |raw: Option<&str>| raw.and_then(envelope::string).map(String::from);
        let inner = string(fields.arguments.and_then(|all| envelope::member(all, "tool")));
        let inner = inner.filter(|tool| tool != HIDDEN);
        match string(fields.name).as_deref() {
            Some(mcp::CALL_ANY_TOOL) => self.allowed.extend(inner),
            Some(mcp::LOOK_TOOL) => self.looked_at.extend(inner),
            plain => self.allowed.extend(plain.map(String::from)),
        }
    }

    fn check(&self, call: &Envelope<'_>) {
        let Some(tool) = call.fields.name.and_then(envelope::string) else { return };
        let may_look = self.may_have_hint && self.looked_at.contains(&*tool);
        assert!(!mcp::is_wrapper(&tool), "the app got a wrapped call: {}", call.text);
        assert!(self.has_odd_line || may_look || self.allowed.contains(&*tool), "{}", call.text);
    }
}

impl Script {
    fn new() -> Self {
        let detach = Some(Detach { after: STEP, secret: "secret".into() });
        let config = Config {
            title: "App".into(),
            call_timeout: None,
            detach,
            max_message: MAX_MESSAGE,
            fit: Settings {
                tools: Some(ToolPatterns::new([format!("!{HIDDEN}")])),
                max_tools: Some(2),
                max_image: Some(40),
                max_text: Some(1000),
                ..Settings::default()
            },
        };
        let settings = External {
            instance: None,
            client_workspace: client_workspace(),
            is_workspace_fixed: false,
            starts_anywhere: |_| false,
            wait: STEP,
            max_backoff: STEP,
            launch_wait: None,
            wants_live_lists: false,
            is_for_one_call: false,
            was_just_blocked: false,
        };
        let machine = Machine::external(config, settings, Catalog::new(Vec::new(), false));
        let mut script = Self {
            machine,
            now: Instant::now(),
            is_linked: false,
            asked: VecDeque::new(),
            calls: Calls::default(),
        };
        script.handle(Event::Time);
        script
    }

    fn client_writes(&mut self, line: &[u8]) {
        self.calls.on_client(line);
        if let Some(frame) = frame(line) {
            self.handle(Event::FromClient(frame));
        }
    }

    fn app_writes(&mut self, message: &[u8]) {
        let has = |part: &str| memchr::memmem::find(message, part.as_bytes()).is_some();
        self.calls.may_have_hint |= has("readOnlyHint") || has("\\u");
        let id = message.contains(&b'$').then(|| self.asked.pop_front()).flatten();
        let parts: Vec<_> = message.split(|byte| *byte == b'$').collect();
        let line = parts.join(id.unwrap_or_default().as_bytes());
        if let Some(frame) = frame(&line).filter(|_| self.is_linked) {
            self.handle(Event::FromApp(frame));
        }
    }

    fn pass_time(&mut self) {
        self.now += STEP;
        self.handle(Event::Time);
    }

    fn handle(&mut self, event: Event) {
        self.machine.handle(event, self.now);
        while let Some(action) = self.machine.next_action() {
            if let Some(event) = self.perform(action) {
                self.machine.handle(event, self.now);
            }
        }
        while let Some((line, ())) = self.machine.client_queue().pop() {
            check(&line);
        }
        while let Some((line, _)) = self.machine.app_queue().and_then(|queue| queue.pop()) {
            let message = check(&line);
            if let Kind::Request(_, name) = &message.kind {
                if name == method::CALL_TOOL {
                    self.calls.check(&message);
                }
                self.asked.extend(envelope::member(message.text, "id").map(String::from));
            }
        }
        self.machine.take_notes();
    }

    fn perform(&mut self, action: Action) -> Option<Event> {
        let instance = Instance { name: Name::default_instance(), workspaces: Vec::new() };
        match action {
            Action::Dial(_) => {
                self.is_linked = true;
                self.asked.clear();
                let found = Found { instance, title: String::new(), takes_claim: false };
                return Some(Event::Connected(Some(found)));
            }
            Action::Find(_) => return Some(Event::Found(Ok(()))),
            Action::Locate(..) => {
                return Some(Event::Located(Location {
                    client_workspace: client_workspace(),
                    chosen: Some(instance.clone()),
                    running: vec![instance],
                }));
            }
            Action::Fit(task) => return Some(Event::Fitted(task.run())),
            Action::Close => self.is_linked = false,
            Action::SaveCatalog(entry) => {
                let file = serde_json::to_string(&entry).expect("an entry cannot be written");
                let read = Entry::read(file.clone().into()).map(|it| serde_json::to_string(&it));
                assert!(read.is_some_and(|it| it.is_ok()), "{file}");
            }
            Action::Launch(_) | Action::ForgetCatalog(_) | Action::NoteBlocked => {}
        }
        None
    }
}

fn client_workspace() -> ClientWorkspace {
    ClientWorkspace { folders: vec!["/project".into()], is_vague: false }
}

fn frame(line: &[u8]) -> Option<Frame> {
    let mut framer = Framer::new(MAX_MESSAGE);
    framer.buffer().extend_from_slice(line);
    framer.finish()
}

fn check(line: &[u8]) -> Envelope<'_> {
    let shown = line.escape_ascii();
    assert_eq!(line.iter().position(|byte| *byte == b'\n'), Some(line.len() - 1), "{shown}");
    Envelope::read(line).unwrap_or_else(|error| panic!("{error:?}: {shown}"))
}
