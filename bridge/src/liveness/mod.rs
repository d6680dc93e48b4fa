//! Tells whether processes are alive, and waits for them to exit.
//!
//! Use [`Tree`] to start a program and follow every process that it starts, or [`Tracked`] for
//! processes that were started some other way. A process is known by its id and its start time, so
//! a later process with the same id is never mistaken for it.
//!
//! Both types let the system wake them, through a pidfd on Linux, a kqueue on macOS and a
//! registered wait on Windows. Where that is not available, as on Linux before 5.3, they check four
//! times a second.
//!
//! ```no_run
//! # async fn run() -> std::io::Result<()> {
//! use gangway_bridge::liveness::Tree;
//!
//! let agent = Tree::spawn(std::process::Command::new("agent"))?;
//! agent.exited().await; // also waits for whatever a launcher script left running
//! # Ok(())
//! # }
//! ```

pub(crate) mod group;
#[cfg(unix)]
pub(crate) mod listing;
#[cfg(unix)]
pub(crate) mod members;
pub(crate) mod os;
pub(crate) mod process;
mod tracked;
mod tree;
mod verdict;

pub use tracked::Tracked;
pub use tree::Tree;
pub use verdict::Verdict;
