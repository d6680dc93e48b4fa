//! The client's requests that one link carries. Answering one removes it, so none is answered twice.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::lenient::IdTypes;
use gangway_protocol::limits::MAX_IN_FLIGHT;
use gangway_protocol::wire::Id;
use gangway_protocol::wire::envelope::{self, Envelope};

use super::activity::Activity;
use super::request::{Kind, Message, Request};

/// The child makes up ids of a type that the client uses, since the server may accept no other.
/// They are numbers above `OWN_BASE`, which fit 32 bits, or else strings that start with
/// `OWN_PREFIX`. If a client's id looks like one of these, it is replaced.
const OWN_BASE: i64 = 1 << 30;
const OWN_PREFIX: &str = "gangway:";

/// How many cancelled ids, and how many tokens of running tasks, are remembered.
const MEMORY: usize = 1024;

/// A line shorter than this is copied before it is kept, since a slice of it would keep the whole
/// read buffer alive.
const SHORT_LINE: usize = 64 * 1024;

/// How many bytes may be kept of the requests in flight that the child may have to answer itself.
const MAX_BYTES: usize = 32 * 1024 * 1024;

/// How many bytes may be kept of the calls in flight. A call that becomes a job needs its line for
/// any further round. A call that finds no room is sent all the same, and only its fingerprint is
/// kept.
pub(super) const MAX_CALL_BYTES: usize = 32 * 1024 * 1024;

/// The requests in flight on one link. A request's id on the link, its wire id, is the client's own
/// id unless that would be unsafe.
#[derive(Default)]
pub(super) struct Requests {
    by_wire_id: HashMap<Id, Sent>,
    /// Maps the client's id to the wire id, where the two differ.
    substitutes: HashMap<Id, Id>,
    /// Maps a progress token on the wire to the wire id of its request.
    tokens: HashMap<Id, Id>,
    /// The progress tokens of answered requests whose task goes on. Each pair holds the token on
    /// the wire and the client's token.
    task_tokens: VecDeque<(Id, Id)>,
    retired: Retired,
    timeouts: BTreeSet<(Instant, Id)>,
    bytes: usize,
    call_bytes: usize,
    listens: usize,
    own_ids: i64,
    id_types: IdTypes,
    token_types: IdTypes,
}

struct Sent {
    request: Request,
    wire_token: Option<Id>,
    activity: Activity,
}

/// Where a progress notification goes.
pub(super) enum Progress {
    /// To the client, which is sent this line.
    Client(Bytes),
    /// To the job whose call has this id.
    Job(Id),
}

/// Ids and tokens of cancelled requests. The app may still use them, so a new request that has one
/// travels under a substitute.
#[derive(Default)]
struct Retired {
    ids: HashSet<Id>,
    oldest_first: VecDeque<Id>,
}

impl Requests {
    /// Notes the types of id that the client has used.
    pub(super) fn set_id_types(&mut self, types: IdTypes) {
        self.id_types = types;
    }

    /// Makes up an id that no request or progress token on this link uses.
    pub(super) fn own_id(&mut self) -> Id {
        loop {
            self.own_ids += 1;
            let number = self.id_types.spell(OWN_BASE + self.own_ids);
            let id = number.unwrap_or_else(|| format!("{OWN_PREFIX}{}", self.own_ids).into());
            let is_used = self.by_wire_id.contains_key(&id) || self.tokens.contains_key(&id);
            if !is_used && !self.retired.ids.contains(&id) {
                return id;
            }
        }
    }

    /// The wire id that the app means by `id`. Some servers echo an id with another type, such as
    /// `"7"` for `7`.
    pub(super) fn meant_by(&self, id: &Id) -> Id {
        self.id_types.original_of(id).unwrap_or_else(|| id.clone())
    }

    /// The id under which the client's request `id` is in flight.
    pub(super) fn wire_id(&self, id: &Id) -> Option<Id> {
        let direct = || self.get(id).filter(|request| request.id == *id).map(|_| id.clone());
        self.substitutes.get(id).cloned().or_else(direct)
    }

    pub(super) fn get(&self, wire_id: &Id) -> Option<&Request> {
        self.by_wire_id.get(wire_id).map(|sent| &sent.request)
    }

    pub(super) fn is_full(&self) -> bool {
        self.by_wire_id.len() >= MAX_IN_FLIGHT || self.bytes >= MAX_BYTES
    }

    /// Whether the app owes a reply to any request. A subscription stream does not count.
    pub(super) fn has_work(&self) -> bool {
        self.by_wire_id.len() > self.listens
    }

    pub(super) fn has_calls(&self) -> bool {
        self.by_wire_id.values().any(|sent| sent.request.kind.needs_app())
    }

    /// The first request to time out: when, and its wire id.
    pub(super) fn next_timeout(&self) -> Option<&(Instant, Id)> {
        self.timeouts.first()
    }

