// A Node app that is slow, blocked, busy or restarting.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { Peer, call, connect, deliveryOf, external, textOf } from "../support/js/clients.mjs";
import { startApp, startBridge } from "../support/js/hosts.mjs";
import { test, until } from "../support/js/wait.mjs";

const code = "GANGWAY_INVALID_OPTION";

test("a grant's detachAfterMs makes a job of a call that waits for approval", async (t) => {
  let allow;
  const approve = () => new Promise((resolve) => (allow = resolve));
  const { bridge, runs } = await startBridge(t, { approve });
  const { spawn } = bridge.grant({ detachAfterMs: 250 });
  assert.deepEqual(spawn.args, ["managed", "--detach-after", "0.25"]);
  assert.deepEqual(bridge.grant({ detachAfterMs: 0 }).spawn.args, ["managed", "--detach-after", "0"]);
  assert.deepEqual(bridge.grant().spawn.args, ["managed"]);
  assert.throws(() => bridge.grant({ detachAfterMs: -1 }), { code });
  await assert.rejects(startBridge(t, { externalGrant: { detachAfterMs: 1 } }), { code });

  const client = await connect(t, spawn);
  const job = (await call(client, "write", { text: "late" }))._meta["gangway/job"];
  const wait = async () => textOf(await call(client, "gangway_job", { job }));
  await until(async () => (await wait()).includes("waits for the user's approval"));
  allow("once");
  await until(async () => (await wait()) === "late");
  assert.deepEqual(runs, ["late"]);
});

test("a call that waits for approval gets progress", async (t) => {
  let allow;
  const heard = new Promise((resolve) => (allow = resolve));
  const { bridge } = await startBridge(t, { approve: () => heard.then(() => "once") });
  const client = await connect(t, bridge.grant().spawn);
  await call(client, "write", { text: "" }, { onprogress: allow });
  assert.equal((await heard).message, "Waiting for the user's approval in Notes");
});

test("a call that is refused as busy never runs", async (t) => {
  const { bridge, runs } = await startBridge(t);
  const client = await connect(t, bridge.grant().spawn);
  assert.throws(() => bridge.setBusy(true), { code });
  bridge.setBusy("a dialog is open");
  const refused = await call(client, "write", { text: "refused" });
  assert.match(textOf(refused), /^Notes is busy: a dialog is open/);
  assert.equal(deliveryOf(refused), "not_sent");
  bridge.setBusy(null);
  await call(client, "write", { text: "ran" });
  assert.deepEqual(runs, ["ran"]);
});

test("a call waits for a restart that close announces", async (t) => {
  const { bridge, home } = await startBridge(t);
  const entry = { ...external(home), args: ["connect", "notes", "--wait", "0"] };
  const peer = await Peer.spawn(t, entry).initialize();
  assert.throws(() => bridge.close({ backInMs: "soon" }), { code });
  await bridge.close({ backInMs: 40_000 });
  const waiting = peer.call("write", { text: "once" });
  // The list is served after the attempt whose failure would have ended the call.
  await peer.request("tools/list");
  const { runs } = await startBridge(t, { home });
  assert.equal(textOf(await waiting), "once");
  assert.deepEqual(runs, ["once"]);
});

test("close can still be a listener", async (t) => {
  for (const argument of ["SIGINT", null, { preventDefault() {} }]) {
    const { bridge } = await startBridge(t);
    await bridge.close(argument);
    assert.throws(() => bridge.grant(), { code: "GANGWAY_CLOSED" });
  }
});

test("new clients get the saved tools while the event loop is blocked", async (t) => {
  const app = await startApp(t);
  const names = async (client) => (await client.listTools()).tools.map(({ name }) => name);
  const open = (modern) => connect(t, external(app.home), { modern });
  const saved = await names(await open(false));
  await names(await open(true));

  await app.ask("block");
  const clients = await Promise.all([open(false), open(true)]);
  for (const client of clients) assert.deepEqual(await names(client), saved);
  assert.equal(clients[1].getProtocolEra(), "modern");
  const changed = new Promise((resolve) => {
    clients[0].setNotificationHandler("notifications/tools/list_changed", resolve);
  });
  writeFileSync(join(app.home, "unblock"), "");
  await changed;
  for (const client of clients) {
    assert.equal(textOf(await call(client, "echo", { text: "awake" })), "awake");
    assert.deepEqual(await names(client), saved.toSpliced(-1, 0, "loaded"));
  }
});
