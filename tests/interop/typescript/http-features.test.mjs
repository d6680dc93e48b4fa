// Each SDK's HTTP server gives the same results through `connect --url` as it does on stdio.

import assert from "node:assert/strict";

import { Harbour, PYTHON, RMCP, TS_1, TS_2, assertSubscribed, subscribe } from "../../support/js/harbour.mjs";
import { V1, V2_AUTO } from "../../support/js/sessions.mjs";
import { eventually, test } from "../../support/js/wait.mjs";

const FEATURES = {
  async calls(session) {
    const texts = [`é 🚢 \u2028 "\\\n${"x".repeat(300_000)}`, ""];
    const regions = ["north", " Tromsø\n"];
    return Promise.all([
      ...regions.map((region) => session.text("route", { region })),
      ...texts.map((text) => session.text("echo", { text })),
      session.toolNames(),
    ]);
  },

  async progress(session) {
    session.client.removeNotificationHandler("notifications/progress");
    await session.client.callTool({ name: "steps", arguments: {}, _meta: { progressToken: "p" } });
    assert.equal(session.notices("progress").length, 3);
    return session.notices("progress");
  },

  async cancellation(session, harbour) {
    const [abort, before] = [new AbortController(), harbour.ran("cancelled").length];
    const { result } = await harbour.hang(session, { signal: abort.signal });
    assert.equal(await session.text("echo", { text: "not held up" }), "not held up");
    abort.abort();
    await assert.rejects(result);
    return eventually("the app hears of it", () => harbour.ran("cancelled").length > before);
  },

  async questions(session) {
    assert.deepEqual([await session.text("ask"), await session.text("sample")], ["Ada", "Ahoy"]);
  },

  async subscriptions(session) {
    await subscribe(session);
    await assertSubscribed(session);
    return session.notices("resources/updated")[0].uri;
  },
};

/** The features that a server with these flags cannot give to any client, even a direct one. */
function lacking(sdk, { modern }, flags) {
  const [isJson, isStateless] = ["--json", "--stateless"].map((flag) => flags.includes(flag));
  return [
    // A JSON reply has no room for another message.
    ...(isJson ? ["progress"] : []),
    ...(isJson && !modern ? ["questions"] : []),
    // Without a session, no later message finds the call or the client.
    ...(isStateless && !modern ? ["cancellation", "questions", "subscriptions"] : []),
    // With JSON replies, the Python SDK by default does not cancel a call whose connection closes.
    ...(sdk === PYTHON && isJson && modern ? ["cancellation"] : []),
  ];
}

for (const sdk of [TS_1, TS_2, PYTHON, RMCP]) {
  test(`a server on ${sdk.name}`, async (t) => {
    const direct = new Map();
    for (const kind of [V1, V2_AUTO]) {
      const harbour = new Harbour(t, sdk);
      const [session, seen] = [await harbour.client(kind, harbour.stdio), {}];
      for (const [name, use] of Object.entries(FEATURES)) seen[name] = await use(session, harbour);
      direct.set(kind, seen);
    }
    for (const flags of [[], ["--json"], ["--stateless"], ["--stateless", "--json"]]) {
      await t.test(flags.join(" ") || "with sessions and streams", async (form) => {
        const harbour = await new Harbour(form, sdk, ...flags).open();
        for (const [kind, seen] of direct) {
          const session = await harbour.client(kind);
          assert.equal(session.modern, kind === V2_AUTO && sdk !== TS_1);
          for (const [name, use] of Object.entries(FEATURES)) {
            if (lacking(sdk, session, flags).includes(name)) continue;
            assert.deepEqual(await use(session, harbour), seen[name], `${kind.name}: ${name}`);
          }
          session.assertUndisturbed();
        }
      });
    }
  });
}
