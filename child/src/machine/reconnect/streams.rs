//! An external child's `subscriptions/listen` streams, which outlast any one link.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::mcp::{self, List, method};
use gangway_protocol::wire::{Id, code, envelope, message, text};
use serde_json::{Map, Value};

use super::restore::SUBSCRIPTION_OVERHEAD;
use crate::machine::client::Client;
use crate::machine::failure::RequestFailure;
use crate::machine::link::Link;
use crate::machine::request::Request;

const MAX_STREAMS: usize = 1024;
const MAX_BYTES: usize = 8 * 1024 * 1024;

/// A server ends its streams as it shuts down. If the link outlives that end by this long, the
/// server meant it, and the client is told.
const END_HOLD: Duration = Duration::from_secs(5);

/// The member of a filter that lists the URIs of resources.
const RESOURCES: &str = "resourceSubscriptions";

type Filter = Map<String, Value>;

#[derive(Default)]
pub(in crate::machine) struct Streams {
    by_id: BTreeMap<Id, Stream>,
    /// Whether a stream was acknowledged since [`Self::take_acknowledged`].
    was_acknowledged: bool,
}

struct Stream {
    request: Request,
    /// The filter that the client asked for.
    asked: Filter,
    acknowledged: bool,
    /// The URIs that the client asked for and was promised updates of.
    resources: Vec<String>,
    /// What it counts for: its line, and a notification for each of its resources.
    bytes: usize,
    state: State,
}

enum State {
    /// The present link, if any, has not heard of it.
    Detached,
    Opening,
    Open,
    /// The app has nothing to send on it. It stays, for the child's own list changes.
    Unserved,
    /// The app ended it with these lines, which are held back.
    Ending {
        lines: Vec<Bytes>,
        at: Instant,
    },
}

impl Streams {
    pub(in crate::machine) fn contains(&self, id: &Id) -> bool {
        self.by_id.contains_key(id)
    }

    pub(in crate::machine) fn remove(&mut self, id: &Id) {
        self.by_id.remove(id);
    }

    pub(in crate::machine) fn is_acknowledged(&self, id: &Id) -> bool {
        self.by_id.get(id).is_some_and(|stream| stream.acknowledged)
    }

    pub(super) fn is_opening(&self) -> bool {
        self.by_id.values().any(|stream| matches!(stream.state, State::Opening))
    }

    /// Whether the client can be told of list changes on a stream that is new since the last call.
    pub(in crate::machine) fn take_acknowledged(&mut self) -> bool {
        std::mem::take(&mut self.was_acknowledged)
    }

    /// When the first end that is held back is due.
    pub(in crate::machine) fn deadline(&self) -> Option<Instant> {
        self.by_id.values().filter_map(Stream::ends_at).min()
    }

    /// Takes on a stream, for [`Self::open`] or [`Self::acknowledge_all`] to follow.
    pub(in crate::machine) fn add(&mut self, request: &Request, client: &mut Client) {
        let asked = read_filter(request.param("notifications"));
        let per_resource = request.id.to_string().len() + SUBSCRIPTION_OVERHEAD;
        let bytes = request.line.len() + resources(&asked).len() * per_resource;
        let taken: usize = self.by_id.values().map(|stream| stream.bytes).sum();
        if self.by_id.len() >= MAX_STREAMS || taken + bytes > MAX_BYTES {
            return client.fail(request, &RequestFailure::TooManyStreams);
        }
        let request = Request { line: Bytes::copy_from_slice(&request.line), ..request.clone() };
        let stream = Stream {
            request,
            asked,
            acknowledged: false,
            resources: Vec::new(),
            bytes,
            state: State::Detached,
        };
        self.by_id.insert(stream.request.id.clone(), stream);
    }

    /// Opens with the app the streams that this link has not heard of.
    pub(super) fn open(&mut self, link: &mut Link) {
        for stream in self.by_id.values_mut() {
            if matches!(stream.state, State::Detached) {
                stream.state = State::Opening;
                link.transmit(stream.request.clone());
            }
        }
    }

    pub(super) fn detach(&mut self) {
        self.by_id.values_mut().for_each(|stream| stream.state = State::Detached);
    }

    /// Acknowledges in the app's place the streams that it has not. They promise what an
    /// app with these `capabilities` gives, or what they ask for if those are not known.
    pub(in crate::machine) fn acknowledge_all(
        &mut self,
        capabilities: Option<Value>,
        client: &mut Client,
    ) {
        for stream in self.by_id.values_mut() {
            if !stream.acknowledged && matches!(stream.state, State::Detached | State::Opening) {
                let mut honoured = stream.asked.clone();
                honoured.retain(|key, _| capabilities.as_ref().is_none_or(|it| offers(it, key)));
                self.was_acknowledged |= stream.acknowledge(honoured, client);
            }
        }
    }

    /// The app acknowledged a stream with these `params`.
    pub(in crate::machine) fn on_acknowledged(
        &mut self,
        id: &Id,
        params: Option<&str>,
        client: &mut Client,
    ) {
        let Some(stream) = self.by_id.get_mut(id) else { return };
        let honoured = read_filter(params.and_then(|it| envelope::member(it, "notifications")));
        stream.state = if honoured.is_empty() { State::Unserved } else { State::Open };
        let honoured = stream.with_list_changes(honoured, client);
        self.was_acknowledged |= stream.acknowledge(honoured, client);
    }

