//! An MCP server for an app that has no MCP SDK.
//!
//! The app declares its tools, resources and prompts as JSON. rmcp serves them on the bridge's
//! thread, so lists, refusals and time-outs go on while the app is busy. Each request that needs the
//! app waits in a queue, from which the app takes it on a thread of its own choice. This crate never
//! calls the app's code, except for the `wake` function.

mod arguments;
mod backlog;
mod completion;
mod error;
mod list;
mod offer;
mod offers;
mod question;
mod reply;
mod report;
mod requests;
mod schema;
mod server;
mod settings;
mod structure;
mod template;
mod tree;

use std::sync::Arc;

use gangway_bridge::Connection;
use serde_json::{Value, json};

pub use self::error::Error;
pub use self::list::List;
use self::offers::Offers;
use self::question::Question;
pub use self::reply::{Reply, ReplyKind};
use self::report::{Log, Progress, Report};
pub use self::requests::Request;
use self::requests::Requests;
pub use self::settings::Settings;

/// What one app has declared, and the requests for it. Clones share both, and any thread may call
/// any method.
///
/// [`declare`](Self::declare) the items, [`open`](Self::open) the queue, and give each connection of
/// the bridge to [`serve`](Self::serve). After each wake-up, call
/// [`next_cancelled`](Self::next_cancelled) and [`take`](Self::take) until they give nothing, and
/// give each request one [`reply`](Self::reply). Declarations outlive [`close`](Self::close), so the
/// same value can serve the app's next bridge.
#[derive(Clone)]
pub struct Tools {
    settings: Arc<Settings>,
    offers: Arc<Offers>,
    requests: Arc<Requests>,
}

impl Tools {
    /// Makes a closed server with empty lists. The bridge's thread calls `wake` once for each new
    /// request and each new cancel, with no lock held. It must return at once.
    pub fn new(settings: Settings, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let requests = Arc::new(Requests::new(Box::new(wake)));
        Self { settings: Arc::new(settings), offers: Arc::default(), requests }
    }

    /// Adds an item to a list, or replaces the item of the same name, and tells the clients. `item`
    /// is its JSON as MCP lists it. Requests that wait for a replaced item are refused.
    pub fn declare(&self, list: List, item: &str) -> Result<(), Error> {
        self.offers.declare(list, item)
    }

    /// Removes the item with this name or URI, if it is there. Requests that wait for it are refused.
    pub fn remove(&self, list: List, name: &str) {
        self.offers.remove(list, name);
    }

    /// Lets requests into the queue.
    pub fn open(&self) {
        self.requests.open();
    }

    /// Refuses the requests that wait, and any that still come. A request that the app has taken
    /// can still get its reply, for as long as its link lasts.
    pub fn close(&self) {
        self.requests.close();
    }

    /// Says that the app is unloading its code, and that new code will take its place. Each taken
    /// request fails, and its client is told that it may have run. The requests that wait go on
    /// waiting.
    pub fn suspend(&self) {
        self.requests.suspend();
    }

    /// Takes over the declarations that the app's new code has made on `declared`. A request keeps
    /// its place in the queue if its item is unchanged, and is refused otherwise.
    pub fn resume(&self, declared: &Self) {
        self.offers.replace_all(&declared.offers);
        self.requests.open();
    }

    /// Serves one connection until its link ends. The future needs a Tokio runtime with time.
    pub fn serve(&self, connection: Connection) -> impl Future<Output = ()> + Send + use<> {
        server::serve(connection, self.settings.clone(), self.offers.clone(), self.requests.clone())
    }

    /// Takes the oldest request that may still run. The client's rights are checked at this moment,
    /// and the request counts as run from now on. Responses to questions come in the same queue.
    pub fn take(&self) -> Option<Request> {
        self.requests.take()
    }

    /// The id of a taken request for whose reply nobody waits any longer. Each is given once.
    pub fn next_cancelled(&self) -> Option<u64> {
        self.requests.next_cancelled()
    }

    /// Whether nobody waits for the reply to this request.
    pub fn is_cancelled(&self, id: u64) -> bool {
        self.requests.is_cancelled(id)
    }

    /// Tells the client how far a taken request has come, if the client has asked for that.
    pub fn report_progress(
        &self,
        id: u64,
        done: f64,
        total: Option<f64>,
        message: Option<&str>,
    ) -> Result<(), Error> {
        self.requests.report(id, Report::Progress(Progress::new(done, total, message)?));
        Ok(())
    }

    /// Sends a log message to a taken request's client, if the client wants that level. `level` is
    /// one of MCP's, such as `info`, and `data` is JSON.
    pub fn log(&self, id: u64, level: &str, logger: Option<&str>, data: &str) -> Result<(), Error> {
        self.requests.report(id, Report::Log(Log::new(level, logger, data)?));
        Ok(())
    }

    /// Asks a taken request's client. `questions` is a JSON object like MCP's `inputRequests`. Each
    /// key gets one response from [`take`](Self::take), unless the request ends first.
    pub fn ask(&self, id: u64, questions: &str) -> Result<(), Error> {
        Question::read_all(questions)
            .and_then(|it| self.requests.ask(id, it))
            .map_err(Error::Question)
    }

    /// Tells the clients that have subscribed to this resource that its content has changed.
    pub fn resource_updated(&self, uri: &str) {
        self.offers.note_update(uri);
    }

    /// Finds the resource or template for a URI. Returns a JSON object with its `name`, the
    /// `arguments` in the URI, and the declared `mimeType`.
    pub fn find_resource(&self, uri: &str) -> Result<String, Error> {
        let cannot = |why| Error::Resource { uri: uri.into(), why };
        let (offer, arguments) = self.offers.find_resource(uri).map_err(cannot)?;
        let arguments = Value::Object(arguments);
        if let Some(schema) = &offer.schema {
            schema.check(&arguments).map_err(cannot)?;
        }
        let mime_type = &offer.item["mimeType"];
        Ok(json!({"name": offer.name, "arguments": arguments, "mimeType": mime_type}).to_string())
    }

    /// Ends a taken request. A reply that cannot be used fails the request, and is an error here
    /// too. A reply to a request that has ended is checked and dropped.
    pub fn reply(&self, id: u64, reply: Reply<'_>) -> Result<(), Error> {
        self.requests.reply(id, Ok(reply))
    }

    /// Fails a taken request whose reply the binding could not read, as when the app passed a null
    /// pointer. `why` is a clause. Returns the error to give to the app.
    pub fn reject_reply(&self, id: u64, why: String) -> Error {
        let _ = self.requests.reply(id, Err(why.clone()));
        Error::Reply(why)
    }
}
