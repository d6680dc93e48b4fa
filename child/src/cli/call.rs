//! `gangway call`.

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::Args;
use gangway_protocol::discovery::Home;
use gangway_protocol::wire::{envelope, text};
use serde_json::Value;
use serde_json::value::RawValue;

use super::UsageError;
use super::client_args::ClientArgs;
use super::output;
use super::progress::Progress;
use crate::connect_args::{CallTimeout, ConnectArgs};
use crate::probe::Refusal;
use crate::probe::tools::ToolClient;

const TIMEOUT_HELP: &str =
    "Cancel the call after this long without a reply or progress [default: 0, never]";

#[derive(Args)]
#[command(mut_arg("call_timeout", |arg| arg.help(TIMEOUT_HELP)))]
pub(super) struct Call {
    #[command(flatten)]
    pub(super) client: ClientArgs,
    /// The tool's name
    tool: String,
    /// The arguments, as one JSON object; - reads them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    #[command(flatten)]
    timeout: CallTimeout,
}

impl Call {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let arguments = self.read_arguments()?;
        let args = ConnectArgs { timeout: self.timeout, ..self.client.connect_args("call")? };
        let mut client = ToolClient::open(&Home::from_env()?, &args)?;
        let mut progress = Progress::start();
        let outcome = client.call(&self.tool, &arguments, &mut |report| progress.show(report));
        // The progress line is erased before the result is printed.
        drop(progress);
        let raw = match outcome {
            Ok(raw) => raw,
            Err(error) => return self.report_refusal(error.downcast()?),
        };
        let is_success = envelope::member(&raw, "isError") != Some("true");
        if self.client.json {
            output::line(&raw)?;
            return Ok(output::status(is_success));
        }
        for text in texts(&raw) {
            match is_success {
                true if io::stdout().is_terminal() => output::line(output::printable(&text))?,
                true => output::line(text)?,
                false => output::note(text),
            }
        }
        Ok(output::status(is_success))
    }

    /// The arguments as they were written, on one line.
    fn read_arguments(&self) -> anyhow::Result<String> {
        let (mut text, limit) = (self.arguments.clone(), self.client.size.max_message);
        if text == "-" {
            text.clear();
            let mut input = io::stdin().take((limit as u64).saturating_add(1));
            if input.read_to_string(&mut text).context("Stdin cannot be read as UTF-8")? > limit {
                bail!("The arguments are larger than {limit} bytes. Raise --max-message.");
            }
        }
        let fault = match serde_json::from_str::<&RawValue>(text.trim_start_matches('\u{feff}')) {
            Ok(raw) if raw.get().starts_with('{') => {
                return Ok(raw.get().replace(['\r', '\n'], " "));
            }
            Ok(_) => "this is another kind of value".into(),
            Err(error) => error.to_string(),
        };
        let text = format!(
            "the arguments must be one JSON object, such as '{{\"name\": \"value\"}}' ({fault}). If \
             your shell drops the quotes, pass - and send them on stdin."
        );
        bail!(UsageError::new("call", text))
    }

    fn report_refusal(&self, refusal: Refusal) -> anyhow::Result<ExitCode> {
        let (app, tool) = (&self.client.choice.app, &self.tool);
        let text = format!("{tool} failed: {refusal}. `gangway tools {app}` lists the tools.");
        if self.client.json {
            let (text, raw) = (Value::from(text.as_str()), refusal.raw());
            output::line(format_args!(r#"{{"ok":false,"error":{text},"cause":{raw}}}"#))?;
        }
        output::note(text);
        Ok(ExitCode::FAILURE)
    }
}

/// What a person can read of a result.
fn texts(result: &str) -> impl Iterator<Item = String> {
    let describe = |block: &str| {
        let block = text::to_value(block);
        let (kind, inner) = (block["type"].as_str().unwrap_or("content"), &block["resource"]);
        if let Some(text) = block["text"].as_str().or(inner["text"].as_str()) {
            return text.strip_suffix('\n').unwrap_or(text).to_owned();
        }
        let detail = [&block["uri"], &inner["uri"], &block["mimeType"]];
        let detail = detail.into_iter().find_map(Value::as_str).unwrap_or("no description");
        format!("[{kind}: {detail}; --json shows all of it]")
    };
    let blocks = envelope::member(result, "content").and_then(text::items).unwrap_or_default();
    let structure = envelope::member(result, "structuredContent").filter(|_| blocks.is_empty());
    blocks.into_iter().map(describe).chain(structure.map(String::from))
}
