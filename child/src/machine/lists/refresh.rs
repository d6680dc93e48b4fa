//! The child's own reading of one server's lists.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use gangway_protocol::mcp::{List, PageError, Pager};
use gangway_protocol::wire::code;

use super::shown::Content;
use crate::catalog::{are_objects, array_of};
use crate::machine::request::Reply;

/// An app whose lists keep changing is asked for them no more often than this.
const PAUSE: Duration = Duration::from_millis(250);

/// A list whose changes follow each other within `QUIET` is held: it is read only when the changes
/// stop, or else after `LONGEST_HOLD`. The client still hears of each change at once, since this
/// reading is only for the catalog.
const QUIET: Duration = Duration::from_secs(1);
const LONGEST_HOLD: Duration = Duration::from_secs(60);

/// The limits by which an echo is recognised. Some servers report a change whenever they are asked
/// for a list. Once `MAX_UNCHANGED` readings in a row have found no change, with no call between
/// them, a report within `ECHO_TIME` after a reading counts as caused by that reading.
const MAX_UNCHANGED: u8 = 2;
const ECHO_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(in crate::machine) struct Refresh {
    has_asked_discover: bool,
    has_begun: bool,
    reading: BTreeMap<List, Reading>,
    /// Lists that changed since they were last asked for.
    due: BTreeSet<List>,
    /// The lists in `due` that keep changing, and so are not read yet.
    held: BTreeMap<List, Hold>,
    not_before: Option<Instant>,
    last_read_at: Option<Instant>,
    known: [Known; List::ALL.len()],
}

/// What the readings of one list have shown.
#[derive(Clone, Copy, Default)]
struct Known {
    last: Option<Content>,
    /// Whether the server has reported no change since `last` was read.
    is_fresh: bool,
    /// How many readings in a row gave the same as the one before.
    unchanged: u8,
    reported_at: Option<Instant>,
}

struct Hold {
    since: Instant,
    until: Instant,
}

struct Reading {
    pager: Pager,
    /// The items so far: one text for each page that had any.
    pages: Vec<String>,
}

/// What follows a page.
pub(super) enum Step<'a> {
    /// Ask with this cursor.
    Next(&'a str),
    /// The whole list, as a JSON array.
    Done(Result<String, Unread>),
}

/// Why a list was not read to its end.
pub(super) enum Unread {
    TooLarge,
    Failed,
}

impl Refresh {
    /// When a pause or a hold ends that keeps a list from being read.
    pub(in crate::machine) fn deadline(&self) -> Option<Instant> {
        let pause = self.not_before.filter(|_| self.due.iter().any(|list| self.can_read(*list)));
        self.held.values().map(|hold| hold.until).chain(pause).min()
    }

    /// Whether any list may be due. This ends each pause and hold whose time is up.
    pub(super) fn has_work(&mut self, now: Instant) -> bool {
        self.not_before.take_if(|at| now >= *at);
        self.held.retain(|_, hold| now < hold.until);
        self.not_before.is_none() && !(self.has_begun && self.due.is_empty())
    }

    fn can_read(&self, list: List) -> bool {
        !self.reading.contains_key(&list) && !self.held.contains_key(&list)
    }

    /// Whether a list keeps changing, and will be read later.
    pub(super) fn is_held(&self, list: List) -> bool {
        self.held.contains_key(&list)
    }

    pub(super) fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// What the server lists now, if the child knows that.
    pub(super) fn current(&self, list: List) -> Option<Content> {
        self.known[list as usize].last.filter(|_| self.known[list as usize].is_fresh)
    }

    /// Whether to send `server/discover`. This is true only the first time, so that the server is
    /// asked for its capabilities once.
    pub(super) fn take_discover(&mut self) -> bool {
        !std::mem::replace(&mut self.has_asked_discover, true)
    }

    /// Skips the first reading of all lists, so that a list is read only once it changes.
    pub(super) fn skip_first_reading(&mut self) {
        self.has_begun = true;
    }

