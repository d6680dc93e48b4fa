// How to start an app that tests/dotnet/build has built, on each runtime.

import assert from "node:assert/strict";
import path from "node:path";

import { within } from "../support/js/wait.mjs";

const { GANGWAY_DOTNET_APPS } = process.env;
assert(GANGWAY_DOTNET_APPS, "run this through tests/dotnet/run");

function runtime(name, command, framework, extension) {
  const folder = (app) => path.join(GANGWAY_DOTNET_APPS, app, "bin/Release", framework);
  return {
    name,
    folder,
    /** The command line of an app, in the form that `World.start` takes. */
    app(app, ...args) {
      const file = path.join(folder(app), app + extension);
      return command ? { command, args: [file, ...args] } : { command: file, args };
    },
  };
}

export const NET_8 = runtime(".NET 8", "dotnet", "net8.0", ".dll");
export const MONO = runtime("Mono", "mono", "net472", ".exe");
const NET_FRAMEWORK = runtime(".NET Framework", null, "net472", ".exe");
export const RUNTIMES = [NET_8, process.platform === "win32" ? NET_FRAMEWORK : MONO];

/**
 * Waits for an app to end, and returns its exit code and signal. Mono's own shutdown can wait a minute for a pool
 * thread that has just finished its work.
 */
export async function exitOf(app) {
  return (await within("the app exits", app.ended, 90_000))[0];
}
