// The official MCP client and a bare JSON-RPC client, each of which talks to a real child.

import { spawn } from "node:child_process";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { childBinary } from "mcp-gangway";

import { assertPackageIsCurrent } from "./build.mjs";

assertPackageIsCurrent();

export const INITIALIZE = {
  protocolVersion: "2025-11-25",
  capabilities: {},
  clientInfo: { name: "peer", version: "1" },
};

/** The command by which a third-party client starts an external child. */
export function external(home, command = childBinary()) {
  return { command, args: ["connect", "notes", "--wait", "60"], env: { GANGWAY_HOME: home } };
}

/**
 * Starts `child` and connects the official client to it. With `modern`, the client asks for
 * 2026-07-28, and falls back if the server lacks that revision.
 */
export async function connect(t, child, { modern = false } = {}) {
  const options = modern ? { versionNegotiation: { mode: "auto" } } : {};
  const client = new Client({ name: "tester", version: "1.0" }, options);
  t.after(() => client.close());
  await client.connect(new StdioClientTransport(child));
  return client;
}

export function call(client, name, args = {}, options = undefined) {
  return client.callTool({ name, arguments: args }, options);
}

export function textOf(result) {
  return result.content[0].text;
}

export function deliveryOf(result) {
  return result._meta?.["gangway/delivery"];
}

/** Speaks JSON-RPC on two streams, for what the official client cannot be made to do. */
export class Peer {
  #output;
  #waiting = new Map();
  #next = 1;

  constructor(input, output) {
    this.#output = output;
    // Not readline, which in newer versions of Node also ends a line at U+2028.
    let rest = "";
    input.setEncoding("utf8").on("data", (chunk) => {
      const lines = chunk.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const message of lines.map((line) => JSON.parse(line))) {
        this.#waiting.get(message.method ?? message.id)?.(message);
      }
    });
  }

  static spawn(t, { command, args, env }) {
    const child = spawn(command, args, { env, stdio: ["pipe", "pipe", "ignore"] });
    t.after(() => child.kill("SIGKILL"));
    child.stdin.on("error", () => {});
    return Object.assign(new Peer(child.stdout, child.stdin), { child });
  }

  async initialize() {
    await this.request("initialize", INITIALIZE);
    this.send({ method: "notifications/initialized" });
    return this;
  }

  send(message) {
    this.#output.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  /** The next message with this method, or the reply with this id. */
  expect(key) {
    return new Promise((resolve) => this.#waiting.set(key, resolve));
  }

  request(method, params) {
    const id = this.#next++;
    this.send({ id, method, params });
    return this.expect(id);
  }

  async call(name, args = {}) {
    return (await this.request("tools/call", { name, arguments: args })).result;
  }
}
