//! The contenders, and the apps that they relay to.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use gangway_tests::{App, Process, TCP_ONLY, binary, eventually};

use crate::pair::{Bridges, Pair, script};

pub const SOCAT: &str = "socat, Rust app";
pub const GANGWAY: &str = "Gangway, Rust app";
pub const GANGWAY_TCP: &str = "Gangway over TCP, Rust app";
pub const OBSERVE: &str = "Gangway in observe mode, Rust app";
pub const CLOSED: &str = "Gangway, app closed";
pub const TWO_SOCATS: &str = "two socats, subprocess";
pub const HOSTED: &str = "Gangway, subprocess";
pub const SOCAT_NODE: &str = "socat, Node app";
pub const GANGWAY_NODE: &str = "Gangway, Node app";
pub const AS_ELECTRON: &str = "Gangway, Node app as Electron";
pub const NODE_CHILD: &str = "TypeScript SDK child, Node app";
pub const GANGWAY_URL: &str = "Gangway with --url, Node app";
pub const DIRECT: &str = "direct HTTP, Node app";
pub const GANGWAY_NO_JOBS: &str = "Gangway without jobs, Rust app";
pub const WIDE_SOCAT: &str = "wide socat, Rust app";
pub const WIDE_TWO_SOCATS: &str = "two wide socats, subprocess";
pub const WIDE_SOCAT_NODE: &str = "wide socat, Node app";
/// These have buffers of 256 KiB, and carry only the large messages.
pub const WIDE: [&str; 3] = [WIDE_SOCAT, WIDE_TWO_SOCATS, WIDE_SOCAT_NODE];
const WIDE_BUFFER: &[&str] = &["-b", "262144"];
pub const PROXIES: [&str; 3] =
    ["mcp-remote, Node app", "supergateway, Node app", "mcp-proxy, Node app"];

/// The contenders that a release runs as too: today's name, and the release's.
pub const COMPARED: [(&str, &str); 4] = [
    (GANGWAY, "Gangway release, Rust app"),
    (CLOSED, RELEASE_CLOSED),
    (HOSTED, "Gangway release, subprocess"),
    (GANGWAY_NODE, "Gangway release, Node app"),
];
pub const RELEASE_CLOSED: &str = "Gangway release, app closed";

pub struct Field {
    pub contenders: Vec<&'static str>,
    pub apps: Option<Apps>,
    /// Of the Rust app, the Node app over TCP and over HTTP, and the two second socats. They stay
    /// the same across restarts, which the other contenders depend on.
    ports: [u16; 5],
    tools: PathBuf,
    current: Pair,
    /// Today's build in a second home, for apps that have a namesake in the first.
    second: Pair,
    release: Option<Pair>,
}

pub struct Apps {
    pub current: Bridges,
    _release: Option<Bridges>,
    _electron: App,
    _http: App,
    _relays: [Process; 2],
}

impl Field {
    pub fn new(tools: PathBuf, release: Option<&Path>, words: &[String]) -> Self {
        let all = [
            SOCAT,
            WIDE_SOCAT,
            GANGWAY,
            GANGWAY_TCP,
            OBSERVE,
            GANGWAY_NO_JOBS,
            CLOSED,
            TWO_SOCATS,
            WIDE_TWO_SOCATS,
            HOSTED,
            SOCAT_NODE,
            WIDE_SOCAT_NODE,
            GANGWAY_NODE,
            AS_ELECTRON,
            NODE_CHILD,
            GANGWAY_URL,
        ];
        let has = |name: &str, word: &str| name.to_lowercase().contains(&word.to_lowercase());
        for word in words {
            let is_known = all.iter().chain(&PROXIES).any(|name| has(name, word));
            assert!(is_known, "no contender's name holds {word:?}: {all:?}, {PROXIES:?}");
        }
        let is_wanted = |name: &&str| words.is_empty() || words.iter().any(|word| has(name, word));
        let with_release = |name| {
            let twin = COMPARED.iter().find(|(current, _)| *current == name && release.is_some());
            std::iter::once(name).chain(twin.map(|(_, release)| *release))
        };
        let wanted = all.into_iter().chain(PROXIES).filter(is_wanted);
        let mut field = Self {
            contenders: wanted.flat_map(with_release).collect(),
            apps: None,
            ports: free_ports(),
            tools: tools.canonicalize().unwrap(),
            current: Pair::current(),
            second: Pair::current(),
            release: release.map(Pair::release),
        };
        field.start_apps();
        field
    }

    pub fn http_port(&self) -> u16 {
        self.ports[2]
    }

