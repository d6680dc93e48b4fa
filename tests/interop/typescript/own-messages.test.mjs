// Every kind of message that the child writes itself is valid in the negotiated revision.
//
// Each test provokes some kinds and checks that it got them. `validated` then checks all lines that
// the client and the app have read.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { RMCP, SDK_2, journal } from "../../support/js/notes.mjs";
import { RawClient } from "../../support/js/raw-client.mjs";
import { MODERN, REVISIONS, assertValid } from "../../support/js/schemas.mjs";
import { assertFailed } from "../../support/js/sessions.mjs";
import { bySpecification, whyNoSchema } from "../../support/js/specification.mjs";
import { eventually } from "../../support/js/wait.mjs";
import { World } from "../../support/js/world.mjs";

const uri = "notes://all";
const STUCK = { uri: "notes://stuck" };
const LISTS = ["tools", "prompts", "resources", "resources/templates"];
const LIMIT = 65536;

const call = (name, input = {}) => ["tools/call", { name, arguments: input }];
const SLOW_CALL = call("count_words", { steps: 1000 });

function assertError({ error }, code, delivery) {
  assert.deepEqual([error?.code, error?.data?.["gangway/delivery"]], [code, delivery]);
}

async function listAll(client) {
  const results = await Promise.all(LISTS.map((list) => client.result(`${list}/list`)));
  return Object.assign({}, ...results);
}

/** Asks for every notification that the revision has a way to ask for. */
async function subscribeToAll(client) {
  if (client.modern) {
    const lists = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
    const notifications = { ...lists, resourceSubscriptions: [uri] };
    client.send("subscriptions/listen", { notifications });
    const { params } = await client.expect("notifications/subscriptions/acknowledged");
    return assert.deepEqual(params.notifications, notifications);
  }
  await client.result("logging/setLevel", { level: "error" });
  await client.result("resources/subscribe", { uri });
}

/** A test whose clients' and apps' input is validated once `body` is done. */
function validated(name, revision, body) {
  test(name, async (t) => {
    const world = new World(t);
    const clients = [];
    const start = (command, speaks = revision) => {
      clients.push(new RawClient(world, speaks, command));
      return clients.at(-1);
    };
    await body(world, start);
    for (const client of clients) client.assertAllValid();
    for (const message of journal(world)) assertValid(revision, "Client", message);
  });
}

