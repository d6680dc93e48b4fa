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

/** Gives an external client its rights, or refuses it with null. */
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

/** These are typed below, or are only for declared tools, which this package does not have. */
type NotPlain = "approve" | "externalGrant" | "version" | "instructions" | "queueTimeoutMs" | "questionTimeoutMs";

export interface BridgeOptions<Context = unknown> extends Omit<data.Settings<Context>, NotPlain> {
  /**
   * Makes a new server each time. It is called at a connection's first request, and again if the
   * client asks about one era of MCP and then opens the other.
   */
  server: (connection: Connection<Context>) => Awaitable<Server>;
  /** Decides on writes in the `confirm` mode, and makes that mode the default. */
  approve?:
    | ((request: ApprovalRequest<Context>) => Awaitable<data.Approval | data.Denial>)
    | undefined;
  /** The rights and context of external clients, or a function that is asked once for each name. */
  externalGrant?: GrantOptions<Context> | ChooseGrant<Context> | undefined;
  /** The SDK's own function, for an app whose bundle holds its own copy of the 2.x SDK. */
  serveStdio?: ServeStdio | undefined;
  /** Hears of each failure of the app's own code. The default prints a process warning. */
  onError?: ((error: GangwayError) => void) | undefined;
}

/** One client's connection, as the `server` factory sees it. */
export interface Connection<Context = unknown> {
  readonly id: number;
  /** The context of its grant, or null. */
  readonly context: Context | null;
  /** Its grant, as that was when it connected. */
  readonly grant: data.GrantInfo<Context>;
  /** Aborts when the connection ends. */
  readonly signal: AbortSignal;
  /** The id that a running call has in events and in the history, by the SDK's id of its request. */
  callId(requestId: string | number): number | null;
  /** Ends the connection. The client is told `why`, a clause such as "the window closed". */
  close(why?: string): void;
}

/** A call that waits for the app's decision. */
export interface ApprovalRequest<Context = unknown> extends data.Prompt<Context> {
  /**
   * Aborts when the prompt should close. Its reason is a `Withdrawal`, and also an error named
   * `AbortError`. A later answer runs nothing.
   */
  signal: AbortSignal;
}
