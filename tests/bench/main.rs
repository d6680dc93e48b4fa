//! Compares Gangway with a bare relay and with other proxies. `tests/bench/run` sets it up.

mod chart;
mod client;
mod docs;
mod field;
mod measure;
mod report;
mod screenshot;
mod search;
mod shell;
mod targets;

use std::cell::LazyCell;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::field::{CONTENDERS, Field};
use crate::report::Report;

#[derive(Parser)]
struct Options {
    /// The folder of the binaries that `.ci/dist` has built
    #[arg(long)]
    binaries: PathBuf,
    /// The folder in which the other contenders are installed
    #[arg(long)]
    tools: PathBuf,
    /// How often each figure is measured
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Take only these measures
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Run only the contenders whose name holds one of these words
    #[arg(long, value_delimiter = ',', value_parser = known_word)]
    contenders: Vec<String>,
    /// Put the results into docs/performance.md, its chart and the README
    #[arg(long, conflicts_with_all = ["only", "contenders"])]
    write_docs: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Start,
    Memory,
    Call,
    Large,
    Numbers,
    Shell,
    Idle,
    Restart,
    Search,
    Screenshot,
}

fn holds(name: &str, word: &str) -> bool {
    name.to_lowercase().contains(&word.to_lowercase())
}

fn known_word(word: &str) -> Result<String, String> {
    match CONTENDERS.iter().any(|name| holds(name, word)) {
        true => Ok(word.into()),
        false => Err(format!("no contender's name holds it; they are {CONTENDERS:?}")),
    }
}

fn main() {
    let Options { binaries, tools, rounds, only, contenders: words, write_docs } = Options::parse();
    let wants = |part| only.is_empty() || only.contains(&part);
    let is_chosen = |name: &&str| words.is_empty() || words.iter().any(|word| holds(name, word));
    let chosen = || CONTENDERS.into_iter().filter(is_chosen).collect();
    let new_field = || Field::start(&binaries, &tools, chosen());
    let field = LazyCell::new(new_field);
    let mut report = Report::default();
    let mut clients = if wants(Part::Call) { measure::warm_up(&field) } else { Vec::new() };
    // Each round takes every contender in turn, so that a slow moment does not fall on one alone.
    for round in 0..rounds {
        eprintln!("round {} of {rounds}", round + 1);
        report.round = round;
        if wants(Part::Start) {
            measure::start(&field, &mut report);
        }
        if wants(Part::Memory) {
            measure::memory(&field, &mut report);
        }
        if wants(Part::Call) {
            measure::calls(&mut clients, &mut report);
        }
        if wants(Part::Large) {
            measure::large(&field, &mut report);
        }
        if wants(Part::Numbers) {
            measure::numbers(&field, &mut report);
        }
        if wants(Part::Screenshot) {
            screenshot::measure(&binaries, &tools, &mut report);
        }
        if wants(Part::Search) {
            search::measure(&binaries, &mut report);
        }
        if wants(Part::Shell) {
            shell::measure(&field, &mut report);
        }
    }
    drop(clients);
    if wants(Part::Idle) {
        measure::idle(&field, &mut report);
    }
    if wants(Part::Restart) {
        measure::restart(new_field(), &mut report);
    }
    let tables = [Report::table, targets::table, targets::dotnet_table, shell::table];
    print!("{}", tables.map(|table| table(&report)).join("\n"));
    if write_docs {
        docs::write(&report);
    }
}
