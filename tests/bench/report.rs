//! Collects samples, and gives their medians.

use crate::field::CONTENDERS;

pub const START: &str = "Start, ms";
pub const MEMORY: &str = "Memory, MiB";
pub const CALL: &str = "Small call, ms";
pub const LARGE: &str = "8 MiB, ms";
pub const NUMBERS: &str = "100,000 numbers, ms";
pub const SCREENSHOT: &str = "Fitting a 4K screenshot, ms";
pub const SEARCH: &str = "A search of 10,000 tools, ms";
pub const RESTART: &str = "Calls that work after a restart, %";
pub const WAKE_UPS: &str = "Wake-ups in 10 s";
pub const IDLE_POLL: &str = "Bytes that an idle `Poll` allocates";
pub const COMMAND: &str = "Whole command, ms";

const MEASURES: [&str; 6] = [START, MEMORY, CALL, LARGE, WAKE_UPS, RESTART];

#[derive(Default)]
pub struct Report {
    /// The round that new samples belong to.
    pub round: usize,
    samples: Vec<Sample>,
}

struct Sample {
    measure: &'static str,
    contender: &'static str,
    round: usize,
    value: f64,
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some(values[last / 2].midpoint(values[last.div_ceil(2)]))
}

/// Formats a value with two significant digits, or with all its digits before the point.
pub fn short(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (1.0 - value.log10().floor()).max(0.0) };
    format!("{value:.*}", decimals as usize)
}

impl Report {
    pub fn add(&mut self, measure: &'static str, contender: &'static str, value: f64) {
        self.samples.push(Sample { measure, contender, round: self.round, value });
    }

    /// The median over all rounds, or `None` if this run did not measure the figure.
    pub fn median(&self, measure: &str, contender: &str) -> Option<f64> {
        median(self.samples(measure, contender).map(|sample| sample.value))
    }

    /// One contender's figure over another's. The ratio is taken in each round, since the machine's
    /// speed drifts between rounds.
    pub fn ratio(&self, measure: &str, above: &str, below: &str) -> Option<f64> {
        let in_round = |contender, round| {
            let samples = self.samples(measure, contender).filter(|sample| sample.round == round);
            median(samples.map(|sample| sample.value))
        };
        let ratio = |round| Some(in_round(above, round)? / in_round(below, round)?);
        median((0..=self.round).filter_map(ratio))
    }

    /// Every figure, as a Markdown table.
    pub fn table(&self) -> String {
        let rule = "---:|".repeat(MEASURES.len());
        let mut table = format!("| Contender | {} |\n|---|{rule}\n", MEASURES.join(" | "));
        for name in CONTENDERS {
            let cells = MEASURES.map(|it| self.median(it, name).map(short).unwrap_or_default());
            if cells.iter().any(|cell| !cell.is_empty()) {
                table += &format!("| {name} | {} |\n", cells.join(" | "));
            }
        }
        table
    }

    fn samples(&self, measure: &str, contender: &str) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter(move |it| it.measure == measure && it.contender == contender)
    }
}
