// Generated from the Rust source by .ci/generate; do not edit it.

/** The options of `install` and `uninstall`. */
export interface AllSetupOptions {
  /** The `gangway` binary to run. The default is the packaged one. */
  childBinary?: string | undefined;
  /**
   * The clients to set up, by names such as `cursor`. The default is every client that is found. An
   * empty list is an error.
   */
  clients?: readonly string[] | undefined;
  /** A config file to use in place of the client's own. */
  config?: string | undefined;
  /** Changes nothing, and shows in each client's `diff` what would change. */
  dryRun?: boolean | undefined;
  /**
   * The whole environment of the `gangway` binary, from which it finds the clients' configs. The
   * default is the app's environment.
   */
  env?: Record<string, string> | undefined;
  /**
   * Flags for the entry's `gangway connect` command, such as `["--launch", "--detach-after",
   * "30"]`.
   */
  flags?: readonly string[] | undefined;
  /** The Gangway home. Give it if the bridge has the option `home`. */
  home?: string | undefined;
  /**
   * The name of the app's entry in each config. The default is the app's name, and `uninstall` by
   * default removes every entry of the app.
   */
  name?: string | undefined;
  /** Removes the app's files from the Gangway home too. Close the bridge first. */
  purge?: boolean | undefined;
  /**
   * Updates only what is already installed: the copy of `gangway`, the saved tools, and the entries
   * and skills that exist. It adds no entry and no skill.
   */
  refresh?: boolean | undefined;
  /** Adds an Agent Skill too, by which an agent uses the app from its shell. */
  skill?: boolean | undefined;
  /**
   * For an app on another machine than the client, the command that runs `gangway` there, such as
   * `ssh -T desk .gangway/bin/gangway`.
   */
  via?: string | undefined;
}

/**
 * An approver's answer: run this call, always let this client run this tool, or refuse this call.
 */
export type Approval = "once" | "always" | "deny";

/** The options of a bridge. */
export interface Settings<Context = unknown> {
  /** The name that clients connect to: 1 to 64 of `a-z 0-9 . _ -`. */
  app: string;
  /**
   * How long a call waits for approval before it is denied. The default is 55 s, or ten minutes
   * once the call has become a job, which means that the client was told that it is still running.
   */
  approvalTimeoutMs?: number | undefined;
  /**
   * Asks the user to approve each call that may change something, in the `confirm` mode. With this
   * option, `confirm` becomes the default mode.
   */
  approve?: boolean | undefined;
  /**
   * The `gangway` binary through which the app's own agent connects. The default is the one that
   * comes with the package.
   */
  childBinary?: string | undefined;
  /**
   * Whether external clients, which are those that the app did not start, may connect from the
   * beginning. By default they may.
   */
  externalAccess?: boolean | undefined;
  /**
   * The rights and context of external clients. Or a function that is called once for each client's
   * name, and returns that client's rights and context, or refuses the client.
   */
  externalGrant?: ManagedGrantOptions<Context> | undefined;
  /** Switches external access off once no external client has used it for this long. */
  externalIdleTimeoutMs?: number | undefined;
  /**
   * A file that gets one line of JSON for each call, with its arguments and without its result.
   */
  historyFile?: string | undefined;
  /**
   * The folder in which apps and clients find each other. The default is `$GANGWAY_HOME`, or else
   * `~/.gangway`.
   */
  home?: string | undefined;
  /**
   * The name of this instance, for an app that can be open more than once. The default is
   * `default`. `auto` takes the first free name of `default`, `2`, `3` and so on.
   */
  instance?: string | undefined;
  /** Text that tells a model how to use the tools that the app has declared. */
  instructions?: string | undefined;
  /** The command by which `gangway connect --launch` starts this instance. */
  launch?: Launch | undefined;
  /**
   * The size limit of one message, in bytes. The default is about 10 MiB for messages to the app,
   * and 64 MiB for messages from it.
   */
  maxMessage?: number | undefined;
  /**
   * How long a declared tool's question waits for the client's answer. The default is ten minutes.
   */
  questionTimeoutMs?: number | undefined;
  /**
   * How long a call of a declared tool waits for the app to take it. After that the call is
   * refused, and never runs. The default is 30 s.
   */
  queueTimeoutMs?: number | undefined;
  /**
   * A file that keeps the user's decisions across restarts: whether external access is on, and each
   * external client's mode, revocation and answers of "always". Several instances may share the
   * file.
   */
  rightsFile?: string | undefined;
  /**
   * The name for the app in messages to the user and the model. The default is the value of `app`.
   */
  title?: string | undefined;
  /** The version that an app which declares its tools reports to clients. The default is "0". */
  version?: string | undefined;
  /**
   * The folders that this instance has open. A client that works in one of them connects to this
   * instance.
   */
  workspaces?: readonly string[] | undefined;
}

