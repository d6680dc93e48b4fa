//! The contenders, and the apps that they relay to.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use gangway_tests::wire::Era;
use gangway_tests::{App, Build, Process, Scratch, binary, eventually};
use serde_json::json;

pub const RUST: &str = "Gangway, Rust app";
pub const SOCAT_RUST: &str = "socat, Rust app";
pub const HOSTED: &str = "Gangway, hosted app";
pub const SOCAT_HOSTED: &str = "socat, hosted app";
pub const NODE: &str = "Gangway, Node app";
pub const SOCAT_NODE: &str = "socat, Node app";
pub const SDK_NODE: &str = "TypeScript SDK child, Node app";
pub const MCP_REMOTE: &str = "mcp-remote, Node app";
pub const SUPERGATEWAY: &str = "supergateway, Node app";
pub const MCP_PROXY: &str = "mcp-proxy, Node app";
pub const PYTHON: &str = "Gangway, Python app";
pub const SDK_PYTHON: &str = "Python SDK child, Python app";
pub const DOTNET: &str = "Gangway, C# app";
pub const CLOSED: &str = "Gangway, app closed";

pub const CONTENDERS: [&str; 14] = [
    RUST,
    SOCAT_RUST,
    HOSTED,
    SOCAT_HOSTED,
    NODE,
    SOCAT_NODE,
    SDK_NODE,
    MCP_REMOTE,
    SUPERGATEWAY,
    MCP_PROXY,
    PYTHON,
    SDK_PYTHON,
    DOTNET,
    CLOSED,
];
pub const PROXIES: [&str; 3] = [MCP_REMOTE, SUPERGATEWAY, MCP_PROXY];

/// The apps for which there are performance targets. Each entry has the app's name, the contender
/// with Gangway in front of that app, and the contender with socat in front of it.
pub const PAIRS: [(&str, &str, &str); 3] =
    [("Rust", RUST, SOCAT_RUST), ("Node", NODE, SOCAT_NODE), ("hosted", HOSTED, SOCAT_HOSTED)];

/// The size of socat's buffers, in bytes.
#[derive(Clone, Copy)]
pub enum Buffers {
    Default = 8192,
    /// For large messages, which the default size would slow down.
    Wide = 262_144,
}

pub struct Field {
    /// The contenders that this run takes.
    pub contenders: Vec<&'static str>,
    ports: Ports,
    tools: PathBuf,
    apps: [App; 6],
    _host: Process,
    _socats: [Process; 2],
    scratch: Scratch,
}

/// Where the apps serve the contenders that use no bridge.
struct Ports {
    rust: u16,
    node: u16,
    http: u16,
    python: u16,
    hosted: u16,
    hosted_wide: u16,
}

impl Field {
    /// Starts every app, in a scratch home.
    pub fn start(binaries: &Path, tools: &Path, contenders: Vec<&'static str>) -> Self {
        let scratch = Scratch::new().using(Build::at(binaries.canonicalize().unwrap()));
        let tools = tools.canonicalize().unwrap();
        let [rust, node, http, python, hosted, hosted_wide] = free_ports();
        leave_catalog(&scratch);
        let app = |command: &mut Command, port: u16| App::start(command.arg(port.to_string()));
        let apps = [
            app(&mut scratch.command(binary("echo-app")), rust),
            node_app(&scratch, "tcp", node),
            node_app(&scratch, "http", http),
            app(scratch.command(tools.join("python/bin/python")).arg(script("app.py")), python),
            App::start(scratch.command("node").arg(script("many.mjs"))),
            App::start(&mut dotnet_app(&scratch, &tools)),
        ];
        let _host = host(&scratch, "hosted");
        let _socats = [(Buffers::Default, hosted), (Buffers::Wide, hosted_wide)]
            .map(|(buffers, port)| host_with_socat(&scratch, buffers, port));
        let ports = Ports { rust, node, http, python, hosted, hosted_wide };
        Self { contenders, ports, tools, apps, _host, _socats, scratch }
    }

    /// Kills the Node app's two processes, and starts them again on the same ports.
    pub fn restart_node_app(&mut self) {
        let [_, tcp, http, ..] = &mut self.apps;
        for (app, kind, port) in [(tcp, "tcp", self.ports.node), (http, "http", self.ports.http)] {
            app.kill();
            *app = node_app(&self.scratch, kind, port);
        }
    }

    /// How many bytes the C# app has allocated for each `Poll` that found nothing.
    pub fn idle_poll_bytes(&self) -> f64 {
        let [.., dotnet] = &self.apps;
        dotnet.ready["idlePollBytes"].as_f64().expect("the C# app has not measured its polls")
    }

    pub fn gangway(&self, args: &[&str]) -> Command {
        self.scratch.gangway(args)
    }

