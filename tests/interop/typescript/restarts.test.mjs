// The official clients do not notice that the app was closed, late, restarted or upgraded.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { RMCP, SDK_1, SDK_2, UPGRADED_TOOLS, journal } from "../../support/js/notes.mjs";
import { CLIENTS, V1, V2_AUTO, V2_LEGACY } from "../../support/js/sessions.mjs";
import { assertFailed, connect } from "../../support/js/sessions.mjs";
import { NEEDS_SIGNALS } from "../../support/js/system.mjs";
import { eventually } from "../../support/js/wait.mjs";
import { World } from "../../support/js/world.mjs";

const UNAVAILABLE = /^notes is temporarily unavailable: /i;

// A Node server is slow to start, so by default only the rmcp example meets every client and is
// restarted 50 times. GANGWAY_TEST_FULL=1 does the same with the others.
const FULL = Boolean(process.env.GANGWAY_TEST_FULL);
const PAIRS = FULL
  ? [RMCP, SDK_1, SDK_2].flatMap((app) => CLIENTS.map((kind) => [kind, app]))
  : [...CLIENTS.map((kind) => [kind, RMCP]), [V1, SDK_2], [V2_LEGACY, SDK_1], [V2_AUTO, SDK_2]];

/** Shows that the app is a new one, and that a call reaches it. */
async function assertFreshApp(session, title) {
  assert.equal(await session.text("add_note", { title, text: "" }), `Saved "${title}".`);
  assert.equal(await session.text("list_notes"), title);
}

for (const [kind, notes] of PAIRS) {
  describe(`${kind.name} and ${notes.name}`, () => {
    const modern = kind === V2_AUTO && notes.modern;

    async function startBoth(t) {
      const world = new World(t);
      const app = await notes.start(world);
      const session = await connect(world, kind, world.external());
      assert.equal(session.modern, modern);
      assert.deepEqual(await session.toolNames(), notes.tools);
      return { world, app, session };
    }

    test("client first and app later, with no catalog", async (t) => {
      const world = new World(t);
      const session = await connect(world, kind, world.external());
      assert.equal(session.modern, false);
      assert.deepEqual(await session.toolNames(), ["gangway_connect"]);
      assert.deepEqual((await session.client.listPrompts()).prompts, []);
      assert.deepEqual((await session.client.listResources()).resources, []);
      assert.match(await session.text("gangway_connect"), UNAVAILABLE);
      assertFailed(await session.call("list_notes"), "not_sent", UNAVAILABLE);

      await notes.start(world);
      await session.expectChanged("tools", "prompts", "resources");
      assert.deepEqual(await session.toolNames(), notes.tools);
      await assertFreshApp(session, "late");
      session.assertUndisturbed();
    });

    test("client first and app later, with a catalog", async (t) => {
      const { world, app, session: earlier } = await startBoth(t);
      await earlier.client.close();
      await app.quit();

      const session = await connect(world, kind, world.external());
      const { client } = session;
      assert.equal(session.modern, modern);
      assert.equal(client.getServerVersion().name, "notes");
      assert.deepEqual(await session.toolNames(), notes.tools);
      assert.equal((await client.listPrompts()).prompts[0].name, "summarize");
      assert.equal((await client.listResources()).resources[0].uri, "notes://all");
      assertFailed(await session.call("list_notes"), "not_sent", UNAVAILABLE);
      await assert.rejects(client.readResource({ uri: "notes://all" }), {
        code: -31000,
        data: { "gangway/delivery": "not_sent" },
      });

      await notes.start(world);
      await assertFreshApp(session, "late");
      assert.deepEqual(session.changed, []);
      session.assertUndisturbed();
    });

    for (const [end, options] of [["crash"], ["quit", NEEDS_SIGNALS]]) {
      test(`a restart after a ${end}, between calls and then during one`, options, async (t) => {
        let { world, app, session } = await startBoth(t);
        await assertFreshApp(session, "first");
        await app[end]();
        // The call is made while the app is away, and waits for it.
        [, app] = await Promise.all([assertFreshApp(session, end), notes.start(world)]);

        let running = false;
        const onprogress = () => (running = true);
        const call = session.call("count_words", { steps: 1000 }, { onprogress });
        await eventually("the call runs", () => running);
        await app[end]();
        await notes.start(world);
        assertFailed(await call, "unknown", /^TCP connection lost.*may have run/);
        await assertFreshApp(session, `during a ${end}`);
        if (notes !== RMCP) {
          const sent = journal(world).filter(({ params }) => params?.name === "count_words");
          assert.equal(sent.length, 1, "the call was not sent again");
        }
        session.assertUndisturbed();
      });
    }

    test("an upgraded app with other tools", async (t) => {
      const { world, app, session } = await startBoth(t);
      await session.client.listPrompts();
      await session.client.listResources();
      await app.quit();

      const upgraded = await notes.startUpgraded(world);
      await session.expectChanged("tools", "prompts", "resources");
      assert.deepEqual(await session.toolNames(), UPGRADED_TOOLS);
      assert.equal((await session.client.listPrompts()).prompts[0].name, "outline");
      assert.equal(await session.text("export_notes"), "Done.");
      session.assertUndisturbed();

      await session.client.close();
      await upgraded.quit();
      const next = await connect(world, kind, world.external());
      assert.deepEqual(await next.toolNames(), UPGRADED_TOOLS);
      next.assertUndisturbed();
    });

    if (FULL || notes === RMCP) {
      test("50 restarts in a row", async (t) => {
        let { world, app, session } = await startBoth(t);
        for (let round = 1; round <= 50; round++) {
          await (round % 2 ? app.crash() : app.quit());
          [, app] = await Promise.all([assertFreshApp(session, `${round}`), notes.start(world)]);
        }
        assert.deepEqual(session.changed, []);
        session.assertUndisturbed();
      });
    }
  });
}
