//! What the gate knows of the app's tools.
//!
//! The gate learns only from lists that it has asked for itself. It cannot trust the lists that the
//! client asks for, since those may be partial and a child chooses their ids.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::failure::Fault;
use gangway_protocol::lenient::IdTypes;
use gangway_protocol::mcp::{List, Page, PageError, Pager, list_params, method};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{Id, code, message, text};
use serde_json::{Map, Value, json};

use super::own_ids::{OwnIds, is_same};

const MAX_TOOLS: usize = 100_000;
const MAX_LIST_BYTES: usize = 256 * 1024 * 1024;

/// How often a list that changes while it is read is asked for again.
const MAX_RESTARTS: usize = 3;

/// How long a list stays fresh in the legacy era, if the app does not promise to report changes.
const UNREPORTED_TTL: Duration = Duration::from_secs(1);

type Tools = HashMap<String, Definition>;

/// One tool, as the app has listed it.
#[derive(Clone, PartialEq)]
pub(super) struct Definition {
    pub(super) is_read_only: bool,
    /// The JSON text of its annotations, and of its title if it has one.
    annotations: Arc<str>,
    title: Option<Arc<str>>,
    /// A hash of the tool's whole JSON.
    pub(super) whole: u64,
}

/// Why the gate does not know the app's tools.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum NoList {
    #[error("the client has not sent initialize, so the app cannot be asked for its tools")]
    NotOpened,
    #[error("the app refused to list its tools ({message})")]
    Refused { code: Option<i64>, message: String },
    #[error("the app's tool list was not delivered, because {0}")]
    Lost(Fault),
    #[error("{0}")]
    Unusable(#[from] PageError),
    #[error("the app's tool list keeps changing")]
    KeepsChanging,
}

pub(super) struct Annotations {
    /// Whether the app declared `listChanged` in its answer to `initialize`.
    declares_changes: bool,
    ids: OwnIds,
    id_types: IdTypes,
    /// The tools from the last listing, or why there are none.
    tools: Result<Tools, NoList>,
    /// When the last listing began.
    listed_at: Option<Instant>,
    /// Whether the app keeps reporting changes that no listing shows.
    reports_needlessly: bool,
    validity: Validity,
    listing: Option<Listing>,
    stream: Stream,
}

enum Validity {
    Stale,
    Until(Instant),
    UntilTold,
}

struct Listing {
    id: Id,
    began_at: Instant,
    /// The client's protocol `_meta`, from 2026-07-28 on.
    meta: Option<Value>,
    /// Whether the app had promised to report changes when this listing began.
    told_of_changes: bool,
    ttl: Duration,
    pager: Pager,
    tools: Tools,
    earlier: Earlier,
    changed: bool,
}

/// The listings that came just before this one, and that were repeated because the list changed
/// during each.
#[derive(Default)]
struct Earlier {
    count: usize,
    tools: Option<Tools>,
}

/// The gate's own `subscriptions/listen` stream. From 2026-07-28 on, an app reports changes only on
/// such a stream, and the client need not open one.
#[derive(PartialEq)]
enum Stream {
    Unopened,
    Asked(Id),
    Open(Id),
    Unavailable,
}

pub(super) enum Step {
    Send(Bytes),
    /// The listing is over; the calls that waited for it can be judged.
    Done,
    Nothing,
}

impl Annotations {
    pub(super) fn new(id_prefix: String) -> Self {
        Self {
            declares_changes: false,
            ids: OwnIds::new(id_prefix),
            id_types: IdTypes::default(),
            tools: Err(NoList::NotOpened),
            listed_at: None,
            reports_needlessly: false,
            validity: Validity::Stale,
            listing: None,
            stream: Stream::Unopened,
        }
    }

    pub(super) fn owns(&self, id: &Id) -> bool {
        self.ids.contains(id)
    }

    /// Notes the id of a child's request, and the `types` of all its ids so far. Returns false if
    /// the id is one of the gate's own.
    pub(super) fn admit_id(&mut self, id: &Id, types: IdTypes) -> bool {
        self.id_types = types;
        self.ids.on_child_id(id);
        !self.owns(id)
    }

    pub(super) fn is_fresh(&self, now: Instant) -> bool {
        match self.validity {
            Validity::Stale => false,
            Validity::Until(end) => now < end,
            Validity::UntilTold => true,
        }
    }

    /// The tool's definition in the last listing, or `None` if that listing lacks the tool.
    pub(super) fn definition(&self, tool: &str) -> Result<Option<Definition>, NoList> {
        self.tools.as_ref().map(|tools| tools.get(tool).cloned()).map_err(NoList::clone)
    }

