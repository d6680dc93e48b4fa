//! Describes an entry that has an app's name and does not run `gangway connect` for that app. No I/O.

use gangway_protocol::Name;
use serde_json::Value;

use super::client::Dialect;
use super::entry::Entry;
use super::problem::Cause;
use super::via::{PROGRAM, program_name};
use crate::connect_args::COMMAND;
use crate::nearest::is_slip;

/// What is wrong with `server`, which stands under `name`.
pub(super) fn cause(server: &Value, dialect: Dialect, name: &str, app: &Name) -> Cause {
    let line = match Entry::read(server, dialect) {
        Some(Entry { command, args, .. }) => Some((command, args)),
        None => server["command"].as_str().map(|command| (command.into(), Vec::new())),
    };
    Cause::ForeignEntry {
        name: name.into(),
        app: app.clone(),
        runs: line.as_ref().map(|(command, args)| shown(command, args)),
        typos: line.map(|(command, args)| typos(&command, &args, app)).unwrap_or_default(),
    }
}

/// The start of a command line. The rest is left out, since arguments often hold API keys, and some
/// clients take arguments in `command` too.
fn shown(command: &str, args: &[String]) -> String {
    let (program, count) = match resembles(&program_name(command), PROGRAM) {
        true => (command, args.iter().take(2).take_while(|it| it.parse::<Name>().is_ok()).count()),
        false => (command.split_whitespace().next().unwrap_or_default(), 0),
    };
    let rest = (program != command || count < args.len()).then_some("…");
    let words = [program].into_iter().chain(args[..count].iter().map(String::as_str));
    words.chain(rest).collect::<Vec<_>>().join(" ")
}

/// Each mistyped word with its correction, if the entry would be the app's without these mistakes.
fn typos(command: &str, args: &[String], app: &Name) -> Vec<(String, &'static str)> {
    let Some((first, rest)) = args.split_first() else { return Vec::new() };
    let words = [(program_name(command), PROGRAM), (first.clone(), COMMAND)];
    let is_meant = words.iter().all(|(word, right)| resembles(word, right))
        && rest.iter().any(|word| word.parse::<Name>().is_ok_and(|name| name == *app));
    words.into_iter().filter(|(word, right)| is_meant && word != right).collect()
}

fn resembles(word: &str, right: &str) -> bool {
    word == right || is_slip(word, right)
}