    pub fn apps(&mut self) -> &mut Apps {
        self.apps.as_mut().unwrap()
    }

    pub fn start_apps(&mut self) {
        self.apps = None;
        let [rust, tcp, http, relay, wide_relay] = self.ports;
        let (scratch, app) = (&self.current.scratch, binary("echo-app"));
        let _relays = [(&[][..], relay), (WIDE_BUFFER, wide_relay)].map(|(options, port)| {
            let listen = format!("TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr,nodelay");
            let exec = format!("EXEC:{} --stdio,pipes", app.display());
            let socat = Process::start(scratch.command("socat").args(options).args([listen, exec]));
            eventually("socat listens", || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
            socat
        });
        self.apps = Some(Apps {
            current: self.current.start(rust, tcp),
            // Nothing dials the release's plain ports.
            _release: self.release.as_ref().map(|release| release.start(0, 0)),
            _electron: self.second.start_electron(),
            _http: App::start(
                scratch.command("node").arg(script("app.mjs")).args(["http", &http.to_string()]),
            ),
            _relays,
        });
    }

    /// A new Rust app, and what a client would start to reach it through this contender.
    pub fn new_app(&self, contender: &str) -> (App, Command) {
        let [port] = free_ports();
        let command = match contender {
            GANGWAY => self.second.connect("rust"),
            WIDE_SOCAT => self.socat(WIDE_BUFFER, port),
            _ => panic!("{contender} has no app of its own"),
        };
        (self.second.start_rust(port), command)
    }

    /// What a client would start for this contender.
    pub fn command(&self, contender: &str) -> Command {
        let [rust, tcp, http, relay, wide_relay] = self.ports;
        let url = format!("http://127.0.0.1:{http}/mcp");
        let run = |program: &Path, args: &[&str]| {
            let mut command = self.current.scratch.command(program);
            command.args(args);
            command
        };
        let socat = |options, port| self.socat(options, port);
        let (contender, pair) = match COMPARED.iter().find(|(_, release)| *release == contender) {
            Some((current, _)) => (*current, self.release.as_ref().unwrap()),
            None => (contender, &self.current),
        };
        let gangway = |app| pair.connect(app);
        let node = |script: PathBuf, args: &[&str]| {
            run(&on_path("node"), &[&[script.to_str().unwrap()], args].concat())
        };
        let package = |name: &str| self.tools.join("node_modules/.bin").join(name);
        match contender {
            SOCAT => socat(&[], rust),
            SOCAT_NODE => socat(&[], tcp),
            TWO_SOCATS => socat(&[], relay),
            WIDE_SOCAT => socat(WIDE_BUFFER, rust),
            WIDE_SOCAT_NODE => socat(WIDE_BUFFER, tcp),
            WIDE_TWO_SOCATS => socat(WIDE_BUFFER, wide_relay),
            GANGWAY => gangway("rust"),
            GANGWAY_TCP => {
                let mut command = gangway("rust");
                command.env(TCP_ONLY, "1");
                command
            }
            GANGWAY_NODE => gangway("node"),
            AS_ELECTRON => self.second.connect("node"),
            GANGWAY_URL => pair.scratch.gangway(&["connect", "web", "--url", &url]),
            GANGWAY_NO_JOBS => pair.scratch.gangway(&["connect", "rust", "--detach-after", "0"]),
            HOSTED => gangway("hosted"),
            CLOSED => gangway("closed"),
            OBSERVE => self
                .current
                .scratch
                .managed_command(self.apps.as_ref().unwrap().current.rust.spawn()),
            NODE_CHILD => node(script("child.mjs"), &[&tcp.to_string()]),
            _ if contender == PROXIES[0] => node(
                package("mcp-remote"),
                &[&url, "--allow-http", "--transport", "http-only", "--silent"],
            ),
            _ if contender == PROXIES[1] => {
                node(package("supergateway"), &["--streamableHttp", &url, "--logLevel", "none"])
            }
            _ => run(
                &self.tools.join("venv/bin/mcp-proxy"),
                &["--transport", "streamablehttp", "--log-level", "ERROR", &url],
            ),
        }
    }

    fn socat(&self, options: &[&str], port: u16) -> Command {
        let mut command = self.current.scratch.command(on_path("socat"));
        command.args(options).args(["-", &format!("TCP:127.0.0.1:{port},nodelay")]);
        command
    }
}

fn free_ports<const COUNT: usize>() -> [u16; COUNT] {
    let listeners = [(); COUNT].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

/// An absolute path spares each contender the search of `PATH`, as it does Gangway.
fn on_path(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(name));
    candidates.find(|path| path.is_file()).unwrap()
}