    /// When the last listing began. A change that the app reports after that time outdates a call
    /// that is judged now. Returns `None` if there has been no listing, or while the app's reports
    /// are distrusted.
    pub(super) fn listed_at(&self) -> Option<Instant> {
        self.listed_at.filter(|_| !self.reports_needlessly)
    }

    /// Stops reports of changes from outdating calls, until a listing shows a true change. Some
    /// servers report a change each time that they are asked for their list, and no call would ever
    /// reach them otherwise.
    pub(super) fn distrust_reports(&mut self) {
        self.reports_needlessly = true;
    }

    /// Makes the next call wait for a new listing.
    pub(super) fn invalidate(&mut self) {
        self.validity = Validity::Stale;
    }

    pub(super) fn on_initialize(&mut self, result: &str) {
        let flag =
            ["capabilities", "tools", "listChanged"].into_iter().try_fold(result, envelope::member);
        self.declares_changes = flag == Some("true");
    }

    /// Gives up on the listing under way, which the app may never answer. Returns the request that
    /// begins another, if one is `wanted`.
    pub(super) fn abandon(&mut self, wanted: bool) -> Option<Bytes> {
        let listing = self.listing.take().filter(|_| wanted)?;
        Some(self.begin(listing.meta, Earlier::default(), listing.began_at))
    }

    /// The requests that begin a listing, unless one is under way.
    pub(super) fn ask(&mut self, meta: impl FnOnce() -> Option<Value>, now: Instant) -> Vec<Bytes> {
        if self.listing.is_some() {
            return Vec::new();
        }
        let (meta, mut lines) = (meta(), Vec::new());
        if meta.is_some() && self.stream == Stream::Unopened {
            let id = self.next_id();
            let params = json!({"_meta": meta, "notifications": {"toolsListChanged": true}});
            lines.push(message::request(&id, method::LISTEN, params));
            self.stream = Stream::Asked(id);
        }
        lines.push(self.begin(meta, Earlier::default(), now));
        lines
    }

    /// Notes a notification from the app. Returns whether it is for the gate alone.
    pub(super) fn observe(&mut self, method: &str, envelope: &Envelope<'_>) -> bool {
        if method == method::TOOLS_CHANGED {
            self.changed();
        }
        let fields = &envelope.fields;
        let about = fields.subscription_id.or(fields.request_id).and_then(Id::from_json);
        let Some(id) = about.filter(|id| self.owns(id)) else { return false };
        if method == method::ACKNOWLEDGED {
            let filter = fields.params.and_then(|params| envelope::member(params, "notifications"));
            let honoured = filter.and_then(|filter| envelope::member(filter, "toolsListChanged"));
            self.stream =
                if honoured == Some("true") { Stream::Open(id) } else { Stream::Unavailable };
        } else if method == method::CANCELLED {
            self.end_stream(&id);
        }
        true
    }

    /// Takes the reply to one of the gate's own requests.
    pub(super) fn on_reply(&mut self, id: &Id, result: Result<&str, NoList>, now: Instant) -> Step {
        self.end_stream(id);
        let Some(mut listing) = self.listing.take_if(|listing| is_same(&listing.id, id)) else {
            return Step::Nothing;
        };
        if !self.ids.is_certain(id) {
            return Step::Send(self.begin(listing.meta, listing.earlier, now));
        }
        let began_at = listing.began_at;
        match listing.read(result) {
            Ok(Some(cursor)) => return Step::Send(self.request_page(listing, Some(cursor))),
            Ok(None) => return self.finish(listing, now),
            Err(why) => self.learn(Err(why), began_at),
        }
        Step::Done
    }

    /// Ends a listing whose last page has come. If the list changed while it was read, it counts
    /// only if the listing before had the same tools, and is otherwise asked for again. Some
    /// servers report a change each time that they are asked.
    fn finish(&mut self, listing: Listing, now: Instant) -> Step {
        let Listing { tools, earlier, meta, began_at, .. } = listing;
        if !listing.changed {
            self.validity = match listing.told_of_changes {
                true => Validity::UntilTold,
                false => Validity::Until(now + listing.ttl),
            };
        } else if !earlier.tools.as_ref().is_some_and(|before| are_alike(before, &tools)) {
            if earlier.count < MAX_RESTARTS {
                let earlier = Earlier { count: earlier.count + 1, tools: Some(tools) };
                return Step::Send(self.begin(meta, earlier, now));
            }
            self.learn(Err(NoList::KeepsChanging), began_at);
            return Step::Done;
        }
        self.learn(Ok(tools), began_at);
        Step::Done
    }

    fn learn(&mut self, tools: Result<Tools, NoList>, listed_at: Instant) {
        let both = self.tools.as_ref().ok().zip(tools.as_ref().ok());
        self.reports_needlessly &= both.is_none_or(|(before, now)| are_alike(before, now));
        (self.tools, self.listed_at) = (tools, Some(listed_at));
    }

