//! `gangway tools`.

mod help;

use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::Args;
use gangway_protocol::wire::text;
use serde_json::{Value, json};

use super::client_args::ClientArgs;
use super::output;
use crate::connect_args::CallTimeout;
use crate::nearest;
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
            if definitions.is_empty() {
                bail!("{why}");
            }
            output::note(format_args!("{why}\nThese are the tools that it last had."));
        }
        let tools = self.select(&definitions)?;
        if self.client.json {
            let connected = matches!(reach, Reach::Connected);
            let app = json!(self.client.app());
            let tools = tools.iter().map(|tool| text::to_value(tool).to_string());
            let tools = tools.collect::<Vec<_>>().join(",");
            output::line(format_args!(
                r#"{{"app":{app},"connected":{connected},"tools":[{tools}]}}"#
            ))?;
        } else {
            output::line(output::printable(&self.describe(&tools)))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The JSON text of each tool that the command asks for.
    fn select<'a>(&self, definitions: &'a Definitions) -> anyhow::Result<Vec<&'a str>> {
        if let Some(name) = &self.tool {
            let missing = || nearest::no_such_tool(self.client.app(), name, &definitions.names());
            return Ok(vec![definitions.text_of(name).with_context(missing)?]);
        }
        let tools: Vec<_> = definitions.texts().collect();
        if self.search.is_empty() {
            return Ok(tools);
        }
        let found = Index::new(definitions.texts()).search(&self.search.join(" "));
        Ok(found.into_iter().map(|at| tools[at]).collect())
    }

    fn describe(&self, tools: &[&str]) -> String {
        let (app, is_search) = (self.client.app(), !self.search.is_empty());
        match tools {
            [] if is_search => format!("No tool of {app} matches. Try other words."),
            [] => format!("{app} has no tools."),
            [tool] if self.tool.is_some() => help::whole(&text::to_value(tool)),
            _ if self.all => lines(tools, help::signature),
            _ if is_search => matches(tools),
            _ => list(tools),
        }
    }
}

fn matches(tools: &[&str]) -> String {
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
fn list(tools: &[&str]) -> String {
    let (full, count) = (first_lines(tools, help::signature), tools.len());
    if full.len() == count {
        return full.join("\n");
    }
    let brief = first_lines(tools, help::summary);
    if brief.len() == count {
        return format!("{}\n\nThere are {count} tools. {HOW_TO_LOOK}", brief.join("\n"));
    }
    let names = first_lines(tools, |tool| help::name(tool).into());
    let part = match names.len() {
        shown if shown < count => format!(", of which these are the first {shown}"),
        _ => String::new(),
    };
    format!("{}\n\nThere are {count} tools{part}. {HOW_TO_LOOK}", names.join("\n"))
}

fn lines(tools: &[&str], describe: fn(&Value) -> String) -> String {
    tools.iter().map(|tool| describe(&text::to_value(tool))).collect::<Vec<_>>().join("\n")
}

/// Describes the tools in order, and stops before the text would exceed `MAX_LIST_BYTES`.
fn first_lines(tools: &[&str], describe: fn(&Value) -> String) -> Vec<String> {
    let mut bytes = 0;
    let has_room = |line: &String| {
        bytes += line.len() + 1;
        bytes <= MAX_LIST_BYTES
    };
    tools.iter().map(|tool| describe(&text::to_value(tool))).take_while(has_room).collect()
}
