//! `gangway tools`.

mod help;

use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::Args;
use serde_json::{Value, json};

use super::client_args::ClientArgs;
use super::{nearest, output};
use crate::connect_args::CallTimeout;
use crate::probe::Reach;
use crate::probe::tools::Definitions;
use crate::search::Index;

/// A list is made briefer until it has at most this many bytes. Agents' shells cut longer output.
const MAX_LIST_BYTES: usize = 8000;

/// How many matches of a search come with their signatures, and how many more with one line.
const DESCRIBED: usize = 5;
const SUMMED_UP: usize = 15;

const HOW_TO_LOOK: &str = "Add a tool's name to this command for its whole help, --search WORDS \
                           to find tools, or --all for every signature.";

#[derive(Args)]
pub(super) struct Tools {
    #[command(flatten)]
    pub(super) client: ClientArgs,
    /// Show the whole help of this tool
    tool: Option<String>,
    /// Show the tools that match these words, the best first
    #[arg(long, value_name = "WORDS", num_args = 1.., conflicts_with = "tool")]
    search: Vec<String>,
    /// Show every tool with its signature, however long the list is
    #[arg(long, conflicts_with = "tool")]
    all: bool,
}

impl Tools {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut client = self.client.open("tools", CallTimeout::default())?;
        let (reach, definitions) = (client.reach()?, client.definitions()?);
        if let Reach::Unavailable { why } = &reach {
            if definitions.texts().next().is_none() {
                bail!("{why}");
            }
            output::note(format_args!("{why}\nThese are the tools that it last had."));
        }
        let tools = self.select(&definitions)?;
        if self.client.json {
            let connected = matches!(reach, Reach::Connected);
            output::json(
                &json!({"app": self.client.app(), "connected": connected, "tools": tools}),
            )?;
        } else {
            output::line(output::printable(&self.describe(&tools)))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The tools that the command asks for.
    fn select(&self, definitions: &Definitions) -> anyhow::Result<Vec<Value>> {
        if let Some(name) = &self.tool {
            let missing = || nearest::no_such_tool(self.client.app(), name, &definitions.names());
            return Ok(vec![definitions.find(name).with_context(missing)?]);
        }
        let mut tools = definitions.values()?;
        if self.search.is_empty() {
            return Ok(tools);
        }
        let found = Index::new(definitions.texts()).search(&self.search.join(" "));
        Ok(found.into_iter().map(|at| tools[at].take()).collect())
    }

    fn describe(&self, tools: &[Value]) -> String {
        let (app, is_search) = (self.client.app(), !self.search.is_empty());
        match tools {
            [] if is_search => format!("No tool of {app} matches. Try other words."),
            [] => format!("{app} has no tools."),
            [tool] if self.tool.is_some() => help::whole(tool),
            _ if self.all => lines(tools, help::signature),
            _ if is_search => matches(tools),
            _ => list(tools),
        }
    }
}

fn matches(tools: &[Value]) -> String {
    let (best, others) = tools.split_at(tools.len().min(DESCRIBED));
    let mut text = lines(best, help::signature);
    if !others.is_empty() {
        let shown = &others[..others.len().min(SUMMED_UP)];
        text += &format!("\n\nWeaker matches ({} of {}):\n", shown.len(), others.len());
        text += &lines(shown, help::summary);
    }
    text
}

/// The fullest form of the list that is short enough: signatures, one line each, or names.
fn list(tools: &[Value]) -> String {
    let (full, count) = (lines(tools, help::signature), tools.len());
    if full.len() <= MAX_LIST_BYTES {
        return full;
    }
    let brief = lines(tools, help::summary);
    if brief.len() <= MAX_LIST_BYTES {
        return format!("{brief}\n\nThere are {count} tools. {HOW_TO_LOOK}");
    }
    let mut bytes = 0;
    let names = tools.iter().map(help::name).take_while(|name| {
        bytes += name.len() + 1;
        bytes <= MAX_LIST_BYTES
    });
    let names: Vec<_> = names.collect();
    let part = match names.len() {
        shown if shown < count => format!(", of which these are the first {shown}"),
        _ => String::new(),
    };
    format!("{}\n\nThere are {count} tools{part}. {HOW_TO_LOOK}", names.join("\n"))
}

fn lines(tools: &[Value], describe: fn(&Value) -> String) -> String {
    tools.iter().map(describe).collect::<Vec<_>>().join("\n")
}
