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

/// How long the end of a stream is kept from the client. A server ends its streams as it shuts
/// down, and the next link then opens them again. If the link is still there after this time, the
/// server meant to end the stream, and the client is told.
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
    /// How many bytes the stream counts for: its line, and a notification for each of its
    /// resources.
    bytes: usize,
    state: State,
}

enum State {
    /// The stream has not been opened on the present link, or there is no link.
    Detached,
    Opening,
    Open,
    /// The app has nothing to send on the stream. It stays open for the list changes that the child
    /// itself reports.
    Unserved,
    /// The app has ended the stream with these lines, which are held back until `at`.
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

    /// Whether a stream has been acknowledged since the last call, so that the client may have a
    /// new way to hear of list changes.
    pub(in crate::machine) fn take_acknowledged(&mut self) -> bool {
        std::mem::take(&mut self.was_acknowledged)
    }

    /// The earliest time at which the end of a stream has to be passed on to the client.
    pub(in crate::machine) fn deadline(&self) -> Option<Instant> {
        self.by_id.values().filter_map(Stream::ends_at).min()
    }

    /// Records a stream that the client asks for. The caller goes on with [`Self::open`] or
    /// [`Self::acknowledge_all`].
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

    /// Sends the app the request of each stream that has not been opened on this link.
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

    /// Acknowledges, in the app's place, each stream that is not acknowledged yet. The
    /// acknowledgement promises what an app with these `capabilities` would send. If the
    /// capabilities are not known, it promises all that the client asked for.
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

    /// Handles the app's acknowledgement of a stream, which has these `params`.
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

    /// Handles the app's end of a stream, which is a cancellation or a final reply. `error_code` is
    /// set if that reply is an error. `line` is the app's message under the client's id.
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
            // The app lacks `subscriptions/listen`. The child has declared `listChanged` to the
            // client, so it serves the stream itself.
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

    /// Adds to `honoured`, the filter that the app honours, the list changes that the child reports
    /// by itself.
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

    /// Makes a notification on this stream. `members` is the JSON text of further members of its
    /// `params`, and is either empty or ends in a comma.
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
