// Values that JSON cannot hold are checked as they are, and not as JSON would show them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";

import { startBridge } from "../support/js/hosts.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { test } from "../support/js/wait.mjs";

const code = "GANGWAY_INVALID_OPTION";

test("an option that JSON would drop or convert is refused by name", async (t) => {
  const circular = [];
  circular.push(circular);
  const cases = [
    [{ title: new Date() }, "options.title must be a string"],
    [{ title: null }, "options.title must be a string"],
    [{ home: new URL("file:///notes") }, "options.home must be a path"],
    [{ maxMessage: 4096n }, "options.maxMessage must be a whole number above 0"],
    [{ maxMessage: 2 ** 53 }, "options.maxMessage must be a whole number above 0"],
    [{ externalAccess: () => false }, "options.externalAccess must be true or false"],
    [{ externalGrant: true }, "options.externalGrant must be an object"],
    [{ externalGrant: { allowTools: () => [] } }, "options.externalGrant.allowTools must be an array"],
    [{ version: "1" }, /give the first two to the MCP server/],
    [{ approve: true }, "options.approve must be a function"],
    [{ workspaces: circular }, "options.workspaces[0] must be a path"],
    [{ workspaces: ["/notes", undefined] }, "options.workspaces[1] must be a path"],
    [
      { instanse: "two" },
      "options.instanse is not an option; use app, title, approve, approvalTimeoutMs, " +
        "externalAccess, externalGrant, externalIdleTimeoutMs, instance, workspaces, launch, " +
        "rightsFile, historyFile, maxMessage, home, childBinary, version, instructions, " +
        "queueTimeoutMs, questionTimeoutMs",
    ],
  ];
  for (const [options, message] of cases) {
    await assert.rejects(startBridge(t, options), { code, message });
  }
});

test("a grant's options are checked alike, and an undefined one is left out", async (t) => {
  const { bridge } = await startBridge(t, { title: undefined });
  const grant = bridge.grant({ allowTools: undefined, context: { at: new Date(0) } });
  assert.equal(grant.info().allowTools, null);
  assert.deepEqual(grant.info().context, { at: "1970-01-01T00:00:00.000Z" });
  assert.throws(() => bridge.grant({ allowTools: new Set(["read"]) }), {
    code,
    message: "options.allowTools must be an array",
  });
  assert.throws(() => grant.setPermission(undefined), {
    code,
    message: 'permission must be one of "observe", "confirm", "auto"',
  });
});

test("no limit is lost, however its object holds it", async (t) => {
  const { bridge } = await startBridge(t);
  const hidden = Object.defineProperty({}, "allowTools", { value: ["read"] });
  assert.deepEqual(bridge.grant(hidden).info().allowTools, ["read"]);
  const base = Object.assign(Object.create(null), { permission: "observe" });
  assert.throws(() => bridge.grant(Object.create(base)), /permission is inherited/);
  class Rights {
    permission = "observe";
    describe() {}
  }
  assert.equal(bridge.grant(new Rights()).info().permission, "observe");
});

test("a worker sets up the clients of its own environment", async () => {
  const home = scratch();
  const source = `
    const { clientStates } = require(${JSON.stringify(createRequire(import.meta.url).resolve("mcp-gangway"))});
    const { parentPort } = require("node:worker_threads");
    clientStates("notes", { clients: ["cursor"] }).then((states) => parentPort.postMessage(states));`;
  const worker = new Worker(source, { eval: true, env: { HOME: home, USERPROFILE: home } });
  const [[{ config }]] = await once(worker, "message");
  assert.ok(config.startsWith(home), config);
});
