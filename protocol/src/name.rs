//! App and instance names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// An app or instance name, safe to use as a file name.
///
/// A name has 1 to 64 characters out of `a-z 0-9 . _ -`, and starts with a letter or digit. Parsing
/// folds it to lower case, so that it means the same on file systems that ignore case. On Windows
/// it also must not be a device's name, such as `con` or `aux.app`, or end in a dot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

/// The error for a text that is not a valid app or instance name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a valid name: {1}")]
pub struct NameError(String, &'static str);

impl Name {
    /// The instance that an app has unless it names one.
    pub fn default_instance() -> Self {
        Self("default".into())
    }

    /// The name, in lower case.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
        let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
        let refuse = |remedy| Err(NameError(text.chars().take(80).collect(), remedy));
        if !(starts_well && text.len() <= 64 && text.chars().all(allowed)) {
            return refuse("use 1 to 64 of a-z 0-9 . _ - and start with a letter or digit");
        }
        let name = text.to_ascii_lowercase();
        if cfg!(windows) && !suits_windows(&name) {
            return refuse("Windows allows no file a device's name or a final dot; choose another");
        }
        Ok(Self(name))
    }
}

/// Whether Windows can store a file under this name. It takes `con.json` for the console, and
/// `notes.` for `notes`.
fn suits_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    let is_port = port.is_some_and(|number| matches!(number.as_bytes(), [b'0'..=b'9']));
    !is_port && !["aux", "con", "nul", "prn"].contains(&stem) && !name.ends_with('.')
}

impl TryFrom<String> for Name {
    type Error = NameError;

    fn try_from(text: String) -> Result<Self, NameError> {
        text.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_case_and_refuses_paths() {
        assert_eq!("My-App_2.x".parse::<Name>().unwrap().as_str(), "my-app_2.x");
        assert!("a".repeat(64).parse::<Name>().is_ok());
        for bad in ["", "..", ".a", "-a", "a/b", "a\\b", "a b", "é", &"a".repeat(65)] {
            assert!(bad.parse::<Name>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn only_windows_refuses_the_names_that_it_cannot_store() {
        for name in ["con", "NUL", "aux.app", "com1", "lpt9.a.b", "notes."] {
            assert!(!suits_windows(&name.to_ascii_lowercase()), "{name}");
            assert_eq!(name.parse::<Name>().is_err(), cfg!(windows), "{name}");
        }
        assert!(["console", "com", "com10", "com.example.con"].into_iter().all(suits_windows));
    }
}
