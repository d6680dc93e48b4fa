// Shared tests in which a call waits for a blocked app, and the app then withdraws the call's
// right. The call must never begin.
//
// Each app takes a mode and a change as its arguments, and has the same three tools:
//   `block` is read-only. It prints `blocked`, keeps the app's thread until the bridge has let
//           another call through, and makes the change.
//   `write` and `look` print `ran`. `look` is read-only until the change `replace`.
// The approver answers "always" the first time, and "deny" after that.

import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { RawClient } from "../support/js/raw-client.mjs";
import { within } from "../support/js/wait.mjs";
import { World } from "../support/js/world.mjs";

/** The mode, the tool that waits, the change, and the causes for which it may be refused. */
const WITHDRAWN = [
  ["auto", "write", "stop", ["stopped"]],
  ["auto", "write", "revoke", ["link_ended"]],
  ["auto", "write", "external_off", ["link_ended"]],
  ["auto", "write", "close", ["link_ended"]],
  ["auto", "write", "observe", ["observe_only"]],
  ["auto", "write", "workspace", ["workspace_closed"]],
  ["confirm", "write", "observe", ["observe_only"]],
  ["confirm", "write", "forget", ["denied", "outdated"]],
  ["observe", "look", "replace", ["observe_only", "link_ended"]],
];

/** Starts an app, and has one call of `tool` run and a second wait behind `block`. */
async function waitBehindBlock(t, { command, args, env }, mode, tool, change) {
  const world = new World(t);
  const app = await world.startApp({ command, args: [...args, mode, change], env });
  const client = new RawClient(world, "2025-11-25", world.external("--workspace", world.folder));
  await client.open();
  assert(!(await client.result("tools/call", { name: tool })).isError);
  client.send("tools/call", { name: "block" });
  await app.find("the app is blocked", ({ event }) => event === "blocked");
  const call = client.send("tools/call", { name: tool });
  const countRuns = async () => {
    // A call that still waited would be taken before the app answers this ping.
    if (!["revoke", "external_off", "close"].includes(change)) await client.request("ping");
    app.child.stdin.end();
    await within("the app quits", app.ended);
    assert.equal(app.child.exitCode, 0, app.stderr);
    return app.lines.filter(({ event }) => event === "ran").length;
  };
  return { app, client, call, countRuns };
}

/** Registers the tests for one app. `command` says how to start it, as `World.start` takes it. */
export function testWithdrawnRights(name, command) {
  describe(name, { concurrency: 2 }, () => {
    for (const [mode, tool, change, causes] of WITHDRAWN) {
      it(`does not begin ${tool} in ${mode} after ${change}`, async (t) => {
        const { client, call, countRuns } = await waitBehindBlock(t, command, mode, tool, change);
        const { _meta: marks = {}, content } = (await client.reply(call)).result;
        assert.equal(marks["gangway/delivery"], "not_sent", JSON.stringify(content));
        assert(causes.includes(marks["gangway/cause"]), JSON.stringify(content));
        assert.equal(await countRuns(), 1);
      });
    }

    it("does not begin a write that the client has cancelled", async (t) => {
      const waiting = await waitBehindBlock(t, command, "auto", "write", "await_cancel");
      await waiting.app.find("the call has passed the gate", ({ event }) => event === "passed");
      const params = { requestId: waiting.call };
      waiting.client.write({ method: "notifications/cancelled", params });
      await waiting.client.reply(waiting.call - 1);
      assert.equal(await waiting.countRuns(), 1);
    });

    it("still runs a read after the mode has become observe", async (t) => {
      const { client, call, countRuns } = await waitBehindBlock(t, command, "auto", "look", "observe");
      assert(!(await client.reply(call)).result.isError);
      assert.equal(await countRuns(), 2);
    });
  });
}
