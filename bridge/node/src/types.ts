// The options that an app gives, and the data that it gets back.

import type { GangwayError } from "./error.js";

/** What a grant lets its holder do with tools that lack `readOnlyHint: true`. */
export type Permission = "observe" | "confirm" | "auto";

/** Run this call, run this tool from now on for this client, or refuse this call. */
export type Approval = "once" | "always" | "deny";

/** Refuse this call, with a reason for the model to read. */
export interface Denial {
  deny: string;
}

/** The `reason` of an approval's signal. It is also an error named `AbortError`. */
export interface Withdrawal {
  why:
    | "timed_out"
    | "cancelled"
    | "stopped"
    | "workspace_closed"
    | "disconnected"
    | "revoked"
    | "closed"
    | "failed";
  message: string;
}

/** Gives an external client its rights, or refuses it with null. */
export type ChooseGrant<Context = unknown> = (
  client: ClientInfo,
) => GrantOptions<Context> | null | PromiseLike<GrantOptions<Context> | null>;

/** An `McpServer` or a `Server` of the official SDK, version 1 or 2. */
export interface Server {
  connect(transport: never): Promise<void>;
  close(): Promise<void>;
}

/** `serveStdio` from `@modelcontextprotocol/server/stdio`. */
export type ServeStdio = (factory: never, options: never) => unknown;

export interface BridgeOptions<Context = unknown> {
  /** The name that clients connect to: 1 to 64 of `a-z 0-9 . _ -`. */
  app: string;
  /**
   * Makes a new server each time. It is called at a connection's first request, and again if the
   * client asks about one era of MCP and then opens the other.
   */
  server: (connection: Connection<Context>) => Server | PromiseLike<Server>;
  /** What messages call the app. The default is `app`. */
  title?: string | undefined;
  /** Decides on writes in the `confirm` mode, and makes that mode the default. */
  approve?:
    | ((request: ApprovalRequest<Context>) => Approval | Denial | PromiseLike<Approval | Denial>)
    | undefined;
  /**
   * How long a call waits for approval before it is denied. The default is 55,000, or ten minutes
   * once the call has become a job.
   */
  approvalTimeoutMs?: number | undefined;
  /** Whether external access starts switched on, as it does by default. */
  externalAccess?: boolean | undefined;
  /** The rights and context of external clients, or a function that is asked once for each name. */
  externalGrant?: GrantOptions<Context> | ChooseGrant<Context> | undefined;
  /** Switches external access off once no external client has used it for this long. */
  externalIdleTimeoutMs?: number | undefined;
  /** Names this instance, for an app that can be open more than once. The default is `default`. */
  instance?: string | undefined;
  /** The folders that this instance has open. A client that starts inside one chooses it. */
  workspaces?: readonly string[] | undefined;
  /** The command by which `gangway connect --launch` starts this instance. */
  launch?: { command: string; args?: readonly string[] | undefined } | undefined;
  /** The size limit of one message, in bytes. The default is 10 MiB less 128 KiB. */
  maxMessage?: number | undefined;
  /** The Gangway home, in place of `$GANGWAY_HOME` or `~/.gangway`. */
  home?: string | undefined;
  /** The `gangway` binary that managed children run. The default is the packaged one. */
  childBinary?: string | undefined;
  /** The SDK's own function, for an app whose bundle holds its own copy of the 2.x SDK. */
  serveStdio?: ServeStdio | undefined;
  /** Hears of each failure of the app's own code. The default prints a process warning. */
  onError?: ((error: GangwayError) => void) | undefined;
}

export interface GrantOptions<Context = unknown> {
  /** The default is `confirm` if the bridge has an approver, else `auto`. */
  permission?: Permission | undefined;
  /**
   * Only tools that match one of these patterns (`*`, `?`) are listed and run. A pattern that starts
   * with `!` excludes the tools that it matches, in upper or lower case, wherever it stands in the
   * list. A list that has only exclusions allows every other tool, and an empty list allows none.
   */
  allowTools?: readonly string[] | undefined;
  /**
   * Any JSON, which never leaves the app. Each connection gets a copy, in which keys may be in
   * another order and half of a surrogate pair is U+FFFD.
   */
  context?: Context | undefined;
}

export interface ManagedGrantOptions<Context = unknown> extends GrantOptions<Context> {
  /**
   * A call that takes longer is answered as "still running", and the agent gets its result from the
   * tool `gangway_job`. Set it below the agent's own time-out. The default is 45,000, and 0 turns
   * jobs off.
   */
  detachAfterMs?: number | undefined;
}

