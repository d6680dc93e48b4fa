//! The command line: arguments and printing. The work is done in modules such as `setup`, `doctor`,
//! `probe` and `driver`.

mod apps;
mod call;
mod client_args;
mod doctor;
mod install;
mod list;
mod logs;
mod output;
mod own_path;
mod relay;
mod shape;
mod start_app;
mod tools;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use gangway_protocol::stderr;
use tracing::level_filters::LevelFilter;

#[cfg(any(test, fuzzing))]
pub(crate) use self::call::fuzz;
use crate::connect_args::ConnectArgs;
use crate::reach::launch::starter;

const OVERVIEW: &str = "\
Examples:
  gangway install notes     Add the app \"notes\" to every MCP client that is found
  gangway doctor notes      Find out why a client does not see its tools

Variables:
  GANGWAY_HOME  The folder that apps and gangway share [default: ~/.gangway]
  GANGWAY_LOG   off, error, warn, info, debug or trace [default: warn]

Exit codes: 0 success, 1 failure, 2 usage";

const INSTALL: &str = "\
The entry runs a copy of gangway in the Gangway home. The rest of each config stays as it is, and
a backup goes to the Gangway home. If the app is running, its tool list is saved too.

Examples:
  gangway install notes
  gangway install notes --client cursor --client codex --dry-run
  gangway install notes --skill
  gangway install notes --config .vscode/mcp.json
  gangway install notes --name notes-work --instance work --launch
  gangway install notes --via 'ssh -T desk .gangway/bin/gangway'
  gangway install notes --client other     Print the entry, to paste it";

const TOOLS: &str = "\
A long list is shortened, unless --all or --json is given.

Examples:
  gangway tools notes
  gangway tools notes --search 'rename a note'
  gangway tools notes add_note";

const CALL: &str = "\
The result goes to stdout, and progress to stderr. A tool's error goes to stderr, and exits 1.
Each value is read by the tool's schema. Pictures and other files are saved, and their paths printed.

Examples:
  gangway call notes add_note title=Shopping tags=home tags=food style.size=14 text=@list.txt
  gangway call notes screenshot --output shots
  gangway call notes read_note '{\"title\": \"Shopping\"}'
  gangway call notes add_note - < arguments.json";

const COMPLETIONS: &str = "\
Examples:
  source <(gangway completions bash)
  gangway completions fish | source
  gangway completions powershell | Out-String | Invoke-Expression";

/// Connects MCP clients to desktop apps.
#[derive(Parser)]
#[command(name = "gangway", version, after_help = OVERVIEW)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// With `defer`, clap builds the flags of the chosen command alone, which takes a tenth off the time
// to start.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Add an app to MCP clients
    #[command(after_help = INSTALL)]
    Install(install::Install),
    /// Take an app out of MCP clients
    Uninstall(install::Uninstall),
    /// Check each step from a client's config to an app's tools, and say how to mend it
    Doctor(doctor::Doctor),
    /// List the apps and their running instances
    List(list::Apps),
    /// Show when an app's clients connected, lost it and had calls fail
    Logs(logs::Logs),
    /// List or search an app's tools, or show the help of one
    #[command(after_help = TOOLS)]
    Tools(tools::Tools),
    /// Call one of an app's tools
    #[command(after_help = CALL)]
    Call(call::Call),
    /// Serve an app's MCP server on stdio, and keep doing so while the app comes and goes
    Connect(ConnectArgs),
    /// Serve the app that spawned this process, by GANGWAY_PORT, GANGWAY_TOKEN and GANGWAY_TITLE
    Managed(relay::Managed),
    #[command(name = starter::COMMAND, hide = true)]
    StartApp(start_app::StartApp),
    /// Print a script that completes gangway's commands in a shell
    #[command(after_help = COMPLETIONS)]
    Completions {
        /// The shell to write it for
        shell: Shell,
    },
}

/// Runs the `gangway` command.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let level = std::env::var("GANGWAY_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_writer(|| stderr::Log)
        .with_target(false)
        .with_max_level(level.unwrap_or(LevelFilter::WARN))
        .log_internal_errors(false)
        .init();
    let (json, outcome) = match cli.command {
        Command::Connect(args) => (false, relay::connect(args).map(|()| ExitCode::SUCCESS)),
        Command::Managed(args) => (false, args.run().map(|()| ExitCode::SUCCESS)),
        Command::Install(args) => (args.shared.json, args.run()),
        Command::Uninstall(args) => (args.shared.json, args.run()),
        Command::Doctor(args) => (args.json, args.run()),
        Command::List(args) => (args.json, args.run()),
        Command::Logs(args) => (args.json, args.run()),
        Command::Tools(args) => (args.client.json, args.run()),
        Command::Call(args) => (args.client.json, args.run()),
        Command::StartApp(args) => (false, args.run()),
        Command::Completions { shell } => (false, completions(shell)),
    };
    let status = outcome.unwrap_or_else(|error| {
        if let Some(usage) = error.downcast_ref::<UsageError>() {
            usage.exit(Cli::command());
        }
        let text = format!("{error:#}");
        if json {
            let _ = output::json(&serde_json::json!({"ok": false, "error": text}));
        }
        output::last_note(text);
        ExitCode::FAILURE
    });
    stderr::finish();
    status
}

fn completions(shell: Shell) -> anyhow::Result<ExitCode> {
    // The generator panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gangway", &mut script);
    output::line(String::from_utf8_lossy(&script).trim_end())?;
    Ok(ExitCode::SUCCESS)
}

/// Wrong usage that shows only after clap has parsed the arguments.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
struct UsageError {
    subcommand: &'static str,
    text: String,
}

impl UsageError {
    fn new(subcommand: &'static str, text: impl std::fmt::Display) -> Self {
        Self { subcommand, text: text.to_string() }
    }

    /// Exits with 2 and the subcommand's usage, as clap does for any other misuse.
    fn exit(&self, mut program: clap::Command) -> ! {
        program.build();
        let command = program.find_subcommand(self.subcommand).unwrap_or(&program);
        command.clone().error(clap::error::ErrorKind::InvalidValue, &self.text).exit()
    }
}
