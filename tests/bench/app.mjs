// The benchmark's Node app: one SDK server. `tcp PORT` serves it on plain TCP and behind a bridge.
// `http PORT` serves it on HTTP, in a process of its own so that its garbage slows no other contender.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createBridge } from "mcp-gangway";
import { z } from "zod";

function buildServer() {
  const server = new McpServer({ name: "echo", version: "1" });
  const result = (text) => ({ content: [{ type: "text", text }] });
  server.registerTool("echo", { inputSchema: { text: z.string() } }, ({ text }) => result(text));
  return server;
}

const tcp = net.createServer({ noDelay: true }, (socket) => {
  socket.on("error", () => socket.destroy());
  return buildServer().connect(new StdioServerTransport(socket, socket));
});

// Sessions and plain JSON replies are the SDK's fastest way to serve HTTP.
const sessions = new Map();
const web = http.createServer(async (request, response) => {
  const id = request.headers["mcp-session-id"];
  let transport = sessions.get(id);
  if (request.url !== "/mcp" || (id && !transport)) return response.writeHead(404).end();
  if (!transport) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: true,
      onsessioninitialized: (session) => sessions.set(session, transport),
    });
    await buildServer().connect(transport);
  }
  return transport.handleRequest(request, response);
});

// A proxy is idle between its turns, and must not find its connection closed afterwards.
web.keepAliveTimeout = 0;

const [kind, port] = process.argv.slice(2);
await once((kind === "http" ? web : tcp).listen(Number(port), "127.0.0.1"), "listening");
if (kind !== "http") await createBridge({ app: "node", server: buildServer });
console.log(JSON.stringify({ event: "ready" }));
