//! Calls apps through real children while both are killed, stopped and restarted. The apps' own
//! journal then has to show that no call ran twice, and that none ran that was reported as
//! `not_sent`. The soak reads `/proc`, so it runs only on Linux.

#[cfg(unix)]
mod apps;
#[cfg(unix)]
mod book;
#[cfg(unix)]
mod caller;
#[cfg(unix)]
mod handmade;
#[cfg(unix)]
mod holdings;
#[cfg(unix)]
mod journal;
#[cfg(unix)]
mod run;
#[cfg(unix)]
mod slot;
#[cfg(unix)]
mod spells;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
struct Options {
    /// Chooses the faults. The system's scheduling still differs from run to run
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Go on until this many calls have had a result
    #[arg(long, default_value_t = 1_000_000)]
    calls: usize,
    /// And until this many faults were made
    #[arg(long, default_value_t = 1000)]
    faults: usize,
    /// Run a Node app on the built npm package too, and with this interpreter, which must have the
    /// wheel installed, a Python app and two apps whose HTTP is written by hand
    #[arg(long)]
    python: Option<PathBuf>,
}

fn main() {
    let Options { seed, calls, faults, python } = Options::parse();
    gangway_tests::Build::current().update();
    if python.is_none() {
        println!(
            "This run has no Python or Node app. tests/soak/run builds their packages and adds them."
        );
    }
    #[cfg(unix)]
    run::Soak::new(seed, python).run(calls, faults);
    #[cfg(not(unix))]
    panic!("the soak ({seed}, {calls}, {faults}) needs Linux");
}
