// A client that writes its own lines, so that it can speak any revision and send bad input.

import assert from "node:assert/strict";

import { MODERN, assertValid } from "./schemas.mjs";

const INFO = { name: "gangway-tests", version: "1.0.0" };

export class RawClient {
  #requests = new Map();

  constructor(world, revision, command) {
    this.revision = revision;
    this.modern = revision === MODERN;
    this.capabilities = revision >= "2025-06-18" ? { elicitation: {} } : {};
    this.process = world.start(command);
  }

  write(message) {
    const line =
      typeof message === "string" ? message : JSON.stringify({ jsonrpc: "2.0", ...message });
    this.process.child.stdin.write(`${line}\n`);
  }

  /** Sends a request, and returns its id. */
  send(method, params = {}) {
    const id = this.#requests.size + 1;
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": this.revision,
      "io.modelcontextprotocol/clientInfo": INFO,
      "io.modelcontextprotocol/clientCapabilities": this.capabilities,
      ...params._meta,
    };
    const request = { id, method, params: this.modern ? { ...params, _meta } : params };
    this.#requests.set(id, request);
    this.write(request);
    return id;
  }

  reply(id) {
    return this.process.find(`request ${id} is answered`, (line) => line.id === id && !line.method);
  }

  request(method, params) {
    return this.reply(this.send(method, params));
  }

  async result(method, params) {
    const { result, error } = await this.request(method, params);
    assert(result, `${method} failed: ${error?.message}`);
    return result;
  }

  /** Waits for the app's or the child's first request or notification with this method. */
  expect(method) {
    return this.process.find(`${method} arrives`, (line) => line.method === method);
  }

  /** Sends a bad line, and returns the error that comes back. */
  provoke(line) {
    const before = this.process.lines.length;
    this.write(line);
    return this.process.find("an error arrives", ({ error }, at) => error && at >= before);
  }

  /** Sends the opening request of this client's revision, and returns the result. */
  async open() {
    if (this.modern) return this.result("server/discover");
    const { revision: protocolVersion, capabilities } = this;
    const result = await this.result("initialize", {
      protocolVersion,
      capabilities,
      clientInfo: INFO,
    });
    assert.equal(result.protocolVersion, this.revision);
    this.write({ method: "notifications/initialized" });
    return result;
  }

  /** Checks every message that the child has written so far against the revision's schemas. */
  assertAllValid() {
    for (const line of this.process.lines) {
      assertValid(this.revision, "Server", line, this.#requests.get(line.id));
    }
  }
}