/** The options for closing a bridge. */
export interface CloseOptions {
  /**
   * How soon the app expects to be back, if it is restarting. External clients' calls wait that
   * long for the app, but for 50 s at most.
   */
  backInMs?: number | undefined;
}

/** An approver's answer that refuses the call, with a reason for the model to read. */
export interface Denial {
  deny: string;
}

/** A command and its arguments. */
export interface Launch {
  command: string;
  args?: readonly string[] | undefined;
}

/** The options of a grant, which say what a client may do. */
export interface ManagedGrantOptions<Context = unknown> {
  /**
   * Only tools that match one of these patterns are listed and run. A pattern may use the wildcards
   * `*` and `?`. A pattern that starts with `!` excludes the tools that it matches, whatever their
   * letter case and wherever it stands in the list. A list that has only exclusions allows every
   * other tool, and an empty list allows none.
   */
  allowTools?: readonly string[] | undefined;
  /**
   * Any JSON for the app's own use, such as the id of a chat. No client sees it. Each connection
   * gets a copy, in which keys may be in another order.
   */
  context?: Context | undefined;
  /**
   * The time after which a call becomes a job: the agent is told that the call is still running,
   * and gets the result later from the tool `gangway_job`. Set it below the agent's own time-out.
   * The default is 45 s, and 0 turns jobs off.
   */
  detachAfterMs?: number | undefined;
  /**
   * The permission mode. The default is `confirm` if the bridge has an approver, and otherwise
   * `auto`.
   */
  permission?: Permission | undefined;
}

/**
 * The permission mode of a grant, which says what its holder may do with tools. A tool counts as
 * read-only if the app lists it with `readOnlyHint: true`. Any other tool counts as a write, and
 * so does a tool that the app does not list.
 */
export type Permission = "observe" | "confirm" | "auto";

/** An answer of "always": this client may run this tool without a prompt. */
export interface ApprovalInfo {
  /** The tool's name. */
  tool: string;
  /** The client's name, which is empty if it gave none. */
  client: string;
}

/** A call that waits for the app's approval. */
export interface Prompt<Context = unknown> {
  /** The call's id, as in its events. */
  call: number;
  /** When the call arrived. It is in milliseconds since 1970. */
  since: number;
  /** The id of the connection that the call came on. */
  connection: number;
  /** The name and version that the client gives for itself. Nothing verifies them. */
  client: ClientInfo | null;
  /** The grant that the client holds. */
  grant: GrantInfo<Context>;
  /** The tool's name. */
  tool: string;
  /** The tool's title for people, if the app has given it one. */
  title: string | null;
  /** The tool's annotations as the app lists them, such as `destructiveHint`. */
  annotations: Record<string, unknown>;
  /**
   * The call's arguments, or an empty object if it has none. They have not been checked against the
   * tool's schema yet. A call whose arguments have more than 100,000 JSON values is refused without
   * a prompt.
   */
  arguments: unknown;
}

/** A finished tool call. */
export interface Call {
  /** The call's id, which is unique within the bridge. */
  call: number;
  /** When the call arrived. It is in milliseconds since 1970. */
  since: number;
  /** The id of the call's connection, or 0 if the client was turned away before it had one. */
  connection: number;
  /** The id of the grant under which the call was made. */
  grant: number;
  /** The name and version that the client gives for itself. */
  client: ClientInfo | null;
  /** The tool's name. */
  tool: string;
  /** Whether the bridge let the call run, and on what grounds. */
  decision: Decision;
  /** How the call ended. */
  outcome: Outcome;
  /** The time from the call's arrival to its end, including any wait for approval. */
  durationMs: number;
}

/** A tool call that has not ended. */
export interface OpenCall {
  /** The call's id, which is unique within the bridge. */
  call: number;
  /** When the call arrived. It is in milliseconds since 1970. */
  since: number;
  /** The id of the call's connection. */
  connection: number;
  /** The id of the grant under which the call was made. */
  grant: number;
  /** The name and version that the client gives for itself. */
  client: ClientInfo | null;
  /** The tool's name. */
  tool: string;
  /** Whether the call is waiting or running. */
  state: CallState;
}

