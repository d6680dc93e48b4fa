//! Puts the results of a whole run into the docs.

use std::fs;
use std::path::Path;

use crate::field::{NODE, PROXIES, SDK_NODE, SOCAT_NODE};
use crate::report::{CALL, MEMORY, RESTART, Report, START, short};
use crate::{chart, shell, targets};

pub fn write(report: &Report) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let page = root.join("docs/performance.md");
    replace_table(&page, "## Results", &report.table());
    replace_table(&page, "## Targets", &targets::table(report));
    replace_table(&page, "## The C# app", &targets::dotnet_table(report));
    replace_table(&page, "## A call from a shell", &shell::table(report));
    replace_table(&root.join("README.md"), "## Cost", &cost_table(report));
    fs::write(page.with_extension("svg"), chart::draw(report)).expect("cannot write the chart");
}

/// The README's table. The proxies share a row, which gives the range of their figures.
fn cost_table(report: &Report) -> String {
    let mut table = String::from(
        "| Between the client and a Node app | Start | Memory | One call | After a restart |\n\
         |---|---:|---:|---:|---:|\n",
    );
    for (label, names) in [
        ("`gangway`", &[NODE][..]),
        ("`socat`, a bare pipe", &[SOCAT_NODE]),
        ("A child on the TypeScript SDK", &[SDK_NODE]),
        ("mcp-remote, supergateway, mcp-proxy", &PROXIES),
    ] {
        let cells = [(START, "ms"), (MEMORY, "MiB"), (CALL, "ms"), (RESTART, "%")].map(
            |(measure, unit)| {
                let values = || names.iter().filter_map(|name| report.median(measure, name));
                let [low, high] =
                    [f64::min, f64::max].map(|end| short(values().reduce(end).unwrap()));
                if low == high { format!("{low} {unit}") } else { format!("{low}–{high} {unit}") }
            },
        );
        table += &format!("| {label} | {} |\n", cells.join(" | "));
    }
    table
}

/// Replaces the first table after the heading. A blank line must follow that table.
fn replace_table(path: &Path, heading: &str, table: &str) {
    let mut text = fs::read_to_string(path).unwrap();
    let after = |from: usize, mark: &str| match text[from..].find(mark) {
        Some(at) => from + at + 1,
        None => panic!("{} has no table under `{heading}`", path.display()),
    };
    let start = after(after(0, &format!("\n{heading}\n")), "\n|");
    let end = after(start, "\n\n");
    text.replace_range(start..end, table);
    fs::write(path, text).unwrap();
}
