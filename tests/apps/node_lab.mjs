// The app `nodelab` on the npm package, for the soak.
//
// Its arguments are its journal and its folders. It prints the events of `lab`, and takes the same
// commands on stdin.

import { openSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";

import { McpServer } from "@modelcontextprotocol/server";
import { createBridge } from "mcp-gangway";
import { z } from "zod";

const [path, ...workspaces] = process.argv.slice(2);
const journal = openSync(path, "a");

function server() {
  const made = new McpServer({ name: "lab", version: "1" });
  made.registerTool("echo", { inputSchema: z.object({ text: z.string() }) }, ({ text }) => {
    writeSync(journal, `${JSON.stringify({ app: process.pid, text })}\n`);
    return { content: [{ type: "text", text }] };
  });
  return made;
}

const bridge = await createBridge({ app: "nodelab", title: "Lab", workspaces, server });
let grant = bridge.grant();
const say = (event) => console.log(JSON.stringify({ event, managed: grant.spawn }));
const changes = {
  busy: (reason) => bridge.setBusy(reason),
  workspaces: (folders) => bridge.setWorkspaces(folders),
  mode: (mode) => [grant, bridge.externalGrant()].forEach((it) => it.setPermission(mode)),
  revoked(isRevoked) {
    bridge.setExternalAccess(!isRevoked);
    if (isRevoked) grant.revoke();
    else grant = bridge.grant();
  },
};

say("ready");
for await (const command of createInterface({ input: process.stdin })) {
  if (command === "quit") break;
  // The event loop stands still for a moment first, so that calls wait behind the change.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
  for (const [name, value] of Object.entries(JSON.parse(command))) changes[name](value);
  say("changed");
}
await bridge.close();
process.exit();
