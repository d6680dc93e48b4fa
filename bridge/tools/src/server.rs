//! The MCP server for one connection.

use std::pin::pin;
use std::sync::Arc;

use gangway_bridge::Connection;
use gangway_bridge::internal::{Caller, Pass, Refusal};
use gangway_protocol::wire::code;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::list::List;
use crate::offers::{Offer, Offers};
use crate::reply::Answer;
use crate::requests::{Progress, Requests};
use crate::settings::Settings;
use crate::structure;
use crate::transport::Transport;

type Context = RequestContext<RoleServer>;

pub(crate) async fn serve(
    connection: Connection,
    settings: Arc<Settings>,
    offers: Arc<Offers>,
    requests: Arc<Requests>,
) {
    let (caller, inbox, writer) = Caller::of(connection);
    let (closed, changes) = (caller.closed(), Changes::of(&offers));
    let (transport, write) = Transport::new(inbox, writer);
    let run = async {
        let server = Server { settings, offers, requests, caller, changes };
        if let Ok(running) = server.serve(transport).await {
            let _ = running.waiting().await;
        }
    };
    // Dropping the server cancels its requests, which rmcp would let run on for a while.
    tokio::select! {
        _ = async { tokio::join!(run, write) } => {}
        () = closed => {}
    }
}

struct Server {
    settings: Arc<Settings>,
    offers: Arc<Offers>,
    requests: Arc<Requests>,
    caller: Caller,
    /// The changes since the connection opened, for a client that opens with `initialize`.
    changes: Changes,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_prompts()
            .enable_prompts_list_changed();
        let settings = &self.settings;
        let mut info = ServerConfig::new(capabilities.build()).with_server_info(
            Implementation::new(&settings.app, settings.version()).with_title(settings.title()),
        );
        info.instructions = settings.instructions.clone();
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.offers.all(List::Tools)))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(self.offers.all(List::Resources)))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(self.offers.all(List::Prompts)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(offer) = self.offers.find(List::Tools, &request.name) else {
            return Err(self.error(code::INVALID_PARAMS, &request.name, &Refusal::no_such_tool()));
        };
        let error = match self.run(offer, request.arguments, &context).await {
            Ok(Answer::Tool(result)) => return Ok(for_era(result, &context).into()),
            Ok(other) => other.into_error(),
            Err(error) => error,
        };
        // The model reads a tool's failure only if it is a result.
        let mut result = CallToolResult::error(vec![ContentBlock::text(error.message)]);
        result.meta = error.data.and_then(|marks| serde_json::from_value(marks).ok());
        Ok(result.into())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let Some(offer) = self.offers.find(List::Resources, &request.uri) else {
            let words = format!("{} has no resource {:?}.", self.settings.title(), request.uri);
            return Err(ErrorData::resource_not_found(words, None));
        };
        match self.run(offer, None, &context).await? {
            Answer::Resource(result) => Ok(result.into()),
            other => Err(other.into_error()),
        }
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let Some(offer) = self.offers.find(List::Prompts, &request.name) else {
            let words = format!("{} has no prompt {:?}.", self.settings.title(), request.name);
            return Err(ErrorData::invalid_params(words, None));
        };
        match self.run(offer, request.arguments, &context).await? {
            Answer::Prompt(result) => Ok(result.into()),
            other => Err(other.into_error()),
        }
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (mut changes, peer) = (self.changes.clone(), context.peer);
        let mut closed = pin!(self.caller.closed());
        loop {
            let _ = tokio::select! {
                () = &mut closed => return,
                list = changes.next() => match list {
                    List::Tools => peer.notify_tool_list_changed().await,
                    List::Resources => peer.notify_resource_list_changed().await,
                    List::Prompts => peer.notify_prompt_list_changed().await,
                },
            };
        }
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let (mut changes, sink) = (Changes::of(&self.offers), context.sink());
        loop {
            // The sink refuses what the client has not asked for.
            let _ = tokio::select! {
                () = context.cancelled() => return Ok(()),
                list = changes.next() => match list {
                    List::Tools => sink.notify_tool_list_changed().await,
                    List::Resources => sink.notify_resource_list_changed().await,
                    List::Prompts => sink.notify_prompt_list_changed().await,
                },
            };
        }
    }
}

