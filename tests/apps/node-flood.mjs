// An app whose tool `flood` sends notifications without awaiting them: node-flood.mjs HOME

import { setImmediate as turn } from "node:timers/promises";

import { McpServer } from "@modelcontextprotocol/server";
import { createBridge } from "mcp-gangway";
import { z } from "zod";

import { reply } from "./node-server.mjs";

const shape = z.object({ method: z.string(), count: z.number(), size: z.number() });

function buildServer() {
  const capabilities = { logging: {}, resources: {} };
  const server = new McpServer({ name: "notes", version: "1" }, { capabilities });
  server.registerTool("hello", {}, () => reply("hello"));
  server.registerTool("flood", { inputSchema: shape }, async ({ method, count, size }) => {
    for (let sent = 0; sent < count; sent++) {
      // Each notification gets a string of its own, as real messages do.
      const data = Buffer.alloc(size, "x").toString();
      void server.server.notification({ method, params: { level: "info", data } });
      if (sent % 100 === 0) await turn();
    }
    process.send("flooded");
    return reply("flooded");
  });
  return server;
}

const externalGrant = { permission: "auto" };
await createBridge({ app: "notes", home: process.argv[2], server: buildServer, externalGrant });
process.send("ready");
