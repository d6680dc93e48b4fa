//! The MCP server for one connection: one method for each request that it knows.

#![expect(deprecated, reason = "MCP has deprecated logging, and clients of each revision have it")]

mod asking;
mod call;
mod changes;
mod rounds;
mod transport;

use std::sync::{Arc, Mutex};

use gangway_bridge::Connection;
use gangway_bridge::internal::{Caller, Refusal};
use gangway_protocol::locked;
use gangway_protocol::wire::code;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use self::call::{Call, End, Round, refused};
use self::changes::{Changes, Subscriptions};
use self::rounds::Rounds;
use self::transport::Transport;
use crate::arguments::Arguments;
use crate::backlog::Backlog;
use crate::completion;
use crate::list::List;
use crate::offers::Offers;
use crate::reply::Answer;
use crate::requests::Requests;
use crate::settings::Settings;
use crate::structure;

type Context = RequestContext<RoleServer>;

pub(crate) async fn serve(
    connection: Connection,
    settings: Arc<Settings>,
    offers: Arc<Offers>,
    requests: Arc<Requests>,
) {
    let (caller, inbox, output) = Caller::of(connection);
    let (closed, changes) = (caller.closed(), Changes::of(&offers));
    let run = async {
        let backlog = requests.new_backlog();
        let transport = Transport::new(inbox, output, backlog.clone());
        let server = Server {
            settings,
            offers,
            requests,
            backlog,
            caller,
            changes: Mutex::new(Some(changes)),
            subscriptions: Subscriptions::default(),
            log_level: Mutex::new(LoggingLevel::Debug),
            rounds: Arc::default(),
        };
        if let Ok(running) = server.serve(transport).await {
            let _ = running.waiting().await;
        }
    };
    // Dropping the server cancels its requests, which rmcp would let run on for a while.
    tokio::select! {
        () = run => {}
        () = closed => {}
    }
}

struct Server {
    settings: Arc<Settings>,
    offers: Arc<Offers>,
    requests: Arc<Requests>,
    backlog: Arc<Backlog>,
    caller: Caller,
    /// The changes since the connection opened, for a client that opens with `initialize`.
    changes: Mutex<Option<Changes>>,
    /// What a client that opens with `initialize` has subscribed to, and the lowest level of logs
    /// that it wants.
    subscriptions: Subscriptions,
    log_level: Mutex<LoggingLevel>,
    rounds: Arc<Rounds>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_logging()
            .enable_completions()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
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
        Ok(ListToolsResult::with_all_items(self.offers.tools()))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(self.offers.all(List::Resources)))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(self.offers.all(List::Templates)))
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
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(offer) = self.offers.find(List::Tools, &request.name) else {
            let refusal = Refusal::no_such_tool();
            return Err(refused(code::INVALID_PARAMS, &refusal, &request.name, &self.settings));
        };
        let arguments = context.extensions.remove().unwrap_or_else(|| Arguments::of_tree(None));
        let round = Round::new(request.request_state, request.input_responses);
        let error = match Call::new(self, &context, offer).run(arguments, round).await {
            Ok(End::Answered(Answer::Tool(result))) => return Ok(for_era(result, &context).into()),
            Ok(End::Answered(other)) => other.into_error(),
            Ok(End::Asks(result)) => return Ok(result.into()),
            Ok(End::Broken(error)) => return Err(error),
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
        let uri = &request.uri;
        let (offer, arguments) = self.offers.find_resource(uri).map_err(|why| {
            let words = format!("{} has no resource {uri:?}: {why}.", self.settings.title());
            ErrorData::resource_not_found(words, Some(json!({"uri": uri})))
        })?;
        let round = Round::new(request.request_state, request.input_responses);
        let call = Call::new(self, &context, offer.clone()).for_uri(uri);
        match call.run(Arguments::of_tree(Some(arguments)), round).await? {
            End::Answered(Answer::Resource(result)) => {
                Ok(with_uri(result, &offer.name, uri).into())
            }
            End::Asks(result) => Ok(result.into()),
            other => Err(into_error(other)),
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
        let round = Round::new(request.request_state, request.input_responses);
        let arguments = context.extensions.get().cloned();
        let arguments = arguments.unwrap_or_else(|| Arguments::of_tree(request.arguments));
        match Call::new(self, &context, offer).run(arguments, round).await? {
            End::Answered(Answer::Prompt(result)) => Ok(result.into()),
            End::Asks(result) => Ok(result.into()),
            other => Err(into_error(other)),
        }
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        let target = json!(request.r#ref);
        let name = target["name"].as_str().or(target["uri"].as_str()).unwrap_or_default();
        let find = |name| self.offers.find(List::Completions, name);
        let Some(offer) = find(name).or_else(|| find(completion::EVERY)) else {
            return Ok(CompleteResult::default());
        };
        let given =
            json!({"ref": target, "argument": request.argument, "context": request.context});
        let arguments = Arguments::of_text(given.to_string().into());
        match Call::new(self, &context, offer).run(arguments, Round::default()).await? {
            End::Answered(Answer::Completion(result)) => Ok(result),
            other => Err(into_error(other)),
        }
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Result<(), ErrorData> {
        *locked(&self.log_level) = request.level;
        Ok(())
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        _: Context,
    ) -> Result<(), ErrorData> {
        self.subscriptions.add(request.uri)
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _: Context,
    ) -> Result<(), ErrorData> {
        self.subscriptions.remove(&request.uri);
        Ok(())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let Some(changes) = locked(&self.changes).take() else { return };
        tokio::select! {
            () = self.caller.closed() => {}
            () = changes.tell(&self.subscriptions, |it| context.peer.send_notification(it)) => {}
        }
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let (changes, subscriptions) = (Changes::of(&self.offers), Subscriptions::default());
        for uri in context.accepted().resource_subscriptions.iter().flatten() {
            subscriptions.add(uri.clone())?;
        }
        tokio::select! {
            () = context.cancelled() => {}
            // The sink refuses what the client has not asked for.
            () = changes.tell(&subscriptions, |it| context.sink().send(it)) => {}
        }
        Ok(())
    }
}

/// The error for an end that is not the result that its request needs.
fn into_error(end: End) -> ErrorData {
    match end {
        End::Answered(answer) => answer.into_error(),
        End::Broken(error) => error,
        End::Asks(_) => ErrorData::internal_error("This request cannot ask questions.", None),
    }
}

/// Whether the request is of MCP from 2026-07-28.
fn is_modern(context: &Context) -> bool {
    let first = ProtocolVersion::V_2026_07_28;
    context.protocol_version().is_some_and(|version| version.as_str() >= first.as_str())
}

/// Puts the URI that the client read in place of its template. A reply is made from the offer,
/// which knows only the template.
fn with_uri(mut result: ReadResourceResult, template: &str, read: &str) -> ReadResourceResult {
    for contents in &mut result.contents {
        if let ResourceContents::TextResourceContents { uri, .. }
        | ResourceContents::BlobResourceContents { uri, .. } = contents
            && uri == template
        {
            *uri = read.into();
        }
    }
    result
}

/// Fits a result to the client's revision of MCP. Before 2026-07-28, structured content has to be an
/// object, so any other value goes under the key `result`.
fn for_era(mut result: CallToolResult, context: &Context) -> CallToolResult {
    if !is_modern(context)
        && let Some(json) = structure::take(&mut result)
    {
        let object = if json.starts_with('{') { json } else { format!(r#"{{"result":{json}}}"#) };
        result.structured_content = Some(structure::wrap(&object));
    }
    result
}
