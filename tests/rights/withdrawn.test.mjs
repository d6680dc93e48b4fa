// The table of withdrawn rights, for each binding but .NET, whose tests need a toolchain of their own.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { onWindows } from "../support/js/system.mjs";
import { binary } from "../support/js/world.mjs";
import { testWithdrawnRights } from "./table.mjs";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const { GANGWAY_PYTHON, GANGWAY_PACKAGE, GANGWAY_C_APP } = process.env;
assert(GANGWAY_PYTHON && GANGWAY_PACKAGE && GANGWAY_C_APP, "run this through tests/rights/run");

const APPS = {
  Rust: [binary("withdrawer")],
  Node: [process.execPath, here("app.mjs")],
  "raw C": [GANGWAY_C_APP],
  "declared tools": [GANGWAY_PYTHON, here("app.py"), "declared"],
  "Python's serve": [GANGWAY_PYTHON, here("app.py"), "serve"],
};

const env = { PYTHONPATH: GANGWAY_PACKAGE, PYTHONDONTWRITEBYTECODE: "1" };
for (const [name, [command, ...args]] of Object.entries(APPS)) {
  if (name === "raw C" && onWindows) test(name, { skip: "Windows cannot poll the app's stdin" });
  else testWithdrawnRights(name, { command, args, env });
}
