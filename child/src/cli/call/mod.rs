//! `gangway call`.

mod files;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod input;
mod pairs;
mod progress;
mod result;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use clap::Args;
use gangway_protocol::failure::DELIVERY;
use gangway_protocol::wire::{envelope, text};
use serde_json::Value;

use self::files::Folder;
use self::input::Input;
use self::pairs::Pair;
use self::progress::Progress;
use super::client_args::ClientArgs;
use super::shape::Shape;
use super::{UsageError, output};
use crate::connect_args::CallTimeout;
use crate::nearest;
use crate::probe::tools::ToolClient;
use crate::probe::{Reach, Refusal};

const TIMEOUT_HELP: &str =
    "Cancel the call after this long without a reply or progress [default: 0, never]";

/// How long a failed call waits for the tool list, in which it looks for a misspelling.
const HINT_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Args)]
#[command(mut_arg("call_timeout", |arg| arg.help(TIMEOUT_HELP)))]
pub(super) struct Call {
    #[command(flatten)]
    pub(super) client: ClientArgs,
    /// The tool's name
    tool: String,
    /// The arguments as KEY=VALUE or KEY=@FILE, or as one JSON object; - reads JSON from stdin
    #[arg(value_name = "KEY=VALUE")]
    arguments: Vec<String>,
    /// Save pictures, sounds and binary resources here [default: a new temporary folder]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    timeout: CallTimeout,
}

impl Call {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let input = Input::read(&self.arguments, self.client.route.size.limit())?;
        let mut folder = Folder::new(self.output.as_deref(), &self.tool)?;
        let mut client = self.client.open("call", self.timeout)?;
        let arguments = match &input {
            Input::Json(json) => json,
            Input::Pairs(pairs) => &self.read_pairs(pairs, &mut client)?,
        };
        let mut progress = Progress::start();
        let outcome = client.call(&self.tool, arguments, &mut |report| progress.show(report));
        // The progress line is erased before the result is printed.
        drop(progress);
        let (is_success, may_be_misspelt) = match outcome {
            Ok(raw) => {
                let is_success = envelope::member(&raw, "isError") != Some("true");
                self.print(&raw, is_success, &mut folder)?;
                let delivery = ["_meta", DELIVERY].into_iter().try_fold(&*raw, envelope::member);
                (is_success, !is_success && delivery != Some(r#""unknown""#))
            }
            Err(error) => self.report_refusal(error.downcast()?).map(|()| (false, true))?,
        };
        if may_be_misspelt
            && !self.client.json
            && let Input::Json(json) = &input
            && let Some(hint) = self.find_misspelling(json, &mut client)
        {
            output::note(hint);
        }
        Ok(output::status(is_success))
    }

    /// Converts the pairs to JSON. Their values are read by the schema that the app has now, and
    /// not by a saved one.
    fn read_pairs(&self, pairs: &[Pair], client: &mut ToolClient) -> anyhow::Result<String> {
        let (app, tool, tools) = (self.client.app(), &self.tool, client.definitions()?);
        let Some(definition) = tools.find(tool) else {
            match client.reach()? {
                Reach::Unavailable { why } => bail!("{why}"),
                Reach::Connected => bail!(nearest::no_such_tool(app, tool, &tools.names())),
            }
        };
        pairs::to_json(pairs, &definition["inputSchema"]).map_err(|error| {
            let text = format!("{error}. `gangway tools {app} {tool}` shows the arguments.");
            UsageError::new("call", text).into()
        })
    }

    /// A hint that names a misspelt tool or argument in a call that has failed. Arguments in JSON
    /// are not checked before the call, since an app may take more than it lists.
    fn find_misspelling(&self, arguments: &str, client: &mut ToolClient) -> Option<String> {
        let tools = client.definitions_within(HINT_PATIENCE)?;
        let Some(definition) = tools.find(&self.tool) else {
            let names = Some(tools.names()).filter(|names| !names.is_empty())?;
            return Some(nearest::no_such_tool(self.client.app(), &self.tool, &names));
        };
        let (shape, members) = (Shape::of(&definition["inputSchema"]), text::members(arguments)?);
        let stray = members.iter().find(|member| shape.member(&member.key).is_none())?;
        Some(format!("Note that {}.", pairs::unknown("", &stray.key, &shape.keys())))
    }

    fn print(&self, raw: &str, is_success: bool, folder: &mut Folder) -> anyhow::Result<()> {
        if self.client.json {
            if self.output.is_some() {
                result::save_files(raw, folder).iter().for_each(output::note);
            }
            return output::line(raw);
        }
        for text in result::texts(raw, folder) {
            match is_success {
                true if io::stdout().is_terminal() => output::line(output::printable(&text))?,
                true => output::line(text)?,
                false => output::note(text),
            }
        }
        Ok(())
    }

    fn report_refusal(&self, refusal: Refusal) -> anyhow::Result<()> {
        let (app, tool) = (self.client.app(), &self.tool);
        let text = format!("{tool} failed: {refusal}. `gangway tools {app}` lists the tools.");
        if self.client.json {
            let (text, raw) = (Value::from(text.as_str()), refusal.raw());
            output::line(format_args!(r#"{{"ok":false,"error":{text},"cause":{raw}}}"#))?;
        }
        output::note(text);
        Ok(())
    }
}
