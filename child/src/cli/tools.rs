//! `gangway tools`.

use std::process::ExitCode;

use anyhow::bail;
use clap::Args;
use gangway_protocol::discovery::Home;
use serde_json::{Value, json};

use super::client_args::ClientArgs;
use super::output;
use crate::probe::Reach;
use crate::probe::tools::{ToolClient, ToolList};

#[derive(Args)]
pub(super) struct Tools {
    #[command(flatten)]
    pub(super) client: ClientArgs,
}

impl Tools {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let app = &self.client.choice.app;
        let mut client = ToolClient::open(&Home::from_env()?, &self.client.connect_args("tools")?)?;
        let ToolList { tools, reach } = client.list()?;
        if let Reach::Unavailable { why } = &reach {
            if tools.is_empty() {
                bail!("{why}");
            }
            output::note(format_args!("{why}\nThese are the tools that it last had."));
        }
        if self.client.json {
            let connected = matches!(reach, Reach::Connected);
            output::json(&json!({"app": app, "connected": connected, "tools": tools}))?;
        } else if tools.is_empty() {
            output::line(format_args!("{app} has no tools."))?;
        } else {
            tools.iter().try_for_each(|tool| output::line(output::printable(&describe(tool))))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A tool as a signature, with its description below.
fn describe(tool: &Value) -> String {
    let schema = &tool["inputSchema"];
    let is_required = |name: &str| {
        schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name))
    };
    let mut parameters: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    parameters.sort_by_key(|(name, _)| (!is_required(name), *name));
    let parameter = |(name, schema): (&String, &Value)| {
        format!("{name}{}: {}", if is_required(name) { "" } else { "?" }, kind(schema))
    };
    let parameters = parameters.into_iter().map(parameter).collect::<Vec<_>>().join(", ");
    let mark = if tool["annotations"]["readOnlyHint"] == true { "  [read-only]" } else { "" };
    let lines = tool["description"].as_str().unwrap_or_default().trim().lines();
    let description: String = lines.map(|line| format!("\n    {line}")).collect();
    format!("{}({parameters}){mark}{description}", tool["name"].as_str().unwrap_or("?"))
}

fn kind(schema: &Value) -> String {
    let either = |all: &[Value], show: fn(&Value) -> String| {
        all.iter().map(show).collect::<Vec<_>>().join("|")
    };
    if let Some(values) = schema["enum"].as_array() {
        return either(values, Value::to_string);
    } else if let Some(schemas) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return either(schemas, kind);
    }
    match &schema["type"] {
        Value::String(name) if name == "array" => format!("[{}]", kind(&schema["items"])),
        Value::String(name) => name.clone(),
        Value::Array(names) => either(names, |name| name.as_str().unwrap_or("any").into()),
        _ => schema["$ref"].as_str().and_then(|to| to.rsplit('/').next()).unwrap_or("any").into(),
    }
}
