// An answer to the old app's question is never taken for the answer to the new app's.

import assert from "node:assert/strict";
import { test } from "node:test";

import { SDK_1, SDK_2, journal } from "../../support/js/notes.mjs";
import { V1, V2_AUTO, V2_LEGACY, assertFailed, connect } from "../../support/js/sessions.mjs";
import { NEEDS_SIGNALS } from "../../support/js/system.mjs";
import { eventually } from "../../support/js/wait.mjs";
import { World } from "../../support/js/world.mjs";

const accept = (answer) => ({ action: "accept", content: { answer } });

// With an app on SDK 1.x, auto negotiation ends in a legacy revision.
for (const [kind, notes, end, options] of [
  [V1, SDK_2, "crash"],
  [V2_LEGACY, SDK_2, "quit", NEEDS_SIGNALS],
  [V2_AUTO, SDK_1, "crash"],
]) {
  test(`${kind.name} and ${notes.name}: a question left open across a ${end}`, options, async (t) => {
    const world = new World(t);
    const app = await notes.start(world);
    const session = await connect(world, kind, world.external(), { elicitation: {} });
    const dialogs = new Map();
    session.onRequest("elicitation/create", ({ message }, id, signal) => {
      return new Promise((answer) => dialogs.set(message, { id, signal, answer }));
    });

    const oldCall = session.call("ask", { message: "Save the draft?" });
    const old = await eventually("the old app asks", () => dialogs.get("Save the draft?"));
    await app[end]();
    assertFailed(await oldCall, "unknown", /^TCP connection lost/);
    await eventually("the old dialog is withdrawn", () => old.signal.aborted);

    // Both servers number their requests from the start, so both questions have one id there.
    await notes.start(world);
    const newCall = session.text("ask", { message: "Delete everything?" });
    const fresh = await eventually("the new app asks", () => dialogs.get("Delete everything?"));
    assert.notEqual(fresh.id, old.id);

    // The SDKs do not send the answer to a withdrawn question. One that crossed the withdrawal on
    // its way is sent by hand.
    old.answer(accept("yes"));
    await session.transport.send({ jsonrpc: "2.0", id: old.id, result: accept("yes") });
    await session.client.ping();
    fresh.answer(accept("no"));

    assert.equal(await newCall, "no");
    const delivered = journal(world).filter(({ result }) => result);
    assert.deepEqual(delivered, [{ jsonrpc: "2.0", id: 0, result: accept("no") }]);
    session.assertUndisturbed();
  });
}
