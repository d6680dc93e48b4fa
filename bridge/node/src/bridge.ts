// The app's handle on a running bridge.

import * as check from "./check.js";
import { type ErrorCode, GangwayError, type Report, reporter } from "./error.js";
import { closeAtExit, forget } from "./exit.js";
import { type Grant, GrantHandle, type ManagedGrant, ManagedGrantHandle } from "./grant.js";
import { Listeners } from "./listeners.js";
import { type Host, type Notify, addon, translate } from "./native.js";
import { encode, nativeDefaults, own } from "./options.js";
import { Prompts } from "./prompts.js";
import { Session } from "./session.js";
import type {
  BridgeOptions,
  ChooseGrant,
  ClientInfo,
  CloseOptions,
  Events,
  ManagedGrantOptions,
  Status,
} from "./types.js";

/** A running bridge. Like a listening server, it keeps the process alive until it is closed. */
export interface Bridge<Context = unknown> {
  /** The loopback port on which the bridge listens. */
  readonly port: number;
  /**
   * The name of this instance. If you asked for `auto`, this is the name that the bridge picked.
   */
  readonly instance: string;
  /**
   * The path of the discovery record, the file by which external clients find this instance. The
   * file exists only while external access is on.
   */
  readonly discoveryPath: string;
  /**
   * Makes a grant for the app's own agent. Give the agent the grant's `spawn` as its MCP server.
   *
   * An agent with a shell could get around a restricted grant by connecting as an external client.
   * So a restricted grant puts external clients into the `observe` mode, unless the bridge has the
   * option `approve`, `externalAccess` or `externalGrant`.
   */
  grant(options?: ManagedGrantOptions<Context>): ManagedGrant<Context>;
  /**
   * Returns the grant of external clients, or null while external access is off. With a client's
   * name, it returns that client's own grant, or null if the client has none.
   */
  externalGrant(client?: string): Grant<Context> | null;
  /**
   * Forgets what was decided about the external client with this name, so that the `externalGrant`
   * function is asked again. Use this to let a client back in after its grant was revoked.
   */
  forgetClient(name: string): void;
  /**
   * Replaces the list of folders that the app has open. A client's calls are refused while the
   * folder that it works in is not open.
   */
  setWorkspaces(folders: readonly string[]): void;
  /**
   * Cancels all calls of a grant, which you give as an object or by its id. A call that is still
   * waiting never runs.
   */
  cancelCalls(grant: { id: number } | number): void;
  /**
   * Switches external access on or off. Switching it off removes the discovery record and closes
   * the connections of external clients. They reconnect by themselves once it is on again.
   */
  setExternalAccess(on: boolean): void;
  /**
   * Marks the app as busy, with a reason such as "a dialog is open". Pass null when the app can
   * take calls again. While the app is busy, a new call waits for up to 3 s, and is then refused
   * with that reason.
   */
  setBusy(reason: string | null): void;
  /**
   * Returns who is connected, under which grant and since when, and which calls are waiting or
   * running. The status is empty after `close`.
   */
  status(): Status<Context>;
  on<Name extends keyof Events>(
    name: Name,
    listener: (event: Events<Context>[Name]) => unknown,
  ): this;
  off<Name extends keyof Events>(
    name: Name,
    listener: (event: Events<Context>[Name]) => unknown,
  ): this;
  /**
   * Closes the bridge. This removes the discovery record, tells each client that the app is
   * closing, and delivers the replies that are finished.
   */
  close(options?: CloseOptions): Promise<void>;
}

/**
 * Starts a bridge, so that MCP clients can reach the app. The bridge listens on a loopback port,
 * and publishes the discovery record, the file by which clients find it. If another bridge has the
 * same app and instance name, this waits a few seconds for that bridge to close.
 */
export function createBridge<Context = unknown>(
  options: BridgeOptions<Context>,
): Promise<Bridge<Context>> {
  return new Promise((resolve, reject) => {
    const bridge: Bridge<Context> = new BridgeHandle(options, (error) =>
      error ? reject(error) : resolve(bridge),
    );
  });
}

/**
 * Checks the app's functions, and returns the options as JSON for the addon. In that JSON, `true`
 * stands for a function given as `approve` or `externalGrant`.
 */
function settingsOf<Context>(options: BridgeOptions<Context>): string {
  if (!check.isObject(options)) throw check.invalid("options must be an object");
  const { server, approve, serveStdio, onError, ...plain } = own(options, "options");
  check.callback(server, "options.server");
  for (const [name, given] of Object.entries({ approve, serveStdio, onError })) {
    if (given !== undefined) check.callback(given, `options.${name}`);
  }
  const rights: unknown = plain.externalGrant;
  const externalGrant = typeof rights === "function" || (rights === true ? null : rights);
  return encode({ ...plain, approve: approve !== undefined, externalGrant }, nativeDefaults());
}

