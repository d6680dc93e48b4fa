// Scratch folders. Importing this file also builds the binaries, and moves the home of the process
// into a scratch folder.

import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { updateBinaries } from "./build.mjs";

// This has to come first, since cargo needs the real home.
updateBinaries();

const root = realpathSync(mkdtempSync(join(tmpdir(), "gangway-js-")));
process.on("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

// Moving the home keeps the real home and real clients' configs out of reach, even if a test
// forgets to pass a home.
const home = scratch();
const HOMES = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"];
const OVERRIDES = ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"];
for (const name of HOMES) process.env[name] = home;
for (const name of OVERRIDES) delete process.env[name];
process.env.GANGWAY_HOME = join(home, ".gangway");

/** A new folder outside the checkout, which lasts as long as this process. */
export function scratch() {
  return mkdtempSync(join(root, "t"));
}