export interface CloseOptions {
  /** The app is restarting. External clients' calls wait this long for it, and 50 s at most. */
  backInMs?: number | undefined;
}

/** One client's connection, as the `server` factory sees it. */
export interface Connection<Context = unknown> {
  readonly id: number;
  /** The context of its grant, or null. */
  readonly context: Context | null;
  /** Its grant, as that was when it connected. */
  readonly grant: GrantInfo<Context>;
  /** Aborts when the connection ends. */
  readonly signal: AbortSignal;
  /** Ends the connection. The client is told `why`, a clause such as "the window closed". */
  close(why?: string): void;
}

/** A call that waits for the app's decision. */
export interface ApprovalRequest<Context = unknown> {
  /** The call's id, as in its events. */
  call: number;
  /** When the call arrived, in milliseconds since 1970. */
  since: number;
  /** The id of the connection that the call came on. */
  connection: number;
  client: ClientInfo | null;
  grant: GrantInfo<Context>;
  tool: string;
  /** The call's arguments, which the tool's schema has not checked yet. */
  arguments: unknown;
  /** Aborts when the prompt should close, with a `Withdrawal`. A later answer runs nothing. */
  signal: AbortSignal;
}

/** What a client says of itself. Nothing verifies it, so it tells only honest clients apart. */
export interface ClientInfo {
  name: string;
  version: string;
}

/** A grant at one moment, without its token. */
export interface GrantInfo<Context = unknown> {
  id: number;
  kind: "managed" | "external";
  permission: Permission;
  allowTools: string[] | null;
  context: Context | null;
  /** The name of the external client whose own grant it is. */
  client?: string;
}

/** A connection at one moment. */
export interface ConnectionInfo<Context = unknown> {
  id: number;
  grant: GrantInfo<Context>;
  /** Null until the client has given its name. */
  client: ClientInfo | null;
  /** When it was made, in milliseconds since 1970. */
  since: number;
}

/** The bridge at one moment, for a settings screen. */
export interface Status<Context = unknown> {
  /** The external grant, while external access is on. */
  external: GrantInfo<Context> | null;
  /** The grant of each external client, oldest first, where `externalGrant` is a function. */
  externalClients: GrantInfo<Context>[];
  /** The names of the external clients whose own grant was revoked, and that stay refused. */
  revokedClients: string[];
  /** The grants for managed children, oldest first. */
  grants: GrantInfo<Context>[];
  /** Who is connected, oldest first. */
  connections: ConnectionInfo<Context>[];
  /** The calls that wait or run, oldest first. */
  calls: OpenCall[];
}

/** A managed child, in the form that MCP clients take for a stdio server. */
export interface Spawn {
  command: string;
  args: string[];
  /** It holds the grant's token, which `console.log` hides and `JSON.stringify` does not. */
  env: Record<string, string>;
}

/** What is known of a tool call from its arrival on. */
export interface CallInfo {
  /** Unique within the bridge. */
  call: number;
  /** When it arrived, in milliseconds since 1970. */
  since: number;
  /** The id of its connection. */
  connection: number;
  /** The id of its grant. */
  grant: number;
  client: ClientInfo | null;
  tool: string;
}

/** A tool call that has not ended. It waits while the gate holds it, as for an approval. */
export interface OpenCall extends CallInfo {
  state: "waiting" | "running";
}

/** A tool call that ran, or was kept from running. */
export interface Call extends CallInfo {
  decision: "allowed" | "approved" | "refused" | "denied" | "timed_out" | "withdrawn";
  outcome: "ok" | "error" | "input_required" | "cancelled" | "interrupted" | "not_run";
  /** From its arrival to its end, with any wait for approval. */
  durationMs: number;
}

/** The events by name. None holds a token or a call's arguments. */
export interface Events<Context = unknown> {
  connected: { event: "connected"; connection: ConnectionInfo<Context> };
  identified: { event: "identified"; connection: ConnectionInfo<Context> };
  disconnected: { event: "disconnected"; connection: ConnectionInfo<Context>; reason: string };
  call_started: { event: "call_started" } & OpenCall;
  call_finished: { event: "call_finished" } & Call;
  external_access: { event: "external_access"; on: boolean; lapsed: boolean };
  /** The event loop fell behind, and the oldest events were dropped. Read `status()` again. */
  lagged: { event: "lagged"; missed: number };
}
