// The benchmark's app with 1,000 tools: an SDK server behind a bridge, whose list has about 330 kB.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createBridge } from "mcp-gangway";

const tools = Array.from({ length: 1000 }, (_, index) => ({
  name: index === 999 ? "echo" : `echo_${index}`,
  description: "Returns the text that it is given, so that a caller can see that the app answers.",
  inputSchema: {
    type: "object",
    properties: {
      text: { type: "string", description: "The text to return." },
      note: { type: "string", description: "A remark, which is not returned." },
    },
    required: ["text"],
  },
  annotations: { readOnlyHint: true },
}));

function buildServer() {
  const server = new Server({ name: "many", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
    content: [{ type: "text", text: params.arguments.text }],
  }));
  return server;
}

await createBridge({ app: "many", server: buildServer });
console.log(JSON.stringify({ event: "ready" }));
