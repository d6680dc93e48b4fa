// When the child answers in the app's place, it must promise only a revision that the app speaks.

import assert from "node:assert/strict";
import { test } from "node:test";

import { RMCP, SDK_1, journal } from "../../support/js/notes.mjs";
import { RawClient } from "../../support/js/raw-client.mjs";
import { MODERN } from "../../support/js/schemas.mjs";
import { V2_AUTO, assertFailed, connect } from "../../support/js/sessions.mjs";
import { eventually } from "../../support/js/wait.mjs";
import { World } from "../../support/js/world.mjs";

const ADD_NOTE = { name: "add_note", arguments: { title: "a", text: "" } };

/** Fills the catalog, by using the app once with a client in auto mode. */
async function useOnce(world, notes) {
  const app = await notes.start(world);
  const session = await connect(world, V2_AUTO, world.external());
  assert.deepEqual(await session.toolNames(), notes.tools);
  await session.client.close();
  await app.quit();
}

test("the catalog stops offering 2026-07-28 once the app has refused it", async (t) => {
  const world = new World(t);
  await useOnce(world, RMCP);
  await useOnce(world, SDK_1);

  const session = await connect(world, V2_AUTO, world.external());
  assert.equal(session.modern, false);
  await SDK_1.start(world);
  assert.equal(await session.text("list_notes"), "There are no notes.");
  session.assertUndisturbed();
});

test("a first call does not run on an app that has lost the discovered revision", async (t) => {
  const world = new World(t);
  const app = await RMCP.start(world);
  const client = new RawClient(world, MODERN, world.external("--wait", "0"));
  await client.open();
  await app.quit();

  await SDK_1.start(world);
  await eventually("the child has found out", async () => {
    const result = await client.result("tools/call", ADD_NOTE);
    assertFailed(result, "not_sent", /unavailable/);
    return result.content[0].text.includes(`does not speak MCP protocol revision ${MODERN}`);
  });
  assert(!journal(world).some(({ method }) => method === "tools/call"));
});

test("a revision that the closed app lacks is refused, and the client can try another", async (t) => {
  const world = new World(t);
  await useOnce(world, RMCP);
  const client = new RawClient(world, MODERN, world.external());
  const _meta = { "io.modelcontextprotocol/protocolVersion": "2099-01-01" };
  const { error } = await client.request("tools/list", { _meta });
  assert.equal(error?.code, -32022);
  assert(error.data.supported.includes(MODERN));

  await RMCP.start(world);
  assert.equal((await client.result("tools/call", ADD_NOTE)).content[0].text, 'Saved "a".');
  client.assertAllValid();
});

test("with the app closed, a bad filter or log level is refused", async (t) => {
  const world = new World(t);
  const legacy = new RawClient(world, "2025-11-25", world.external());
  await legacy.open();
  assert.equal((await legacy.request("logging/setLevel", { level: "loud" })).error?.code, -32602);

  const modern = new RawClient(world, MODERN, world.external());
  for (const notifications of [
    undefined,
    { toolsListChanged: 1 },
    { resourceSubscriptions: "a" },
  ]) {
    const { error } = await modern.request("subscriptions/listen", { notifications });
    assert.equal(error?.code, -32602);
  }
  modern.assertAllValid();
});