/** Whether a call is waiting or running. */
export type CallState = "waiting" | "running";

/** What happened to one client's config. `state` is the state before the change. */
export interface ClientChange {
  /** The client's name, as the option `clients` takes it. */
  client: string;
  title: string;
  /** Whether the client was found on this computer. */
  detected: boolean;
  /** The path of the config file. There is none if the state is `unknown`. */
  config: string | null;
  /**
   * The state of the app's entry. `outdated` means that it has another path, home or flag than was
   * asked for, or a missing or older copy of `gangway`, which `install` mends. `foreign` means that
   * an entry of this name runs something else. `broken` means that the file cannot be read or
   * parsed. `unknown` means that Gangway does not edit this client's config, or a file of this
   * format.
   */
  state: "absent" | "installed" | "outdated" | "foreign" | "broken" | "unknown";
  /** What went wrong, with the file, the place in it, the cause and the remedy. */
  error: string | null;
  action: "none" | "add" | "update" | "remove";
  /** The path of the backup of the config's old content. */
  backup: string | null;
  /** In a dry run, the change as a unified diff. */
  diff: string | null;
  /** The text to paste, for a client whose file is YAML. */
  snippet?: string;
  /** What may keep the client from using the entry, one matter a line. */
  warning?: string;
}

/**
 * The name and version that an MCP client gives for itself. Nothing verifies them, so they tell
 * only honest clients apart.
 */
export interface ClientInfo {
  /** The client's name. */
  name: string;
  /** The client's version. */
  version: string;
}

/** The state of the app's entry in one client's config. */
export interface ClientState {
  /** The client's name, as the option `clients` takes it. */
  client: string;
  title: string;
  /** Whether the client was found on this computer. */
  detected: boolean;
  /** The path of the config file. There is none if the state is `unknown`. */
  config: string | null;
  /**
   * The state of the app's entry. `outdated` means that it has another path, home or flag than was
   * asked for, or a missing or older copy of `gangway`, which `install` mends. `foreign` means that
   * an entry of this name runs something else. `broken` means that the file cannot be read or
   * parsed. `unknown` means that Gangway does not edit this client's config, or a file of this
   * format.
   */
  state: "absent" | "installed" | "outdated" | "foreign" | "broken" | "unknown";
  /** What went wrong, with the file, the place in it, the cause and the remedy. */
  error: string | null;
  /** The text to paste, for a client whose file is YAML. */
  snippet?: string;
  /** What may keep the client from using the entry, one matter a line. */
  warning?: string;
}

/** A snapshot of a connection. */
export interface ConnectionInfo<Context = unknown> {
  /** The connection's id, which is unique within the bridge. */
  id: number;
  /** The grant under which the client connected. */
  grant: GrantInfo<Context>;
  /** The client, once it has given its name. */
  client: ClientInfo | null;
  /** When the client connected. It is in milliseconds since 1970. */
  since: number;
}

/** Whether the bridge let a call run, and on what grounds. */
export type Decision = "allowed" | "approved" | "refused" | "denied" | "timed_out" | "withdrawn";

/** Something that happened on the bridge. No event holds a token or a call's arguments. */
export interface Events<Context = unknown> {
  /** A client connected. It has not given its name yet. */
  connected: { event: "connected"; connection: ConnectionInfo<Context> };
  /** A client gave its name. */
  identified: { event: "identified"; connection: ConnectionInfo<Context> };
  /** A connection ended. */
  disconnected: { event: "disconnected"; connection: ConnectionInfo<Context>; reason: string };
  /** A tool call has ended, whether it ran or was kept from running. */
  call_finished: { event: "call_finished" } & Call;
  /** External access went on or off. */
  external_access: { event: "external_access"; on: boolean; lapsed: boolean };
  /**
   * The app fell more than 1,024 events behind, and the oldest events were dropped. Read the status
   * again to catch up.
   */
  lagged: { event: "lagged"; missed: number };
  /** The rights file or the history file cannot be used. The bridge keeps serving calls. */
  file_failed: { event: "file_failed"; message: string };
  /** A tool call arrived. */
  call_started: { event: "call_started" } & OpenCall;
}

export const EVENT_NAMES = ["connected", "identified", "disconnected", "call_finished", "external_access", "lagged", "file_failed", "call_started"];

