//! The file in which every app notes a call before it runs it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use serde_json::Value;

pub struct Journal(PathBuf);

/// One run of a call.
pub struct Run {
    pub call: usize,
    /// The id of the process that ran it. The app on HTTP gives none.
    pub app: Option<u32>,
    /// The byte of the journal at which its entry starts.
    pub at: u64,
}

impl Journal {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// The journal's length in bytes. It serves as a clock that the apps and the soak share.
    pub fn len(&self) -> u64 {
        fs::metadata(&self.0).unwrap().len()
    }

    /// Every run, in order.
    pub fn read(&self) -> Vec<Run> {
        let (mut runs, mut start) = (Vec::new(), 0);
        for line in BufReader::new(File::open(&self.0).unwrap()).lines().map(Result::unwrap) {
            runs.extend(read_line(&line, start));
            start += line.len() as u64 + 1;
        }
        runs
    }
}

fn read_line(line: &str, start: u64) -> Option<Run> {
    // A kill can cut an entry short, and the next then follows it on the same line.
    let starts = [r#"{"app":"#, r#"{"text":"#].map(|start| line.rmatch_indices(start));
    let read = |(at, _)| Some((at, serde_json::from_str::<Value>(&line[at..]).ok()?));
    let (at, entry) = starts.into_iter().flatten().find_map(read)?;
    let arguments = &entry["message"]["params"]["arguments"];
    let call = arguments["text"].as_str().or(entry["text"].as_str())?.parse().unwrap();
    Some(Run { call, app: entry["app"].as_u64().map(|pid| pid as u32), at: start + at as u64 })
}