    fn begin(&mut self, meta: Option<Value>, earlier: Earlier, now: Instant) -> Bytes {
        self.validity = Validity::Stale;
        let told_of_changes = match meta {
            None => self.declares_changes,
            Some(_) => matches!(self.stream, Stream::Open(_)),
        };
        let listing = Listing {
            id: Id::Int(0),
            began_at: now,
            meta,
            told_of_changes,
            ttl: Duration::from_secs(60),
            pager: Pager::new(List::Tools, MAX_LIST_BYTES),
            tools: Tools::new(),
            earlier,
            changed: false,
        };
        self.request_page(listing, None)
    }

    fn request_page(&mut self, mut listing: Listing, cursor: Option<&str>) -> Bytes {
        let params = list_params(listing.meta.as_ref(), cursor);
        listing.id = self.next_id();
        message::request(&self.listing.insert(listing).id, method::LIST_TOOLS, params)
    }

    fn end_stream(&mut self, id: &Id) {
        if matches!(&self.stream, Stream::Asked(ours) | Stream::Open(ours) if is_same(ours, id)) {
            if matches!(self.stream, Stream::Open(_)) {
                self.changed();
            }
            self.stream = Stream::Unavailable;
        }
    }

    fn changed(&mut self) {
        self.validity = Validity::Stale;
        if let Some(listing) = &mut self.listing {
            listing.changed = true;
        }
    }

    fn next_id(&mut self) -> Id {
        self.ids.next(self.id_types)
    }
}

impl Listing {
    /// Takes a page, and returns the cursor of the next.
    fn read<'a>(&mut self, result: Result<&'a str, NoList>) -> Result<Option<&'a str>, NoList> {
        let result = match result {
            Err(NoList::Refused { code, .. }) if self.pager.ends_at_error(code) => return Ok(None),
            other => other?,
        };
        let page = self.pager.read(result)?;
        // Read the whole page again. The pager leaves out the tools that a last page repeats, and a
        // repeated tool may have other annotations.
        for tool in Page::read(List::Tools, result).map_or(page.items, |whole| whole.items) {
            let Some(name) = envelope::member(tool, "name").and_then(envelope::string) else {
                continue;
            };
            // A name that is listed twice is read-only only if both entries say so.
            let definition = Definition::of(tool);
            let is_read_only = definition.is_read_only;
            self.tools.entry(name.into_owned()).or_insert(definition).is_read_only &= is_read_only;
        }
        if self.tools.len() > MAX_TOOLS {
            return Err(PageError::TooLong(List::Tools).into());
        }
        let ttl_ms = envelope::member(result, "ttlMs").and_then(|raw| raw.parse::<f64>().ok());
        self.ttl = self.ttl.min(match self.meta {
            None => UNREPORTED_TTL,
            Some(_) => Duration::from_millis(ttl_ms.unwrap_or(0.0) as u64),
        });
        Ok(page.next)
    }
}

impl Definition {
    pub(super) fn annotations(&self) -> Map<String, Value> {
        text::to_value(&self.annotations).as_object().cloned().unwrap_or_default()
    }

    /// The tool's title. Older revisions of MCP have it among the annotations.
    pub(super) fn title(&self) -> Option<String> {
        let title = self.title.as_deref().and_then(envelope::string).map(Into::into);
        title.or_else(|| text::string_member(&self.annotations, "title"))
    }

    fn of(tool: &str) -> Self {
        Self {
            is_read_only: is_read_only(tool),
            annotations: envelope::member(tool, "annotations").unwrap_or("{}").into(),
            title: envelope::member(tool, "title").map(Into::into),
            whole: BuildHasherDefault::<DefaultHasher>::default().hash_one(tool),
        }
    }
}

/// Whether two listings have the same tools, and agree on which of them are read-only.
fn are_alike(a: &Tools, b: &Tools) -> bool {
    let agrees = |(name, tool): (&String, &Definition)| {
        b.get(name).is_some_and(|other| other.is_read_only == tool.is_read_only)
    };
    a.len() == b.len() && a.iter().all(agrees)
}

impl NoList {
    /// The reason for having no list when the app has answered with this `error`.
    pub(super) fn refused(error: &str) -> Self {
        let message = text::string_member(error, "message");
        let message = message.as_deref().unwrap_or("no reason given").chars().take(500).collect();
        Self::Refused { code: code::of(error), message }
    }
}

/// Whether the JSON of a tool says that it only reads.
pub(super) fn is_read_only(tool: &str) -> bool {
    ["annotations", "readOnlyHint"].into_iter().try_fold(tool, envelope::member) == Some("true")
}
