// The Node app of withdrawn.test.mjs.

import { writeSync } from "node:fs";

import { McpServer } from "@modelcontextprotocol/server";
import { createBridge } from "mcp-gangway";

const [permission, change] = process.argv.slice(2);
const say = (event) => void writeSync(1, `${JSON.stringify({ event })}\n`);
const answers = ["always"];
const READ_ONLY = { annotations: { readOnlyHint: true } };

function blockUntilCalls(count) {
  const running = () => bridge.status().calls.filter((call) => call.state === "running").length;
  while (running() !== count) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
}

function run() {
  say("ran");
  return { content: [] };
}

function server() {
  const made = new McpServer({ name: "notes", version: "1" });
  made.registerTool("write", {}, run);
  const look = made.registerTool("look", READ_ONLY, run);
  const grant = bridge.externalGrant();
  const changes = {
    stop: () => bridge.cancelCalls(grant),
    revoke: () => grant.revoke(),
    external_off: () => bridge.setExternalAccess(false),
    close: () => void bridge.close(),
    observe: () => grant.setPermission("observe"),
    workspace: () => bridge.setWorkspaces(["/elsewhere"]),
    forget: () => grant.forgetApprovals(),
    replace: () => look.update({ annotations: { readOnlyHint: false } }),
    await_cancel: () => blockUntilCalls(1),
  };
  made.registerTool("block", READ_ONLY, () => {
    say("blocked");
    blockUntilCalls(2);
    say("passed");
    changes[change]();
    return { content: [] };
  });
  return made;
}

const bridge = await createBridge({
  app: "notes",
  server,
  workspaces: ["."],
  externalGrant: { permission },
  approve: () => answers.pop() ?? "deny",
});
say("ready");
process.stdin.resume().on("end", () => bridge.close());
