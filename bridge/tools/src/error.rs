//! What can be wrong with what the app gives.

use crate::list::List;

/// A declaration, a reply or a report of the app's that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The item is not valid, or its list is full. The list is as it was.
    #[error("cannot declare the {}: {why}", list.noun())]
    Declaration {
        /// The list that the item was meant for.
        list: List,
        /// The cause, as a clause.
        why: String,
    },
    /// The reply cannot be made into a result, for the reason given. Its request has failed.
    #[error("the reply cannot be sent: {0}")]
    Reply(String),
    /// A report of progress holds an infinity or a NaN, which JSON cannot carry.
    #[error("progress must be a finite number")]
    Progress,
    /// A log message has an unknown level, or its data is not JSON.
    #[error("the log message cannot be sent: {0}")]
    Log(String),
    /// The questions are not valid, or their request cannot take them. None has been asked.
    #[error("the client cannot be asked: {0}")]
    Question(String),
    /// The app has no resource with this URI, or the URI's arguments are wrong.
    #[error("cannot read the resource {uri:?}: {why}")]
    Resource {
        /// The URI that was looked up.
        uri: String,
        /// The cause, as a clause.
        why: String,
    },
}
