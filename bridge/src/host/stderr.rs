//! Drains a server's stderr into the log, and keeps its last lines for the report of the server's
//! exit.

use super::{pipes, pump};

/// How many bytes of the end of stderr are kept. It is also the longest line that is logged in one
/// piece.
const TAIL_BYTES: usize = 2048;
const TAIL_LINES: usize = 10;

pub(super) struct Stderr {
    pipe: pipes::Reader,
    connection: u64,
    /// The line that has not ended yet.
    line: Vec<u8>,
    tail: Tail,
}

impl Stderr {
    pub(super) fn new(pipe: pipes::Reader, connection: u64) -> Self {
        Self { pipe, connection, line: Vec::new(), tail: Tail::default() }
    }

    /// Reads to the end. It is cancel-safe.
    pub(super) async fn drain(&mut self) {
        while let Some(chunk) = pump::read(&mut self.pipe).await {
            self.tail.push(&chunk);
            let lines = chunk.split_inclusive(|byte| *byte == b'\n');
            for piece in lines.flat_map(|line| line.chunks(TAIL_BYTES)) {
                self.line.extend_from_slice(piece);
                if piece.ends_with(b"\n") || self.line.len() >= TAIL_BYTES {
                    self.log_line();
                }
            }
            // Logging a flood takes long enough to hold up other connections.
            tokio::task::yield_now().await;
        }
        self.log_line();
    }

    pub(super) fn tail(&self) -> String {
        self.tail.text()
    }

    fn log_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if !line.trim_ascii().is_empty() {
            tracing::info!("#{} stderr: {}", self.connection, printable(&line));
        }
    }
}

#[derive(Default)]
struct Tail(Vec<u8>);

impl Tail {
    fn push(&mut self, bytes: &[u8]) {
        let bytes = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
        self.0.drain(..(self.0.len() + bytes.len()).saturating_sub(TAIL_BYTES));
        self.0.extend_from_slice(bytes);
    }

    fn text(&self) -> String {
        let lines = self.0.split(|byte| *byte == b'\n').map(printable);
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }
}

/// Drops colour codes and other control characters, which mean nothing to a model or a log file.
fn printable(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line.trim_ascii_end());
    let mut pieces = line.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.map(|piece| piece.split_once(|c| ('@'..='~').contains(&c)).unzip().1);
    let text = first.into_iter().chain(rest.flatten()).flat_map(str::chars);
    text.filter(|c| *c == '\t' || !c.is_control()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_is_the_last_lines_in_printable_form() {
        let mut tail = Tail::default();
        (0..1000).for_each(|n| tail.push(format!("{n}\r\n\n").as_bytes()));
        tail.push(b"\x1b[1;31mred\x1b[0m \xff\x07");
        assert_eq!(tail.text(), "991\n992\n993\n994\n995\n996\n997\n998\n999\nred \u{fffd}");
    }

    #[test]
    fn one_endless_line_is_cut() {
        let mut tail = Tail::default();
        (0..3).for_each(|_| tail.push(&[b'x'; 5000]));
        assert_eq!(tail.text().len(), TAIL_BYTES);
    }
}
