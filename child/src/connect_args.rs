//! The arguments of `gangway connect`: their definitions, how to write them as a command line, and
//! how to read the command line in a client's entry.
//!
//! Every new flag must take a value. Released versions read entries that way.
//!
//! The structs have plain comments, since clap would show a doc comment as the description of each
//! command that includes them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use gangway_protocol::Name;
use gangway_protocol::discovery::{AppDir, Home};
use gangway_protocol::limits::{DEFAULT_MAX_MESSAGE, parse_max_message, parse_seconds};

use crate::fit_args::FitArgs;
use crate::url_args::{URL, UrlArgs};

pub(crate) const COMMAND: &str = "connect";

/// With this variable set, `connect` serves the catalog only while the app is closed. It waits for
/// a blocked app's own lists.
pub(crate) const LIVE_LISTS: &str = "GANGWAY_LIVE_LISTS";

/// The variable that `gangway call` sets for its child, so that the child skips reading lists that
/// the catalog already has.
pub(crate) const ONE_CALL: &str = "GANGWAY_ONE_CALL";

const INSTANCE: &str = "instance";
const WORKSPACE: &str = "workspace";
const TRACE: &str = "trace";
const DISCOVERY_FILE: &str = "discovery-file";
const WAIT: &str = "wait";
const LAUNCH: &str = "launch";
const CALL_TIMEOUT: &str = "call-timeout";
pub(crate) const DETACH_AFTER: &str = "detach-after";
const MAX_MESSAGE: &str = "max-message";

/// The default of `--detach-after`. Common clients give up on a call after 60 s.
const DEFAULT_DETACH_AFTER: Duration = Duration::from_secs(45);

// All the arguments of `connect`. Other commands include the structs below for the flags that they
// share.
#[derive(Args, Clone, Debug, PartialEq)]
pub(crate) struct ConnectArgs {
    #[command(flatten)]
    pub(crate) choice: AppInstance,
    /// The folder by which to choose an instance [default: the client's roots, or else the working folder]
    #[arg(long = WORKSPACE, value_name = "DIR", conflicts_with = URL)]
    pub(crate) workspace: Option<PathBuf>,
    /// Read this discovery record, and no other
    #[arg(long = DISCOVERY_FILE, value_name = "PATH", conflicts_with_all = [LAUNCH, URL])]
    pub(crate) discovery_file: Option<PathBuf>,
    /// How long a call waits for an app that is restarting [default: 5, and 30 after a launch]
    #[arg(long = WAIT, value_name = "SECS", value_parser = parse_seconds)]
    pub(crate) wait: Option<Duration>,
    /// Let a tool call start the app, by the command that the app registered
    #[arg(long = LAUNCH, conflicts_with = URL)]
    pub(crate) launch: bool,
    #[command(flatten)]
    pub(crate) http: UrlArgs,
    #[command(flatten)]
    pub(crate) timeout: CallTimeout,
    #[command(flatten)]
    pub(crate) detach: DetachAfter,
    #[command(flatten)]
    pub(crate) size: MessageSize,
    #[command(flatten)]
    pub(crate) fit: FitArgs,
    #[command(flatten)]
    pub(crate) trace: TraceFile,
}

#[derive(Args, Clone, Debug, Default, PartialEq)]
pub(crate) struct TraceFile {
    /// Add every message, with its arguments and results, to this file as a JSON line
    #[arg(long = TRACE, value_name = "FILE")]
    pub(crate) trace: Option<PathBuf>,
}

#[derive(Args, Clone, Debug, PartialEq)]
pub(crate) struct AppInstance {
    /// The app's name
    pub(crate) app: Name,
    /// The instance to use [default: the one whose workspace holds the working folder, or the only one]
    #[arg(long = INSTANCE, value_name = "NAME", conflicts_with = URL)]
    pub(crate) instance: Option<Name>,
}

#[derive(Args, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct CallTimeout {
    /// Cancel a request after this long without a reply or progress [default: 0, never]
    #[arg(long = CALL_TIMEOUT, value_name = "SECS", value_parser = parse_seconds)]
    call_timeout: Option<Duration>,
}

