//! The apps of the soak, which have their faults together.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gangway_tests::{App, Scratch, TCP_ONLY, binary};
use serde_json::{Value, json};

use crate::slot::{AppKind, FOLDERS, Slot};
use crate::spells::State;

const PYTHON_APP: &str = include_str!("../apps/python_lab.py");

/// An app with a bridge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    Lab,
    /// A second instance of the Rust app. It is never ended, and mostly has only a folder open in
    /// which no client works.
    Annex,
    Python,
}

impl Window {
    pub fn app(self) -> AppKind {
        if self == Self::Python { AppKind::Python } else { AppKind::Rust }
    }
}

pub struct Apps {
    lab: App,
    annex: App,
    web: App,
    python: Option<App>,
    interpreter: Option<PathBuf>,
    is_hosted: bool,
    are_up: bool,
    scratch: Scratch,
}

impl Apps {
    pub fn start(interpreter: Option<PathBuf>) -> Self {
        let scratch = Scratch::new();
        for folder in FOLDERS {
            fs::create_dir_all(scratch.path().join(folder).join("src")).unwrap();
        }
        // The apps run in the scratch folder.
        let interpreter = interpreter.map(|path| std::path::absolute(path).unwrap());
        Self {
            lab: start_lab(&scratch, false),
            annex: scratch.lab(&["--instance", "annex", "--workspace", "attic"]),
            web: start_web(&scratch, &0.into(), &[]),
            python: interpreter.as_ref().map(|path| start_python(&scratch, path)),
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
            Window::Python => self.python_pid().unwrap(),
        }
    }

    pub fn python_pid(&self) -> Option<u32> {
        self.python.as_ref().map(|app| app.pid())
    }

    pub fn records(&self) -> impl Iterator<Item = PathBuf> {
        let python = self.scratch.home().join("apps/pylab/instances/default.json");
        [self.scratch.record()].into_iter().chain(self.python.is_some().then_some(python))
    }

    /// Those that can be busy and close a folder, which a hosted server cannot.
    pub fn changeable(&self) -> Vec<Window> {
        let lab = (!self.is_hosted).then_some(Window::Lab);
        lab.into_iter().chain(self.python.is_some().then_some(Window::Python)).collect()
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
            Window::Python => self.python.as_mut().unwrap(),
        };
        app.send(match state {
            State::Busy => json!({"busy": is_on.then_some("a dialog is open")}),
            State::Closed(_) => json!({"workspaces": folders}),
        });
        assert_eq!(app.recv()["event"], "changed");
    }

    pub fn child_command(&self, slot: Slot) -> Command {
        let url = format!("http://127.0.0.1:{}/mcp", self.web.ready["port"]);
        let mut command = match (slot.app, slot.is_managed) {
            (AppKind::Rust, false) => self.scratch.gangway(&["connect", "lab"]),
            (AppKind::Rust, true) => self.scratch.managed_command(self.lab.spawn()),
            (AppKind::Http, _) => self.scratch.gangway(&["connect", "harbour", "--url", &url]),
            (AppKind::Python, false) => self.scratch.gangway(&["connect", "pylab"]),
            (AppKind::Python, true) => {
                self.scratch.managed_command(self.python.as_ref().unwrap().spawn())
            }
        };
        command.args(["--detach-after", if slot.has_jobs() { "0.015" } else { "0" }]);
        if slot.keeps_to_tcp() {
            command.env(TCP_ONLY, "1");
        }
        if let Some(folder) = slot.folder() {
            command.current_dir(self.scratch.path().join(folder).join("src"));
        }
        command
    }

    pub fn stop(&self) {
        [&self.lab, &self.web].into_iter().chain(&self.python).for_each(|app| app.stop());
    }

    pub fn resume(&self) {
        [&self.lab, &self.web].into_iter().chain(&self.python).for_each(|app| app.resume());
    }

    /// Has those with a bridge say goodbye.
    pub fn quit(&mut self) {
        for app in [&mut self.lab].into_iter().chain(&mut self.python) {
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
        let all = [&mut self.lab, &mut self.web].into_iter().chain(&mut self.python);
        all.for_each(|app| app.kill());
    }

    pub fn restart(&mut self, is_hosted: bool) {
        self.lab = start_lab(&self.scratch, is_hosted);
        let flags: &[&str] = if is_hosted { &["--json"] } else { &[] };
        self.web = start_web(&self.scratch, &self.web.ready["port"], flags);
        self.python = self.interpreter.as_ref().map(|path| start_python(&self.scratch, path));
        (self.is_hosted, self.are_up) = (is_hosted, true);
    }
}

fn start_lab(scratch: &Scratch, is_hosted: bool) -> App {
    let workspaces = FOLDERS.map(|folder| ["--workspace", folder]).concat();
    if !is_hosted {
        return scratch.lab(&workspaces);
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

fn start_python(scratch: &Scratch, interpreter: &Path) -> App {
    let mut command = scratch.command(interpreter);
    App::start(command.args(["-c", PYTHON_APP]).arg(scratch.journal_path()).args(FOLDERS))
}