    /// The lists to read now: at first all, and then those that changed.
    pub(super) fn take_due(&mut self) -> Vec<List> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.due.extend(List::ALL);
            self.held.clear();
        }
        let taken: Vec<_> = self.due.iter().copied().filter(|list| self.can_read(*list)).collect();
        self.due.retain(|list| !taken.contains(list));
        taken
    }

    pub(super) fn begin(&mut self, list: List, max_bytes: usize) {
        self.reading
            .insert(list, Reading { pager: Pager::new(list, max_bytes), pages: Vec::new() });
    }

    pub(super) fn on_page<'a>(&mut self, list: List, reply: Reply<'a>) -> Step<'a> {
        let Some(mut reading) = self.reading.remove(&list) else {
            return Step::Done(Err(Unread::Failed));
        };
        let next = match reply.map(|result| reading.pager.read(result)).map_err(code::of) {
            Ok(Ok(page)) if !are_objects(&page.items) => return Step::Done(Err(Unread::Failed)),
            Ok(Ok(page)) => {
                reading.pages.extend(Some(page.items.join(",")).filter(|it| !it.is_empty()));
                page.next
            }
            Ok(Err(PageError::TooLong(_))) | Err(Some(code::BAD_MESSAGE)) => {
                return Step::Done(Err(Unread::TooLarge));
            }
            Err(Some(code::METHOD_NOT_FOUND)) => None,
            Err(code) if reading.pager.ends_at_error(code) => None,
            Ok(Err(PageError::NoItems(_))) | Err(_) => return Step::Done(Err(Unread::Failed)),
        };
        let Some(cursor) = next else {
            return Step::Done(array_of(&reading.pages).ok_or(Unread::Failed));
        };
        self.reading.insert(list, reading);
        Step::Next(cursor)
    }

    /// The server reports that a list changed. Returns false if that only echoes a reading.
    pub(super) fn on_changed(&mut self, list: List, now: Instant) -> bool {
        let follows_reading =
            !self.reading.is_empty() || self.last_read_at.is_some_and(|at| now < at + ECHO_TIME);
        let known = &mut self.known[list as usize];
        if !follows_reading {
            known.unchanged = 0;
        } else if known.unchanged >= MAX_UNCHANGED {
            return false;
        }
        known.is_fresh = false;
        if known.reported_at.replace(now).is_some_and(|last| now < last + QUIET) {
            let hold = self.held.entry(list).or_insert(Hold { since: now, until: now });
            hold.until = (now + QUIET).min(hold.since + LONGEST_HOLD);
        }
        self.due.insert(list);
        true
    }

    /// Makes a list due, because the client has got it from the catalog, which may be out of date.
    pub(in crate::machine) fn read_again(&mut self, list: List) {
        self.known[list as usize].is_fresh = false;
        self.held.remove(&list);
        if !self.reading.contains_key(&list) {
            self.due.insert(list);
        }
    }

    /// Notes the content of a whole list that the server has sent. Returns false if the list may
    /// have changed since.
    pub(super) fn on_seen(&mut self, list: List, content: Content) -> bool {
        let known = &mut self.known[list as usize];
        (known.last, known.is_fresh) = (Some(content), !self.due.contains(&list));
        known.is_fresh
    }

    /// Notes that a reading has ended. Returns false if the list changed meanwhile, in which case
    /// only the next reading counts.
    pub(super) fn on_read(&mut self, list: List, content: Content, now: Instant) -> bool {
        (self.last_read_at, self.not_before) = (Some(now), Some(now + PAUSE));
        let known = &mut self.known[list as usize];
        known.unchanged =
            if known.last == Some(content) { known.unchanged.saturating_add(1) } else { 0 };
        self.on_seen(list, content)
    }

    /// Notes that the client makes a call. The call may really change a list, so the next report of
    /// a change is not taken for an echo.
    pub(in crate::machine) fn on_call(&mut self) {
        self.known.iter_mut().for_each(|known| known.unchanged = 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_that_keeps_changing_is_read_once_a_minute_and_when_it_stops() {
        let (mut refresh, start) = (Refresh::default(), Instant::now());
        refresh.take_due();
        let mut read_at = Vec::new();
        for tenth in 0..1400 {
            let now = start + Duration::from_millis(100 * tenth);
            if tenth < 1300 {
                refresh.on_changed(List::Tools, now);
            }
            if refresh.has_work(now) && refresh.take_due() == [List::Tools] {
                refresh.on_read(List::Tools, Content::Digest(tenth), now);
                read_at.push(tenth);
            }
        }
        assert_eq!(read_at, [0, 601, 1202, 1309]);
        assert_eq!(refresh.deadline(), None);
    }
}
