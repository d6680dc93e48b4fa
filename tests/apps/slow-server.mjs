// A stdio server on the TypeScript SDK whose tools each take `ms`: slow-server.mjs JOURNAL
//
// Each appends its name to the journal as it begins its work.

import fs from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

import { McpServer, acceptedContent, inputRequired } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const inputSchema = z.object({ ms: z.number() });
const text = (words) => [{ type: "text", text: words }];

async function work(name, ms) {
  fs.appendFileSync(process.argv[2], `${name}\n`);
  await pause(ms);
}

/**
 * A tool that asks the user a question. The SDK sends the question as a request up to 2025-11-25,
 * and as a further round from 2026-07-28 on.
 */
async function ask({ ms }, { mcpReq }) {
  const requestedSchema = z.object({ colour: z.string() });
  const answer = acceptedContent(mcpReq.inputResponses, "colour", requestedSchema);
  if (answer) return { content: text(answer.colour) };
  await work("ask", ms);
  const colour = inputRequired.elicit({ message: "Which colour?", requestedSchema });
  return inputRequired({ inputRequests: { colour } });
}

function build() {
  const server = new McpServer({ name: "slow", version: "1" });
  const tool = (name, result, options = {}) => {
    const run = ({ ms }) => work(name, ms).then(() => result);
    server.registerTool(name, { inputSchema, ...options }, run);
  };
  const outputSchema = z.object({ frames: z.number() });
  tool("measure", { content: text("24"), structuredContent: { frames: 24 } }, { outputSchema });
  tool("picture", { content: [{ type: "image", data: "AAAA", mimeType: "image/png" }] });
  tool("fail", { content: text("no camera"), isError: true });
  server.registerTool("ask", { inputSchema }, ask);
  return server;
}

serveStdio(build);
process.stdin.on("end", () => process.exit());
