// Serves one connection with a server from the app's factory.

import { setImmediate as turn } from "node:timers/promises";

import { isObject } from "./check.js";
import { type Report, describe } from "./error.js";
import { Link } from "./link.js";
import { type Message, isRequest, isToken, sdkFault } from "./message.js";
import type { Host } from "./native.js";
import { type Transport, checkCalls, claim, serve } from "./sdk.js";
import type { BridgeOptions, Connection, ConnectionInfo, Server } from "./types.js";

const SERVER_ENDED = "the app's MCP server ended";

export class Session<Context> {
  readonly link: Link;
  readonly #options: BridgeOptions<Context>;
  readonly #report: Report;
  readonly #connection: Connection<Context>;
  readonly #ended = new AbortController();
  /** The transport, once a server listens on it. */
  #transport: Transport | undefined;
  readonly #host: Host;
  /** The lines that wait while a server is made. The addon sends only a few ahead of `consumed`. */
  #waiting: string[] | undefined;
  /** Whether the server checks each call just before its tool. */
  #checksCalls = false;

  constructor(
    host: Host,
    { id, grant }: ConnectionInfo<Context>,
    options: BridgeOptions<Context>,
    report: Report,
  ) {
    this.link = new Link(host, id);
    this.#host = host;
    this.#options = options;
    this.#report = report;
    const close = (why = SERVER_ENDED): void => this.#close(String(why));
    const callId = (request: unknown) => host.callNumber(id, JSON.stringify(request));
    const { signal } = this.#ended;
    this.#connection = { id, grant, context: grant.context, signal, callId, close };
  }

  onEnded(): void {
    if (this.#ended.signal.aborted) return;
    this.link.onEnded();
    this.#ended.abort();
    this.#closeServer();
  }

  onLines(text: string): void {
    for (const line of text.split("\n").slice(0, -1)) {
      if (this.#waiting) this.#waiting.push(line);
      else this.#receive(line);
    }
  }

  /**
   * Handles one line. `hasWaited` says that the app's code may have run since the addon checked the
   * line.
   */
  #receive(line: string, hasWaited = false): void {
    if (this.#ended.signal.aborted) return;
    try {
      if (this.#dispatch(line, hasWaited)) this.#host.consumed(this.#connection.id);
    } catch (cause) {
      this.#report("GANGWAY_SERVER_FAILED", "the server failed on a message", cause);
      this.#close(`the app's MCP server failed: ${describe(cause)}`);
    }
  }

  /**
   * Gives a line to the server, or fails it. Returns false if the line has to wait for a server.
   */
  #dispatch(line: string, hasWaited: boolean): boolean {
    const message = JSON.parse(line) as Message;
    const isCall = message.method === "tools/call";
    const fault = isRequest(message) ? sdkFault(message) : undefined;
    if (isRequest(message) && !isToken(message.id)) {
      // The child replaces such an id, so only another peer sends one. No answer could name the id,
      // so the only way to fail the request is to end the connection.
      this.#close("a request's id is not a string or an integer");
    } else if (fault !== undefined) {
      void this.link.fail(line, "invalid_params", fault);
    } else if (isRequest(message) && this.#transport === undefined) {
      void this.#start(line);
      return false;
    } else if (!hasWaited || this.#checksCalls || !isCall || this.#mayBegin(message.id)) {
      this.#transport?.onmessage?.(message);
    }
    return true;
  }

  #mayBegin(id: unknown): boolean {
    return this.#host.mayBegin(this.#connection.id, JSON.stringify(id));
  }

  /**
   * Makes a server, and gives it `line` and the lines that wait. If the factory fails, only this
   * request fails, and the next one tries the factory again.
   */
  async #start(line: string): Promise<void> {
    const waiting = (this.#waiting = [...(this.#waiting ?? [])]);
    const transport: Transport = {
      start: async () => {},
      send: (message) => this.#send(message),
      close: async () => this.#close(SERVER_ENDED),
    };
    try {
      await serve(transport, () => this.#make(), this.#options.serveStdio);
      this.#transport = transport;
      if (this.#ended.signal.aborted) return this.#closeServer();
      this.#receive(line, true);
    } catch (cause) {
      this.#report("GANGWAY_SERVER_FAILED", "cannot start a server", cause);
      void this.link.fail(line, "no_server", describe(cause));
      this.#host.consumed(this.#connection.id);
    }
    // Each line gets a turn of its own, so that a tool can withdraw the right of the next call. If
    // one of them has to start a server again, that start takes over the rest.
    while (waiting.length > 0) {
      await turn();
      this.#receive(waiting.shift() as string, true);
      if (this.#waiting !== waiting) return;
    }
    this.#waiting = undefined;
  }

  async #make(): Promise<Server> {
    try {
      const server = claim(await this.#options.server(this.#connection));
      this.#checksCalls = checkCalls(server, (id) => this.#mayBegin(id));
      return server;
    } catch (cause) {
      // When the SDK itself calls the factory, it answers the request with the error and does not
      // report the failure, so it is reported here.
      if (this.#transport) this.#report("GANGWAY_SERVER_FAILED", "cannot start a server", cause);
      throw cause;
    }
  }

  #send(message: Message): Promise<void> {
    const isReply = message.method === undefined && message.id !== undefined;
    try {
      if (isReply && !isObject(message.result ?? message.error)) {
        throw new TypeError("the handler returned no object");
      }
      return this.link.send(message);
    } catch (cause) {
      if (!isReply) return Promise.reject(cause);
      // The SDK would log this, and leave the request unanswered.
      this.#report("GANGWAY_SERVER_FAILED", "a reply cannot be sent", cause);
      return this.link.fail(JSON.stringify(message.id), "bad_reply", describe(cause));
    }
  }

  #close(why: string): void {
    this.link.end(why);
    this.onEnded();
  }

  #closeServer(): void {
    try {
      this.#transport?.onclose?.();
    } catch (cause) {
      this.#report("GANGWAY_SERVER_FAILED", "the server failed as it closed", cause);
    }
  }
}
