// The harbour server on the TypeScript SDK, or server-everything, on stdio or on HTTP.
//
//   node main.mjs 1|2|everything JOURNAL [--port N [--host H] [--stateless] [--json]]
//
// Each SDK's harbour has these tools, and notes each call in the journal before it runs it:
//
//   echo    returns `text`
//   route   returns `region`, which from 2026-07-28 on has to be in a header too
//   steps   reports three steps of progress
//   hang    waits for its cancel, and then notes "cancelled"
//   ask     returns the user's answer to a question
//   sample  returns the model's
//   touch   reports harbour://tide as updated

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { parseArgs } from "node:util";

import { getRequestListener } from "@hono/node-server";

const flag = { type: "boolean" };
const options = { port: { type: "string" }, host: { type: "string" }, stateless: flag, json: flag };
const { positionals, values } = parseArgs({ options, allowPositionals: true });
const [sdk, journal] = positionals;

const TIDE = "harbour://tide";
const QUESTIONS = {
  ask: {
    method: "elicitation/create",
    params: { message: "Name?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } },
  },
  sample: {
    method: "sampling/createMessage",
    params: { messages: [{ role: "user", content: { type: "text", text: "Hail" } }], maxTokens: 9 },
  },
};
const REGION = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };

const note = (entry) => fs.appendFileSync(journal, `${JSON.stringify(entry)}\n`);
const text = (value) => ({ content: [{ type: "text", text: value }] });

/** Runs a tool. `peer` has the operations that differ between the SDKs. */
async function call({ name, arguments: input, _meta }, peer) {
  note({ tool: name, text: input?.text });
  if (name === "steps") {
    for (const progress of [1, 2, 3]) {
      const params = { progressToken: _meta.progressToken, progress, total: 3 };
      await peer.notify({ method: "notifications/progress", params });
    }
  } else if (name === "hang") {
    if (!peer.signal.aborted) await once(peer.signal, "abort");
    note({ tool: "cancelled" });
  } else if (name === "touch") {
    await peer.touch();
  } else if (name in QUESTIONS) {
    const answer = await peer.ask(QUESTIONS[name]);
    if (!answer) return { resultType: "input_required", inputRequests: { it: QUESTIONS[name] } };
    return text(answer.content.name ?? answer.content.text);
  }
  return text(input?.text ?? input?.region ?? "done");
}

function build(Server, keyOf, peerOf) {
  const capabilities = { tools: {}, resources: { subscribe: true } };
  const server = new Server({ name: "harbour", version: "1" }, { capabilities });
  const names = ["echo", "route", "steps", "hang", "ask", "sample", "touch"];
  const tools = names.map((name) => ({ name, inputSchema: name === "route" ? REGION : { type: "object" } }));
  let isSubscribed = false;
  const touch = () => isSubscribed && server.sendResourceUpdated({ uri: TIDE });
  const handlers = {
    "tools/list": () => ({ tools }),
    "tools/call": ({ params }, context) => call(params, { touch, ...peerOf(context, server) }),
    "resources/list": () => ({ resources: [{ uri: TIDE, name: "tide" }] }),
    "resources/subscribe": () => ((isSubscribed = true), {}),
  };
  for (const [method, handle] of Object.entries(handlers)) server.setRequestHandler(keyOf(method), handle);
  return server;
}

async function onSdk1() {
  const { Server } = await import("@modelcontextprotocol/sdk/server/index.js");
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  const web = await import("@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js");
  const { ClientRequestSchema, ResultSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const keyOf = (name) => ClientRequestSchema.options.find((it) => it.shape.method.value === name);
  const peerOf = ({ signal, sendNotification, sendRequest }) => {
    return { signal, notify: sendNotification, ask: (question) => sendRequest(question, ResultSchema) };
  };
  let make = () => build(Server, keyOf, peerOf);
  if (sdk === "everything") {
    const { createServer } = await import("@modelcontextprotocol/server-everything/dist/server/index.js");
    make = () => createServer().server;
  }
  if (!values.port) return make().connect(new StdioServerTransport());
  // As in that SDK's examples, an unknown session is a 400.
  return listen(withSessions(make, web.WebStandardStreamableHTTPServerTransport, 400));
}

async function onSdk2() {
  const sdk2 = await import("@modelcontextprotocol/server");
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  const make = ({ era }) =>
    build(sdk2.Server, String, ({ mcpReq }, server) => {
      const peer = { signal: mcpReq.signal, notify: mcpReq.notify, ask: mcpReq.send };
      if (era !== "modern") return peer;
      const touch = () => values.port ? modern.notify.resourceUpdated(TIDE) : server.sendResourceUpdated({ uri: TIDE });
      return { ...peer, touch, ask: () => mcpReq.inputResponses?.it };
    });
  if (!values.port) return serveStdio(make);
  const modern = sdk2.createMcpHandler(make, { legacy: "reject", responseMode: values.json ? "json" : "sse" });
  const legacy = withSessions(() => make({}), sdk2.WebStandardStreamableHTTPServerTransport, 404);
  // On SIGINT the server ends its subscriptions gracefully, as an app that quits does.
  process.on("SIGINT", () => modern.close().then(() => setImmediate(process.exit)));
  return listen(async (request) => ((await sdk2.isLegacyRequest(request)) ? legacy(request) : modern.fetch(request)));
}

function withSessions(make, Transport, unknownStatus) {
  const sessions = new Map();
  return async (request) => {
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: unknownStatus });
    const transport = new Transport({
      sessionIdGenerator: values.stateless ? undefined : randomUUID,
      enableJsonResponse: values.json,
      onsessioninitialized: (session) => sessions.set(session, transport),
      onsessionclosed: () => note({ tool: "session ended" }),
    });
    await make().connect(transport);
    return transport.handleRequest(request);
  };
}

async function listen(handle) {
  const server = http.createServer(getRequestListener(handle, { overrideGlobalObjects: false }));
  await once(server.listen(Number(values.port), values.host ?? "127.0.0.1"), "listening");
  console.log(JSON.stringify({ event: "ready", port: server.address().port }));
}

await (sdk === "2" ? onSdk2() : onSdk1());
