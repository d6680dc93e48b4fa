//! The text of a skill, and the seal by which Gangway knows a skill as its own. No I/O.

use gangway_protocol::Name;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::setup::via;

const TEMPLATE: &str = include_str!("template.md");
const POWERSHELL: &str = " In PowerShell, put `&` and a space before the command.";

/// The start and the end of each of the seal's two lines. The first line has the [`Origin`], and
/// the second the digest of all that comes before it.
const ORIGIN: [&str; 2] = ["<!-- gangway install: ", " -->"];
const DIGEST: [&str; 2] = ["<!-- sha256: ", " -->"];

const MAX_TITLE: usize = 80;

/// What a skill was made for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Origin {
    pub(super) app: Name,
    /// The name of the entry in clients' configs.
    pub(super) entry: String,
    /// The Gangway home, unless it is the standard one.
    pub(super) home: Option<String>,
    /// The entry's flags that `tools` and `call` need to reach the same app.
    pub(super) flags: Vec<String>,
}

impl Origin {
    /// The origin that a skill's text names, if Gangway wrote the skill.
    pub(super) fn read(text: &str) -> Option<Self> {
        let inner = |line| str::strip_prefix(line, ORIGIN[0])?.strip_suffix(ORIGIN[1]);
        serde_json::from_str(text.lines().rev().find_map(inner)?).ok()
    }
}

/// Whether the text is just as Gangway wrote it.
pub(super) fn is_intact(text: &str) -> bool {
    text.rfind(DIGEST[0]).is_some_and(|at| sealed(&text[..at]) == text)
}

/// The name of an entry's skill, which may hold only small letters, digits and single hyphens.
pub(super) fn skill_name(entry: &str) -> String {
    let words = entry.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

/// A whole `SKILL.md`. `program` is the full path of `gangway`.
pub(super) fn write(origin: &Origin, title: Option<&str>, program: &str) -> String {
    let title = title.map(plain).filter(|title| title.contains(char::is_alphanumeric));
    let title = title.unwrap_or_else(|| plain(origin.app.as_str()));
    let description = format!(
        "Finds and calls the tools of the app {title} from a shell. Use it when the user wants to \
         look at or change something in {title}."
    );
    let program = via::quote(program);
    let home = origin.home.iter().flat_map(|home| ["--home", home]);
    let flags = home.chain(origin.flags.iter().map(String::as_str));
    let flags: String = flags.map(|word| format!(" {}", via::quote(word))).collect();
    let command = |verb| format!("{program} {verb} {}{flags}", origin.app);
    let needs_operator = cfg!(windows) && program.starts_with(['"', '\'']);
    let body = TEMPLATE
        .replace("\r\n", "\n")
        .replace("{title}", &title)
        .replace("{entry}", &origin.entry)
        .replace("{powershell}", if needs_operator { POWERSHELL } else { "" })
        .replace("{tools}", &command("tools"))
        .replace("{call}", &command("call"));
    let (name, description) = (json!(skill_name(&origin.entry)), json!(description));
    // A `>` in a path is escaped, since it could end the HTML comment.
    let origin = json!(origin).to_string().replace('>', r"\u003e");
    let [open, close] = ORIGIN;
    sealed(&format!(
        "---\nname: {name}\ndescription: {description}\n---\n\n{body}\n{open}{origin}{close}\n"
    ))
}

fn sealed(text: &str) -> String {
    format!("{text}{}{}{}\n", DIGEST[0], hex::encode(&Sha256::digest(text)[..16]), DIGEST[1])
}

/// A title as one short line of plain words. Clients end a skill's front matter at any `---`, and
/// some act on `!`, `$`, `@`, backticks and tags in a skill.
fn plain(title: &str) -> String {
    let is_kept = |c: char| c.is_alphanumeric() || ".,:+&'()/_-".contains(c);
    let spaced = title.replace("--", " ");
    let words = spaced.split(|c| !is_kept(c)).filter(|word| !word.is_empty());
    let line: String = words.collect::<Vec<_>>().join(" ").chars().take(MAX_TITLE).collect();
    line.trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin() -> Origin {
        let flags = vec!["--workspace".into(), "/a --> b".into()];
        Origin { app: "notes".parse().unwrap(), entry: "My_notes".into(), home: None, flags }
    }

    #[test]
    fn a_skill_names_its_origin_and_shows_any_change() {
        let text = write(&origin(), Some("Notes"), "/home/me/gangway");
        assert!(text.contains("   /home/me/gangway call notes --workspace \"/a --> b\" TOOL "));
        assert!(is_intact(&text));
        for changed in [text.replace("Find", "Seek"), format!("{text}More\n"), format!(" {text}")] {
            assert!(!is_intact(&changed));
            assert_eq!(Origin::read(&changed), Some(origin()));
        }
    }

    #[test]
    fn names_and_titles_are_made_plain() {
        assert_eq!(skill_name("My__App.v2-"), "my-app-v2");
        assert_eq!(plain("C++ (β)\n---\n!`rm` $HOME <b>"), "C++ (β) - rm HOME b");
        assert!(write(&origin(), Some("🎨"), "gangway").contains("\n# notes\n"));
    }
}
