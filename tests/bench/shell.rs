//! Times one whole command that calls a tool, as an agent in a shell runs it.

use std::process::Command;
use std::time::Instant;

use crate::field::Field;
use crate::report::{COMMAND, Report, short};

const PAIRS: &str = "`gangway call many echo text=hi`";
const JSON: &str = r#"`gangway call many echo '{"text": "hi"}'`"#;
const MCPORTER: &str = "`mcporter call many.echo text=hi`";

/// How many times faster than mcporter `gangway call` has to be.
const TARGET: f64 = 15.0;

pub fn measure(field: &Field, report: &mut Report) {
    let mut time = |name, mut command: Command| {
        let start = Instant::now();
        let output = command.output().unwrap();
        report.add(COMMAND, name, start.elapsed().as_secs_f64() * 1000.0);
        assert!(output.status.success() && output.stdout == b"hi\n", "{name}: {output:?}");
    };
    for _ in 0..3 {
        time(MCPORTER, field.mcporter("many", &["many.echo", "text=hi"]));
        for _ in 0..5 {
            time(PAIRS, field.gangway(&["call", "many", "echo", "text=hi"]));
            time(JSON, field.gangway(&["call", "many", "echo", r#"{"text": "hi"}"#]));
        }
    }
}

/// A Markdown table with a row for each command, or nothing if this run did not measure them.
pub fn table(report: &Report) -> String {
    let row = |name| {
        let (time, ratio) = (report.median(COMMAND, name)?, report.ratio(COMMAND, MCPORTER, name)?);
        let ratio = match name {
            MCPORTER => String::new(),
            _ if ratio >= TARGET => short(ratio),
            _ => format!("**{}, missed**", short(ratio)),
        };
        Some(format!("| {name} | {} | {ratio} |\n", short(time)))
    };
    let rows: Option<String> = [PAIRS, JSON, MCPORTER].into_iter().map(row).collect();
    let head =
        format!("| Command | {COMMAND} | Times faster (target ≥ {TARGET}) |\n|---|---:|---:|\n");
    rows.map(|rows| head + &rows).unwrap_or_default()
}
