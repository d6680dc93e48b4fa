//! Grants, permission modes and approvals, through a real child and a real bridge.

mod access;
mod approvals;
mod bounds;
mod modes;
mod serve;

use std::sync::mpsc::{self, Receiver};

use gangway_bridge::{
    Approval, ApprovalRequest, ApproverError, Builder, GrantOptions, ManagedGrant, Permission,
};
use gangway_tests::wire::{Era, content, notification, reply, text};
use gangway_tests::{DEADLINE, Peer, Process, Scratch, TestBridge};
use serde_json::{Value, json};
use tokio::sync::oneshot;

type Answer = oneshot::Sender<Result<Approval, ApproverError>>;

/// A bridge whose approver is the test, a managed child, and the app's end of its connection.
struct Rig {
    era: Era,
    child: Process,
    app: Peer,
    grant: ManagedGrant,
    prompts: Receiver<(ApprovalRequest, Answer)>,
    /// What the app lists, one tool to a page.
    tools: Vec<Value>,
    /// Whether the app reports changes on the gate's stream, and that stream's id.
    reports_changes: bool,
    stream: Option<Value>,
    /// How many listings the app has served.
    listings: usize,
    bridge: TestBridge,
    scratch: Scratch,
}

fn tool(name: &str, read_only: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": read_only}})
}

impl Rig {
    fn new(era: Era, permission: Permission) -> Self {
        Self::with(era, GrantOptions::new().permission(permission), |builder| builder)
    }

    fn with(era: Era, options: GrantOptions, configure: impl FnOnce(Builder) -> Builder) -> Self {
        let scratch = Scratch::new();
        let (sender, prompts) = mpsc::channel();
        let approver = move |request| {
            let (answer, answered) = oneshot::channel();
            sender.send((request, answer)).unwrap();
            async { answered.await.expect("the test makes the approver panic") }
        };
        let bridge = TestBridge::with(&scratch, |builder| configure(builder.approver(approver)));
        let (grant, mut child, mut app) = bridge.managed(&scratch, options);
        if era == Era::Legacy {
            child.send(gangway_tests::wire::initialize("open", "2025-11-25"));
            let initialize = app.recv();
            app.send(reply(&initialize, json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {"listChanged": true}}})));
            child.recv();
            child.send(notification("notifications/initialized", json!({})));
            app.recv();
        }
        let tools = vec![
            tool("write", json!(false)),
            json!({"name": "plain"}),
            tool("sloppy", json!("true")),
            tool("read", json!(true)),
        ];
        Self {
            era,
            child,
            app,
            grant,
            prompts,
            tools,
            reports_changes: true,
            stream: None,
            listings: 0,
            bridge,
            scratch,
        }
    }

    /// Plays the app until `fence` has come through and no listing is open. Returns the calls that
    /// reached it, unanswered.
    fn serve(&mut self) -> Vec<Value> {
        let mut calls = Vec::new();
        // Each page that the app serves can make the gate send more. So fences are sent until one
        // arrives with no page served before it.
        loop {
            self.child.send(self.era.request("fence", "x/fence", json!({})));
            let mut served = false;
            loop {
                let message = self.app.recv();
                match message["method"].as_str().unwrap() {
                    "x/fence" => {
                        self.app.send(reply(&message, json!({})));
                        self.child.reply_to("fence");
                        break;
                    }
                    "tools/call" => calls.push(message),
                    "subscriptions/listen" => self.serve_stream(&message),
                    "tools/list" => served = self.serve_page(&message),
                    _ => {}
                }
            }
            if !served {
                return calls;
            }
        }
    }

    fn serve_stream(&mut self, request: &Value) {
        if !self.reports_changes {
            return self.app.send(json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "no"}}));
        }
        self.stream = Some(json!({"io.modelcontextprotocol/subscriptionId": request["id"]}));
        let params = json!({"notifications": {"toolsListChanged": true}, "_meta": self.stream});
        self.app.send(notification("notifications/subscriptions/acknowledged", params));
    }

    fn serve_page(&mut self, request: &Value) -> bool {
        let has_meta =
            request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"].is_object();
        assert_eq!(has_meta, self.era == Era::Modern, "{request}");
        let at: usize =
            request["params"]["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let mut page = json!({"tools": [self.tools[at]], "ttlMs": 0});
        if at + 1 < self.tools.len() {
            page["nextCursor"] = (at + 1).to_string().into();
        }
        self.listings += usize::from(at == 0);
        self.app.send(reply(request, page));
        true
    }

    /// Sends a call, and returns it if it reached the app.
    fn offer(&mut self, id: &str, tool: &str) -> Option<Value> {
        self.child.send(self.era.call(id, tool, json!({"n": 1})));
        self.serve().pop()
    }

    /// Answers a call that reached the app, and sees the answer arrive.
    #[track_caller]
    fn complete(&mut self, call: Option<Value>) {
        let call = call.expect("the call did not reach the app");
        self.app.send(reply(&call, content("ran")));
        assert_eq!(text(&self.child.reply_to(call["id"].clone())), "ran");
    }

    #[track_caller]
    fn assert_runs(&mut self, tool: &str) {
        let call = self.offer("runs", tool);
        self.complete(call);
    }

    #[track_caller]
    fn assert_refused(&mut self, tool: &str, why: &str) {
        assert_eq!(self.offer("refused", tool), None);
        let reply = self.child.reply_to("refused");
        gangway_tests::wire::assert_fails(&reply, "not_sent", why);
        assert_eq!(reply["result"]["resultType"] == "complete", self.era == Era::Modern);
    }

    /// Sends a call that has to wait for approval, and returns its prompt.
    #[track_caller]
    fn prompt(&mut self, id: &str, tool: &str) -> (ApprovalRequest, Answer) {
        assert_eq!(self.offer(id, tool), None);
        self.prompts.recv_timeout(DEADLINE).unwrap()
    }

    /// Gives an answer that allows the call, and returns the call as the app gets it.
    fn allow(&mut self, answer: Answer, approval: Approval) -> Option<Value> {
        answer.send(Ok(approval)).unwrap();
        Some(self.app.method("tools/call"))
    }
}
