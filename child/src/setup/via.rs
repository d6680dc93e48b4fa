//! The command that runs `gangway` on the app's side, such as `ssh -T desk .gangway/bin/gangway`.

use std::path::Path;
use std::str::FromStr;

/// The name of this program.
pub(crate) const PROGRAM: &str = "gangway";

/// A program and its arguments, to which `connect` and the rest are added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Via {
    pub(super) program: String,
    pub(super) args: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum ViaError {
    #[error("it is empty; give the command that runs gangway on the app's side")]
    Empty,
    #[error("a {0} is not closed")]
    OpenQuote(char),
    #[error("end it with the gangway program, since `connect` and the rest are added")]
    HasConnect,
}

impl FromStr for Via {
    type Err = ViaError;

    fn from_str(line: &str) -> Result<Self, ViaError> {
        // A line that names a file is not split, since the path of a program may have spaces, as
        // under `C:\Users`.
        let mut words = if Path::new(line).is_file() { vec![line.into()] } else { split(line)? };
        if words.windows(2).any(|pair| is_gangway(&pair[0]) && pair[1] == "connect") {
            return Err(ViaError::HasConnect);
        }
        if words.first().is_none_or(String::is_empty) {
            return Err(ViaError::Empty);
        }
        let mut program = words.remove(0);
        // The program's path is made absolute, since a client starts it in another folder.
        if program.contains(std::path::is_separator) && Path::new(&program).is_file() {
            let absolute = std::path::absolute(&program).ok();
            program = absolute.and_then(|path| path.to_str().map(String::from)).unwrap_or(program);
        }
        Ok(Self { program, args: words })
    }
}

impl Via {
    /// Whether a shell on the other side splits the arguments anew, as it does behind `ssh`.
    pub(super) fn has_shell(&self) -> bool {
        let mut words = self.args.iter().chain([&self.program]);
        words.any(|word| matches!(&*program_name(word), "ssh" | "autossh" | "plink"))
    }
}

pub(super) fn is_gangway(word: &str) -> bool {
    program_name(word) == PROGRAM
}

/// Quotes a word so that a shell reads it back unchanged. Double quotes are preferred, since `cmd`
/// knows them too.
pub(crate) fn quote(word: &str) -> String {
    let is_bare = |c: char| c.is_alphanumeric() || "-_./:=,+@~".contains(c);
    if !word.is_empty() && word.chars().all(is_bare) {
        word.into()
    } else if word.contains(['$', '`', '"', '!', '\n'])
        || word.contains(r"\\")
        || word.ends_with('\\')
    {
        format!("'{}'", word.replace('\'', r#"'"'"'"#))
    } else {
        format!("\"{word}\"")
    }
}

/// The reverse of [`quote`].
pub(super) fn unquote(word: &str) -> String {
    split(word).map_or_else(|_| word.into(), |words| words.join(" "))
}

/// Splits at spaces outside quotes. A backslash escapes only a space, so Windows paths need no care.
fn split(line: &str) -> Result<Vec<String>, ViaError> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match quote {
            Some(open) if c == open => quote = None,
            None if c == '"' || c == '\'' => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            None if c.is_whitespace() => words.extend(word.take()),
            None if c == '\\' => {
                word.get_or_insert_default().push(chars.next_if_eq(&' ').unwrap_or(c))
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.map_or(Ok(words), |open| Err(ViaError::OpenQuote(open)))
}

/// A program's name, without its folder and `.exe`, in lower case.
pub(super) fn program_name(word: &str) -> String {
    let name = word.trim_matches(['"', '\'']).rsplit(['/', '\\']).next().unwrap_or_default();
    name.to_lowercase().trim_end_matches(".exe").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_split_as_people_write_it() {
        let cases: [(&str, &[&str]); 3] = [
            (" ssh  -T desk gangway ", &["ssh", "-T", "desk", "gangway"]),
            (r#""C:\Program Files\a.exe" C:\b ''"#, &[r"C:\Program Files\a.exe", r"C:\b", ""]),
            (r#"/mnt/c/Jo\ Doe/g 'a "b"'c"#, &["/mnt/c/Jo Doe/g", r#"a "b"c"#]),
        ];
        for (line, words) in cases {
            assert_eq!(split(line).unwrap(), words);
        }
        assert_eq!("a 'b".parse::<Via>(), Err(ViaError::OpenQuote('\'')));
        assert_eq!(" ".parse::<Via>(), Err(ViaError::Empty));
        assert_eq!("ssh a gangway connect b".parse::<Via>(), Err(ViaError::HasConnect));
    }

    #[cfg(unix)]
    #[test]
    fn a_shell_reads_a_quoted_word_back() {
        for word in ["a", "", "a b;c", r"C:\a b", r"\\s\", "it's $(id) `id` \"x\"", "*\n"] {
            let script = format!("printf %s {}", quote(word));
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), word);
            assert_eq!(unquote(&quote(word)), word);
        }
    }
}
