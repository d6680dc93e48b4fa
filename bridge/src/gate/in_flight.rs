//! The child's requests that the app has, or is about to get.

use std::collections::HashMap;

use gangway_protocol::failure::Form;
use gangway_protocol::limits::MAX_IN_FLIGHT;
use gangway_protocol::wire::Id;

use super::running::Running;
use super::tasks::TaskRequest;

#[derive(Default)]
pub(super) struct InFlight {
    requests: HashMap<Id, Request>,
    /// How many of the requests count as use of the grant, which pings and subscription streams do
    /// not.
    working: usize,
}

pub(super) struct Request {
    /// The form in which it expects to hear of a failure.
    pub(super) form: Form,
    pub(super) purpose: Purpose,
}

pub(super) enum Purpose {
    Call(Running),
    ListTools,
    Task(TaskRequest),
    Initialize,
    Listen,
    Ping,
    Other,
}

impl InFlight {
    pub(super) fn insert(&mut self, id: Id, request: Request) {
        self.working += usize::from(request.purpose.is_work());
        self.requests.insert(id, request);
    }

    pub(super) fn remove(&mut self, id: &Id) -> Option<Request> {
        let request = self.requests.remove(id)?;
        self.working -= usize::from(request.purpose.is_work());
        Some(request)
    }

    pub(super) fn contains(&self, id: &Id) -> bool {
        self.requests.contains_key(id)
    }

    pub(super) fn ids(&self) -> Vec<Id> {
        self.requests.keys().cloned().collect()
    }

    /// The ids of the calls whose number is lower than this.
    pub(super) fn calls_before(&self, number: u64) -> Vec<Id> {
        let is_earlier = |it: &Purpose| matches!(it, Purpose::Call(call) if call.number < number);
        let earlier = self.requests.iter().filter(|(_, request)| is_earlier(&request.purpose));
        earlier.map(|(id, _)| id.clone()).collect()
    }

    pub(super) fn len(&self) -> usize {
        self.requests.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.requests.len() >= MAX_IN_FLIGHT
    }

    pub(super) fn has_work(&self) -> bool {
        self.working > 0
    }

    /// Whether any request has a reply worth waiting for. A subscription stream gets no reply while
    /// it lasts.
    pub(super) fn expects_reply(&self) -> bool {
        self.requests.values().any(|request| !matches!(request.purpose, Purpose::Listen))
    }
}

impl Purpose {
    fn is_work(&self) -> bool {
        !matches!(self, Self::Listen | Self::Ping)
    }
}