    /// The app cancelled a stream or sent its final reply, which may be an error with this code.
    /// `line` is that message, for the client.
    pub(in crate::machine) fn on_end(
        &mut self,
        id: &Id,
        error_code: Option<i64>,
        line: Bytes,
        client: &mut Client,
        now: Instant,
    ) {
        let Some(stream) = self.by_id.get_mut(id) else { return };
        match (&mut stream.state, error_code) {
            (State::Unserved, _) => {}
            // The child declared `listChanged`, so the client must not learn that the app did not.
            (State::Opening, Some(code::METHOD_NOT_FOUND)) => {
                stream.state = State::Unserved;
                let honoured = stream.with_list_changes(Filter::new(), client);
                self.was_acknowledged |= stream.acknowledge(honoured, client);
            }
            (State::Opening, Some(_)) if !stream.acknowledged => {
                self.by_id.remove(id);
                client.send(line);
            }
            (State::Ending { lines, .. }, _) => lines.extend((lines.len() < 2).then_some(line)),
            _ => stream.state = State::Ending { lines: vec![line], at: now + END_HOLD },
        }
    }

    /// Passes on the ends that have been held back long enough.
    pub(in crate::machine) fn on_time(
        &mut self,
        client: &mut Client,
        link: &mut Link,
        now: Instant,
    ) {
        let is_over = |_: &Id, stream: &mut Stream| stream.ends_at().is_some_and(|at| now >= at);
        for (id, stream) in self.by_id.extract_if(.., is_over) {
            if let State::Ending { lines, .. } = stream.state {
                lines.into_iter().for_each(|line| client.send(line));
            }
            if let Some(wire_id) = link.wire_id(&id) {
                link.withdraw(&wire_id);
            }
        }
    }

    /// The notifications that report a change of `list`, one for each stream that asked for that.
    pub(super) fn report_change(&self, list: List) -> Vec<Bytes> {
        let following = self.by_id.values().filter(|it| it.acknowledged && it.asks_for(list));
        following.map(|stream| stream.notification(list.changed_method(), "")).collect()
    }

    /// A notification of an update for each resource that a stream follows.
    pub(super) fn resource_updates(&self) -> impl Iterator<Item = Bytes> {
        self.by_id.values().flat_map(|stream| {
            let members =
                stream.resources.iter().map(|uri| format!(r#""uri":{},"#, Value::from(&**uri)));
            members.map(|members| stream.notification(method::RESOURCE_UPDATED, &members))
        })
    }
}

impl Stream {
    fn asks_for(&self, list: List) -> bool {
        self.asked.get(list.filter_key()) == Some(&Value::Bool(true))
    }

    fn ends_at(&self) -> Option<Instant> {
        match self.state {
            State::Ending { at, .. } => Some(at),
            _ => None,
        }
    }

    /// What the app honours, and the list changes that the child reports by itself.
    fn with_list_changes(&self, mut honoured: Filter, client: &Client) -> Filter {
        for list in List::ALL {
            if self.asks_for(list) && client.session().declares(list) {
                honoured.insert(list.filter_key().into(), true.into());
            }
        }
        honoured
    }

    /// Writes the stream's one acknowledgement. Returns false if that was done before.
    fn acknowledge(&mut self, honoured: Filter, client: &mut Client) -> bool {
        if std::mem::replace(&mut self.acknowledged, true) {
            return false;
        }
        client.confirm(&self.request);
        let (asked, promised) = (resources(&self.asked), resources(&honoured));
        self.resources = asked.intersection(&promised).map(|uri| (*uri).to_owned()).collect();
        let members = format!(r#""notifications":{},"#, Value::Object(honoured));
        client.send(self.notification(method::ACKNOWLEDGED, &members));
        true
    }

    /// `members` is empty or ends in a comma.
    fn notification(&self, method: &str, members: &str) -> Bytes {
        let (key, id) = (mcp::SUBSCRIPTION_ID, &self.request.id);
        message::notification(method, format_args!(r#"{{{members}"_meta":{{"{key}":{id}}}}}"#))
    }
}

fn read_filter(raw: Option<&str>) -> Filter {
    match raw.map(text::to_value) {
        Some(Value::Object(filter)) => filter,
        _ => Filter::new(),
    }
}

/// The URIs of the resources that a filter names.
fn resources(filter: &Filter) -> BTreeSet<&str> {
    let uris = filter.get(RESOURCES).and_then(Value::as_array).into_iter().flatten();
    uris.filter_map(Value::as_str).collect()
}

/// Whether an app with these capabilities sends what a member of a filter asks for.
fn offers(capabilities: &Value, key: &str) -> bool {
    match List::ALL.into_iter().find(|list| list.filter_key() == key) {
        Some(list) => capabilities[list.capability()].is_object(),
        None if key == RESOURCES => capabilities["resources"]["subscribe"] == true,
        None => key == "taskIds" && capabilities["extensions"][mcp::TASKS_EXTENSION].is_object(),
    }
}
