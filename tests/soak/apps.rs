//! The apps of the soak. A fault, such as a kill, is applied to all of them together.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gangway_tests::{App, Scratch, binary};
use serde_json::{Value, json};

use crate::handmade::Handmade;
use crate::slot::{AppKind, FOLDERS, Slot};
use crate::spells::State;

const PYTHON_APP: &str = include_str!("../apps/python_lab.py");
const NODE_APP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/apps/node_lab.mjs");

/// An app with a bridge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Window {
    Lab,
    /// A second instance of the Rust app, which no fault ends. Most of the time, its only open
    /// folder is one in which no client works.
    Annex,
    Python,
    Node,
}

impl Window {
    pub fn app(self) -> AppKind {
        match self {
            Self::Lab | Self::Annex => AppKind::Rust,
            Self::Python => AppKind::Python,
            Self::Node => AppKind::Node,
        }
    }
}

pub struct Apps {
    lab: App,
    annex: App,
    web: App,
    /// The Python and the Node app, if this run has them.
    scripts: BTreeMap<Window, App>,
    handmade: Option<Handmade>,
    interpreter: Option<PathBuf>,
    is_hosted: bool,
    are_up: bool,
    scratch: Scratch,
}

impl Apps {
    pub fn start(interpreter: Option<PathBuf>, seed: u64) -> Self {
        let scratch = Scratch::new();
        for folder in FOLDERS {
            fs::create_dir_all(scratch.path().join(folder).join("src")).unwrap();
        }
        // The path has to be absolute, because the apps run in the scratch folder.
        let interpreter = interpreter.map(|path| std::path::absolute(path).unwrap());
        Self {
            lab: start_lab(&scratch, false),
            annex: scratch.lab(&["--instance", "annex", "--workspace", "attic"]),
            web: start_web(&scratch, &0.into(), &[]),
            scripts: start_scripts(&scratch, interpreter.as_deref()),
            handmade: interpreter.as_deref().map(|it| Handmade::start(&scratch, it, seed)),
            interpreter,
            is_hosted: false,
            are_up: true,
            scratch,
        }
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    pub fn are_up(&self) -> bool {
        self.are_up
    }

    pub fn pid(&self, window: Window) -> u32 {
        match window {
            Window::Lab => self.lab.pid(),
            Window::Annex => self.annex.pid(),
            _ => self.scripts[&window].pid(),
        }
    }

    pub fn python_pid(&self) -> Option<u32> {
        self.scripts.get(&Window::Python).map(|app| app.pid())
    }

    pub fn records(&self) -> impl Iterator<Item = PathBuf> {
        let of = |app| self.scratch.home().join(format!("apps/{app}/instances/default.json"));
        ["lab", "pylab", "nodelab"].map(of).into_iter().take(1 + self.scripts.len())
    }

    /// The windows that take commands on stdin. A hosted server cannot take any.
    pub fn changeable(&self) -> Vec<Window> {
        let lab = (!self.is_hosted).then_some(Window::Lab);
        lab.into_iter().chain(self.scripts.keys().copied()).collect()
    }

    /// Puts a window into a state or takes it out, and waits until it has done so.
    pub fn set(&mut self, window: Window, state: State, is_on: bool) {
        let folders = match (window, state, is_on) {
            (Window::Annex, State::Closed(folder), false) => vec!["attic", folder],
            (Window::Annex, ..) => vec!["attic"],
            (_, State::Closed(closed), true) => {
                FOLDERS.into_iter().filter(|folder| *folder != closed).collect()
            }
            _ => FOLDERS.into(),
        };
        let app = match window {
            Window::Lab => &mut self.lab,
            Window::Annex => &mut self.annex,
            _ => self.scripts.get_mut(&window).unwrap(),
        };
        app.send(match state {
            State::Busy => json!({"busy": is_on.then_some("a dialog is open")}),
            State::Closed(_) => json!({"workspaces": folders}),
            State::Observing => json!({"mode": if is_on { "observe" } else { "auto" }}),
            State::Revoked => json!({"revoked": is_on}),
        });
        let mut changed = app.recv();
        assert_eq!(changed["event"], "changed");
        app.ready["managed"] = changed["managed"].take();
    }

    pub fn child_command(&self, slot: Slot) -> Command {
        let url = format!("http://127.0.0.1:{}/mcp", self.web.ready["port"]);
        let mut command = match (slot.app, slot.is_managed) {
            (AppKind::Rust, false) => self.scratch.gangway(&["connect", "lab"]),
            (AppKind::Rust, true) => self.scratch.managed_command(self.lab.spawn()),
            (AppKind::Http, _) => self.scratch.gangway(&["connect", "harbour", "--url", &url]),
            (AppKind::Handmade { is_tls }, _) => {
                self.handmade.as_ref().unwrap().child_command(&self.scratch, is_tls)
            }
            (AppKind::Python, false) => self.scratch.gangway(&["connect", "pylab"]),
            (AppKind::Python, true) => {
                self.scratch.managed_command(self.scripts[&Window::Python].spawn())
            }
            (AppKind::Node, false) => self.scratch.gangway(&["connect", "nodelab"]),
            (AppKind::Node, true) => {
                self.scratch.managed_command(self.scripts[&Window::Node].spawn())
            }
        };
        command.args(["--detach-after", if slot.has_jobs() { "0.015" } else { "0" }]);
        if let Some(folder) = slot.folder() {
            command.current_dir(self.scratch.path().join(folder).join("src"));
        }
        command
    }

    pub fn stop(&self) {
        self.all().for_each(|app| app.stop());
    }

    pub fn resume(&self) {
        self.all().for_each(|app| app.resume());
    }

    /// Every app except the annex.
    fn all(&self) -> impl Iterator<Item = &App> {
        let handmade = self.handmade.iter().flat_map(|both| &both.apps);
        [&self.lab, &self.web].into_iter().chain(self.scripts.values()).chain(handmade)
    }

    pub fn print_transports(&self) {
        if let Some([http, https]) = self.handmade.as_ref().map(|both| both.starts) {
            println!("Starts on Streamable HTTP and on HTTP+SSE: {http:?}, and with TLS {https:?}");
        }
    }

    /// Makes the apps that have a bridge quit gracefully, so that each says goodbye.
    pub fn quit(&mut self) {
        for app in [&mut self.lab].into_iter().chain(self.scripts.values_mut()) {
            // `serve` quits at the end of its stdin, and the others at this line.
            let _ = app.take_writer().write_all(b"quit\n");
            assert!(app.wait().success());
        }
    }

    pub fn quit_annex(&mut self) {
        self.annex.quit();
    }

    pub fn kill(&mut self) {
        self.are_up = false;
        let all = [&mut self.lab, &mut self.web].into_iter().chain(self.scripts.values_mut());
        let handmade = self.handmade.iter_mut().flat_map(|both| &mut both.apps);
        all.chain(handmade).for_each(|app| app.kill());
    }

    pub fn restart(&mut self, is_hosted: bool) {
        self.lab = start_lab(&self.scratch, is_hosted);
        let flags: &[&str] = if is_hosted { &["--json"] } else { &[] };
        self.web = start_web(&self.scratch, &self.web.ready["port"], flags);
        self.scripts = start_scripts(&self.scratch, self.interpreter.as_deref());
        if let Some(both) = &mut self.handmade {
            both.restart(&self.scratch);
        }
        (self.is_hosted, self.are_up) = (is_hosted, true);
    }
}

fn start_lab(scratch: &Scratch, is_hosted: bool) -> App {
    let workspaces = FOLDERS.map(|folder| ["--workspace", folder]).concat();
    if !is_hosted {
        return scratch.lab(&[&workspaces[..], &["--all-write"]].concat());
    }
    let mut command = scratch.command(binary("gangway-bridge"));
    command.args(["serve", "lab", "--json", "--exit-with-stdin"]).args(workspaces).arg("--");
    App::start(
        command.arg(binary("lab")).args(["--stdio", "--journal"]).arg(scratch.journal_path()),
    )
}

fn start_web(scratch: &Scratch, port: &Value, flags: &[&str]) -> App {
    let mut command = scratch.command(binary("harbour"));
    App::start(command.arg(scratch.journal_path()).args(["--port", &port.to_string()]).args(flags))
}

fn start_scripts(scratch: &Scratch, python: Option<&Path>) -> BTreeMap<Window, App> {
    let Some(python) = python else { return BTreeMap::new() };
    let start =
        |command: &mut Command| App::start(command.arg(scratch.journal_path()).args(FOLDERS));
    BTreeMap::from([
        (Window::Python, start(scratch.command(python).args(["-c", PYTHON_APP]))),
        (Window::Node, start(scratch.command("node").arg(NODE_APP))),
    ])
}