for (const revision of REVISIONS) {
  const modern = revision === MODERN;

  describe(revision, () => {
    test("the specification's own schema applies", { skip: whyNoSchema(revision) }, () => {
      const check = (type, value) => bySpecification(revision, type, value);
      assert.equal(check("Tool", { name: "a", inputSchema: { type: "object" } }), undefined);
      assert.match(check("Tool", { name: "a" }), /inputSchema/);
      // Each revision has its own schema: these two rules came with later ones.
      const titled = { name: "a", version: "1", title: 7 };
      assert.equal(check("Implementation", titled) !== undefined, revision >= "2025-06-18");
      assert.equal(check("CallToolResult", { content: [] }) !== undefined, modern);
    });

    validated("with no catalog, and as the app appears", revision, async (world, start) => {
      const client = start(world.external());
      if (modern) assertError(await client.request("server/discover"), -32601);
      else await client.open();
      assert.equal((await listAll(client)).tools[0].name, "gangway_connect");
      if (!modern) {
        await client.result("ping");
        await client.result("resources/unsubscribe", { uri });
      }
      await subscribeToAll(client);
      assertFailed(await client.result(...call("list_notes")), "not_sent", /unavailable/);
      assertError(await client.request("resources/read", { uri }), -31000, "not_sent");
      const connect = (instance) => client.result(...call("gangway_connect", { instance }));
      assert.match((await connect()).content[0].text, /unavailable/);
      assertFailed(await connect("absent"), "not_sent", /unavailable/);
      assertFailed(await connect(7), "not_sent", /must be a string/);
      if (revision === "2025-11-25") {
        const params = { name: "list_notes", task: {} };
        assertError(await client.request("tools/call", params), -31000, "not_sent");
      }

      await SDK_2.start(world);
      for (const list of LISTS.slice(0, 3))
        await client.expect(`notifications/${list}/list_changed`);
      assert.match((await connect()).content[0].text, /^Connected to Notes/);
      // The app has no such list.
      assert.deepEqual((await client.result("resources/templates/list")).resourceTemplates, []);

      const read = journal(world);
      const restored = modern
        ? ["server/discover", "subscriptions/listen"]
        : ["initialize", "notifications/initialized", "logging/setLevel", "resources/subscribe"];
      for (const method of [...restored, ...LISTS.map((list) => `${list}/list`)]) {
        assert(
          read.some((message) => message.method === method),
          `the app got ${method}`,
        );
      }
      assert(
        read.some(({ params }) => params?.cursor),
        "the app was asked for a second page",
      );
    });

    validated("as the link drops, and from the catalog", revision, async (world, start) => {
      const app = await SDK_2.start(world);
      const clients = [start(world.external()), start(app.ready.managed)];
      const [external, managed] = clients;
      const [opening] = await Promise.all(clients.map((client) => client.open()));
      assert.equal(opening.capabilities.tools.listChanged, true);
      await subscribeToAll(external);
      const cursors = () => journal(world).filter(({ params }) => params?.cursor);
      await eventually("the child has read the last page", () => cursors().length);
      const ids = clients.map((c) => [c.send(...SLOW_CALL), c.send("resources/read", STUCK)]);
      await Promise.all(clients.map((client) => client.result(...call("list_notes"))));
      const asks = !modern && external.capabilities.elicitation;
      if (asks) {
        external.send(...call("ask", { message: "Sure?" }));
        await external.expect("elicitation/create");
      }

      await app.crash();
      for (const [at, client] of clients.entries()) {
        assertFailed((await client.reply(ids[at][0])).result, "unknown", /may have run/);
        assertError(await client.reply(ids[at][1]), -31000, "unknown");
      }
      if (asks) await external.expect("notifications/cancelled");
      assertFailed(await managed.result(...call("list_notes")), "not_sent", /^Not connected/);
      assertError(await managed.request("tools/list"), -31000, "not_sent");
      external.process.child.stdin.end();
      await external.process.ended;

      // What one revision saved is served in every revision.
      for (const other of REVISIONS) {
        const later = start(world.external(), other);
        if (other === MODERN && !modern)
          assertError(await later.request("server/discover"), -32601);
        else await later.open();
        const { tools, prompts, resources } = await listAll(later);
        assert.deepEqual(tools.map(({ name }) => name).toSorted(), [...SDK_2.tools, "gangway_job"].toSorted());
        assert.deepEqual([prompts.length, resources.length], [1, 1]);
        if (other === MODERN && modern) {
          const _meta = { "io.modelcontextprotocol/protocolVersion": "2099-01-01" };
          assertError(await later.request("server/discover", { _meta }), -32022);
        }
      }
    });

    validated("for bad input, limits and the exit", revision, async (world, start) => {
      await SDK_2.start(world);
      const client = start(world.external("--max-message", `${LIMIT}`));
      await client.open();
      assertError(await client.provoke("{"), -32700, "not_sent");
      assertError(await client.provoke("[]"), -32600, "not_sent");
      assertError(
        await client.provoke({ id: "bad", method: "ping", params: 1 }),
        -32600,
        "not_sent",
      );
      assertError(await client.request("gangway/goodbye"), -32601, "not_sent");

      const large = "x".repeat(LIMIT);
      assertFailed(await client.result(...call("add_note", { large })), "not_sent", /too large/);
      assertError(await client.request("resources/read", { uri: large }), -31002, "not_sent");
      const first = await client.result(...call("fill", { bytes: LIMIT }));
      const next = JSON.parse(first.content[1].text.match(/gangway_read with (.*)\]$/)[1]);
      assert.match((await client.result(...call("gangway_read", next))).content[0].text, /^x+$/);
      assert.equal((await client.result(...call("gangway_read", { result: "r0" }))).isError, true);
      if (!modern && client.capabilities.elicitation) {
        const unasked = await client.result(...call("ask", { message: "?", repeat: LIMIT }));
        assert.match(unasked.content[0].text, /not sent to the client/);
        const asking = client.result(...call("ask", { message: "Sure?" }));
        client.write({ id: (await client.expect("elicitation/create")).id, result: { large } });
        assert.match((await asking).content[0].text, /answer was not delivered/);
      }

      const [twice, left] = [client.send(...SLOW_CALL), client.send(...SLOW_CALL)];
      assertError(await client.provoke({ id: twice, method: "ping" }), -32600, "not_sent");
      client.process.child.stdin.end();
      assertFailed((await client.reply(left)).result, "unknown", /closed gangway's input/);
    });

    validated("for --call-timeout", revision, async (world, start) => {
      // The client opens first, since its own opening could time out on a slow app.
      const client = start(world.external("--call-timeout", "0.2"));
      await (modern ? subscribeToAll(client) : client.open());
      await client.result("tools/list");
      await SDK_2.start(world);
      await client.expect("notifications/tools/list_changed");

      const stuck = client.request("resources/read", STUCK);
      assertFailed(await client.result(...SLOW_CALL), "unknown", /timed out/);
      assertError(await stuck, -31001, "unknown");
      const cancels = () => journal(world).filter((m) => m.method === "notifications/cancelled");
      await eventually("the app hears of both", () => cancels().length === 2);
    });

    validated("with an instance still to be chosen", revision, async (world, start) => {
      await RMCP.start(world);
      const earlier = start(world.external());
      await earlier.open();
      await earlier.result("tools/list");
      earlier.process.child.stdin.end();
      await earlier.process.ended;
      await SDK_2.start(world, ["--instance", "second"]);

      const client = start(world.external());
      await client.open();
      const names = (await listAll(client)).tools.map(({ name }) => name);
      assert.deepEqual(names.toSorted(), [...RMCP.tools, "gangway_connect", "gangway_job"].toSorted());
      assertFailed(await client.result(...call("list_notes")), "not_sent", /second/);
    });
  });
}

test("the validation refuses what a revision forbids", () => {
  const list = { method: "tools/list" };
  const reply = (result) => ({ jsonrpc: "2.0", id: 1, result });
  const tools = [{ name: "a", inputSchema: { type: "object" }, outputSchema: { type: "string" } }];
  assert.throws(
    () => assertValid("2025-11-25", "Server", reply({ tools }), list),
    /ListToolsResult/,
  );
  assert.throws(() => assertValid(MODERN, "Server", reply({ tools }), list), /resultType/);
  const error = { jsonrpc: "2.0", id: null, error: { code: -32700, message: "" } };
  assert.throws(() => assertValid(MODERN, "Server", error), /JSONRPCMessage/);
});
