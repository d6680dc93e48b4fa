// Grants, approvals, events and external access.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { inspect } from "node:util";

import { Peer, call, connect, deliveryOf, external, textOf } from "../support/js/clients.mjs";
import { nextEvent, startBridge } from "../support/js/hosts.mjs";
import { test, until } from "../support/js/wait.mjs";

test("a pattern that starts with ! excludes", async (t) => {
  const { bridge, runs } = await startBridge(t);
  for (const allowTools of [["*", "!wr*"], ["!wr*", "*"], ["!wr*"]]) {
    const client = await connect(t, bridge.grant({ allowTools }).spawn);
    const names = (await client.listTools()).tools.map(({ name }) => name);
    assert.deepEqual([names.includes("echo"), names.includes("write")], [true, false]);
    assert.equal(deliveryOf(await call(client, "write", { text: "excluded" })), "not_sent");
  }
  assert.deepEqual(runs, []);
});

test("the mode and the allow-list hold, until the grant is revoked", async (t) => {
  const { bridge, runs } = await startBridge(t);
  const grant = bridge.grant({ permission: "observe", allowTools: ["echo", "wr*"] });
  const client = await connect(t, grant.spawn);
  assert.deepEqual(
    (await client.listTools()).tools.map(({ name }) => name),
    ["echo", "write", "gangway_job"],
  );
  assert.equal(deliveryOf(await call(client, "write", { text: "refused" })), "not_sent");
  assert.throws(() => grant.setPermission("confirm"), { code: "GANGWAY_NO_APPROVER" });
  grant.setPermission("auto");
  await call(client, "write", { text: "allowed" });
  const gone = nextEvent(bridge, "disconnected");
  grant.revoke();
  assert.match((await gone).reason, /revoked/);
  assert.match(textOf(await call(client, "write", { text: "late" })), /^Not connected to Notes/);
  assert.deepEqual([runs, grant.revoked], [["allowed"], true]);
});

test("the approver answers once, always or deny", async (t) => {
  const asked = [];
  const approve = async (request) => {
    asked.push(request);
    return request.arguments.text;
  };
  const { bridge, runs } = await startBridge(t, { approve });
  const grant = bridge.grant({ context: { chat: 42 } });
  const client = await connect(t, grant.spawn, { modern: true });
  for (const text of ["once", "deny", "always", "unasked"]) await call(client, "write", { text });
  grant.forgetApprovals();
  await call(client, "write", { text: "deny" });
  assert.deepEqual(runs, ["once", "always", "unasked"]);
  assert.deepEqual(
    asked.map((it) => it.signal.aborted),
    [false, false, false, false],
  );
  const { client: who, tool, grant: info } = asked[0];
  assert.deepEqual([who, tool, info], [{ name: "tester", version: "1.0" }, "write", grant.info()]);
});

const WITHDRAWALS = {
  "a cancel": ({ peer }) =>
    peer.send({ method: "notifications/cancelled", params: { requestId: 2 } }),
  "a disconnect": ({ peer }) => peer.child.kill("SIGKILL"),
  "a revocation": ({ grant }) => grant.revoke(),
  "closing the bridge": ({ bridge }) => void bridge.close(),
  "the time-out": () => {},
};

for (const [name, withdraw] of Object.entries(WITHDRAWALS)) {
  test(`${name} withdraws the prompt, and a late answer runs nothing`, async (t) => {
    const prompts = new EventEmitter();
    const timesOut = name === "the time-out";
    const { bridge, runs, errors } = await startBridge(t, {
      approvalTimeoutMs: timesOut ? 1000 : undefined,
      approve: async ({ signal }) => {
        prompts.emit("shown");
        await once(signal, "abort");
        prompts.emit("withdrawn");
        return "once";
      },
    });
    const grant = bridge.grant();
    const peer = await Peer.spawn(t, grant.spawn).initialize();
    const [finished, withdrawn] = [nextEvent(bridge, "call_finished"), once(prompts, "withdrawn")];
    void peer.call("write", { text: "late" });
    await once(prompts, "shown");
    withdraw({ bridge, grant, peer });
    await withdrawn;
    const { decision, outcome } = await finished;
    await bridge.close();
    assert.deepEqual([decision, outcome], [timesOut ? "timed_out" : "withdrawn", "not_run"]);
    assert.deepEqual([runs, errors], [[], []]);
  });
}

