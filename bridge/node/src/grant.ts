// Grants: a token, and what its holder may do.

import { inspect } from "node:util";

import { type NativeGrant, translate } from "./native.js";
import { encodeScalar } from "./options.js";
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
  /** Forgets each answer of `always`, so that the approver is asked again. */
  forgetApprovals(): void;
  /** Closes its connections and refuses its waiting calls. Its token stops working. */
  revoke(): void;
}

export interface ManagedGrant<Context = unknown> extends Grant<Context> {
  /** What to give an agent as its MCP server. */
  readonly spawn: Spawn;
}

export class GrantHandle<Context> implements Grant<Context> {
  readonly id: number;
  readonly #native: NativeGrant;

  constructor(native: NativeGrant) {
    this.#native = native;
    this.id = this.info().id;
  }

  get revoked(): boolean {
    return this.#native.isRevoked();
  }

  info(): GrantInfo<Context> {
    return JSON.parse(this.#native.info()) as GrantInfo<Context>;
  }

  setPermission(permission: Permission): void {
    translate(() => this.#native.setPermission(encodeScalar(permission)));
  }

  forgetApprovals(): void {
    this.#native.forgetApprovals();
  }

  revoke(): void {
    this.#native.revoke();
  }
}

export class ManagedGrantHandle<Context> extends GrantHandle<Context> {
  readonly #spawn: Spawn;

  constructor(native: NativeGrant) {
    super(native);
    this.#spawn = JSON.parse(native.spawn() ?? "") as Spawn;
    const { env } = this.#spawn;
    const shown = (): object => ({ ...env, GANGWAY_TOKEN: "<hidden>" });
    Object.defineProperty(env, inspect.custom, { value: shown });
  }

  /** A getter, so that a grant that is logged or turned into JSON shows no token. */
  get spawn(): Spawn {
    return this.#spawn;
  }
}
