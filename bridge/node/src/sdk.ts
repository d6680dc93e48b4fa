// Connects a server of either SDK version to a transport.

import type { Message } from "./message.js";
import { find, isLoaded, load } from "./platform.js";
import type { ServeStdio, Server } from "./types.js";

/** What both SDK versions ask of a transport. */
export interface Transport {
  start(): Promise<void>;
  send(message: Message): Promise<void>;
  close(): Promise<void>;
  onmessage?: (message: Message) => void;
  onclose?: () => void;
}

interface Sdk {
  McpServer: abstract new () => unknown;
  Server: abstract new () => unknown;
}

/** What a handler gets beside its request, in version 2 and in version 1. */
interface Context {
  mcpReq?: { id: unknown };
  requestId?: unknown;
}

/** The private members of the SDK's servers that `checkCalls` wraps, in both versions. */
interface Insides {
  server?: Insides;
  executeToolHandler?: (tool: unknown, args: unknown, it: Context, ...rest: unknown[]) => unknown;
  _requestHandlers?: Map<string, (request: unknown, context: Context) => unknown>;
}

const SDK = "@modelcontextprotocol/server";
const STDIO = "@modelcontextprotocol/server/stdio";

/**
 * The servers that have been given a transport. An SDK server that is given a second transport
 * drops the calls of the first.
 */
const used = new WeakSet<object>();

/**
 * Serves a transport. Version 2 goes through `serveStdio`, which picks the protocol era, and calls
 * `make` again if the client asks about one era and then opens the other.
 */
export async function serve(
  transport: Transport,
  make: () => Promise<Server>,
  given: ServeStdio | undefined,
): Promise<void> {
  let unused: Server | undefined = await make();
  const serveStdio = given ?? (await findServeStdio(unused));
  if (serveStdio === undefined) return unused.connect(transport as never);
  const factory = (): Server | Promise<Server> => {
    const server = unused ?? make();
    unused = undefined;
    return server;
  };
  serveStdio(factory as never, { transport } as never);
}

/** Returns what the app's factory returned, if that can serve a new connection. */
export function claim(product: unknown): Server {
  const server = product as Partial<Server> | null | undefined;
  if (typeof server?.connect !== "function" || typeof server.close !== "function") {
    throw new TypeError("the server factory must return an McpServer or a Server");
  }
  if (used.has(server)) {
    throw new TypeError("the server factory must build a new server each time it is called");
  }
  used.add(server);
  return server as Server;
}

/**
 * Makes a server call `mayBegin` with the request's id just before each tool runs. That is needed
 * because the SDK may wait between a call's line and its tool, as for a schema with an async check.
 * Returns false for a server of neither SDK version, which has no place for the check.
 */
export function checkCalls(server: Server, mayBegin: (id: unknown) => boolean): boolean {
  const check = (context: Context): void => {
    // The client gets the bridge's answer in place of this one.
    if (!mayBegin(context.mcpReq?.id ?? context.requestId)) throw new Error("withdrawn");
  };
  const insides = server as Insides;
  const execute = insides.executeToolHandler?.bind(server);
  if (execute) {
    insides.executeToolHandler = async (tool, args, context, ...rest) => {
      check(context);
      return execute(tool, args, context, ...rest);
    };
  }
  // oxlint-disable-next-line no-underscore-dangle
  const handlers = (insides.server ?? insides)._requestHandlers;
  if (!(handlers instanceof Map)) return execute !== undefined;
  const lookUp = handlers.get.bind(handlers);
  handlers.get = (method) => {
    const handler = lookUp(method);
    if (handler === undefined) return undefined;
    return async (request, context) => {
      if (method === "tools/call" && !execute) check(context);
      try {
        return await handler(request, context);
      } catch (cause) {
        // The SDKs would send no answer for a throw of null or undefined.
        throw cause ?? new Error(`the handler threw ${cause}`);
      }
    };
  };
  return true;
}

/**
 * Finds the `serveStdio` of the 2.x SDK that made this server. The SDK's CommonJS and ES builds do
 * not know each other's classes, so it has to come from the build that the app uses.
 */
async function findServeStdio(server: Server): Promise<ServeStdio | undefined> {
  const path = find(SDK);
  if (path === undefined) return undefined;
  const made = (sdk: Sdk): boolean =>
    server instanceof sdk.McpServer || server instanceof sdk.Server;
  if (isLoaded(path) && made(load(SDK) as Sdk)) {
    return (load(STDIO) as { serveStdio: ServeStdio }).serveStdio;
  }
  if (made((await import(SDK)) as Sdk)) {
    return ((await import(STDIO)) as { serveStdio: ServeStdio }).serveStdio;
  }
  return undefined;
}
