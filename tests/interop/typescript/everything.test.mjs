// The reference server gives the same results through the pair, and over HTTP, as it does directly.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";

import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";

import { EVERYTHING as ON_HTTP, Harbour } from "../../support/js/harbour.mjs";
import { SDK_2, journal } from "../../support/js/notes.mjs";
import { CLIENTS, V1, assertFailed, connect } from "../../support/js/sessions.mjs";
import { eventually } from "../../support/js/wait.mjs";
import { World } from "../../support/js/world.mjs";

const { resolve } = createRequire(import.meta.url);
const EVERYTHING = [resolve("@modelcontextprotocol/server-everything/dist/index.js"), "stdio"];
const CAPABILITIES = { sampling: {}, elicitation: {}, roots: {} };
const DOCUMENT = "demo://resource/static/document/features.md";
const SLOW = "trigger-long-running-operation";

const refusal = (promise) =>
  promise.then(
    () => assert.fail("the request succeeded"),
    ({ code, message, data }) => ({ code, message, data }),
  );

// Each function uses one feature, checks that it worked at all, and returns all that the client
// saw.
const FEATURES = {
  async roots(session) {
    // The server asks by itself, and logs once it has the answer.
    await eventually("the server has the roots", () => session.notices("message").length);
    const text = await session.text("get-roots-list");
    assert.match(text, /file:\/\/\/project/);
    return text;
  },

  opening({ client }) {
    assert.equal(client.getServerVersion().name, "mcp-servers/everything");
    return [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()];
  },

  async tools(session) {
    const echo = `é 漢 🚢 \u2028 "\\\n${"x".repeat(300_000)}`;
    assert.equal(await session.text("echo", { message: echo }), `Echo: ${echo}`);
    return Promise.all([
      session.client.listTools().then(({ tools }) => tools.filter(({ name }) => name !== "gangway_job")),
      session.call("get-sum", { a: 0.1, b: 2 ** 53 }),
      session.call("get-sum", { a: "one" }),
      session.call("get-tiny-image"),
      session.call("get-structured-content", { location: "Chicago" }),
      session.call("get-annotated-message", { messageType: "error", includeImage: true }),
      session.call("get-resource-links", { count: 3 }),
      session.call("no-such-tool"),
    ]);
  },

  async resources(session) {
    const { client } = session;
    const seen = await Promise.all([
      client.listResources(),
      client.listResourceTemplates(),
      client.readResource({ uri: DOCUMENT }),
      client.readResource({ uri: "demo://resource/dynamic/text/7" }),
      refusal(client.readResource({ uri: "demo://nothing" })),
    ]);
    await client.subscribeResource({ uri: DOCUMENT });
    await session.text("toggle-subscriber-updates");
    await session.text("toggle-subscriber-updates");
    const update = await eventually("an update", () => session.notices("resources/updated")[0]);
    return [seen, update, await client.unsubscribeResource({ uri: DOCUMENT })];
  },

  prompts: ({ client }) =>
    Promise.all([
      client.listPrompts(),
      client.getPrompt({ name: "simple-prompt" }),
      client.getPrompt({ name: "args-prompt", arguments: { city: "Tromsø" } }),
      refusal(client.getPrompt({ name: "args-prompt", arguments: {} })),
    ]),

  async completion({ client }) {
    const result = await client.complete({
      ref: { type: "ref/prompt", name: "completable-prompt" },
      argument: { name: "name", value: "E" },
      context: { arguments: { department: "Sales" } },
    });
    assert.deepEqual(result.completion.values, ["Eve"]);
    return result;
  },

  async progress(session) {
    // With its own token the test sees each step. The SDKs' callback misses one that is read
    // together with the result, on a direct connection too.
    session.client.removeNotificationHandler("notifications/progress");
    const params = { name: SLOW, arguments: { duration: 0.03, steps: 3 } };
    const result = await session.client.callTool({ ...params, _meta: { progressToken: "steps" } });
    const steps = session.notices("progress");
    assert.equal(steps.length, 3);
    return [steps, result];
  },

  async cancellation(session) {
    const count = () => session.notices("progress").length;
    const [before, abort] = [count(), new AbortController()];
    const input = { duration: 0.5, steps: 10 };
    const call = session.call(SLOW, input, { signal: abort.signal, onprogress() {} });
    await eventually("the call runs", () => count() > before);
    abort.abort("the user changed their mind");
    // A later call of the same length ends later, so an answer to the first would have come.
    return [await refusal(call), await session.call(SLOW, input)];
  },

  async logging(session) {
    const before = session.notices("message").length;
    // The server logs each subscription at the level `info`.
    for (const level of ["error", "debug"]) {
      await session.client.setLoggingLevel(level);
      await session.client.subscribeResource({ uri: `demo://at/${level}` });
    }
    // On HTTP the log has a connection of its own, and may come after the answer.
    await eventually("the log arrives", () => session.notices("message").length > before);
    const logged = session.notices("message").slice(before);
    assert.equal(logged.length, 1);
    return logged;
  },

  async sampling(session) {
    let asked;
    session.onRequest("sampling/createMessage", (params) => {
      asked = params;
      return { role: "assistant", model: "fixed", content: { type: "text", text: "Ahoy" } };
    });
    const text = await session.text("trigger-sampling-request", { prompt: "Greet me" });
    assert.match(text, /Ahoy/);
    return [asked, text];
  },

  async elicitation(session) {
    const seen = [];
    for (const answer of [{ action: "accept", content: { name: "Ada" } }, { action: "decline" }]) {
      session.onRequest("elicitation/create", (params) => (seen.push(params), answer));
      seen.push(await session.call("trigger-elicitation-request"));
    }
    assert.match(JSON.stringify(seen[1]), /Ada/);
    return seen;
  },
};

