// The official suite's server scenarios of each revision, against an app of declared tools.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import { serve } from "./shim.mjs";

const SUITE = join(import.meta.dirname, "../../node_modules/@modelcontextprotocol/conformance/dist/index.js");

// How many scenarios each revision has, so that a run which leaves some out fails.
const COUNTS = { "2025-03-26": 1, "2025-06-18": 27, "2025-11-25": 33, "2026-07-28": 40 };

// The checks that are known to fail or to warn, by revision and scenario. Each has its cause.
const KNOWN = {
  // The shim has no streams that a client can resume, and stdio has nothing of the kind to test.
  "2025-11-25 server-sse-polling": ["server-sse-priming-event", "server-sse-retry-field"],
};

const folder = mkdtempSync(join(tmpdir(), "gangway-conformance-"));
const env = { ...process.env, HOME: folder, GANGWAY_HOME: join(folder, "home") };
const app = spawn(process.env.GANGWAY_PYTHON, [join(import.meta.dirname, "app.py")], {
  env,
  stdio: ["pipe", "pipe", "inherit"],
});
const [child] = await once(createInterface({ input: app.stdout }), "line");
const { url, stop } = await serve(child, ["connect", "conformance"], { env, cwd: folder });

after(async () => {
  stop();
  app.stdin.end();
  await once(app, "exit");
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

for (const [revision, count] of Object.entries(COUNTS)) {
  test(revision, { timeout: 120_000 }, async (t) => {
    const results = join(folder, revision);
    const flags = ["--url", url, "--suite", "all", "--spec-version", revision, "-o", results];
    await once(spawn(process.execPath, [SUITE, "server", ...flags], { env, stdio: "ignore" }), "exit");
    assert.equal(readdirSync(results).length, count);
    for (const name of readdirSync(results)) {
      const scenario = name.replace(/^server-(.*)-\d{4}-\d\d-\d\dT.*$/, "$1");
      const checks = JSON.parse(readFileSync(join(results, name, "checks.json"), "utf8"));
      const faults = checks.filter((it) => ["FAILURE", "WARNING"].includes(it.status));
      const known = KNOWN[`${revision} ${scenario}`];
      await t.test(known ? `${scenario}, but for ${known.join(", ")}` : scenario, () => {
        assert.deepEqual(faults.map((it) => it.id), known ?? [], JSON.stringify(faults, null, 2));
        assert.ok(known || checks.some((it) => it.status === "SUCCESS"), JSON.stringify(checks));
      });
    }
  });
}