#[derive(Args, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct DetachAfter {
    /// Answer a call that takes longer as "still running", and keep its result for the tool gangway_job; 0 turns that off [default: 45]
    #[arg(long = DETACH_AFTER, value_name = "SECS", value_parser = parse_seconds)]
    detach_after: Option<Duration>,
}

#[derive(Args, Clone, Copy, Debug, PartialEq)]
pub(crate) struct MessageSize {
    #[arg(long = MAX_MESSAGE, value_name = "BYTES", value_parser = parse_max_message)]
    #[arg(help = format!("The size limit of one message [default: {DEFAULT_MAX_MESSAGE}]"))]
    pub(crate) max_message: Option<usize>,
}

impl MessageSize {
    pub(crate) fn limit(self) -> usize {
        self.max_message.unwrap_or(DEFAULT_MAX_MESSAGE)
    }
}

impl ConnectArgs {
    /// The arguments for an app, with every other flag at its default.
    pub(crate) fn new(app: &Name, instance: Option<&Name>) -> Self {
        Self {
            choice: AppInstance { app: app.clone(), instance: instance.cloned() },
            workspace: None,
            discovery_file: None,
            wait: None,
            launch: false,
            http: UrlArgs::default(),
            timeout: CallTimeout::default(),
            detach: DetachAfter::default(),
            size: MessageSize { max_message: None },
            fit: FitArgs::default(),
            trace: TraceFile::default(),
        }
    }

    /// The folder that holds the catalog of the app that these arguments reach.
    pub(crate) fn app_folder(&self, home: &Home) -> AppDir {
        let (folder, endpoint) = (home.app(&self.choice.app), self.http.endpoint().ok().flatten());
        endpoint.map_or(folder.clone(), |endpoint| folder.of_url(&endpoint.name()))
    }

    /// The command line after the program's name. Flags at their defaults are left out.
    pub(crate) fn to_words(&self) -> Vec<OsString> {
        let Self {
            choice,
            workspace,
            discovery_file,
            wait,
            launch,
            http,
            timeout,
            detach,
            size,
            fit,
            trace,
        } = self;
        let seconds = |time: Duration| time.as_secs_f64().to_string().into();
        let values: [(_, Option<OsString>); _] = [
            (INSTANCE, choice.instance.as_ref().map(|name| name.as_str().into())),
            (WORKSPACE, workspace.clone().map(Into::into)),
            (DISCOVERY_FILE, discovery_file.clone().map(Into::into)),
            (WAIT, wait.map(seconds)),
            (CALL_TIMEOUT, timeout.call_timeout.map(seconds)),
            (DETACH_AFTER, detach.detach_after.map(seconds)),
            (MAX_MESSAGE, size.max_message.map(|max| max.to_string().into())),
            (TRACE, trace.trace.clone().map(Into::into)),
        ];
        let mut words = vec![COMMAND.into(), choice.app.as_str().into()];
        let of_url = http.values().map(|(flag, value)| (flag, Some(value.into())));
        let of_fit = fit.values().map(|(flag, value)| (flag, Some(value.into())));
        for (flag, value) in of_url.chain(values).chain(of_fit) {
            if let Some(value) = value {
                words.extend([format!("--{flag}").into(), value]);
            }
        }
        words.extend(launch.then(|| format!("--{LAUNCH}").into()));
        words
    }

    /// Warns of a flag that another makes pointless. The pair is no error, since released versions
    /// accept it.
    pub(crate) fn warn_of_unused(&self) {
        if self.discovery_file.is_some() && self.choice.instance.is_some() {
            tracing::warn!("--{INSTANCE} is ignored, since --{DISCOVERY_FILE} names the instance");
        }
    }

    /// The app that an entry's arguments connect to, if they run `connect`.
    ///
    /// This and the next three functions do not use clap, since an entry may hold flags of a later
    /// version, or values that are wrong.
    pub(crate) fn app_in(words: &[String]) -> Option<&str> {
        let rest = words.split_first().filter(|(command, _)| *command == COMMAND)?.1;
        Self::grouped(rest).map(|(_, group)| &*group[0]).find(|word| !word.starts_with('-'))
    }

