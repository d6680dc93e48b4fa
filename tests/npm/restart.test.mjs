// What clients see when a Node app quits, dies and comes back.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { Peer, call, connect, deliveryOf, external, textOf } from "../support/js/clients.mjs";
import { startApp, startBridge, startCall } from "../support/js/hosts.mjs";
import { NEEDS_SIGSTOP } from "../support/js/system.mjs";
import { test, until } from "../support/js/wait.mjs";

const ENDS = {
  quits: (app) => app.child.send("quit"),
  "is killed": (app) => app.child.kill("SIGKILL"),
};

for (const [how, end] of Object.entries(ENDS)) {
  test(`the app ${how} while its children are stopped, with a call queued`, NEEDS_SIGSTOP, async (t) => {
    const old = await startApp(t);
    const peers = [Peer.spawn(t, old.managed), Peer.spawn(t, external(old.home))];
    for (const peer of peers) {
      await (await peer.initialize()).call("pid");
      await stop(peer.child);
    }
    end(old);
    await old.exited;
    const app = await startApp(t, old.home);
    const calls = peers.map((peer, index) => peer.call("write", { text: `call ${index}` }));
    for (const { child } of peers) child.kill("SIGCONT");
    const [managed, outside] = await Promise.all(calls);
    assert.match(textOf(managed), /^Not connected to Notes/);
    assert.equal(deliveryOf(managed), "not_sent");
    assert.equal(textOf(outside), "call 1");
    assert.equal(readFileSync(join(app.home, "journal"), "utf8"), "call 1\n");
    assert.equal(await app.ask("connections"), 1);
  });

  test(`the app ${how} during a call, and clients of both eras go on after it`, async (t) => {
    const old = await startApp(t);
    const entry = external(old.home);
    const clients = [await connect(t, entry), await connect(t, entry, { modern: true })];
    for (const client of clients) await call(client, "pid");
    const managed = await startCall(await Peer.spawn(t, old.managed).initialize(), "hang");
    const outside = await startCall(await Peer.spawn(t, entry).initialize(), "hang");
    end(old);
    assert.match(textOf(await managed.result), /^Not connected to Notes.*may have run/s);
    assert.match(textOf(await outside.result), /^TCP connection lost.*may have run/s);
    assert.equal(deliveryOf(await outside.result), "unknown");
    await old.exited;

    const late = await connect(t, entry);
    const waiting = clients.map((client) => call(client, "pid"));
    await until(async () => (await late.listTools()).tools.some(({ name }) => name === "pid"));
    const { child } = await startApp(t, old.home);
    for (const result of waiting) assert.equal(textOf(await result), String(child.pid));
    assert.equal(textOf(await call(late, "pid")), String(child.pid));
  });
}

test("listeners that are added at once miss nothing of a child that was waiting", async (t) => {
  const old = await startApp(t);
  const peer = await Peer.spawn(t, external(old.home)).initialize();
  old.child.kill("SIGKILL");
  await old.exited;
  const waiting = peer.call("echo", { text: "back" });
  const { bridge } = await startBridge(t, { home: old.home });
  const [names, events] = [["connected", "identified", "call_finished"], []];
  for (const name of names) bridge.on(name, () => events.push(name));
  assert.equal(textOf(await waiting), "back");
  await until(() => events.includes("call_finished"));
  assert.deepEqual(events, names);
});

async function stop(child) {
  child.kill("SIGSTOP");
  const state = () =>
    process.platform === "linux"
      ? readFileSync(`/proc/${child.pid}/stat`, "utf8").replace(/.*\) /s, "")
      : execFileSync("ps", ["-o", "stat=", "-p", child.pid], { encoding: "utf8" });
  await until(() => state().trim().startsWith("T"));
}
