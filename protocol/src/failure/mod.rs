//! What goes wrong on the way, as far as both ends have to treat it alike.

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
