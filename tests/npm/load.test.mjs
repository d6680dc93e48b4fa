// A blocked event loop, and a client that does not read.

import assert from "node:assert/strict";

import { Peer, external, textOf } from "../support/js/clients.mjs";
import { startApp, startCall } from "../support/js/hosts.mjs";
import { test, until } from "../support/js/wait.mjs";

const MIB = 1 << 20;

test("an event loop that is blocked for 10 s loses no call", async (t) => {
  const app = await startApp(t);
  const early = await Peer.spawn(t, app.managed).initialize();
  const blocked = await startCall(early, "block", { ms: 10_000 });
  const texts = Array.from({ length: 1000 }, (_, index) => `${index}`.padEnd(2000));
  const calls = texts.map((text) => early.call("write", { text }));
  const late = [app.managed, external(app.home)].map(async (entry) => {
    return (await Peer.spawn(t, entry).initialize()).call("write", { text: "late" });
  });
  assert.equal(textOf(await blocked.result), "unblocked");
  assert.deepEqual((await Promise.all(calls)).map(textOf), texts);
  assert.deepEqual((await Promise.all(late)).map(textOf), ["late", "late"]);
  assert.equal(await app.ask("runs"), texts.length + 2);
});

test("a client that stops reading holds a bounded amount of the app's memory", async (t) => {
  const app = await startApp(t);
  const other = await Peer.spawn(t, app.managed).initialize();
  const deaf = await Peer.spawn(t, app.managed).initialize();
  const before = await app.ask("usage");
  deaf.child.stdout.pause();
  // Five gigabytes of replies, if the app were to make them all.
  for (let count = 0; count < 20_000; count++) void deaf.call("large", { size: MIB / 4 });
  let runs = 0;
  await until(async () => {
    // Each of these gives the app a turn in which to read more of the flood.
    for (let turn = 0; turn < 100; turn++) await other.call("pid");
    return runs === (runs = await app.ask("runs")) && runs > 0;
  });
  const grown = ((await app.ask("usage")).rss - before.rss) / MIB;
  t.diagnostic(`${runs} calls ran, and the app grew by ${grown.toFixed(0)} MiB`);
  assert.ok(runs < 500 && grown < 400);
  deaf.child.stdout.resume();
  await until(async () => (await app.ask("runs")) > runs);
  deaf.child.stdout.destroy();
});
