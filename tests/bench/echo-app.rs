//! The benchmark's Rust app: one rmcp server, behind a bridge and on a plain TCP port at once.
//!
//! `echo-app PORT` prints a `ready` event once it listens.
//! `echo-app --stdio` serves one client.

use std::net::Ipv4Addr;

use anyhow::Context;
use gangway_bridge::Bridge;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;

#[derive(Deserialize, JsonSchema)]
struct Text {
    text: String,
}

struct Echo(rmcp::handler::server::router::tool::ToolRouter<Self>);

#[tool_router]
impl Echo {
    #[tool(description = "Returns the text.", annotations(read_only_hint = true))]
    fn echo(&self, Parameters(Text { text }): Parameters<Text>) -> String {
        text
    }
}

#[tool_handler(router = self.0)]
impl ServerHandler for Echo {}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Serves one client. The stream is boxed so that every contender runs the same machine code. If
/// each kind of stream had its own copy, the address at which the linker puts rmcp's loop over the
/// bytes would change a large call's time by a tenth.
async fn serve(stream: Box<dyn Stream>) -> anyhow::Result<()> {
    Echo(Echo::tool_router()).serve(stream).await?.waiting().await?;
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let argument = std::env::args().nth(1).context("expected a port or --stdio")?;
    if argument == "--stdio" {
        return serve(Box::new(tokio::io::join(tokio::io::stdin(), tokio::io::stdout()))).await;
    }
    let plain = TcpListener::bind((Ipv4Addr::LOCALHOST, argument.parse()?)).await?;
    let bridge = Bridge::builder("rust").bind().await?;
    println!("{}", json!({"event": "ready"}));
    loop {
        tokio::select! {
            Some(connection) = bridge.accept() => drop(tokio::spawn(serve(Box::new(connection)))),
            Ok((socket, _)) = plain.accept() => {
                socket.set_nodelay(true)?;
                tokio::spawn(serve(Box::new(socket)));
            }
        }
    }
}
