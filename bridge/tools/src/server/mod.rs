//! The MCP server for one connection: one method for each request that it knows.

mod call;
mod changes;
mod transport;

use std::pin::pin;
use std::sync::Arc;

use gangway_bridge::Connection;
use gangway_bridge::internal::{Caller, Refusal};
use gangway_protocol::wire::code;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use self::call::{Call, refused};
use self::changes::Changes;
use self::transport::Transport;
use crate::arguments::Arguments;
use crate::list::List;
use crate::offer::Offer;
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
        let server = Server { settings, offers, requests, caller, changes };
        if let Ok(running) = server.serve(Transport::new(inbox, output)).await {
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
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(offer) = self.offers.find(List::Tools, &request.name) else {
            let refusal = Refusal::no_such_tool();
            return Err(refused(code::INVALID_PARAMS, &refusal, &request.name, &self.settings));
        };
        let arguments = context.extensions.remove().unwrap_or_else(|| Arguments::of_tree(None));
        let error = match self.call(offer, &context).run(arguments).await {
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
        match self.call(offer, &context).run(Arguments::of_tree(None)).await? {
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
        match self.call(offer, &context).run(Arguments::of_tree(request.arguments)).await? {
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
    fn call<'a>(&'a self, offer: Arc<Offer>, context: &'a Context) -> Call<'a> {
        let Self { settings, requests, caller, .. } = self;
        Call { settings, requests, caller, context, offer }
    }
}

/// Fits a result to the client's revision of MCP. Before 2026-07-28, structured content has to be an
/// object, so any other value goes under the key `result`.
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
