//! Puts a question to a client as a request of the server's, in MCP before 2026-07-28.

use std::time::Duration;

use rmcp::model::{CancelledNotificationParam, CustomRequest, RequestId};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleServer, ServiceError};
use serde_json::json;

use crate::question::{Question, Response};

/// A guard for a question that the client has not answered. Dropping it cancels the question.
struct Open(Option<(Peer<RoleServer>, RequestId)>);

/// Asks, and waits up to `limit` for the response.
pub(super) async fn ask(peer: Peer<RoleServer>, question: &Question, limit: Duration) -> Response {
    // The transport writes this string as the params themselves.
    let request = CustomRequest::new(&*question.method, Some(json!(question.params)));
    let sent = peer.send_cancellable_request(request.into(), PeerRequestOptions::no_options());
    let handle = sent.await.map_err(failed)?;
    let mut open = Open(Some((peer, handle.id.clone())));
    let Ok(result) = tokio::time::timeout(limit, handle.await_response()).await else {
        return Err(format!("The client gave no answer within {} s.", limit.as_secs_f64()));
    };
    open.0 = None;
    question.check(json!(result.map_err(failed)?))
}

fn failed(error: ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => format!("The question failed: {}", error.message),
        other => format!("The question failed: {other}."),
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        // There is no runtime if the bridge's thread is ending, and then no link either.
        if let (Some((peer, id)), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        {
            let why = Some("Nobody waits for the answer any longer.".into());
            let cancel = CancelledNotificationParam::new(Some(id), why);
            runtime.spawn(async move { peer.notify_cancelled(cancel).await });
        }
    }
}
