// The package's one error type.

import { inspect } from "node:util";

/**
 * The `code` of a `GangwayError`. Errors with the last five codes go to `onError`, with the
 * original error as their `cause`. The others are thrown. Later versions may add codes.
 */
export type ErrorCode =
  /** An option is misspelt or ill-typed. The message names it. */
  | "GANGWAY_INVALID_OPTION"
  /** There is no build for this system and CPU. */
  | "GANGWAY_UNSUPPORTED_PLATFORM"
  /** The platform's package is missing, of another version, or cannot be loaded. */
  | "GANGWAY_BROKEN_INSTALL"
  /** Another bridge has this app and instance name. */
  | "GANGWAY_ALREADY_RUNNING"
  /** The Gangway home, which is `~/.gangway` by default, cannot be found. */
  | "GANGWAY_NO_HOME"
  /** The bridge could not open a loopback port. */
  | "GANGWAY_LISTEN"
  /** The Gangway home cannot be written. */
  | "GANGWAY_PUBLISH"
  /** The mode `confirm` was asked for, but the bridge does not have the option `approve`. */
  | "GANGWAY_NO_APPROVER"
  /** The bridge is closed. */
  | "GANGWAY_CLOSED"
  /** `install`, `uninstall` or `clientStates` could not begin. */
  | "GANGWAY_SETUP_FAILED"
  /** The bridge could not start, as when the system cannot create its thread. */
  | "GANGWAY_FAILED"
  /**
   * The `server` function failed, or a reply is not JSON. That request fails, and the connection
   * stays open.
   */
  | "GANGWAY_SERVER_FAILED"
  /** `approve` failed, and that call is denied. */
  | "GANGWAY_APPROVER_FAILED"
  /** `externalGrant` failed, and that client is refused. */
  | "GANGWAY_GRANT_FAILED"
  /** The rights file or the history file cannot be used. Calls still run. */
  | "GANGWAY_FILE_FAILED"
  /** A listener failed. The others still run. */
  | "GANGWAY_LISTENER_FAILED";

/** The class of every error of this package. No error holds a secret token. */
export class GangwayError extends Error {
  override readonly name = "GangwayError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** Tells the app that its own code failed. It never throws. */
export type Report = (code: ErrorCode, what: string, cause: unknown) => void;

export function reporter(onError: (error: GangwayError) => unknown = warn): Report {
  return (code, what, cause) => {
    const error = new GangwayError(code, `${what}: ${describe(cause)}`, { cause });
    guard(
      () => onError(error),
      () => warn(error),
    );
  };
}

/** Runs the app's code, and hands a throw or a rejection to `failed`. */
export function guard(run: () => unknown, failed: (cause: unknown) => void): void {
  try {
    const result = run();
    if (result !== undefined) Promise.resolve(result).catch(failed);
  } catch (cause) {
    failed(cause);
  }
}

/** Words for anything that can be thrown. */
export function describe(cause: unknown): string {
  return cause instanceof Error ? cause.message : inspect(cause, { depth: 0 });
}

function warn(error: GangwayError): void {
  process.emitWarning(error);
}
