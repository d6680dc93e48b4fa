//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use gangway_bridge::{Bridge, Builder, GrantOptions, Permission};
use gangway_protocol::Name;
use gangway_protocol::limits::{parse_max_message, parse_seconds};

/// Gives any stdio MCP server a Gangway bridge.
#[derive(Parser)]
#[command(name = "gangway-bridge", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Listen for children, and start the command once for each
    #[command(
        after_help = "Example:\n  gangway-bridge serve notes --title Notes -- node server.js"
    )]
    Serve(Serve),
}

#[derive(Args)]
pub struct Serve {
    /// The name that `gangway connect` takes: 1 to 64 of a-z 0-9 . _ -
    pub app: Name,
    /// What messages call the app [default: its name]
    #[arg(long)]
    title: Option<String>,
    /// The name of this instance, for an app that can be open more than once; auto takes the first
    /// free one of default, 2, 3 and so on
    #[arg(long, value_name = "NAME", default_value = "default")]
    instance: Name,
    /// Add a line of JSON to this file for each call, with its arguments and without its result
    #[arg(long, value_name = "FILE")]
    history_file: Option<PathBuf>,
    /// A folder that this instance has open; children that start inside it choose this instance
    #[arg(long, value_name = "DIR")]
    workspace: Vec<PathBuf>,
    /// What clients may do with tools
    #[arg(long, value_enum, default_value = "auto")]
    permission: Mode,
    /// List and run only the tools that match; * stands for any text and ? for one character.
    /// A pattern that starts with ! excludes, so '!delete_*' alone allows every other tool
    #[arg(long, value_name = "GLOB")]
    allow_tool: Vec<String>,
    /// The size limit of one message [default: about 10 MiB to the server, and 64 MiB from it]
    #[arg(long, value_name = "BYTES", value_parser = parse_max_message)]
    max_message: Option<usize>,
    /// Give the managed child this --detach-after; 0 turns jobs off [default: 45]
    #[arg(long, value_name = "SECS", value_parser = parse_seconds)]
    detach_after: Option<Duration>,
    /// The program by which `gangway connect --launch` starts the app
    #[arg(long, value_name = "PROGRAM")]
    launch_command: Option<PathBuf>,
    /// An argument for that program
    #[arg(long, value_name = "ARG", requires = "launch_command", allow_hyphen_values = true)]
    launch_arg: Vec<String>,
    /// Print events as JSON lines, beginning with `ready`
    #[arg(long)]
    pub json: bool,
    /// Stop when stdin ends, so that the bridge goes when the app that holds the pipe does
    #[arg(long)]
    pub exit_with_stdin: bool,
    /// The MCP server and its arguments
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Only tools with readOnlyHint run
    Observe,
    /// Every tool runs
    Auto,
}

impl Serve {
    pub fn builder(&self) -> Builder {
        let mut builder = Bridge::builder(self.app.as_str())
            .title(self.title.clone().unwrap_or_default())
            .instance(self.instance.as_str())
            .strict_json(false)
            .external_grant(self.grant());
        if let Some(bytes) = self.max_message {
            builder = builder.max_message(bytes);
        }
        if let Some(program) = &self.launch_command {
            builder = builder.launch_command(program, &self.launch_arg);
        }
        let builder = self.history_file.iter().fold(builder, Builder::history_file);
        self.workspace.iter().fold(builder, Builder::workspace)
    }

    /// The command by which a client reaches this bridge.
    pub fn connect_command(&self, instance: &str) -> String {
        match instance {
            "default" => format!("gangway connect {}", self.app),
            instance => format!("gangway connect {} --instance {instance}", self.app),
        }
    }

    pub fn grant(&self) -> GrantOptions {
        let options =
            self.detach_after.into_iter().fold(GrantOptions::new(), GrantOptions::detach_after);
        let options = options.permission(match self.permission {
            Mode::Observe => Permission::Observe,
            Mode::Auto => Permission::Auto,
        });
        if self.allow_tool.is_empty() { options } else { options.allow_tools(&self.allow_tool) }
    }
}
