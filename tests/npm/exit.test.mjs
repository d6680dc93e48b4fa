// The ways in which a process or a worker thread ends, each with live connections.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";

import { Peer, deliveryOf, external, textOf } from "../support/js/clients.mjs";
import { startApp, startCall } from "../support/js/hosts.mjs";
import { test, until } from "../support/js/wait.mjs";

/**
 * Starts a running call, a call that waits for approval, and a stream of calls. Returns a function
 * that checks how they have ended.
 */
async function keepBusy(t, app) {
  const hung = await startCall(await Peer.spawn(t, external(app.home)).initialize(), "hang");
  const confirming = await Peer.spawn(t, app.confirming).initialize();
  const waiting = confirming.call("write", { text: "never approved" });
  await confirming.call("pid");
  const busy = await Peer.spawn(t, app.managed).initialize();
  const streams = Array.from({ length: 4 }, async () => {
    while (!(await busy.call("large", { size: 100_000 })).isError);
  });
  return async () => {
    assert.match(textOf(await hung.result), /the app quit/);
    assert.equal(deliveryOf(await waiting), "not_sent");
    await Promise.all(streams);
    await until(() => !existsSync(app.record));
  };
}

for (const [command, status] of [
  ["quit", 0],
  ["exit", 7],
  ["crash", 1],
]) {
  test(`on ${command}, the process ends with ${status} and takes its record along`, async (t) => {
    const app = await startApp(t);
    const check = await keepBusy(t, app);
    app.child.send(command);
    assert.deepEqual(await app.exited, [status, null]);
    await check();
  });
}

test("the record is gone when close resolves", async (t) => {
  const app = await startApp(t);
  assert.ok(existsSync(app.record));
  await app.ask("close");
  assert.ok(!existsSync(app.record));
});

test("a worker's end closes its bridge, and the process lives on", async (t) => {
  const app = await startApp(t, undefined, "--worker");
  for (const command of ["terminate", "exitWorker"]) {
    const check = await keepBusy(t, app);
    await app.ask(command);
    await check();
    Object.assign(app, await app.ask("start"));
  }
  await app.ask("terminate");
  app.child.send("quit");
  assert.deepEqual(await app.exited, [0, null]);
});

test("the main thread may exit under a worker's bridge", async (t) => {
  const app = await startApp(t, undefined, "--worker");
  const check = await keepBusy(t, app);
  app.child.send("exit");
  assert.deepEqual(await app.exited, [7, null]);
  await check();
});
