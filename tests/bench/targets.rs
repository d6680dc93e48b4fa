//! Compares the figures with the project's targets.

use self::Bound::{AtLeast, AtMost};
use crate::field::{CLOSED, DOTNET, PAIRS, PROXIES, PYTHON, RUST};
use crate::report::{
    CALL, IDLE_POLL, LARGE, MEMORY, NUMBERS, Report, SCREENSHOT, SEARCH, START, WAKE_UPS, short,
};
use crate::screenshot::PILLOW;

#[derive(Clone, Copy)]
enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

/// A Markdown table with a row for each target and a column for each app. A cell is empty if this
/// run did not measure it.
pub fn table(report: &Report) -> String {
    let apps = PAIRS.map(|(app, ..)| app).join(" | ");
    let mut table = format!("| Measure | Target | {apps} |\n|---|---|---:|---:|---:|\n");
    for (label, measure, limit) in [
        ("Start ÷ socat's", START, 2.0),
        ("Memory ÷ socat's", MEMORY, 2.0),
        ("Small call ÷ socat's", CALL, 2.0),
        ("8 MiB ÷ a wide socat's", LARGE, 3.0),
        ("100,000 numbers ÷ a wide socat's", NUMBERS, 3.0),
    ] {
        let ratios = PAIRS.map(|(_, gangway, socat)| report.ratio(measure, gangway, socat));
        table += &row(label, AtMost(limit), ratios);
    }
    for (label, measure, factor) in [
        ("Best proxy's start ÷ Gangway's", START, 50.0),
        ("Best proxy's memory ÷ Gangway's", MEMORY, 10.0),
        ("Best proxy's small call ÷ Gangway's", CALL, 5.0),
    ] {
        let ratios = PAIRS.map(|(_, gangway, _)| {
            let each = PROXIES.iter().filter_map(|proxy| report.ratio(measure, proxy, gangway));
            each.min_by(f64::total_cmp)
        });
        table += &row(label, AtLeast(factor), ratios);
    }
    table += &row(SEARCH, AtMost(20.0), [report.median(SEARCH, RUST), None, None]);
    let beside_pillow = [report.ratio(SCREENSHOT, RUST, PILLOW), None, None];
    table += &row("Fitting a 4K screenshot ÷ Pillow's", AtMost(1.0), beside_pillow);
    let connected = PAIRS.map(|(_, gangway, _)| report.median(WAKE_UPS, gangway));
    table += &row("Wake-ups while idle", AtMost(0.0), connected);
    let closed = [None, None, report.median(WAKE_UPS, CLOSED)];
    table + &row("Wake-ups while the app is closed", AtMost(0.0), closed)
}

/// Like `table`, for the targets of the C# app.
pub fn dotnet_table(report: &Report) -> String {
    let beside_python = [report.ratio(CALL, DOTNET, PYTHON)];
    String::from("| Measure | Target | C# |\n|---|---|---:|\n")
        + &row("Small call ÷ the Python app's", AtMost(1.0), beside_python)
        + &row(IDLE_POLL, AtMost(0.0), [report.median(IDLE_POLL, DOTNET)])
}

fn row<const APPS: usize>(label: &str, bound: Bound, results: [Option<f64>; APPS]) -> String {
    if results.iter().all(Option::is_none) {
        return String::new();
    }
    let (target, allowed) = match bound {
        AtMost(limit) => (format!("≤ {limit}"), 0.0..=limit),
        AtLeast(limit) => (format!("≥ {limit}"), limit..=f64::INFINITY),
    };
    let cells = results.map(|result| match result {
        Some(value) if allowed.contains(&value) => short(value),
        Some(value) => format!("**{}, missed**", short(value)),
        None => String::new(),
    });
    format!("| {label} | {target} | {} |\n", cells.join(" | "))
}
