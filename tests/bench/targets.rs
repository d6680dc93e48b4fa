//! Holds the figures against the project's targets.

use gangway_tests::binary;

use self::Bound::{AtLeast, AtMost};
use crate::field::*;
use crate::python;
use crate::report::*;

#[derive(Clone, Copy)]
enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

pub fn print(report: &Report) {
    println!("\n| Measure | Target | Result | |\n|---|---:|---:|---|");
    let ratio = |label: &str, above, below, bound| row(label, report.ratio(above, below), bound);
    let versus = |label: &str, measure, above, below, bound| {
        ratio(label, (measure, above), (measure, below), bound);
    };
    let plain = |label: &str, figure, bound| row(label, report.quartiles(figure, None), bound);

    for (case, name) in [("running", GANGWAY), ("closed", CLOSED)] {
        versus(&format!("Start, app {case} ÷ socat"), START, name, SOCAT, AtMost(1.0));
    }
    versus("Memory ÷ socat", MEMORY, GANGWAY, SOCAT, AtMost(1.0));
    versus("Memory after 32 MiB ÷ socat", AFTER_LARGE, GANGWAY, WIDE_SOCAT, AtMost(1.0));
    for (case, name, floor, wide, p50) in [
        ("Rust app", GANGWAY, SOCAT, WIDE_SOCAT, 1.1),
        ("Node app", GANGWAY_NODE, SOCAT_NODE, WIDE_SOCAT_NODE, 1.15),
        ("subprocess", HOSTED, TWO_SOCATS, WIDE_TWO_SOCATS, 1.1),
    ] {
        versus(&format!("p50, {case} ÷ socat"), P50, name, floor, AtMost(p50));
        versus(&format!("p99, {case} ÷ socat"), P99, name, floor, AtMost(1.25));
        versus(&format!("Calls a second, {case} ÷ socat"), RATE, name, floor, AtLeast(0.9));
        versus(&format!("1 MiB, {case} ÷ wide socat"), ECHO_1, name, wide, AtMost(1.25));
        versus(&format!("8 MiB, {case} ÷ wide socat"), ECHO_8, name, wide, AtMost(1.25));
    }
    versus("p50, Node app as Electron ÷ socat", P50, AS_ELECTRON, SOCAT_NODE, AtMost(1.15));
    versus("Calls a second, observe mode ÷ socat", RATE, OBSERVE, SOCAT, AtLeast(0.9));
    versus("p50 with jobs ÷ without", P50, GANGWAY, GANGWAY_NO_JOBS, AtMost(1.05));
    let best = |measure| {
        let median = |name| report.median((measure, name), None).unwrap_or(f64::MAX);
        PROXIES.into_iter().min_by(|a, b| median(a).total_cmp(&median(b))).unwrap()
    };
    versus("Best proxy ÷ p50, Node app", P50, best(P50), GANGWAY_NODE, AtLeast(10.0));
    versus("p50 with --url ÷ direct HTTP", P50, GANGWAY_URL, DIRECT, AtMost(1.3));
    for (name, measure, factor) in
        [("p50", P50, 1.0), ("start", START, 100.0), ("memory", MEMORY, 10.0)]
    {
        let label = format!("Best proxy ÷ {name} with --url");
        versus(&label, measure, best(measure), GANGWAY_URL, AtLeast(factor));
    }
    ratio("Time, 60 MiB ÷ 6 MiB", (ECHO_60, GANGWAY), (ECHO_6, GANGWAY), AtMost(10.0));
    ratio("Peak memory, 60 MiB ÷ 6 MiB", (PEAK[1], GANGWAY), (PEAK[0], GANGWAY), AtMost(10.0));
    ratio("Record to answer ÷ start", (RECONNECT, GANGWAY), (START, GANGWAY), AtMost(2.0));
    plain("Wake-ups, connected", (WAKE_UPS, GANGWAY), AtMost(0.0));
    plain("Wake-ups, app closed", (WAKE_UPS, CLOSED), AtMost(0.0));
    plain("KiB for each of 1,000, Rust app", (CROWD, GANGWAY), AtMost(64.0));
    plain("KiB for each of 1,000, subprocess", (CROWD, HOSTED), AtMost(64.0));
    plain("MB/s written while a list changes", (CHURN_WRITTEN[1], GANGWAY), AtMost(0.1));
    plain("% of a core while a list changes", (CHURN_CPU[1], GANGWAY), AtMost(3.0));
    ratio("CPU, 200 instances ÷ 50", (INSTANCES[1], GANGWAY), (INSTANCES[0], GANGWAY), AtMost(6.0));
    let (usual, ours) = (python::SDK_CHILD, python::GANGWAY);
    versus("Python SDK child ÷ start", START, usual, ours, AtLeast(100.0));
    versus("Python SDK child ÷ p50", P50, usual, ours, AtLeast(3.0));
    for (measure, limit) in [(IDLE_POLL, 5.0), (IMPORT_TIME, 50.0), (IMPORT_MEMORY, 10.0)] {
        plain(
            &format!("Python: {}{}", measure[..1].to_lowercase(), &measure[1..]),
            (measure, ours),
            AtMost(limit),
        );
    }
    let size = binary("gangway").metadata().unwrap().len() as f64 / 1e6;
    row("Size of `gangway`, MB", Some([size; 3]), AtMost(4.0));
}

/// Prints nothing for a figure that this run did not measure.
fn row(label: &str, quartiles: Option<[f64; 3]>, bound: Bound) {
    let Some(quartiles @ [_, median, _]) = quartiles else { return };
    let (target, is_met) = match bound {
        AtMost(limit) => (format!("≤ {limit}"), median <= limit),
        AtLeast(limit) => (format!("≥ {limit}"), median >= limit),
    };
    let verdict = if is_met { "met" } else { "**missed**" };
    println!("| {label} | {target} | {} | {verdict} |", with_spread(quartiles));
}
