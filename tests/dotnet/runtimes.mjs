// How to start an app that tests/dotnet/build has built, on each runtime.

import assert from "node:assert/strict";
import path from "node:path";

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
