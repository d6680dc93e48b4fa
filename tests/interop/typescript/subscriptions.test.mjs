// What a client has set up with the app holds across restarts.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { RMCP, SDK_1, SDK_2, journal } from "../../support/js/notes.mjs";
import { CLIENTS, V1, V2_AUTO, V2_LEGACY, connect } from "../../support/js/sessions.mjs";
import { NEEDS_SIGNALS } from "../../support/js/system.mjs";
import { eventually } from "../../support/js/wait.mjs";
import { World } from "../../support/js/world.mjs";

const uri = "notes://all";
const STREAM_ID = "io.modelcontextprotocol/subscriptionId";
const PAIRS = [
  ...CLIENTS.map((kind) => [kind, RMCP]),
  [V1, SDK_2],
  [V2_LEGACY, SDK_1],
  [V2_AUTO, SDK_2],
];

/** Subscribes to the notes in the way of the negotiated revision. */
async function subscribe(session) {
  const { client, modern } = session;
  const stream = modern ? await client.listen({ resourceSubscriptions: [uri] }) : undefined;
  if (modern) assert.deepEqual(stream.honoredFilter, { resourceSubscriptions: [uri] });
  else await client.subscribeResource({ uri });
  const id = session.notices("subscriptions/acknowledged").at(-1)?._meta[STREAM_ID];
  let edits = 0;
  let expected = 0;
  let ended = false;
  stream?.closed.then(() => (ended = true));

  return {
    /** One edit brings one update, and so does each reconnect since the last edit. */
    async assertDelivers({ reconnects = 0 } = {}) {
      expected += 1 + reconnects;
      await session.text("add_note", { title: `edit ${++edits}`, text: "" });
      const updates = () => session.notices("resources/updated");
      await eventually("the update arrives", () => updates().length >= expected);
      const seen = updates().map((update) => [update.uri, update._meta?.[STREAM_ID]]);
      assert.deepEqual(seen, Array(expected).fill([uri, id]));

      // The other stream is the one that the SDK opens by itself for list changes.
      const acknowledged = session.notices("subscriptions/acknowledged");
      const streams = acknowledged.map(({ _meta }) => _meta[STREAM_ID]);
      assert.deepEqual(streams, modern ? ["listen:0", id] : []);
      assert.equal(ended, false);
      session.assertUndisturbed();
    },
    close: () => (modern ? stream.close() : client.unsubscribeResource({ uri })),
  };
}

for (const [kind, notes] of PAIRS) {
  describe(`${kind.name} and ${notes.name}`, () => {
    for (const [end, options] of [["crash"], ["quit", NEEDS_SIGNALS]]) {
      test(`a subscription delivers after a ${end} and a restart`, options, async (t) => {
        const world = new World(t);
        const app = await notes.start(world);
        const session = await connect(world, kind, world.external());
        assert.equal(session.modern, kind === V2_AUTO);
        const subscription = await subscribe(session);
        await subscription.assertDelivers();
        await app[end]();
        await notes.start(world);
        await subscription.assertDelivers({ reconnects: 1 });
      });
    }

    test("a subscription made with the app closed delivers once it opens", async (t) => {
      const world = new World(t);
      if (kind === V2_AUTO) {
        // Without a catalog this client falls back to `initialize`.
        const app = await notes.start(world);
        await (await connect(world, kind, world.external())).client.close();
        await app.quit();
      }
      const session = await connect(world, kind, world.external());
      assert.equal(session.modern, kind === V2_AUTO);
      const subscription = await subscribe(session);
      await notes.start(world);
      await subscription.assertDelivers({ reconnects: 1 });
    });
  });
}

test("a stream outlasts the final result that SDK 2.x sends as it shuts down", async (t) => {
  const world = new World(t);
  const app = await SDK_2.start(world);
  const session = await connect(world, V2_AUTO, world.external());
  const subscription = await subscribe(session);
  const reopened = () => app.lines.filter(({ event }) => event === "connected").length;
  await subscription.assertDelivers();
  const before = reopened();
  await session.call("shut_down");
  await eventually("the child reconnects", () => reopened() > before);
  await subscription.assertDelivers({ reconnects: 1 });
});

for (const kind of CLIENTS) {
  test(`${kind.name}: a subscription ended with the app closed is not restored`, async (t) => {
    const world = new World(t);
    const app = await RMCP.start(world);
    const session = await connect(world, kind, world.external());
    const subscription = await subscribe(session);
    await subscription.assertDelivers();
    await app.crash();
    await subscription.close();

    await SDK_2.start(world);
    await session.text("add_note", { title: "unheard", text: "" });
    const subscribes = ({ method, params }) =>
      method === "resources/subscribe" || params?.notifications?.resourceSubscriptions;
    assert.deepEqual(journal(world).filter(subscribes), []);
    assert.equal(session.notices("resources/updated").length, 1);
    session.assertUndisturbed();
  });
}

for (const kind of [V1, V2_LEGACY]) {
  test(`${kind.name}: the log level holds after a crash`, async (t) => {
    const world = new World(t);
    const app = await SDK_2.start(world);
    const session = await connect(world, kind, world.external());
    await session.client.setLoggingLevel("warning");
    await app.crash();
    await SDK_2.start(world);
    await session.text("log");
    assert.deepEqual(session.notices("message"), [{ level: "error", data: "error" }]);
    session.assertUndisturbed();
  });
}
