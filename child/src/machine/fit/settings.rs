//! The flags of fitting, and what they come to for one client.

use gangway_protocol::mcp::ToolPatterns;

use super::profile::{Profile, Shows};

/// `--fit`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Choice {
    /// The profile of whichever client connects.
    #[default]
    Auto,
    Off,
    As(&'static Profile),
}

/// The values of the fitting flags. A limit that is given overrides the profile's, and zero means
/// that there is no limit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) choice: Choice,
    pub(crate) tools: Option<ToolPatterns>,
    pub(crate) max_tools: Option<usize>,
    pub(crate) max_image: Option<u32>,
    pub(crate) max_result: Option<usize>,
    pub(crate) max_text: Option<usize>,
}

/// How calls, results and lists are fitted for one client. The default value changes nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fit {
    /// Whether fitting is on. With `--fit off`, arguments are not repaired, and a result that is
    /// too large fails.
    pub(crate) is_on: bool,
    pub(crate) profile: Option<&'static Profile>,
    /// The tools to list, if not all.
    pub(crate) tools: Option<ToolPatterns>,
    pub(crate) max_tools: Option<usize>,
    pub(crate) max_image: Option<u32>,
    pub(crate) max_result: Option<usize>,
    pub(crate) max_text: Option<TextLimit>,
    pub(crate) shows: Shows,
    pub(crate) hides_errors: bool,
    pub(crate) added_arguments: &'static [&'static str],
}

/// How much text one result may hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TextLimit {
    Chars(usize),
    /// The size of the text as a JSON string, which is what clients count.
    Bytes(usize),
}

impl Fit {
    /// Whether a limit may make the client get a text in parts.
    pub(crate) fn may_cut_text(&self) -> bool {
        self.max_text.is_some() || self.max_result.is_some()
    }

    /// Whether structured content may have to become text. The client is then given no `outputSchema`.
    pub(crate) fn may_move_structured(&self) -> bool {
        self.may_cut_text() || matches!(self.shows, Shows::Structured | Shows::StructuredAndImages)
    }
}

impl Settings {
    /// The fit for the client that gives this `clientInfo.name`. `None` is a client that has given
    /// no name.
    pub(crate) fn for_client(&self, client: Option<&str>) -> Fit {
        self.with_profile(client.and_then(Profile::of_client))
    }

    /// The fit for a client whose own profile is `own`. `--fit` may choose another profile.
    pub(crate) fn with_profile(&self, own: Option<&'static Profile>) -> Fit {
        let profile = match self.choice {
            Choice::Off => return Fit::default(),
            Choice::Auto => own,
            Choice::As(profile) => Some(profile),
        };
        let max_text = match self.max_text {
            Some(chars) => (chars > 0).then_some(TextLimit::Chars(chars)),
            None => profile.and_then(|it| it.max_text).map(TextLimit::Bytes),
        };
        Fit {
            is_on: true,
            profile,
            tools: self.tools.clone(),
            max_tools: self.max_tools.or_else(|| profile?.max_tools).filter(|max| *max > 0),
            max_image: self.max_image.or_else(|| profile?.max_image).filter(|max| *max > 0),
            max_result: self.max_result.or_else(|| profile?.max_result).filter(|max| *max > 0),
            max_text,
            shows: profile.map(|it| it.shows).unwrap_or_default(),
            hides_errors: profile.is_some_and(|it| it.hides_errors),
            added_arguments: profile.map_or(&[], |it| it.adds),
        }
    }
}
