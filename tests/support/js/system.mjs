// What differs on Windows.

export const onWindows = process.platform === "win32";

export const PYTHON = onWindows ? "python" : "python3";

/** Test options that skip a test on Windows, for a reason such as "has no SIGSTOP". */
export function skipAsWindows(reason) {
  return { skip: onWindows && `Windows ${reason}` };
}

export const NEEDS_SIGSTOP = skipAsWindows("has no SIGSTOP");

export const NEEDS_MODES = skipAsWindows("has ACLs in place of modes, which the Rust tests check");

/**
 * Skips a test that needs a signal to be handled. On Windows, each signal that Node sends ends the
 * process at once.
 */
export const NEEDS_SIGNALS = skipAsWindows("has no signal that asks one process to quit");

/** The variables that make `folder` the user's home. */
export function homeAt(folder) {
  const names = onWindows ? ["USERPROFILE", "APPDATA", "LOCALAPPDATA"] : ["HOME"];
  return Object.fromEntries(names.map((name) => [name, folder]));
}
