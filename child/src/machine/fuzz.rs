//! Plays any bytes to an external child's machine. It may write only valid messages, save only what
//! it can read back, and must end after its stdin.
//!
//! A line that starts with `<` is the app's, and a `$` in it is the id of the oldest request that
//! the app has not answered so. `!` drops the link, and `.` lets two seconds pass. Any other line
//! is the client's.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use gangway_protocol::Name;
use gangway_protocol::wire::envelope::{self, Envelope, Kind};
use gangway_protocol::wire::frame::{Frame, Framer};

use super::{Action, Config, Detach, Event, External, Found, Machine};
use crate::catalog::{Catalog, Entry};
use crate::reach::client_workspace::{ClientWorkspace, folder_of_root};
use crate::reach::instance::Instance;

const MAX_MESSAGE: usize = 4096;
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
            _ => frame(line).into_iter().for_each(|it| script.handle(Event::FromClient(it))),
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
}

impl Script {
    fn new() -> Self {
        let detach = Some(Detach { after: STEP, secret: "secret".into() });
        let config = Config {
            title: "App".into(),
            call_timeout: None,
            detach,
            max_message: MAX_MESSAGE,
            fit: Default::default(),
        };
        let settings = External {
            instance: None,
            client_workspace: client_workspace(),
            is_workspace_fixed: false,
            wait: STEP,
            max_backoff: STEP,
            launch_wait: None,
            wants_live_lists: false,
            was_just_blocked: false,
        };
        let machine = Machine::external(config, settings, Catalog::new(Vec::new(), false));
        let mut script =
            Self { machine, now: Instant::now(), is_linked: false, asked: VecDeque::new() };
        script.handle(Event::Time);
        script
    }

    fn app_writes(&mut self, message: &[u8]) {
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
            if matches!(message.kind, Kind::Request(..)) {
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
            Action::Locate(..) => return Some(Event::Located(client_workspace(), Some(instance))),
            Action::Close => self.is_linked = false,
            Action::SaveCatalog(entry) => {
                let file = serde_json::to_string(&entry).expect("an entry cannot be written");
                assert!(serde_json::from_str::<Entry>(&file).is_ok(), "{file}");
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
