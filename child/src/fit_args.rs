//! The flags that say how calls are fitted to the client. `connect` and `managed` share them.
//!
//! `FitArgs` has no doc comment, since clap would show that in `--help`.

use clap::Args;
use gangway_protocol::mcp::{HOSTED, ToolPatterns};

use crate::machine::fit::profile::{self, Profile};
use crate::machine::fit::{Choice, Settings};

const FIT: &str = "fit";
const TOOLS: &str = "tools";
const MAX_TOOLS: &str = "max-tools";
const MAX_IMAGE: &str = "max-image";
const MAX_RESULT: &str = "max-result";
const MAX_TEXT: &str = "max-text";

/// The lowest limits that leave room for a part of a result beside the note on what was done to it.
const MIN_RESULT: usize = 4096;
const MIN_TEXT: usize = 1000;

#[derive(Args, Clone, Debug, Default, PartialEq)]
pub(crate) struct FitArgs {
    /// Fit calls as for this client, or `off` to pass everything as it is [default: auto, for the client that connects]
    #[arg(long = FIT, value_name = "NAME", value_parser = parse_choice)]
    fit: Option<Choice>,
    /// List only the tools that match these comma-separated patterns, with *, ? and a leading ! to exclude
    #[arg(long = TOOLS, value_name = "PATTERNS")]
    tools: Option<String>,
    /// List a search in place of more tools than this; 0 never does [default: by client]
    #[arg(long = MAX_TOOLS, value_name = "N")]
    max_tools: Option<usize>,
    /// Scale an image down until no side is longer than this; 0 sets no limit [default: by client]
    #[arg(long = MAX_IMAGE, value_name = "PIXELS")]
    max_image: Option<u32>,
    /// Shrink images and split text until a result is no larger than this; 0 leaves only --max-message [default: by client]
    #[arg(long = MAX_RESULT, value_name = "BYTES", value_parser = parse_limit::<MIN_RESULT>)]
    max_result: Option<usize>,
    /// Give longer text in parts, which the tool gangway_read continues; 0 sets no limit [default: by client]
    #[arg(long = MAX_TEXT, value_name = "CHARS", value_parser = parse_limit::<MIN_TEXT>)]
    max_text: Option<usize>,
}

impl FitArgs {
    /// No fitting, for a client that wants the app's own bytes.
    pub(crate) fn off() -> Self {
        Self { fit: Some(Choice::Off), ..Self::default() }
    }

    pub(crate) fn settings(&self) -> Settings {
        let patterns = |list: &str| {
            ToolPatterns::new(list.split(',').map(str::trim).filter(|it| !it.is_empty()))
        };
        Settings {
            choice: self.fit.unwrap_or_default(),
            tools: self.tools.as_deref().map(patterns),
            max_tools: std::env::var_os(HOSTED).map_or(self.max_tools, |_| Some(0)),
            max_image: self.max_image,
            max_result: self.max_result,
            max_text: self.max_text,
        }
    }

    /// Each flag that was given, with its value.
    pub(crate) fn values(&self) -> impl Iterator<Item = (&'static str, String)> {
        let choice = self.fit.map(|choice| match choice {
            Choice::Auto => "auto",
            Choice::Off => "off",
            Choice::As(profile) => profile.name,
        });
        let values = [
            (FIT, choice.map(String::from)),
            (TOOLS, self.tools.clone()),
            (MAX_TOOLS, self.max_tools.map(|max| max.to_string())),
            (MAX_IMAGE, self.max_image.map(|max| max.to_string())),
            (MAX_RESULT, self.max_result.map(|max| max.to_string())),
            (MAX_TEXT, self.max_text.map(|max| max.to_string())),
        ];
        values.into_iter().filter_map(|(flag, value)| Some((flag, value?)))
    }
}

fn parse_choice(text: &str) -> Result<Choice, String> {
    match text {
        "auto" => Ok(Choice::Auto),
        "off" => Ok(Choice::Off),
        name => Profile::named(name).map(Choice::As).ok_or_else(|| {
            let names: Vec<_> = profile::ALL.iter().map(|profile| profile.name).collect();
            format!("expected auto, off or one of {}", names.join(", "))
        }),
    }
}

fn parse_limit<const MIN: usize>(text: &str) -> Result<usize, String> {
    let limit = text.parse().ok().filter(|limit| *limit == 0 || *limit >= MIN);
    limit.ok_or_else(|| format!("expected a whole number of at least {MIN}, or 0 for no limit"))
}
