//! The harbour server on rmcp. main.mjs describes its tools and its arguments.

use std::convert::Infallible;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use clap::Parser;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rmcp::model::*;
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;

const TIDE: &str = "harbour://tide";
const TOOLS: [&str; 7] = ["echo", "route", "steps", "hang", "ask", "sample", "touch"];

type Context = RequestContext<RoleServer>;

#[derive(Parser)]
struct Options {
    journal: PathBuf,
    #[arg(long)]
    port: Option<u16>,
    #[arg(long)]
    stateless: bool,
    #[arg(long)]
    json: bool,
}

#[derive(Clone)]
struct Harbour {
    journal: Arc<File>,
    touched: watch::Sender<()>,
    /// Receivers of `touched`, each made when its subscription was accepted. rmcp acknowledges a
    /// subscription before it calls `listen`, and a touch between the two must not be lost.
    accepted: Arc<Mutex<Vec<watch::Receiver<()>>>>,
}

fn read<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn question(tool: &str) -> Value {
    let form = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let hail = json!([{"role": "user", "content": {"type": "text", "text": "Hail"}}]);
    match tool {
        "ask" => {
            json!({"method": "elicitation/create", "params": {"message": "Name?", "requestedSchema": form}})
        }
        _ => {
            json!({"method": "sampling/createMessage", "params": {"messages": hail, "maxTokens": 9}})
        }
    }
}

impl Harbour {
    fn note(&self, tool: &str, text: &Value) {
        let entry = format!("{}\n", json!({"text": text, "tool": tool}));
        (&*self.journal).write_all(entry.as_bytes()).unwrap();
    }
}

impl ServerHandler for Harbour {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(read(json!({"tools": {}, "resources": {"subscribe": true}})))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        let mut schema = json!({"type": "object"});
        if name == "route" {
            schema["properties"] = json!({"region": {"type": "string", "x-mcp-header": "Region"}});
        }
        Some(read(json!({"name": name, "inputSchema": schema})))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            TOOLS.iter().filter_map(|it| self.get_tool(it)).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let (tool, input) = (&*request.name, json!(request.arguments));
        let is_modern = context.protocol_version() == Some(ProtocolVersion::V_2026_07_28);
        let mut answer = json!(request.input_responses)["it"].take();
        self.note(tool, &input["text"]);
        match tool {
            "steps" => {
                for step in 1..=3 {
                    let token = context.meta.get_progress_token().unwrap();
                    let report = ProgressNotificationParam::new(token, step.into()).with_total(3.0);
                    let _ = context.peer.notify_progress(report).await;
                }
            }
            "hang" => {
                context.ct.cancelled().await;
                self.note("cancelled", &Value::Null);
            }
            "touch" if is_modern => self.touched.send_replace(()),
            "touch" => drop(context.peer.notify_resource_updated(read(json!({"uri": TIDE}))).await),
            "ask" | "sample" if !is_modern => {
                answer = json!(context.peer.send_request(read(question(tool))).await.unwrap());
            }
            "ask" | "sample" if answer.is_null() => {
                let round = json!({"resultType": "input_required", "inputRequests": {"it": question(tool)}});
                return Ok(CallToolResponse::InputRequired(read(round)));
            }
            _ => {}
        }
        let texts = [
            &answer["content"]["name"],
            &answer["content"]["text"],
            &input["text"],
            &input["region"],
        ];
        let text = texts.into_iter().find_map(Value::as_str).unwrap_or("done");
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }

    async fn subscribe(&self, _: SubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        self.accepted.lock().unwrap().push(self.touched.subscribe());
        Some(asked.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut touched = self.accepted.lock().unwrap().pop().unwrap();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                _ = touched.changed() => drop(context.sink().notify_resource_updated(TIDE).await),
            }
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let journal = OpenOptions::new().create(true).append(true).open(&options.journal)?;
    let harbour = Harbour {
        journal: Arc::new(journal),
        touched: watch::Sender::new(()),
        accepted: Arc::default(),
    };
    let Some(port) = options.port else {
        harbour.serve(rmcp::transport::stdio()).await?.waiting().await?;
        return Ok(());
    };
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(!options.stateless)
        .with_json_response(options.json);
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(harbour.clone()), sessions, config);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    println!("{}", json!({"event": "ready", "port": listener.local_addr()?.port()}));
    loop {
        let ((socket, _), service) = (listener.accept().await?, service.clone());
        socket.set_nodelay(true)?;
        let handle = service_fn(move |request| {
            let service = service.clone();
            async move { Ok::<_, Infallible>(service.handle(request).await) }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), handle));
    }
}
