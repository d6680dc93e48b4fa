//! The failures in relaying a message that the child and the bridge have to treat alike.

mod bad_line;
mod fault;
pub(crate) mod form;
mod relay;

pub use bad_line::{BadLine, FromApp, FromClient};
pub use fault::Fault;
pub use form::{
    DELIVERY, Delivery, Form, anonymous_error, answer, is_not_sent, marked_answer, too_large,
    tool_result,
};
pub use relay::{AppError, RelayFailure, UnownedReply};
