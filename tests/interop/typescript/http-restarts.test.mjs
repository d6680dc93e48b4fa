// A client of an app on HTTP outlives that app.

import assert from "node:assert/strict";

import { Harbour, PYTHON, RMCP, TS_1, TS_2, assertSubscribed, subscribe } from "../../support/js/harbour.mjs";
import { V1, V2_AUTO, assertFailed } from "../../support/js/sessions.mjs";
import { NEEDS_SIGNALS, NEEDS_SIGSTOP } from "../../support/js/system.mjs";
import { eventually, test } from "../../support/js/wait.mjs";

const CASES = [[TS_1, V1], [TS_2, V1], [TS_2, V2_AUTO], [PYTHON, V1], [PYTHON, V2_AUTO], [RMCP, V1], [RMCP, V2_AUTO]];

/** Runs `change` while the child is suspended, and so can see nothing of it. */
async function whileStopped(session, change) {
  process.kill(session.pid, "SIGSTOP");
  await change();
  process.kill(session.pid, "SIGCONT");
}

for (const [sdk, kind] of CASES) {
  test(`${kind.name} outlives an app on ${sdk.name}`, async (t) => {
    const harbour = await new Harbour(t, sdk).open();
    const session = await harbour.client(kind);
    await subscribe(session);

    const { result } = await harbour.hang(session);
    await harbour.app.crash();
    assertFailed(await result, "unknown", /may have run/);
    await Promise.all([session.text("echo", { text: "waited" }), harbour.open()]);
    await assertSubscribed(session);
    assert.deepEqual([harbour.ran("echo"), harbour.ran("hang").length], [["waited"], 1]);
    session.assertUndisturbed();
  });

  test(`${kind.name} outlives an app on ${sdk.name} while its child is stopped`, NEEDS_SIGSTOP, async (t) => {
    const harbour = await new Harbour(t, sdk).open();
    const session = await harbour.client(kind);
    await subscribe(session);
    await assertSubscribed(session);

    // The child never finds the port closed, and the call is already in its input when it resumes.
    let queued;
    await whileStopped(session, async () => {
      await harbour.app.crash();
      await harbour.open();
      queued = session.text("echo", { text: "queued" });
    });
    await queued;
    await eventually("the subscription is back", async () => {
      const before = session.notices("resources/updated").length;
      await session.text("touch");
      return session.notices("resources/updated").length > before;
    });
    assert.deepEqual(harbour.ran("echo"), ["queued"]);
    session.assertUndisturbed();
  });
}

for (const kind of [V1, V2_AUTO]) {
  test(`${kind.name} starts before the app, with and without a catalog`, async (t) => {
    const harbour = await new Harbour(t, TS_2).open();
    await harbour.app.crash();
    const first = await harbour.client(kind, harbour.child("--wait", "0"));
    assert.deepEqual(await first.toolNames(), ["gangway_connect"]);
    assertFailed(await first.call("echo"), "not_sent", /nothing listens at http:..localhost/);
    await harbour.open();
    await first.expectChanged("tools");
    const tools = await first.toolNames();
    await first.client.close();
    await eventually("the session is ended", () => harbour.ran("session ended").length === 1);
    await (await harbour.client(kind)).text("echo", { text: "saves this client's catalog" });

    await harbour.app.crash();
    const second = await harbour.client(kind);
    assert.deepEqual((await second.toolNames()).filter((it) => it !== "gangway_connect"), tools);
    const other = harbour.external("--url", `http://localhost:${harbour.port}/other`);
    assert.deepEqual(await (await harbour.client(kind, other)).toolNames(), ["gangway_connect"]);
    await harbour.open();
    assert.equal(await second.text("route", { region: "north" }), "north");
  });

  for (const flags of [[], ["--stateless", "--json"]]) {
    test(`${kind.name}: a stopped child's call is not_sent, with ${flags.join(" ") || "sessions"}`, async (t) => {
      const harbour = new Harbour(t, RMCP, ...flags);
      for (let round = 0; round < 10; round++) {
        await harbour.open();
        const session = await harbour.client(kind, harbour.child("--wait", "0"));
        await session.text("echo", { text: "keeps a connection" });
        let queued;
        await whileStopped(session, () => {
          queued = session.call("echo", { text: "queued" });
          return harbour.app.crash();
        });
        assertFailed(await queued, "not_sent", /not running/);
        await session.client.close();
      }
    });
  }

  test(`${kind.name} keeps its subscription through 50 restarts`, async (t) => {
    const harbour = await new Harbour(t, RMCP).open();
    const session = await harbour.client(kind);
    await subscribe(session);
    const rounds = Array.from({ length: 50 }, (_, round) => `${round}`);
    for (const text of rounds) {
      await harbour.app.crash();
      await harbour.open();
      await session.text("echo", { text });
      await assertSubscribed(session);
    }
    assert.deepEqual(harbour.ran("echo"), rounds);
    session.assertUndisturbed();
  });
}

test("subscriptions that the app ends as it quits go on", NEEDS_SIGNALS, async (t) => {
  const harbour = await new Harbour(t, TS_2).open();
  const session = await harbour.client(V2_AUTO);
  const streams = await Promise.all([subscribe(session), subscribe(session)]);
  await harbour.app.quit();
  await harbour.open();
  await session.text("touch");
  // The child reports one update for the time without a link, and the app another.
  await eventually("each stream has both updates", () => session.notices("resources/updated").length === 2 * streams.length);
});

test("a signal ends the session too, and localhost may be ::1", NEEDS_SIGNALS, async (t) => {
  const harbour = await new Harbour(t, TS_1, "--host", "::1").open();
  const session = await harbour.client(V1);
  assert.equal(await session.text("echo", { text: "six" }), "six");
  process.kill(session.pid, "SIGTERM");
  await eventually("the session is ended", () => harbour.ran("session ended").length === 1);
});
