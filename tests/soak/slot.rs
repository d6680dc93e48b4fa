//! The kinds of child that the soak keeps running.

use gangway_tests::wire::Era;

/// The folders in which the two external children of an app work.
pub const FOLDERS: [&str; 2] = ["boat", "shed"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AppKind {
    /// It has a bridge of its own, or is hosted by `gangway-bridge serve`.
    Rust,
    Http,
    /// Its HTTP is written by hand, and it speaks only the revisions with `initialize`.
    Handmade {
        is_tls: bool,
    },
    Python,
    Node,
}

/// A position that one child fills at a time. When that child ends, a new one takes the slot. The
/// children in even slots are never killed, so that a leak in them would show. The others make jobs
/// of their slow calls.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub number: usize,
    pub app: AppKind,
    pub is_managed: bool,
}

impl Slot {
    /// All slots of a run, which are two for each kind of child.
    pub fn all(has_scripts: bool) -> impl Iterator<Item = Self> {
        use AppKind::*;
        let scripts = [(Python, false), (Python, true), (Node, false), (Node, true)];
        let handmade = [false, true].map(|is_tls| (Handmade { is_tls }, false));
        let scripts = scripts.into_iter().chain(handmade).filter(move |_| has_scripts);
        let kinds = [(Rust, false), (Rust, true), (Http, false)].into_iter().chain(scripts);
        let slots = kinds.flat_map(|kind| [kind; 2]).enumerate();
        slots.map(|(number, (app, is_managed))| Self { number, app, is_managed })
    }

    pub fn era(self) -> Era {
        match self.app {
            AppKind::Handmade { .. } => Era::Legacy,
            _ => Era::BOTH[self.number % 2],
        }
    }

    pub fn has_jobs(self) -> bool {
        self.number % 2 == 1
    }

    /// The workspace that its calls belong to, if any.
    pub fn folder(self) -> Option<&'static str> {
        let has_url = matches!(self.app, AppKind::Http | AppKind::Handmade { .. });
        (!self.is_managed && !has_url).then_some(FOLDERS[self.number % 2])
    }
}
