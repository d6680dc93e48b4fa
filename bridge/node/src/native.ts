// The addon's interface. Its source is in native/, and the bridge crate's `embed` documents it.

import { type ErrorCode, GangwayError } from "./error.js";
import { loadAddon } from "./platform.js";

export interface Addon {
  Host: new (options: string, logLevel: string, notify: Notify) => Host;
  optionsRule(set: OptionSet): string;
  checkOptions(set: OptionSet, options: string): void;
}

export type OptionSet =
  "bridge" | "grant" | "external_grant" | "workspaces" | "close" | "clients" | "setup";

/** What an option must be, as far as its encoding depends on that. */
export type Rule =
  | { kind: "object"; of: Field[] }
  | { kind: "list" | "callback_or"; of: Rule }
  | { kind: "callback" | "json" };

export interface Field {
  name: string;
  rule: Rule;
}

/** Gets each notice by its name. */
export type Notify = (notice: string, id: number, text: string) => void;

/** Why the wrapper answers a request in the server's place. */
export type Failure = "invalid_params" | "no_server" | "bad_reply";

export interface Host {
  /** Returns whether to wait for a `written` notice, as `fail` does. */
  write(connection: number, lines: string): boolean;
  fail(connection: number, about: string, failure: Failure, why: string): boolean;
  consumed(connection: number): void;
  end(connection: number, why: string): void;
  answer(prompt: number, answer: string): void;
  failPrompt(prompt: number): void;
  reportCalls(on: boolean): void;
  reportCallStarts(on: boolean): void;
  admit(question: number, options: string | null): void;
  setWorkspaces(folders: string): void;
  mayBegin(connection: number, id: string): boolean;
  forgetClient(name: string): void;
  findGrant(id: number): NativeGrant | null;
  grant(options: string): NativeGrant;
  externalGrant(): NativeGrant | null;
  setExternalAccess(on: boolean): void;
  status(): string;
  setBusy(reason: string | null): void;
  close(options: string): void;
  abandon(): void;
}

export interface NativeGrant {
  info(): string;
  spawn(): string | null;
  setPermission(permission: string): void;
  forgetApprovals(): void;
  cancelCalls(): void;
  revoke(): void;
  isRevoked(): boolean;
}

let loaded: Addon | undefined;

export function addon(): Addon {
  return (loaded ??= loadAddon() as Addon);
}

/** Calls the addon, and throws its errors as the package's own. */
export function translate<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    const { code, message } = error as { code: ErrorCode; message: string };
    throw new GangwayError(code, message);
  }
}
