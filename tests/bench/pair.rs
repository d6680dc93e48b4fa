//! One build of Gangway, and the apps that hold its bridge, in a home of their own.

use std::path::{Path, PathBuf};
use std::process::Command;

use gangway_tests::wire::Era;
use gangway_tests::{App, Build, Process, Scratch, eventually};
use serde_json::Value;

const MAX_MESSAGE: &str = "134217728";

pub struct Pair {
    pub scratch: Scratch,
    /// The folder of its npm package.
    package: PathBuf,
}

pub struct Bridges {
    pub rust: App,
    pub host: Process,
    _node: App,
}

/// The path of one of the benchmark's JavaScript files.
pub fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("bench").join(name)
}

impl Pair {
    pub fn current() -> Self {
        Self::new(Build::current(), &Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
    }

    /// The release that `.ci/build-release` built in this folder.
    pub fn release(folder: &Path) -> Self {
        Self::new(Build::at(folder.join("target/release")), folder)
    }

    fn new(build: Build, source: &Path) -> Self {
        let pair =
            Self { scratch: Scratch::new().using(build), package: source.join("bridge/node") };
        pair.leave_catalog();
        pair
    }

    /// Starts the apps `rust`, `node` and `hosted`. The first two also listen on these plain ports.
    pub fn start(&self, rust_port: u16, node_port: u16) -> Bridges {
        Bridges {
            rust: self.start_rust(rust_port),
            host: self.host("hosted"),
            _node: self.start_node(&[], node_port),
        }
    }

    /// Starts the app `rust` alone.
    pub fn start_rust(&self, port: u16) -> App {
        App::start(self.scratch.command(self.scratch.binary("echo-app")).arg(port.to_string()))
    }

    /// Starts the app `node` alone, with Node posing as Electron.
    pub fn start_electron(&self) -> App {
        let preload = script("../support/js/as-electron.cjs");
        self.start_node(&["--require", preload.to_str().unwrap()], 0)
    }

    fn start_node(&self, options: &[&str], port: u16) -> App {
        let mut node = self.scratch.command("node");
        node.args(options).arg(script("app.mjs"));
        App::start(node.args(["tcp", &port.to_string()]).arg(&self.package))
    }

    /// An external child for one of those apps, or for `closed`.
    pub fn connect(&self, app: &str) -> Command {
        self.scratch.gangway(&["connect", app, "--max-message", MAX_MESSAGE])
    }

    /// As it runs by default, with a line in its log for each call.
    fn host(&self, name: &str) -> Process {
        let mut command = self.scratch.command("sh");
        command.args(["-c", r#"exec "$@" 2>>"$0""#]).arg(self.scratch.path().join("serve.log"));
        command.arg(self.scratch.binary("gangway-bridge"));
        command.args(["serve", name, "--max-message", MAX_MESSAGE, "--"]);
        let host = Process::start(command.arg(self.scratch.binary("echo-app")).arg("--stdio"));
        let record = self.scratch.home().join(format!("apps/{name}/instances/default.json"));
        eventually("serve has published its record", || {
            let record = std::fs::read(&record).unwrap_or_default();
            serde_json::from_slice::<Value>(&record).is_ok_and(|record| record["pid"] == host.pid())
        });
        host
    }

    /// Runs the app `closed` once, so that a child has its tools to serve.
    fn leave_catalog(&self) {
        let _app = self.host("closed");
        let mut child = Process::start(&mut self.connect("closed"));
        child.open(Era::Legacy);
        child.finish();
    }
}