class BridgeHandle<Context> implements Bridge<Context> {
  port = 0;
  instance = "";
  discoveryPath = "";
  readonly #options: BridgeOptions<Context>;
  readonly #started: (error?: GangwayError) => void;
  readonly #report: Report;
  readonly #host: Host;
  readonly #listeners: Listeners;
  readonly #prompts: Prompts<Context>;
  readonly #sessions = new Map<number, Session<Context>>();
  /**
   * True until the app has had a turn to add its listeners. Until then, every event is reported.
   */
  #isStarting = true;
  #markClosed = (): void => {};
  readonly #closed = new Promise<void>((resolve) => (this.#markClosed = resolve));

  constructor(options: BridgeOptions<Context>, started: (error?: GangwayError) => void) {
    const settings = settingsOf(options);
    this.#options = { ...options };
    this.#started = started;
    this.#report = reporter(this.#options.onError);
    const notify: Notify = (notice, id, text) => this.#onNotice(notice, id, text);
    const logLevel = process.env.GANGWAY_LOG ?? "";
    this.#host = translate(() => new (addon().Host)(settings, logLevel, notify));
    this.#listeners = new Listeners(this.#report);
    this.#prompts = new Prompts(this.#host, options.approve, this.#report);
    closeAtExit(this.#host);
  }

  grant(options: ManagedGrantOptions<Context> = {}): ManagedGrant<Context> {
    const json = encode(options);
    return new ManagedGrantHandle(this.#host, JSON.parse(translate(() => this.#host.grant(json))));
  }

  externalGrant(client?: string): Grant<Context> | null {
    const info = JSON.parse(this.#host.externalGrant(typeof client === "string" ? client : null));
    return info && new GrantHandle(this.#host, info);
  }

  forgetClient(name: string): void {
    check.text(name, "the argument of forgetClient");
    translate(() => this.#host.forgetClient(name));
  }

  setWorkspaces(folders: readonly string[]): void {
    const json = encode(folders);
    translate(() => this.#host.setWorkspaces(json));
  }

  cancelCalls(grant: { id: number } | number): void {
    const id = typeof grant === "number" ? grant : grant?.id;
    check.id(id, "the argument of cancelCalls");
    this.#host.cancelCalls(id);
  }

  setExternalAccess(on: boolean): void {
    check.flag(on, "the argument of setExternalAccess");
    translate(() => this.#host.setExternalAccess(on));
  }

  setBusy(reason: string | null): void {
    check.textOrNull(reason, "the argument of setBusy");
    this.#host.setBusy(reason);
  }

  status(): Status<Context> {
    return JSON.parse(this.#host.status());
  }

  on(name: keyof Events, listener: (event: never) => unknown): this {
    this.#listeners.add(name, listener);
    this.#reportWantedCalls();
    return this;
  }

  off(name: keyof Events, listener: (event: never) => unknown): this {
    this.#listeners.remove(name, listener);
    this.#reportWantedCalls();
    return this;
  }

  close(options?: CloseOptions): Promise<void> {
    // Apps use `close` as an event listener, so it has to ignore whatever else an event passes.
    const json = encode({ backInMs: options?.backInMs });
    translate(() => this.#host.close(json));
    return this.#closed;
  }

  #reportWantedCalls(): void {
    if (this.#isStarting) return;
    const listeners = this.#listeners;
    this.#host.reportCalls(listeners.has("call_started"), listeners.has("call_finished"));
  }

  async #admit(question: number, client: ClientInfo): Promise<void> {
    try {
      const options = await (this.#options.externalGrant as ChooseGrant<Context>)(client);
      const json = options === null ? null : encode(options);
      translate(() => this.#host.admit(question, json));
    } catch (cause) {
      this.#host.admit(question, null);
      this.#report("GANGWAY_GRANT_FAILED", `externalGrant failed on "${client.name}"`, cause);
    }
  }

  #onNotice(notice: string, id: number, text: string): void {
    switch (notice) {
      case "lines":
        return this.#sessions.get(id)?.onLines(text);
      case "written":
        return this.#sessions.get(id)?.link.onWritten();
      case "opened": {
        const session = new Session(this.#host, JSON.parse(text), this.#options, this.#report);
        return void this.#sessions.set(id, session);
      }
      case "client":
        return void this.#admit(id, JSON.parse(text));
      case "ended":
        this.#sessions.get(id)?.onEnded();
        this.#sessions.delete(id);
        return;
      case "events":
        for (const event of JSON.parse(text)) this.#listeners.emit(event);
        return;
      case "ask":
        return void this.#prompts.ask(id, JSON.parse(text));
      case "withdraw":
        return this.#prompts.withdraw(id, JSON.parse(text));
      case "ready":
        Object.assign(this, JSON.parse(text));
        setImmediate(() => {
          this.#isStarting = false;
          this.#reportWantedCalls();
        });
        return this.#started();
      case "closed":
        forget(this.#host);
        if (this.port === 0)
          this.#started(new GangwayError("GANGWAY_FAILED", "the bridge did not start"));
        return this.#markClosed();
      default:
        return this.#started(new GangwayError(notice as ErrorCode, text));
    }
  }
}
