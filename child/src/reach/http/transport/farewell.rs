//! Ends a session, or leaves it for a later link or child.

use std::time::Duration;

use bytes::Bytes;
use gangway_protocol::locked;
use hyper::Method;
use tokio::time::timeout;

use super::Transport;
use crate::reach::http::mirrors::Header;
use crate::reach::http::session::{SESSION_ID, Session};
use crate::reach::http::spare::Spare;

/// How long the app gets to end a session. The child may be on its way out.
const FAREWELL_TIME: Duration = Duration::from_millis(500);

impl Transport {
    pub(crate) async fn end_session(&self, session: Session) {
        let spare = session.spare().take();
        if let Some(spare) = spare {
            let before = Spare::take(&self.folder.spare_session()).filter(|it| it.id != spare.id);
            match spare.save(&self.folder.spare_session()) {
                Ok(()) => {
                    locked(&self.last_session).take();
                    self.end_spare(before).await;
                    return;
                }
                Err(error) => tracing::info!("the session cannot be left for a client: {error}"),
            }
        }
        if session.has_id() {
            self.delete(session.headers()).await;
        }
    }

    pub(in crate::reach::http) fn on_opened(&self, session: Spare) {
        *locked(&self.last_session) = Some(session);
    }

    /// The sessions that this child may go on with, if the app opens no new one.
    pub(in crate::reach::http) fn take_spares(&self) -> Vec<Spare> {
        let own = locked(&self.last_session).clone();
        Spare::take(&self.folder.spare_session()).into_iter().chain(own).collect()
    }

    /// Ends the session that an earlier child has left, unless that has the id `current`. Returns
    /// whether the app still had it.
    pub(in crate::reach::http) async fn end_left_session(&self, current: Option<&str>) -> bool {
        let left = Spare::take(&self.folder.spare_session());
        self.end_spare(left.filter(|it| it.id.as_deref() != current)).await
    }

    async fn end_spare(&self, spare: Option<Spare>) -> bool {
        let Some(id) = spare.and_then(|it| it.id?.parse().ok()) else { return false };
        self.delete(vec![(SESSION_ID, id)]).await
    }

    async fn delete(&self, headers: Vec<Header>) -> bool {
        let request = self.send(Method::DELETE, None, headers, Bytes::new());
        matches!(timeout(FAREWELL_TIME, request).await, Ok(Ok(response)) if response.is_success())
    }
}
