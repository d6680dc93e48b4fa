// The types that involve the app's own functions. The others are in generated.ts.

import type { GangwayError } from "./error.js";
import type * as data from "./generated.js";

export type {
  Approval,
  ApprovalInfo,
  Call,
  ClientChange,
  ClientInfo,
  ClientState,
  CloseOptions,
  ConnectionInfo,
  Denial,
  Events,
  GrantInfo,
  ManagedGrantOptions,
  OpenCall,
  Permission,
  SetupResult,
  SkillChange,
  Spawn,
  Status,
  Withdrawal,
} from "./generated.js";

type Awaitable<T> = T | PromiseLike<T>;

/** What is known of a tool call from its arrival on. */
export type CallInfo = Omit<data.OpenCall, "state">;

/** The rights and context of external clients. */
export type GrantOptions<Context = unknown> = Omit<
  data.ManagedGrantOptions<Context>,
  "detachAfterMs"
>;

/** A function that returns an external client's rights, or null to refuse the client. */
export type ChooseGrant<Context = unknown> = (
  client: data.ClientInfo,
) => Awaitable<GrantOptions<Context> | null>;

/** An `McpServer` or a `Server` of the official SDK, version 1 or 2. */
export interface Server {
  connect(transport: never): Promise<void>;
  close(): Promise<void>;
}

/** `serveStdio` from `@modelcontextprotocol/server/stdio`. */
export type ServeStdio = (factory: never, options: never) => unknown;

/** The options that are typed below, or are only for declared tools, which this package lacks. */
type NotPlain = "approve" | "externalGrant" | "version" | "instructions" | "queueTimeoutMs" | "questionTimeoutMs";

export interface BridgeOptions<Context = unknown> extends Omit<data.Settings<Context>, NotPlain> {
  /**
   * Makes the MCP server for a connection, and must return a new server each time. It is called at
   * the connection's first request. It is called again if the client first asks about the protocol
   * of 2026-07-28 or later and then uses an earlier one, or the other way round.
   */
  server: (connection: Connection<Context>) => Awaitable<Server>;
  /**
   * Asks the user to approve each call that may change something, in the `confirm` mode. With this
   * option, `confirm` becomes the default mode.
   */
  approve?:
    | ((request: ApprovalRequest<Context>) => Awaitable<data.Approval | data.Denial>)
    | undefined;
  /**
   * The rights and context of external clients, which are those that the app did not start. A
   * function here is called once for each client's name, and chooses that client's rights.
   */
  externalGrant?: GrantOptions<Context> | ChooseGrant<Context> | undefined;
  /** The SDK's `serveStdio`. Give it if the app's bundle holds its own copy of the 2.x SDK. */
  serveStdio?: ServeStdio | undefined;
  /** Called with each failure of the app's own callbacks. The default prints a process warning. */
  onError?: ((error: GangwayError) => void) | undefined;
}

/** One client's connection, as the `server` factory sees it. */
export interface Connection<Context = unknown> {
  readonly id: number;
  /** The `context` of the connection's grant, or null. */
  readonly context: Context | null;
  /** The connection's grant, as it was when the client connected. */
  readonly grant: data.GrantInfo<Context>;
  /** Aborts when the connection ends. */
  readonly signal: AbortSignal;
  /**
   * Returns the id that a running call has in events and in the history, or null if there is no
   * such call. `requestId` is the id that the SDK gives the tool for its request.
   */
  callId(requestId: string | number): number | null;
  /** Ends the connection. The client is told `why`, a clause such as "the window closed". */
  close(why?: string): void;
}

/** A call that waits for the app's decision. */
export interface ApprovalRequest<Context = unknown> extends data.Prompt<Context> {
  /**
   * Aborts when the app should close its prompt. The signal's reason is a `Withdrawal`, and also an
   * error named `AbortError`. An answer after that is ignored.
   */
  signal: AbortSignal;
}
