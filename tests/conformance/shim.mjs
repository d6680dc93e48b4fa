// Streamable HTTP in front of the child, since the conformance suite speaks nothing else. The shim
// does what MCP asks of that transport: sessions, headers and status codes. Every other answer is the
// child's. A legacy session has a child of its own, and all modern requests share one.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

const MODERN = "2026-07-28";
const VERSION = "io.modelcontextprotocol/protocolVersion";
const SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId";
const META = { [VERSION]: MODERN, "io.modelcontextprotocol/clientCapabilities": {} };
const LOOPBACK = /^(http:\/\/)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;
const HEADER_MISMATCH = -32020;
// The HTTP status of each error for which a modern server must not say 200.
const STATUSES = { [-32601]: 404, [-32602]: 400, [-32021]: 400, [-32022]: 400 };

/** One child. Its requests get new ids, since those of different HTTP clients collide. */
class Child {
  #process;
  #open = new Map();
  #lastId = 0;

  constructor(start) {
    this.#process = start();
    createInterface({ input: this.#process.stdout }).on("line", (it) => this.#route(JSON.parse(it)));
  }

  write(message) {
    this.#process.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Gives `deliver` each message for the request. Returns a function that cancels the request. */
  request(message, deliver) {
    const id = ++this.#lastId;
    this.#open.set(id, { message, deliver });
    this.write({ ...message, id });
    const cancel = { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } };
    return () => this.#open.delete(id) && this.write(cancel);
  }

  end() {
    this.#open.clear();
    this.#process.stdin.end();
  }

  #route(message) {
    const meta = message.params?._meta;
    if (!message.method) {
      const open = this.#open.get(message.id);
      this.#open.delete(message.id);
      open?.deliver({ ...message, id: open.message.id });
    } else if (meta?.[SUBSCRIPTION] !== undefined) {
      const open = this.#open.get(meta[SUBSCRIPTION]);
      meta[SUBSCRIPTION] = open?.message.id;
      open?.deliver(message);
    } else {
      // Stdio does not say which request a log or a question is for. Scenarios make one at a time.
      [...this.#open.values()].findLast((it) => it.message.method === "tools/call")?.deliver(message);
    }
  }
}

/** Serves the child that this command starts. Resolves to the URL, and a function that stops it. */
export async function serve(command, args, options) {
  const start = () => spawn(command, args, { ...options, stdio: ["pipe", "pipe", "inherit"] });
  const sessions = new Map();
  const modern = new Child(start);
  const ask = (method) =>
    new Promise((done) => modern.request({ jsonrpc: "2.0", method, params: { _meta: META } }, done));
  await ask("server/discover");
  const { tools } = (await ask("tools/list")).result;

  async function handle(request, response) {
    const { host, origin = host, "mcp-session-id": session } = request.headers;
    const child = sessions.get(session);
    if (!LOOPBACK.test(host) || !LOOPBACK.test(origin)) return response.writeHead(403).end();
    if (session && !child) return response.writeHead(404).end();
    if (request.method === "DELETE" && child) {
      sessions.delete(session);
      child.end();
      return response.writeHead(200).end();
    }
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = JSON.parse(await text(request));
    if (child) return relay(child, message, response, {});
    const isModern = request.headers["mcp-protocol-version"] >= MODERN || message.params?._meta?.[VERSION];
    if (message.method === "initialize" && !isModern) {
      const id = randomUUID();
      sessions.set(id, new Child(start));
      return relay(sessions.get(id), message, response.setHeader("mcp-session-id", id), {});
    }
    const header = mismatch(request.headers, message, tools);
    if (!header) return relay(modern, message, response, STATUSES);
    const error = { code: HEADER_MISMATCH, message: `The header ${header} does not match the body.` };
    return sendJson(response, 400, { jsonrpc: "2.0", id: message.id, error });
  }

  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  const stop = () => {
    for (const child of [modern, ...sessions.values()]) child.end();
    server.close().closeAllConnections();
  };
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, stop };
}

function relay(child, message, response, statuses) {
  if (!message.method || message.id === undefined) {
    child.write(message);
    return response.writeHead(202).end();
  }
  const cancel = child.request(message, (reply) => {
    const status = statuses[reply.error?.code];
    if (!response.headersSent) {
      if (status) return sendJson(response, status, reply);
      response.writeHead(200, { "content-type": "text/event-stream" });
    }
    response.write(`event: message\ndata: ${JSON.stringify(reply)}\n\n`);
    return reply.method || response.end();
  });
  return response.on("close", cancel);
}

function sendJson(response, status, message) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(message));
}

/** The name of a header that disagrees with the body of a modern request, if there is one. */
function mismatch(headers, { method, params = {} }, tools) {
  const wanted = { "mcp-protocol-version": params._meta?.[VERSION], "mcp-method": method };
  if (["tools/call", "prompts/get", "resources/read"].includes(method)) {
    wanted["mcp-name"] = params.name ?? params.uri;
  }
  const tool = method === "tools/call" && tools.find((it) => it.name === params.name);
  for (const [name, schema] of Object.entries(tool?.inputSchema?.properties ?? {})) {
    const header = schema["x-mcp-header"];
    if (header) wanted[`mcp-param-${header.toLowerCase()}`] = params.arguments?.[name];
  }
  const differs = (name) => wanted[name] !== undefined && decode(headers[name]) !== `${wanted[name]}`;
  return Object.keys(wanted).find(differs);
}

function decode(header) {
  const encoded = header?.match(/^=\?base64\?(.*)\?=$/)?.[1];
  if (encoded === undefined) return header;
  const bytes = Buffer.from(encoded, "base64");
  return bytes.toString("base64") === encoded ? bytes.toString() : undefined;
}