    /// Splits an entry's arguments into groups. A group is a flag with its value, or a word that is
    /// no flag. A flag's group comes with the flag's name.
    pub(crate) fn grouped(mut words: &[String]) -> impl Iterator<Item = (Option<&str>, &[String])> {
        std::iter::from_fn(move || {
            let word = words.first()?;
            let name = flag_name(word);
            let has_value = word.starts_with('-') && name != Some(LAUNCH) && !word.contains('=');
            Some((name, words.split_off(..words.len().min(1 + usize::from(has_value)))?))
        })
    }

    /// Whether an entry's arguments name an app on HTTP.
    pub(crate) fn has_url(words: &[String]) -> bool {
        words.iter().any(|word| flag_name(word) == Some(URL))
    }

    /// Whether an entry's arguments say which instance to use.
    pub(crate) fn fixes_instance(words: &[String]) -> bool {
        words.iter().any(|word| {
            matches!(flag_name(word), Some(INSTANCE | DISCOVERY_FILE | WORKSPACE | URL))
        })
    }

    /// An entry's arguments, changed so that they cannot start the app.
    pub(crate) fn without_launch(words: &[String]) -> impl Iterator<Item = &String> {
        words.iter().filter(|word| word.strip_prefix("--") != Some(LAUNCH))
    }
}

impl CallTimeout {
    /// The time limit, if there is one. Zero means none.
    pub(crate) fn limit(self) -> Option<Duration> {
        self.call_timeout.filter(|limit| !limit.is_zero())
    }
}

impl DetachAfter {
    /// No jobs, for a client that waits as long as a call takes.
    pub(crate) const OFF: Self = Self { detach_after: Some(Duration::ZERO) };

    /// The time after which a call becomes a job, or `None` if a value of zero has turned jobs off.
    pub(crate) fn time(self) -> Option<Duration> {
        Some(self.detach_after.unwrap_or(DEFAULT_DETACH_AFTER)).filter(|time| !time.is_zero())
    }
}

/// The `name` in `--name` or `--name=value`.
fn flag_name(word: &str) -> Option<&str> {
    word.strip_prefix("--")?.split('=').next()
}

#[cfg(test)]
mod tests {
    use clap::{Command, FromArgMatches};

    use super::*;

    fn command() -> Command {
        ConnectArgs::augment_args(Command::new(COMMAND))
    }

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn a_command_line_is_written_as_it_was_read() {
        for line in [
            "connect notes",
            "connect notes --url http://localhost/mcp --bearer-env A --header a:b --header c:d",
            "connect notes --workspace /a --trace t.jsonl",
            "connect notes --instance a --wait 0.5 --call-timeout 0 --max-message 2048 --launch",
            "connect notes --discovery-file /a/b.json --detach-after 45",
            "connect notes --fit codex --tools a*,!ab --max-tools 9 --max-image 800 --max-text 0",
        ] {
            let matches = command().try_get_matches_from(words(line)).unwrap();
            let args = ConnectArgs::from_arg_matches(&matches).unwrap();
            assert_eq!(args.to_words().join(" ".as_ref()), line);
        }
    }

    #[test]
    fn every_flag_but_launch_takes_a_value() {
        let command = command();
        let switches = command.get_arguments().filter(|arg| !arg.get_action().takes_values());
        assert_eq!(switches.map(|arg| arg.get_long()).collect::<Vec<_>>(), [Some(LAUNCH)]);
    }

    #[test]
    fn an_entry_may_hold_flags_of_a_later_version() {
        let cases = [
            ("connect --later value notes", Some("notes")),
            ("connect --later=value --launch notes --wait soon", Some("notes")),
            ("connect --later notes", None),
            ("managed notes", None),
        ];
        for (line, app) in cases {
            assert_eq!(ConnectArgs::app_in(&words(line)), app, "{line}");
        }
    }
}
