//! The two apps whose HTTP is written by hand, one of them on `https`. At each start, they pick new
//! habits and one of the two transports at random.

use std::path::{Path, PathBuf};
use std::process::Command;

use gangway_tests::{App, Scratch};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/apps/harbour/handmade.py");
const CERTIFY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/apps/harbour/certify");

/// The quirks that an app can have. It gets one entry of each row. The first row chooses the
/// transport, and the way in which replies are sent.
const HABITS: [&[&str]; 4] = [
    &[
        "",
        "streamed-reply",
        "late-reply",
        "no-stream",
        "no-stream no-sessions",
        "sse",
        "sse address-query",
        "sse address-whole",
    ],
    &["", "lost-400", "lost-400 no-ping", "lost-401", "lost-500", "lost-503", "lost-hangs-up"],
    &["", "", "closes-soon", "no-length"],
    &["", "", "gzip", "deflate"],
];

pub struct Handmade {
    /// The one on `http`, and the one on `https`.
    pub apps: Vec<App>,
    python: PathBuf,
    certificate: PathBuf,
    rng: StdRng,
    /// How many starts there were. The first index is the scheme (`http`, `https`), and the second
    /// is the transport (Streamable HTTP, HTTP+SSE).
    pub starts: [[usize; 2]; 2],
}

impl Handmade {
    pub fn start(scratch: &Scratch, python: &Path, seed: u64) -> Self {
        let certificate = scratch.path().join("certificate.pem");
        assert!(Command::new(CERTIFY).arg(&certificate).output().unwrap().status.success());
        let rng = StdRng::seed_from_u64(StdRng::seed_from_u64(seed).random());
        let (apps, starts) = Default::default();
        let mut both = Self { apps, python: python.into(), certificate, rng, starts };
        both.restart(scratch);
        both
    }

    /// Starts both, each on the port that it had.
    pub fn restart(&mut self, scratch: &Scratch) {
        self.apps = [false, true].map(|is_tls| self.start_one(scratch, is_tls)).into();
    }

    pub fn child_command(&self, scratch: &Scratch, is_tls: bool) -> Command {
        let scheme = if is_tls { "https" } else { "http" };
        let url = format!("{scheme}://127.0.0.1:{}/mcp", self.port(is_tls));
        let mut command = scratch.gangway(&["connect", "handmade", "--url", &url]);
        if is_tls {
            command.arg("--ca-file").arg(&self.certificate);
        }
        command
    }

    fn port(&self, is_tls: bool) -> String {
        self.apps.get(usize::from(is_tls)).map_or("0".into(), |app| app.ready["port"].to_string())
    }

    fn start_one(&mut self, scratch: &Scratch, is_tls: bool) -> App {
        let habits = HABITS.map(|row| *row.choose(&mut self.rng).unwrap()).join(" ");
        self.starts[usize::from(is_tls)][usize::from(habits.starts_with("sse"))] += 1;
        let mut command = scratch.command(&self.python);
        command.args(["-B", SERVER]).arg(scratch.journal_path()).args(habits.split_whitespace());
        command.args(["--quiet", "--port", &self.port(is_tls)]);
        if is_tls {
            command.arg("--certificate").arg(&self.certificate);
        }
        App::start(&mut command)
    }
}
