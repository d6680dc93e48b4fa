// Grants: a token, and what its holder may do.

import { inspect } from "node:util";

import { type Host, translate } from "./native.js";
import { encode } from "./options.js";
import type { GrantInfo, Permission, Spawn } from "./types.js";

/** A grant lasts until it is revoked or the bridge closes. */
export interface Grant<Context = unknown> {
  readonly id: number;
  /** Whether it has ended. */
  readonly revoked: boolean;
  /** The grant as it is now. */
  info(): GrantInfo<Context>;
  /** Changes the mode, for each call that has not begun. */
  setPermission(permission: Permission): void;
  /** Forgets the answers of `always`: all of them, those for one tool, or that of one client. */
  forgetApprovals(tool?: string, client?: string): void;
  /** Closes its connections and refuses its waiting calls. Its token stops working. */
  revoke(): void;
}

export interface ManagedGrant<Context = unknown> extends Grant<Context> {
  /** What to give an agent as its MCP server. */
  readonly spawn: Spawn;
}

export class GrantHandle<Context> implements Grant<Context> {
  readonly id: number;
  readonly #host: Host;
  /** The grant as it was last seen, which is what an ended one gives. */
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
    // Apps use this as a listener, so it has to ignore whatever else an event passes.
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
