//! The growing pauses between attempts at something that keeps failing. It does no I/O.

use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Retry {
    /// When the last attempt failed, and the pause after it.
    failed: Option<(Instant, Duration)>,
}

impl Retry {
    pub(super) fn is_failing(&self) -> bool {
        self.failed.is_some()
    }

    /// How long the next attempt still has to wait, if at all.
    pub(super) fn wait(&self, now: Instant) -> Option<Duration> {
        let (at, pause) = self.failed?;
        (at + pause).checked_duration_since(now).filter(|left| !left.is_zero())
    }

    /// Notes a failure, and returns the pause until the next attempt.
    pub(super) fn on_failure(&mut self, now: Instant) -> Duration {
        let pause = self.failed.map_or(FIRST_PAUSE, |(_, last)| (last * 2).min(LONGEST_PAUSE));
        self.failed = Some((now, pause));
        pause
    }

    pub(super) fn on_success(&mut self) {
        self.failed = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_longest_and_start_anew_after_a_success() {
        let (mut retry, now) = (Retry::default(), Instant::now());
        let pauses = [(); 9].map(|()| retry.on_failure(now).as_millis());
        assert_eq!(pauses, [50, 100, 200, 400, 800, 1600, 3200, 5000, 5000]);
        assert_eq!(retry.wait(now + Duration::from_secs(4)), Some(Duration::from_secs(1)));
        assert_eq!(retry.wait(now + LONGEST_PAUSE), None);
        retry.on_success();
        assert_eq!((retry.wait(now), retry.on_failure(now)), (None, FIRST_PAUSE));
    }
}
