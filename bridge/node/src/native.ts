// The addon's interface. Its source is in native/, and the crate gangway-embed documents it.

import { type ErrorCode, GangwayError } from "./error.js";
import { loadAddon } from "./platform.js";

export interface Addon {
  Host: new (options: string, logLevel: string, notify: Notify) => Host;
  Setup: new (command: SetupCommand, app: string, options: string) => { result(): string | null };
}

export type SetupCommand = "install" | "uninstall" | "client_states";

/**
 * The function that gets each notice from the addon. If the bridge cannot open, the notice's name
 * is the code of the error.
 */
export type Notify = (notice: string, id: number, text: string) => void;

/** Why the wrapper answers a request in the server's place. */
export type ServerFault = "invalid_params" | "no_server" | "bad_reply";

export interface Host {
  /** Queues lines. Like `fail`, it returns whether to wait for a `written` notice. */
  write(connection: number, lines: string): boolean;
  fail(connection: number, about: string, fault: ServerFault, why: string): boolean;
  consumed(connection: number): void;
  end(connection: number, why: string): void;
  answer(prompt: number, answer: string): void;
  failPrompt(prompt: number): void;
  reportCalls(started: boolean, finished: boolean): void;
  admit(question: number, options: string | null): void;
  setWorkspaces(folders: string): void;
  mayBegin(connection: number, id: string): boolean;
  callNumber(connection: number, id: string): number | null;
  forgetClient(name: string): void;
  grant(options: string): string;
  grantInfo(grant: number): string;
  externalGrant(client: string | null): string;
  setPermission(grant: number, permission: string): void;
  forgetApprovals(grant: number, tool: string | null, client: string | null): void;
  cancelCalls(grant: number): void;
  revoke(grant: number): void;
  setExternalAccess(on: boolean): void;
  status(): string;
  setBusy(reason: string | null): void;
  close(options: string): void;
  abandon(): void;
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
