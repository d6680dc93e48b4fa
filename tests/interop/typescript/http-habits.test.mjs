// Whatever the official client gets from a hand-written HTTP server directly, it gets through Gangway,
// before and after a restart. ../http-habits.json lists the servers.

import assert from "node:assert/strict";
import fs from "node:fs";
import { describe } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { Handmade } from "../../support/js/handmade.mjs";
import { V1, V2_AUTO } from "../../support/js/sessions.mjs";
import { DEADLINE_MS, test } from "../../support/js/wait.mjs";

const SERVERS = JSON.parse(fs.readFileSync(new URL("../http-habits.json", import.meta.url)));

/** How long a client that is expected to hang is given to show otherwise. */
const HANG_MS = 1000;

async function observe(client, timeout = DEADLINE_MS) {
  const { tools } = await client.listTools({}, { timeout });
  const calls = ["one", "two", "three"].map((text) => client.callTool({ name: "echo", arguments: { text } }));
  const results = await Promise.all(calls);
  return [client.getServerVersion(), tools.filter(({ name }) => !name.startsWith("gangway_")), results];
}

async function directly(t, habits, timeout) {
  const app = await new Handmade(t, habits).open();
  const Transport = habits.startsWith("sse") ? SSEClientTransport : StreamableHTTPClientTransport;
  const client = new Client({ name: "gangway-tests", version: "1" });
  app.cleanups.push(() => client.close());
  await client.connect(new Transport(new URL(app.url)));
  // A server with one thread hangs only once the client's stream has reached it.
  if (timeout) await app.app.find("the stream is open", ({ http }) => http === "GET");
  return observe(client, timeout);
}

describe("a hand-written server", { concurrency: 3 }, () => {
  for (const [habits, { failsDirectly = [], restartCostsACall }] of Object.entries(SERVERS)) {
    test(`with ${habits || "no habit"}`, async (t) => {
      const hangs = failsDirectly.includes("TypeScript");
      if (hangs) await assert.rejects(directly(t, habits, HANG_MS), /timed out/);
      const expected = await directly(t, hangs ? "" : habits);
      for (const kind of [V1, V2_AUTO]) {
        const app = await new Handmade(t, habits).open();
        const session = await app.client(kind);
        assert.deepEqual(await observe(session.client), expected);
        await app.restart();
        if (restartCostsACall) {
          const lost = await session.call("echo", { text: "lost" }).catch((error) => ({ error }));
          assert(lost.error || lost._meta["gangway/delivery"] === "unknown", JSON.stringify(lost));
        }
        await session.text("echo", { text: "back" });
        assert.deepEqual(await observe(session.client), expected);
        assert.deepEqual(app.ran("echo").toSorted(), ["back", "one", "one", "three", "three", "two", "two"]);
        session.assertUndisturbed();
      }
    });
  }
});