    /// The wire ids of the calls that have outlasted `--detach-after`, oldest first.
    pub(super) fn due_to_detach(&self, now: Instant) -> Vec<Id> {
        let all = self.by_wire_id.iter().filter_map(|(id, it)| Some((it.request.detach_at?, id)));
        let due: BTreeSet<_> = all.filter(|(at, _)| now >= *at).collect();
        due.into_iter().map(|(_, id)| id.clone()).collect()
    }

    pub(super) fn next_detach(&self) -> Option<Instant> {
        self.by_wire_id.values().filter_map(|sent| sent.request.detach_at).min()
    }

    /// Hands a call over to a job. The call is known by `id` from now on, so the client is free to
    /// use its own id again.
    pub(super) fn make_job(&mut self, wire_id: &Id, id: Id) {
        let Some(Sent { request, .. }) = self.by_wire_id.get_mut(wire_id) else { return };
        self.substitutes.remove(&request.id);
        self.substitutes.insert(id.clone(), wire_id.clone());
        *request = request.clone().into_job(id);
    }

    /// What the app has said of the request that is known by `id`.
    pub(super) fn activity(&self, id: &Id) -> Option<&Activity> {
        self.by_wire_id.get(&self.wire_id(id)?).map(|sent| &sent.activity)
    }

    /// Whether this is a job's call that waits for approval.
    pub(super) fn is_prompted_job(&self, wire_id: &Id) -> bool {
        let sent = self.by_wire_id.get(wire_id);
        sent.is_some_and(|sent| sent.request.is_job && sent.activity.awaits_approval())
    }

    /// Records the bridge's report of whether a call waits for approval.
    pub(super) fn on_approval(&mut self, wire_id: &Id, is_pending: bool) {
        if let Some(sent) = self.by_wire_id.get_mut(wire_id) {
            sent.activity.on_approval(is_pending);
        }
    }

    /// Records a request. Returns its wire id and the line to send for it.
    pub(super) fn insert(&mut self, mut request: Request) -> (Id, Bytes) {
        let is_own = |number: i64| (OWN_BASE..=OWN_BASE + self.own_ids).contains(&number);
        let is_taken = |id: &Id| {
            id.starts_with(OWN_PREFIX)
                || id.as_integer().is_some_and(is_own)
                || self.retired.ids.contains(id)
        };
        let token_is_taken = |token: &Id| is_taken(token) || self.tokens.contains_key(token);
        let as_it_is = request.portable
            && !is_taken(&request.id)
            && !self.by_wire_id.contains_key(&request.id)
            && !request.token.as_ref().is_some_and(token_is_taken);
        let has_room = request.is_job || self.call_bytes + request.line.len() <= MAX_CALL_BYTES;
        if request.is_detachable() && !has_room {
            request.fingerprint = Some(Box::new(request.fingerprint()));
        }
        let original = std::mem::take(&mut request.line);
        if !request.kind.needs_app() || (request.is_detachable() && has_room) {
            let is_short = original.len() < SHORT_LINE;
            request.line =
                if is_short { Bytes::copy_from_slice(&original) } else { original.clone() };
        }
        let (wire_id, wire_token, line) = if as_it_is {
            (request.id.clone(), request.token.clone(), original)
        } else {
            let wire_id = self.own_id();
            self.substitutes.insert(request.id.clone(), wire_id.clone());
            let line = with_substitute(&original, &wire_id);
            (wire_id.clone(), request.token.as_ref().map(|_| wire_id), line)
        };
        if let Some(token) = &wire_token {
            self.token_types.note(token);
        }
        self.tokens.extend(wire_token.clone().map(|token| (token, wire_id.clone())));
        self.timeouts.extend(request.timeout_at.map(|at| (at, wire_id.clone())));
        *self.bytes_of(&request) += request.line.len();
        self.listens += usize::from(request.kind == Kind::Listen);
        self.by_wire_id
            .insert(wire_id.clone(), Sent { request, wire_token, activity: Activity::default() });
        (wire_id, line)
    }

    /// Removes a request that the app is done with, or has never seen.
    pub(super) fn remove(&mut self, wire_id: &Id) -> Option<Request> {
        let Sent { request, wire_token, .. } = self.by_wire_id.remove(wire_id)?;
        // The entry is removed even if the wire id equals the client's id, since a substitute may
        // happen to do so.
        self.substitutes.remove(&request.id);
        if let Some(token) = wire_token {
            self.tokens.remove(&token);
        }
        if let Some(at) = request.timeout_at {
            self.timeouts.remove(&(at, wire_id.clone()));
        }
        *self.bytes_of(&request) -= request.line.len();
        self.listens -= usize::from(request.kind == Kind::Listen);
        Some(request)
    }

    /// Removes a request that the app has not finished with.
    pub(super) fn retire(&mut self, wire_id: &Id) -> Option<Request> {
        self.set_aside(wire_id);
        self.remove(wire_id)
    }