test("events and the status tell who did what, and show no token", async (t) => {
  const { bridge } = await startBridge(t);
  const events = [];
  const names = ["connected", "identified", "call_finished", "disconnected"];
  for (const name of names) bridge.on(name, (event) => events.push(event));
  const grant = bridge.grant({ context: "chat" });
  const client = await connect(t, grant.spawn);
  await call(client, "echo", { text: "" });
  const status = bridge.status();
  const info = {
    id: grant.id,
    kind: "managed",
    permission: "auto",
    allowTools: null,
    approvals: [],
    context: "chat",
  };
  const [{ since, ...connection }] = status.connections;
  assert.deepEqual(connection, { id: 1, grant: info, client: { name: "tester", version: "1.0" } });
  assert.deepEqual(
    [status.grants, status.external.kind, since <= Date.now()],
    [[info], "external", true],
  );
  await client.close();
  await until(() => events.length === names.length);
  assert.deepEqual(
    events.map(({ event }) => event),
    names,
  );
  assert.deepEqual(
    [events[2].tool, events[2].decision, events[2].outcome],
    ["echo", "allowed", "ok"],
  );

  const all = [bridge, grant, bridge.externalGrant(), status, events];
  const shown = JSON.stringify(all) + inspect([all, grant.spawn], { depth: null, getters: true });
  const record = JSON.parse(readFileSync(bridge.discoveryPath, "utf8"));
  for (const token of [grant.spawn.env.GANGWAY_TOKEN, record.token]) {
    assert.ok(token.length === 64 && !shown.includes(token));
  }
});

test("external access goes on and off, and its client comes back", async (t) => {
  const { bridge, home } = await startBridge(t, { externalAccess: false });
  assert.deepEqual([existsSync(bridge.discoveryPath), bridge.externalGrant()], [false, null]);
  bridge.setExternalAccess(true);
  const client = await connect(t, external(home));
  const gone = nextEvent(bridge, "disconnected");
  bridge.setExternalAccess(false);
  assert.equal(existsSync(bridge.discoveryPath), false);
  assert.match((await gone).reason, /switched off/);
  const back = nextEvent(bridge, "identified");
  bridge.setExternalAccess(true);
  await back;
  assert.equal(textOf(await call(client, "echo", { text: "back" })), "back");
});

test("idle external access lapses", async (t) => {
  const { bridge } = await startBridge(t, { externalIdleTimeoutMs: 50, externalAccess: false });
  const events = [];
  bridge.on("external_access", ({ on, lapsed }) => events.push([on, lapsed]));
  bridge.setExternalAccess(true);
  await until(() => events.length === 2);
  assert.deepEqual(events, [
    [true, false],
    [false, true],
  ]);
});

test("a closed bridge says so", async (t) => {
  const { bridge } = await startBridge(t);
  const grant = bridge.grant();
  assert.throws(() => bridge.on("connect", () => {}), { code: "GANGWAY_INVALID_OPTION" });
  await Promise.all([bridge.close(), bridge.close()]);
  assert.throws(() => bridge.grant(), { name: "GangwayError", code: "GANGWAY_CLOSED" });
  assert.throws(() => bridge.setExternalAccess(true), { code: "GANGWAY_CLOSED" });
  const lists = { externalClients: [], revokedClients: [], grants: [], connections: [], calls: [] };
  assert.deepEqual(bridge.status(), { external: null, ...lists });
  assert.equal(grant.revoked, true);
});

test("a context keeps its numbers, and may hold a string that was cut short", async (t) => {
  const { bridge } = await startBridge(t);
  const ratio = 1.0715660391465826e-75;
  const grant = bridge.grant({ context: { ratio, title: "hi 😀😀".slice(0, 6) } });
  assert.deepEqual(grant.info().context, { ratio, title: "hi 😀\ufffd" });
});
