//! Says what the child will do to calls for one client's entry.

use crate::machine::fit::profile::{Evidence, Profile, Shows};
use crate::machine::fit::{Fit, TextLimit};
use crate::setup::entry::Entry;
use crate::setup::flags;

/// Describes how the child fits calls and results under this entry. `client` is the client's name
/// as `install` takes it. Returns `None` for an entry whose flags this version cannot read.
pub(super) fn describe(client: &str, entry: &Entry) -> Option<String> {
    let own = Profile::named(client.trim_end_matches("-insiders"));
    let fit = flags::parse(entry.connect_words()).ok()?.fit.settings().with_profile(own);
    if !fit.is_on {
        return Some("fitting is off, so calls and results pass as they are".into());
    }
    let basis = match fit.profile {
        Some(Profile { name, evidence: Evidence::Measured(version), .. }) => {
            format!("as for {name}, measured with version {version}")
        }
        Some(Profile { name, evidence: Evidence::Read(_), .. }) => {
            format!("as for {name}, going by what is published about that client")
        }
        None => "as for any client".into(),
    };
    Some(format!("{basis}: {}", changes(&fit).join("; ")))
}

fn changes(fit: &Fit) -> Vec<String> {
    let text = |limit| match limit {
        TextLimit::Chars(chars) => format!("text over {chars} characters comes in parts"),
        TextLimit::Bytes(bytes) => format!("text over {bytes} bytes comes in parts"),
    };
    let changes = [
        Some("arguments of the wrong type are repaired".into()),
        fit.max_image.map(|pixels| format!("images are scaled to {pixels} pixels")),
        fit.max_text.map(text),
        Some(match fit.max_result {
            Some(bytes) => format!("results are made to fit {bytes} bytes"),
            None => "results are made to fit --max-message".into(),
        }),
        (fit.shows != Shows::Both).then(|| "structured content joins the text and images".into()),
        fit.hides_errors.then(|| "a failed call says so in words".into()),
        fit.tools.as_ref().map(|_| "only the tools of --tools are listed".into()),
        fit.max_tools
            .map(|count| format!("a search is listed in place of more than {count} tools")),
    ];
    changes.into_iter().flatten().collect()
}
