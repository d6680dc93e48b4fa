// The size benchmark's app in Node, as interfaces.py describes it. With `http` in place of the
// options, the app serves HTTP without a bridge, and prints its URL.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { createBridge } from "mcp-gangway";

const read = (file) => readFileSync(file, "utf8");
const list = (file) => JSON.parse(`[${read(file).trim().replaceAll("\n", ",")}]`);
const [tools, resources] = [list("tools"), list("resources")];
const say = (text) => ({ content: [{ type: "text", text }] });
let bridge;

async function call({ params: { name, arguments: input, _meta } }, { sendNotification }) {
  for (let progress = 1; progress <= input?.count; progress++) {
    await sendNotification(
      name === "steps"
        ? { method: "notifications/progress", params: { ..._meta, progress, total: input.count } }
        : { method: "notifications/message", params: { level: "info", data: "working" } },
    );
  }
  if (name === "hang") return new Promise(() => {});
  if (name === "text") return say(read(name));
  if (name === "data") return { ...say(read(name)), structuredContent: JSON.parse(read(name)) };
  if (name === "picture") {
    return { content: [{ type: "image", mimeType: "image/png", data: readFileSync(name, "base64") }] };
  }
  if (name === "status") bridge.status();
  return say(input?.text ?? "done");
}

function server() {
  const capabilities = { tools: { listChanged: true }, resources: {}, logging: {} };
  const made = new Server({ name: "sizes", version: "1" }, { capabilities });
  made.setRequestHandler(types.ListToolsRequestSchema, () => ({ tools }));
  made.setRequestHandler(types.CallToolRequestSchema, call);
  made.setRequestHandler(types.ListResourcesRequestSchema, () => ({ resources }));
  made.setRequestHandler(types.ReadResourceRequestSchema, ({ params: { uri } }) => ({
    contents: [{ uri, text: read("text") }],
  }));
  return made;
}

async function serveHttp() {
  const sdk = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();
  const web = http.createServer(async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new sdk.StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (session) => sessions.set(session, transport),
      });
      await server().connect(transport);
    }
    return transport.handleRequest(request, response);
  });
  await once(web.listen(0, "127.0.0.1"), "listening");
  console.log(`http://127.0.0.1:${web.address().port}/mcp`);
}

if (process.argv[2] === "http") {
  await serveHttp();
} else {
  const { approve, ...options } = JSON.parse(process.argv[2]);
  bridge = await createBridge({ ...options, server, ...(approve && { approve: () => "once" }) });
  console.log("ready");
}
