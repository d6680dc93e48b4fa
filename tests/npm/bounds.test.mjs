// An app that does not await its notifications, and a log that nobody reads.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";

import { Peer, deliveryOf, external, textOf } from "../support/js/clients.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { test, within } from "../support/js/wait.mjs";

const APP = new URL("../apps/node-flood.mjs", import.meta.url);
const LOG = "notifications/message";

/** An app with a heap of 96 MiB, and two clients. */
async function start(t, { stderr = 2, env = {} } = {}) {
  const home = scratch();
  const app = fork(APP, [home], {
    execArgv: ["--max-old-space-size=96"],
    stdio: ["ignore", "ignore", stderr, "ipc"],
    env: { ...process.env, ...env },
  });
  t.after(() => app.kill("SIGKILL"));
  await once(app, "message");
  const connect = () => Peer.spawn(t, external(home)).initialize();
  return { app, client: await connect(), other: await connect() };
}

/** Has the app send 160 MiB to a client that does not read, and then lets the client read again. */
async function flood({ app, client, other }, method) {
  client.child.stdout.pause();
  const result = client.call("flood", { method, count: 20_000, size: 8192 });
  const ended = await Promise.race([once(app, "message"), once(app, "exit")]);
  assert.equal(ended[0], "flooded");
  assert.equal(textOf(await other.call("hello")), "hello");
  client.child.stdout.resume();
  return result;
}

test("log messages past the bound are dropped and counted, and the link goes on", async (t) => {
  const started = await start(t);
  const { client } = started;
  let last = "";
  client.child.stdout.on("data", (text) => (last = `${last}${text}`.slice(-1000)));
  assert.equal(textOf(await flood(started, LOG)), "flooded");
  assert.equal(textOf(await client.call("hello")), "hello");
  assert.match(last, /\d+ log messages were dropped/);
});

test("other notifications past the bound end that link, and its child reconnects", async (t) => {
  const started = await start(t);
  const result = await flood(started, "notifications/notes/changed");
  assert.equal(deliveryOf(result), "unknown");
  assert.match(textOf(result), /left 80 MiB of the app's messages unread/);
  assert.equal(textOf(await started.client.call("hello")), "hello");
});

test("a debug log that nobody reads holds up no call", async (t) => {
  const { app, client } = await start(t, { stderr: "pipe", env: { GANGWAY_LOG: "debug" } });
  const calls = Array.from({ length: 4000 }, () => client.call("hello"));
  const results = await within("every call is answered", Promise.all(calls));
  assert.ok(results.every((result) => textOf(result) === "hello"));
  assert.match(String(app.stderr.read()), /DEBUG/);
});
