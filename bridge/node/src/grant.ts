// Grants: a token, and what its holder may do.

import { inspect } from "node:util";

import { type Host, translate } from "./native.js";
import { encode } from "./options.js";
import type { GrantInfo, Permission, Spawn } from "./types.js";

/**
 * A secret token together with what its holder may do. A grant lasts until it is revoked or the
 * bridge closes.
 */
export interface Grant<Context = unknown> {
  readonly id: number;
  /** Whether the grant has ended. */
  readonly revoked: boolean;
  /** Returns the grant's current state, or its last known state if it has ended. */
  info(): GrantInfo<Context>;
  /** Changes the permission mode. The new mode applies to every call that has not begun. */
  setPermission(permission: Permission): void;
  /**
   * Forgets the user's answers of `always`, so that `approve` is asked again. Give `tool` or
   * `client` to forget only the answers for that tool or that client.
   */
  forgetApprovals(tool?: string, client?: string): void;
  /**
   * Ends the grant: its token stops working, its connections close, and its waiting calls are
   * refused.
   */
  revoke(): void;
}

export interface ManagedGrant<Context = unknown> extends Grant<Context> {
  /** The command to give the app's own agent as its MCP server. It holds the secret token. */
  readonly spawn: Spawn;
}

export class GrantHandle<Context> implements Grant<Context> {
  readonly id: number;
  readonly #host: Host;
  /** The grant's state when it was last seen, which `info` returns once the grant has ended. */
  #last: GrantInfo<Context>;

  constructor(host: Host, info: GrantInfo<Context>) {
    this.id = info.id;
    this.#host = host;
    this.#last = info;
  }

  get revoked(): boolean {
    return this.#host.grantInfo(this.id) === "null";
  }

  info(): GrantInfo<Context> {
    return (this.#last = JSON.parse(this.#host.grantInfo(this.id)) ?? this.#last);
  }

  setPermission(permission: Permission): void {
    translate(() => this.#host.setPermission(this.id, encode(permission)));
    this.info();
  }

  forgetApprovals(tool?: string, client?: string): void {
    // Apps use this method as an event listener, so it has to ignore whatever else an event passes.
    const [one, whose] = [tool, client].map((it) => (typeof it === "string" ? it : null));
    this.#host.forgetApprovals(this.id, one ?? null, whose ?? null);
  }

  revoke(): void {
    this.info();
    this.#host.revoke(this.id);
  }
}

export class ManagedGrantHandle<Context> extends GrantHandle<Context> {
  readonly #spawn: Spawn;

  constructor(host: Host, { grant, spawn }: { grant: GrantInfo<Context>; spawn: Spawn }) {
    super(host, grant);
    this.#spawn = spawn;
    const { env } = this.#spawn;
    const shown = (): object => ({ ...env, GANGWAY_TOKEN: "<hidden>" });
    Object.defineProperty(env, inspect.custom, { value: shown });
  }

  /** A getter, so that a grant that is logged or turned into JSON shows no token. */
  get spawn(): Spawn {
    return this.#spawn;
  }
}
