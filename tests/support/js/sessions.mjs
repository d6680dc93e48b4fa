// The official TypeScript clients, behind one interface that also records what they read.

import assert from "node:assert/strict";

import { Client as Client2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Transport2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ServerRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { DEADLINE_MS, eventually } from "./wait.mjs";

// A kind of client may also have a `timeout` for its requests and a `probeTimeout`, in milliseconds,
// and a `clientName` by which it introduces itself.
export const V1 = { name: "the 1.x client" };
export const V2_LEGACY = { name: "the 2.x client in legacy mode", mode: "legacy" };
export const V2_AUTO = { name: "the 2.x client in auto mode", mode: "auto" };
export const CLIENTS = [V1, V2_LEGACY, V2_AUTO];

const LISTS = ["tools", "prompts", "resources"];

/**
 * Spawns `command` as the client's server, and connects. `handlers` maps a method to the function
 * that answers the server's requests of that method.
 */
export async function connect(world, kind, command, capabilities = {}, handlers = {}) {
  const session = new Session(kind, { ...command, cwd: world.folder }, capabilities);
  for (const [method, handle] of Object.entries(handlers)) session.onRequest(method, handle);
  world.cleanups.push(() => session.client.close());
  await session.client.connect(session.transport, { timeout: kind.timeout ?? DEADLINE_MS });
  session.pid = session.transport.pid;
  return session;
}

class Session {
  /** Every message that the client has read. */
  received = [];
  /** What the SDK reported through `onerror`. */
  errors = [];
  /** The lists whose change the SDK has reported, in order. */
  changed = [];

  constructor(kind, command, capabilities) {
    this.kind = kind;
    const follow = (list) => ({
      autoRefresh: false,
      debounceMs: 0,
      onChanged: () => this.changed.push(list),
    });
    const listChanged = Object.fromEntries(LISTS.map((list) => [list, follow(list)]));
    const versionNegotiation = { mode: kind.mode, probe: { timeoutMs: kind.probeTimeout } };
    const options = { capabilities, listChanged, versionNegotiation };
    const [Client, Transport] = kind.mode ? [Client2, Transport2] : [Client1, Transport1];
    this.client = new Client({ name: kind.clientName ?? "gangway-tests", version: "1.0.0" }, options);
    this.client.onerror = (error) => this.errors.push(error.message);
    this.transport = new Transport({ ...command, stderr: "ignore" });
    // Both SDKs keep a handler that was set before they connect, and call it first.
    this.transport.onmessage = (message) => this.received.push(structuredClone(message));
  }

  get modern() {
    return this.client.getProtocolEra?.() === "modern";
  }

  call(name, input = {}, options = {}) {
    const params = { name, arguments: input };
    const limited = { timeout: this.kind.timeout ?? 2 * DEADLINE_MS, ...options };
    return this.kind.mode
      ? this.client.callTool(params, limited)
      : this.client.callTool(params, undefined, limited);
  }

  /** The text of a call that must succeed. */
  async text(name, input, options) {
    const { isError, content } = await this.call(name, input, options);
    assert(!isError, `${name} failed: ${content[0]?.text}`);
    return content[0].text;
  }

  /** The names of the tools on all pages, sorted, without the child's `gangway_job`. */
  async toolNames() {
    const names = [];
    let cursor;
    do {
      const page = await this.client.listTools(cursor && { cursor });
      names.push(...page.tools.map(({ name }) => name));
      cursor = page.nextCursor;
    } while (cursor);
    return names.filter((name) => name !== "gangway_job").toSorted();
  }

  /** Answers the server's requests. `handle` gets the params, the id and the abort signal. */
  onRequest(method, handle) {
    if (this.kind.mode) {
      return this.client.setRequestHandler(method, ({ params }, { mcpReq }) =>
        handle(params, mcpReq.id, mcpReq.signal),
      );
    }
    const schema = ServerRequestSchema.options.find((s) => s.shape.method.value === method);
    this.client.setRequestHandler(schema, ({ params }, { requestId, signal }) =>
      handle(params, requestId, signal),
    );
  }

  /** The params of each notification read so far whose method is `notifications/<name>`. */
  notices(name) {
    const all = this.received.filter(({ method }) => method === `notifications/${name}`);
    return all.map(({ params }) => params);
  }

  /** Waits until the SDK reports that each of these lists changed. */
  async expectChanged(...lists) {
    await eventually(`${lists} changed`, () => lists.every((list) => this.changed.includes(list)));
    this.changed = [];
  }

  /** Asserts that the client still has its first child, and that its SDK has reported no error. */
  assertUndisturbed() {
    assert.deepEqual(this.errors, []);
    assert.equal(this.transport.pid, this.pid);
  }
}

/** Checks a failed call's text, and what it says of whether the call may have run. */
export function assertFailed(result, delivery, text) {
  assert.equal(result.isError, true);
  assert.match(result.content[0].text, text);
  assert.equal(result._meta["gangway/delivery"], delivery);
}
