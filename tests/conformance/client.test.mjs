// Each client scenario of the conformance suite, in each revision that it has.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { describe } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { test } from "../support/js/wait.mjs";

const cwd = fileURLToPath(new URL(".", import.meta.url));
const SUITE = "../../node_modules/@modelcontextprotocol/conformance/dist/index.js";
const suite = (...args) => promisify(execFile)(process.execPath, [SUITE, ...args], { cwd });

const { stdout } = await suite("list", "--client");
const scenarios = [...stdout.matchAll(/^ +- (\S+) \[(.*)\]$/gm)].filter(([, name]) => !name.startsWith("auth/"));
assert(scenarios.length >= 15, stdout);

describe("conformance", { concurrency: 2 }, () => {
  for (const [, name, revisions] of scenarios) {
    for (const revision of revisions === "extension" ? ["2025-11-25", "2026-07-28"] : revisions.split(",")) {
      test(`${name} in ${revision}`, async () => {
        const flags = ["--command", "node client.mjs", "--scenario", name, "--spec-version", revision, "--force"];
        const { stderr } = await suite("client", ...flags);
        assert.match(stderr, /Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
      });
    }
  }
});
