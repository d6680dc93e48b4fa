// A stdio server on the TypeScript SDK, with the tool names of the rmcp notes example.
//
//   node notes-server.mjs --sdk 1|2 --journal PREFIX [--upgraded]
//
// It appends all that it reads to the file PREFIX.<pid>. Only SDK 2 speaks 2026-07-28.

import fs from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { parseArgs } from "node:util";

const { sdk, journal, upgraded } = parseArgs({
  options: { sdk: { type: "string" }, journal: { type: "string" }, upgraded: { type: "boolean" } },
}).values;

const ALL_NOTES = "notes://all";
const info = { name: "notes", version: upgraded ? "2.0.0" : "1.0.0" };
// Without --upgraded, the server declares no `listChanged`, so the child has to add it.
const changes = upgraded ? { listChanged: true } : {};
const capabilities = {
  tools: changes,
  prompts: changes,
  resources: { subscribe: true, ...changes },
  logging: {},
};

const titles = [];
const subscribed = new Set();

const tools = {
  list_notes: () => titles.join("\n") || "There are no notes.",
  async add_note({ title }, { server, modern }) {
    titles.push(title);
    // From 2026-07-28 on, the SDK itself keeps track of who listens.
    if (modern || subscribed.has(ALL_NOTES)) await server.sendResourceUpdated({ uri: ALL_NOTES });
    return `Saved "${title}".`;
  },
  async count_words({ steps }, { server, progressToken }) {
    for (let progress = 1; progress <= steps; progress++) {
      await pause(100);
      if (progressToken === undefined) continue;
      const params = { progressToken, progress, total: steps };
      await server.notification({ method: "notifications/progress", params });
    }
    return "0 words.";
  },
  async ask({ message, repeat = 1 }, { server }) {
    const requestedSchema = { type: "object", properties: { answer: { type: "string" } } };
    const asked = server.elicitInput({ message: message.repeat(repeat), requestedSchema });
    return asked.then(({ content }) => content.answer).catch((error) => error.message);
  },
  async log(_, { server }) {
    for (const level of ["debug", "error"]) await server.sendLoggingMessage({ level, data: level });
    return "Logged.";
  },
  fill: ({ bytes }) => "x".repeat(bytes),
  shut_down() {
    setImmediate(stop);
    return "Shutting down.";
  },
  [upgraded ? "export_notes" : "print_notes"]: () => "Done.",
};

function handlers(server, modern) {
  const described = Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } }));
  // An output schema that is not an object's is valid only from 2026-07-28 on.
  if (modern) described.at(-1).outputSchema = { type: "string" };
  const resources = [ALL_NOTES, ...(upgraded ? ["notes://archive"] : [])];
  return {
    "tools/list": ({ cursor }) =>
      cursor ? { tools: described.slice(3) } : { tools: described.slice(0, 3), nextCursor: "rest" },
    async "tools/call"({ name, arguments: input, _meta }) {
      const text = await tools[name](input, { server, modern, ..._meta });
      const structured = modern && name === described.at(-1).name && { structuredContent: text };
      return { content: [{ type: "text", text }], ...structured };
    },
    "prompts/list": () => ({ prompts: [{ name: upgraded ? "outline" : "summarize" }] }),
    "resources/list": () => ({ resources: resources.map((uri) => ({ uri, name: uri })) }),
    async "resources/read"({ uri }) {
      if (uri === "notes://stuck") await new Promise(() => {});
      return { contents: [{ uri, text: JSON.stringify(titles) }] };
    },
    "resources/subscribe": ({ uri }) => (subscribed.add(uri), {}),
    "resources/unsubscribe": ({ uri }) => (subscribed.delete(uri), {}),
  };
}

function install(server, modern, keyOf) {
  for (const [method, handle] of Object.entries(handlers(server, modern))) {
    server.setRequestHandler(keyOf(method), ({ params }) => handle(params ?? {}));
  }
  return server;
}

async function serveOnSdk1() {
  const { Server } = await import("@modelcontextprotocol/sdk/server/index.js");
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  const { ClientRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const schemaOf = (name) => ClientRequestSchema.options.find((s) => s.shape.method.value === name);
  const server = install(new Server(info, { capabilities }), false, schemaOf);
  await server.connect(new StdioServerTransport());
  return server;
}

async function serveOnSdk2() {
  const { Server } = await import("@modelcontextprotocol/server");
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  const build = ({ era }) => install(new Server(info, { capabilities }), era === "modern", String);
  return serveStdio(build);
}

const serving = await (sdk === "1" ? serveOnSdk1() : serveOnSdk2());
// One file for each process, since two connections would interleave their lines.
process.stdin.on("data", (bytes) => fs.appendFileSync(`${journal}.${process.pid}`, bytes));
process.stdin.on("end", stop);
process.stdout.on("error", () => process.exit());

/**
 * Closes the server before exiting, since SDK 2 sends the final result of each
 * `subscriptions/listen` as it closes.
 */
async function stop() {
  await serving.close();
  process.exit();
}
