// An HTTP server inside the test, whose answers the test can replace.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";

import { V1, connect } from "./sessions.mjs";
import { World, binary } from "./world.mjs";

export const STREAM = { "content-type": "text/event-stream" };
export const SECRETS = ["token-of-the-user", "header-of-the-user", "query-of-the-user"];

export const event = (message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;
export const done = (id) => ({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text: "done" }] } });

/**
 * A plain MCP server of revision 2025-11-25. If the function `fault` is set, it sees each request
 * first, and returns true if it has dealt with the request.
 */
export class Mock extends World {
  requests = [];
  hasSessions = true;

  async open() {
    const server = http.createServer(async (request, response) => {
      const message = request.method === "POST" ? await json(request) : {};
      this.requests.push({ ...message, request });
      if (!this.fault?.(response, message, request)) this.#answer(response, message);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.cleanups.push(() => (server.closeAllConnections(), server.close()));
    this.origin = `http://127.0.0.1:${server.address().port}`;
    this.trace = path.join(this.folder, "trace");
    this.flags = ["--url", `${this.origin}/mcp?key=${SECRETS[2]}`, "--bearer-env", "TOKEN", "--header", `X-Key: ${SECRETS[1]}`];
    fs.mkdirSync(this.env.GANGWAY_HOME);
    Object.assign(this.env, { TOKEN: SECRETS[0], HTTP_PROXY: this.origin, http_proxy: this.origin });
    return this;
  }

  #answer(response, { id, method }) {
    const result = {
      initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "mock", version: "1" } },
      "tools/list": { tools: [{ name: "work", inputSchema: { type: "object" } }] },
      "tools/call": done(id).result,
      ping: {},
    }[method];
    if (!result) return response.writeHead(id === undefined && method ? 202 : 405).end();
    response.writeHead(200, { "content-type": "application/json", ...(this.hasSessions && { "mcp-session-id": "one" }) });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result }, null, 2));
  }

  client(kind = V1, ...flags) {
    return connect(this, kind, this.external(...this.flags, ...flags, "--trace", this.trace));
  }

  get calls() {
    return this.requests.filter(({ method }) => method === "tools/call");
  }

  run(...args) {
    const options = { env: this.env, cwd: this.folder };
    return new Promise((resolve) => {
      execFile(binary("gangway"), args, options, (error, out, errors) => resolve({ code: error?.code ?? 0, text: out + errors }));
    });
  }

  assertNoSecretIn(...texts) {
    const files = fs.readdirSync(this.folder, { recursive: true }).map((name) => path.join(this.folder, name));
    const saved = files.filter((file) => fs.statSync(file).isFile()).map((file) => fs.readFileSync(file, "utf8"));
    for (const secret of SECRETS) assert(![...texts, ...saved].join().includes(secret), secret);
  }
}