    /// `mcporter call`, with one server: the child of `app`.
    pub fn mcporter(&self, app: &str, args: &[&str]) -> Command {
        // With `--fit off`, the child gives mcporter the same list as it gives `gangway call`.
        let child = ["connect", app, "--fit", "off"];
        let entry = json!({"command": self.scratch.binary("gangway"), "args": child});
        let config = self.scratch.path().join("mcporter.json");
        let content = json!({"imports": [], "mcpServers": {app: entry}});
        std::fs::write(&config, content.to_string()).unwrap();
        let mut command = self.scratch.command(on_path("node"));
        command.arg(self.tools.join("node_modules/.bin/mcporter"));
        command.arg("--config").arg(config).arg("call").args(args);
        command
    }

    /// What a client would start for this contender. Gangway has its default flags.
    pub fn command(&self, contender: &str, buffers: Buffers) -> Command {
        let Self { scratch, ports, tools, .. } = self;
        let url = format!("http://127.0.0.1:{}/mcp", ports.http);
        let gangway = |app| scratch.gangway(&["connect", app]);
        let socat_to = |port: u16| {
            let mut command = socat(scratch, buffers);
            command.args(["-", &format!("TCP:127.0.0.1:{port},nodelay")]);
            command
        };
        let run = |interpreter: PathBuf, script: PathBuf, args: &[&str]| {
            let mut command = scratch.command(interpreter);
            command.arg(script).args(args);
            command
        };
        let node = |script, args: &[&str]| run(on_path("node"), script, args);
        match contender {
            RUST => gangway("rust"),
            HOSTED => gangway("hosted"),
            NODE => gangway("node"),
            PYTHON => gangway("python"),
            DOTNET => gangway("dotnet"),
            CLOSED => gangway("closed"),
            SOCAT_RUST => socat_to(ports.rust),
            SOCAT_NODE => socat_to(ports.node),
            SOCAT_HOSTED => socat_to(match buffers {
                Buffers::Default => ports.hosted,
                Buffers::Wide => ports.hosted_wide,
            }),
            SDK_NODE => node(script("child.mjs"), &[&ports.node.to_string()]),
            SDK_PYTHON => run(
                tools.join("python/bin/python"),
                script("child.py"),
                &[&ports.python.to_string()],
            ),
            MCP_REMOTE => node(
                tools.join("node_modules/.bin/mcp-remote"),
                &[&url, "--allow-http", "--transport", "http-only", "--silent"],
            ),
            SUPERGATEWAY => node(
                tools.join("node_modules/.bin/supergateway"),
                &["--streamableHttp", &url, "--logLevel", "none"],
            ),
            MCP_PROXY => run(
                tools.join("venv/bin/python"),
                tools.join("venv/bin/mcp-proxy"),
                &["--transport", "streamablehttp", "--log-level", "ERROR", &url],
            ),
            _ => panic!("{contender} is no contender"),
        }
    }
}

fn node_app(scratch: &Scratch, kind: &str, port: u16) -> App {
    App::start(scratch.command("node").arg(script("app.mjs")).args([kind, &port.to_string()]))
}

/// The C# app on .NET 8.
fn dotnet_app(scratch: &Scratch, tools: &Path) -> Command {
    let mut command = scratch.command(tools.join("dotnet/dotnet"));
    command.arg(tools.join("csharp/Echo.dll"));
    command
}

/// Hosts the Rust server as the app `name`. The log, with its line for each call, goes to a file.
fn host(scratch: &Scratch, name: &str) -> Process {
    let mut command = scratch.command("sh");
    command.args(["-c", r#"exec "$@" 2>>"$0""#]).arg(scratch.path().join("serve.log"));
    command.arg(scratch.binary("gangway-bridge")).args(["serve", name, "--"]);
    let process = Process::start(command.arg(binary("echo-app")).arg("--stdio"));
    let record = scratch.home().join(format!("apps/{name}/instances/default.json"));
    eventually("serve has published its record", || record.exists());
    process
}

/// A socat that starts the Rust server for each connection, as `gangway-bridge serve` does.
fn host_with_socat(scratch: &Scratch, buffers: Buffers, port: u16) -> Process {
    let listen = format!("TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr,nodelay");
    let exec = format!("EXEC:{} --stdio,pipes", binary("echo-app").display());
    let process = Process::start(socat(scratch, buffers).args([listen, exec]));
    eventually("socat listens", || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
    process
}

/// Runs the app `closed` once, so that a child has its tools to serve.
fn leave_catalog(scratch: &Scratch) {
    let _app = host(scratch, "closed");
    let mut child = Process::start(&mut scratch.gangway(&["connect", "closed"]));
    child.open(Era::Legacy);
    child.finish();
}

fn socat(scratch: &Scratch, buffers: Buffers) -> Command {
    let mut command = scratch.command(on_path("socat"));
    command.args(["-b", &(buffers as usize).to_string()]);
    command
}

pub fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("bench").join(name)
}

fn free_ports<const COUNT: usize>() -> [u16; COUNT] {
    let listeners = [(); COUNT].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

/// The full path of a program. Gangway is started by its full path, so to be fair, no other
/// contender's start may include a search of `PATH`.
fn on_path(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(name));
    candidates.find(|path| path.is_file()).unwrap()
}