/** A snapshot of a grant, without its token. */
export interface GrantInfo<Context = unknown> {
  /** The grant's id, which is unique within the bridge. */
  id: number;
  /**
   * Whether the grant is for the app's own agent (`managed`) or for clients that the app did not
   * start (`external`).
   */
  kind: "managed" | "external";
  /** The permission mode. */
  permission: Permission;
  /** The patterns of the grant's allow-list, if it has one. */
  allowTools: string[] | null;
  /** The value that the app attached to the grant as its context. */
  context: Context | null;
  /** The approver's answers of "always" that hold under this grant. */
  approvals: ApprovalInfo[];
  /** The name of the external client, if this is one client's own grant. */
  client?: string;
}

/** How a call ended. */
export type Outcome = "ok" | "error" | "input_required" | "cancelled" | "interrupted" | "not_run";

/** What `install` or `uninstall` has done. */
export interface SetupResult {
  /**
   * True if no client and no skill has an `error`. One client's failure does not stop the others.
   */
  ok: boolean;
  /**
   * The `command`, `args` and `env` of the app's entry, to paste into any other client's config.
   */
  entry: Spawn;
  clients: ClientChange[];
  /** Whether the app's tools are saved, so that clients can list them while it is closed. */
  catalog: boolean;
  /** Why the app's tools could not be listed through the command of `via`. */
  warning: string | null;
  /** The paths that `purge` removed. */
  purged: string[];
  /** The app's skills that were added, updated, removed or left alone. */
  skills: SkillChange[];
}

/** What happened to the app's skill in one folder. Several clients may read that folder. */
export interface SkillChange {
  /** The path of `SKILL.md`. */
  path: string;
  /** The selected clients that read skills from this folder. */
  clients: string[];
  /**
   * The skill's state before the change. `foreign` means that another skill has this name, and
   * `broken` that the file cannot be read.
   */
  state: "absent" | "installed" | "outdated" | "foreign" | "broken";
  action: "none" | "add" | "update" | "remove";
  /** Why the skill could not be changed, with the file, the cause and the remedy. */
  error: string | null;
  /** Why the skill was left as it is, such as that the user has edited it. */
  warning: string | null;
  /**
   * Text for the user: for each client whose sandbox blocks the skill's commands, the rule that
   * would allow them.
   */
  rules: string[];
}

/**
 * The command, arguments and environment by which the app's own agent connects, in the form that
 * MCP clients take for a stdio server. `env` holds the grant's secret token. The token is hidden
 * when the value is printed, but not when the value is turned into JSON.
 */
export interface Spawn {
  /** The `gangway` binary. */
  command: string;
  /** The arguments for the binary. */
  args: string[];
  /** The variables to add to the binary's environment. */
  env: Record<string, string>;
}

/**
 * A snapshot of the bridge's grants, connections and calls, as a settings screen would show them.
 */
export interface Status<Context = unknown> {
  /** The external grant, while external access is on. */
  external: GrantInfo<Context> | null;
  /**
   * Each external client's own grant, oldest first. This is empty unless the app chooses a grant
   * for each client by its name.
   */
  externalClients: GrantInfo<Context>[];
  /** The names of the external clients whose own grant was revoked, and that stay refused. */
  revokedClients: string[];
  /** The grants that the app has made for its own agents, oldest first. */
  grants: GrantInfo<Context>[];
  /** The open connections, oldest first. */
  connections: ConnectionInfo<Context>[];
  /** The calls that wait or run, oldest first. */
  calls: OpenCall[];
  /** Why the rights file cannot be read or saved, if it cannot. */
  rightsError?: string;
}

/**
 * Why an approval prompt no longer needs an answer. `why` is a word for programs, and `message`
 * is a clause for people.
 */
export interface Withdrawal {
  /** Why a request for approval was withdrawn before the approver answered. */
  why: "timed_out" | "cancelled" | "stopped" | "disconnected" | "revoked" | "closed" | "failed" | "workspace_closed";
  message: string;
}

export const OPTION_NAMES = [
  "allowTools",
  "app",
  "approvalTimeoutMs",
  "approve",
  "args",
  "backInMs",
  "childBinary",
  "clients",
  "command",
  "config",
  "context",
  "deny",
  "detachAfterMs",
  "dryRun",
  "env",
  "externalAccess",
  "externalGrant",
  "externalIdleTimeoutMs",
  "flags",
  "historyFile",
  "home",
  "instance",
  "instructions",
  "launch",
  "maxMessage",
  "name",
  "permission",
  "purge",
  "questionTimeoutMs",
  "queueTimeoutMs",
  "refresh",
  "rightsFile",
  "skill",
  "title",
  "version",
  "via",
  "workspaces",
];