impl Server {
    /// Checks a request, queues it for the app, and passes on its progress until it ends.
    async fn run(
        &self,
        offer: Arc<Offer>,
        arguments: Option<JsonObject>,
        context: &Context,
    ) -> Result<Answer, ErrorData> {
        let (name, arguments) = (&offer.name, Value::Object(arguments.unwrap_or_default()));
        if let Some(Err(refusal)) = offer.schema.as_ref().map(|schema| schema.check(&arguments)) {
            return Err(self.error(code::INVALID_PARAMS, name, &refusal));
        }
        let cancelled = || ErrorData::internal_error("The request was cancelled.", None);
        if context.ct.is_cancelled() {
            return Err(cancelled());
        }
        let refused = |refusal| self.error(code::REFUSED, name, &refusal);
        let mut text = json!({"name": name, "connection": self.caller.info()});
        text["arguments"] = arguments;
        let pass = context.extensions.get::<Pass>().expect("the transport gives each request one");
        let added = self.requests.add(offer.clone(), pass.clone(), text.to_string());
        drop(text);
        let mut ticket = added.map_err(refused)?;
        let mut expiry = pin!(tokio::time::sleep(self.settings.queue_timeout()));
        let (mut has_expired, mut reporter) = (false, Reporter { context, last: None });
        loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Err(cancelled()),
                Some(progress) = ticket.progress.recv() => reporter.send(progress).await,
                outcome = &mut ticket.outcome => {
                    return outcome.map_err(|_| cancelled())?.map_err(refused);
                }
                () = &mut expiry, if !has_expired => {
                    has_expired = true;
                    ticket.expire();
                }
            }
        }
    }

    fn error(&self, code: i64, name: &str, refusal: &Refusal) -> ErrorData {
        let words = refusal.words(name, self.settings.title());
        ErrorData::new(ErrorCode(code as i32), words, Some(refusal.marks()))
    }
}

/// Before 2026-07-28, structured content has to be an object.
fn for_era(mut result: CallToolResult, context: &Context) -> CallToolResult {
    let first_modern = ProtocolVersion::V_2026_07_28;
    if context.protocol_version().is_none_or(|version| version.as_str() < first_modern.as_str())
        && let Some(json) = structure::take(&mut result)
    {
        let object = if json.starts_with('{') { json } else { format!(r#"{{"result":{json}}}"#) };
        result.structured_content = Some(structure::wrap(&object));
    }
    result
}

/// Sends one request's progress, if its client asked for that.
struct Reporter<'a> {
    context: &'a Context,
    last: Option<f64>,
}

impl Reporter<'_> {
    async fn send(&mut self, Progress { done, total, message }: Progress) {
        let Some(token) = self.context.meta.get_progress_token() else { return };
        // MCP wants each value above the one before, also where only the message is new.
        let done = self.last.filter(|last| *last >= done).map_or(done, |last| last + 1e-6);
        self.last = Some(done);
        let mut report = ProgressNotificationParam::new(token, done);
        (report.total, report.message) = (total, message);
        let _ = self.context.peer.notify_progress(report).await;
    }
}

#[derive(Clone)]
struct Changes([watch::Receiver<Vec<Arc<Offer>>>; 3]);

impl Changes {
    fn of(offers: &Offers) -> Self {
        Self(List::ALL.map(|list| offers.watch(list)))
    }

    /// The next list that changes. The server holds the senders, so none of these ends.
    async fn next(&mut self) -> List {
        let [tools, resources, prompts] = &mut self.0;
        tokio::select! {
            _ = tools.changed() => List::Tools,
            _ = resources.changed() => List::Resources,
            _ = prompts.changed() => List::Prompts,
        }
    }
}