    /// Keeps new requests from using this request's id and progress token, since the app may still
    /// use them.
    pub(super) fn set_aside(&mut self, wire_id: &Id) {
        if let Some(sent) = self.by_wire_id.get(wire_id) {
            let ids = sent.wire_token.clone().into_iter().chain([wire_id.clone()]);
            ids.for_each(|id| self.retired.insert(id));
        }
    }

    /// Removes the request that `reply` answers. Returns it, and the reply under the client's id.
    pub(super) fn on_reply(
        &mut self,
        wire_id: &Id,
        reply: Message<'_>,
    ) -> Option<(Request, Bytes)> {
        let fields = &reply.envelope.fields;
        if fields.task.is_some() || fields.result_type == Some(r#""task""#) {
            self.keep_token(wire_id);
        }
        let request = self.remove(wire_id)?;
        let stream = fields.subscription_id.filter(|_| request.kind == Kind::Listen);
        let is_as_asked = matches!(&reply.envelope.kind, envelope::Kind::Response(Some(id)) if *id == request.id)
            && stream.and_then(Id::from_json).is_none_or(|id| id == request.id);
        if is_as_asked && !request.is_job {
            return Some((request, reply.line.clone()));
        }
        let ids = fields.id.into_iter().chain(stream).map(|field| (field, &request.id));
        let line = reply.envelope.with_ids(&ids.collect::<Vec<_>>());
        Some((request, line))
    }

    /// Where a progress notification goes, if anybody still wants it. The request's time-out moves
    /// to `timeout_at`.
    pub(super) fn on_progress(
        &mut self,
        progress: Message<'_>,
        timeout_at: Option<Instant>,
    ) -> Option<Progress> {
        let field = progress.envelope.fields.progress_of;
        let given = Id::from_json(field?)?;
        let wire_token = self.token_types.original_of(&given).unwrap_or_else(|| given.clone());
        let Some(wire_id) = self.tokens.get(&wire_token) else {
            let (_, token) = self.task_tokens.iter().find(|(wire, _)| *wire == wire_token)?;
            return Some(Progress::Client(progress.relabel(field, &given, token)));
        };
        let Sent { request, activity, .. } = self.by_wire_id.get_mut(wire_id)?;
        if request.is_detachable() {
            activity.on_progress(progress.envelope.fields.params?);
        }
        if let (Some(old), Some(new)) = (request.timeout_at, timeout_at) {
            self.timeouts.remove(&(old, wire_id.clone()));
            self.timeouts.insert((new, wire_id.clone()));
            request.timeout_at = Some(new);
        }
        Some(match request.is_job {
            true => Progress::Job(request.id.clone()),
            false => Progress::Client(progress.relabel(field, &given, request.token.as_ref()?)),
        })
    }

    /// Finds the request whose id is in the notification's `field`. Returns that request, and the
    /// notification with the client's id in that field.
    pub(super) fn named_by(
        &self,
        notification: Message<'_>,
        field: Option<&str>,
    ) -> Option<(&Request, Bytes)> {
        let given = Id::from_json(field?)?;
        let request = self.get(&self.meant_by(&given)).filter(|request| !request.is_job)?;
        Some((request, notification.relabel(field, &given, &request.id)))
    }

    /// Returns all requests in flight, in the order of their ids.
    pub(super) fn into_all(self) -> Vec<Request> {
        let mut requests: Vec<_> = self.by_wire_id.into_values().map(|it| it.request).collect();
        requests.sort_by(|a, b| a.id.cmp(&b.id));
        requests
    }

    /// The byte count to which this request's line is charged.
    fn bytes_of(&mut self, request: &Request) -> &mut usize {
        if request.kind.needs_app() { &mut self.call_bytes } else { &mut self.bytes }
    }

    /// Keeps the progress token of a request whose reply has started a task, so that the task's
    /// progress still reaches the client.
    fn keep_token(&mut self, wire_id: &Id) {
        let sent = self.by_wire_id.get(wire_id).filter(|sent| !sent.request.is_job);
        let Some(Sent { request, wire_token, .. }) = sent else { return };
        self.task_tokens.extend(wire_token.clone().zip(request.token.clone()));
        if self.task_tokens.len() > MEMORY {
            self.task_tokens.pop_front();
        }
    }
}

impl Retired {
    fn insert(&mut self, id: Id) {
        if self.ids.insert(id.clone()) {
            self.oldest_first.push_back(id);
        }
        if self.oldest_first.len() > MEMORY
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.ids.remove(&oldest);
        }
    }
}

fn with_substitute(line: &Bytes, substitute: &Id) -> Bytes {
    let Ok(envelope) = Envelope::read(line) else { return line.clone() };
    let fields = [envelope.fields.id, envelope.fields.progress_token].into_iter().flatten();
    envelope.with_ids(&fields.map(|field| (field, substitute)).collect::<Vec<_>>())
}
