//! What the commands print.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use serde::Serialize;

/// Prints a line on stdout. It is no failure if the reader has closed the pipe, as `head` does.
pub(super) fn line(text: impl Display) -> anyhow::Result<()> {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("The output cannot be written"),
    }
}

pub(super) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string(value)?)
}

/// Prints a line on stderr.
pub(super) fn note(text: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{}", printable(&text.to_string()));
}

/// Prints a line on stderr through the log's queue. A direct write could block for good, since the
/// log may be stuck on a stderr that nobody reads.
pub(super) fn last_note(text: impl Display) {
    let line = format!("{}\n", printable(&text.to_string()));
    let _ = gangway_protocol::stderr::Log.write_all(line.as_bytes());
}

/// Prints rows in aligned columns.
pub(super) fn table<const N: usize>(rows: &[[String; N]]) -> anyhow::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..N).map(|column| width(column).unwrap_or(0).min(100)).collect();
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        line(printable(cells.collect::<String>().trim_end()))
    })
}

/// Text from an app or a file, without the characters that would steer a terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}")
}

pub(super) fn status(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