async function useEveryFeature(world, kind, command) {
  const roots = () => ({ roots: [{ uri: "file:///project", name: "Project" }] });
  const session = await connect(world, kind, command, CAPABILITIES, { "roots/list": roots });
  const seen = {};
  for (const [feature, use] of Object.entries(FEATURES)) {
    const json = JSON.stringify(await use(session));
    seen[feature] = JSON.parse(json.replace(/created at [^"]*/g, "created at some time").replace(/from session [-\w]+/g, ""));
  }
  session.assertUndisturbed();
  return seen;
}

for (const kind of CLIENTS) {
  test(`${kind.name} and server-everything`, async (t) => {
    const world = new World(t);
    const { ready } = await world.serve(EVERYTHING);
    const harbour = await new Harbour(t, ON_HTTP).open();
    const routes = [
      { command: process.execPath, args: EVERYTHING },
      ready.managed,
      world.external(),
      harbour.child(),
    ];
    const [direct, managed, external, http] = await Promise.all(
      routes.map((command) => useEveryFeature(world, kind, command)),
    );
    for (const feature of Object.keys(FEATURES)) {
      await t.test(feature, () => {
        assert.deepEqual(managed[feature], direct[feature]);
        assert.deepEqual(external[feature], direct[feature]);
        assert.deepEqual(http[feature], direct[feature]);
      });
    }
  });
}

// The child drops the answer to a cancelled call, so only the app's journal can show that the
// cancellation has arrived.
for (const kind of CLIENTS) {
  test(`${kind.name}: a cancellation reaches the app through either child`, async (t) => {
    const world = new World(t);
    const { ready } = await SDK_2.start(world);
    const cancel = async ([reason, command]) => {
      const session = await connect(world, kind, command);
      const abort = new AbortController();
      const options = { signal: abort.signal, onprogress: () => abort.abort(reason) };
      await assert.rejects(session.call("count_words", { steps: 1000 }, options));
      const heard = () => journal(world).find(({ params }) => params?.reason === reason);
      const { params } = await eventually("the app hears of it", heard);
      assert.equal(params.requestId, session.notices("progress")[0].progressToken);
    };
    const routes = { managed: ready.managed, external: world.external() };
    await Promise.all(Object.entries(routes).map(cancel));
  });
}

test("a call that asks for a task fails in a form that the 1.x client can read", async (t) => {
  const world = new World(t);
  const app = await world.serve(EVERYTHING);
  const session = await connect(world, V1, app.ready.managed);
  await app.crash();
  assertFailed(await session.call("echo", { message: "" }), "not_sent", /^Not connected to Notes/);

  const params = { name: "simulate-research-query", arguments: { topic: "tides" } };
  const { tasks } = session.client.experimental;
  const { value } = await tasks.callToolStream(params, CallToolResultSchema, { task: {} }).next();
  assert.match(value.error.message, /Not connected to Notes/);
  assert.deepEqual(value.error.data, { "gangway/delivery": "not_sent" });
});
