//! The gate's refusals, for a binding whose own server keeps a request from the app.

use serde_json::Value;

use crate::gate::refusal::Refusal as Cause;

/// Why a request was not run.
#[derive(Debug)]
pub struct Refusal(Cause);

impl Refusal {
    /// The app is busy and cannot take the request now. `reason` is a clause.
    pub fn busy(reason: impl Into<String>) -> Self {
        Self(Cause::Busy(reason.into()))
    }

    /// Something that the request needs has ended, such as the link. `reason` is a clause.
    pub fn ended(reason: impl Into<String>) -> Self {
        Self(Cause::LinkEnded(reason.into()))
    }

    /// The app has no tool of that name.
    pub fn no_such_tool() -> Self {
        Self(Cause::NoSuchTool)
    }

    /// The arguments do not fit the schema. `faults` says how.
    pub fn wrong_arguments(faults: String) -> Self {
        Self(Cause::WrongArguments(faults))
    }

    /// The text for the client.
    pub fn words(&self, name: &str, title: &str) -> String {
        self.0.words(name, title)
    }

    /// The marks that say that the request was not sent, and why. They go into a result's `_meta`
    /// or an error's `data`.
    pub fn marks(&self) -> Value {
        self.0.marks()
    }
}

/// What a client is told of a reply that cannot be written as a message. `why` is a clause.
pub fn bad_reply_words(why: &str) -> String {
    format!("The request ran, but its reply cannot be sent: {why}.")
}
