//! Lines for stderr. A thread writes them, so that a reader who stalls holds up no call.

use std::io::{self, Write};
use std::sync::{Condvar, Mutex, Once, PoisonError};
use std::time::Duration;

use crate::locked;

/// How much may wait for the reader. Lines beyond it are counted and dropped.
const LIMIT: usize = 1024 * 1024;

/// How long to wait for the last lines to be written when the program ends.
const FLUSH_LIMIT: Duration = Duration::from_millis(500);

static QUEUE: Mutex<Queue> = Mutex::new(Queue { bytes: Vec::new(), dropped: 0, busy: false });
static CHANGED: Condvar = Condvar::new();

/// The thread starts with the first line, so a program that logs nothing has none.
static WRITER: Once = Once::new();

struct Queue {
    bytes: Vec<u8>,
    dropped: u64,
    /// Whether anything is yet to be written.
    busy: bool,
}

/// A writer to stderr that never blocks. Each write has to be one whole line.
pub struct Log;

/// Gives the last lines a moment to get out.
pub fn finish() {
    drop(CHANGED.wait_timeout_while(locked(&QUEUE), FLUSH_LIMIT, |queue| queue.busy));
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        WRITER.call_once(|| drop(std::thread::Builder::new().spawn(write_out)));
        let mut queue = locked(&QUEUE);
        if queue.bytes.len() < LIMIT {
            queue.bytes.extend_from_slice(line);
        } else {
            queue.dropped += 1;
        }
        if !std::mem::replace(&mut queue.busy, true) {
            CHANGED.notify_all();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_out() {
    loop {
        let waiting = CHANGED.wait_while(locked(&QUEUE), |queue| !queue.busy);
        let mut waiting = waiting.unwrap_or_else(PoisonError::into_inner);
        let mut bytes = std::mem::take(&mut waiting.bytes);
        if let dropped @ 1.. = std::mem::take(&mut waiting.dropped) {
            let _ = writeln!(bytes, "({dropped} lines were dropped: stderr is read too slowly)");
        }
        drop(waiting);
        let _ = io::stderr().write_all(&bytes);
        let mut queue = locked(&QUEUE);
        queue.busy = !queue.bytes.is_empty();
        CHANGED.notify_all();
    }
}
