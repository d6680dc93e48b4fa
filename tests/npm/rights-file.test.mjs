// Decisions that outlast the app, and further copies of it.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

import { McpServer } from "@modelcontextprotocol/server";

import { reply } from "../apps/node-server.mjs";
import { INITIALIZE, Peer, deliveryOf, external, textOf } from "../support/js/clients.mjs";
import { startBridge } from "../support/js/hosts.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { NEEDS_MODES } from "../support/js/system.mjs";
import { test, until } from "../support/js/wait.mjs";

const DECIDING = new URL("../apps/node-deciding.mjs", import.meta.url);

/** A file of version 1, which each later release has to read. */
const VERSION_1 = JSON.stringify({
  version: 1,
  externalAccess: true,
  permission: "confirm",
  clients: { peer: { always: { write: { readOnlyHint: false } } } },
});

/** An app whose approver gives the answer that is in the call's text. */
async function start(t, home, options = {}) {
  const [asked, rightsFile] = [[], join(home, "rights.json")];
  const approve = (request) => (asked.push(request), request.arguments?.text ?? "always");
  const started = await startBridge(t, { home, rightsFile, approve, ...options });
  return { ...started, asked, rightsFile };
}

async function attach(t, { home, bridge }, name = "peer") {
  const child = external(home);
  const peer = Peer.spawn(t, { ...child, args: [...child.args, "--instance", bridge.instance] });
  await peer.request("initialize", { ...INITIALIZE, clientInfo: { name, version: "1" } });
  peer.send({ method: "notifications/initialized" });
  return peer;
}

const write = (peer, text) => peer.call("write", { text });
const approvalsOf = ({ bridge }) => bridge.externalGrant().info().approvals;

test("an always outlasts the app, for its client alone, until it is dropped", async (t) => {
  const home = scratch();
  const first = await start(t, home);
  await write(await attach(t, first), "always");
  await write(await attach(t, first, "other"), "always");
  await first.bridge.close();

  const second = await start(t, home);
  const both = ["other", "peer"].map((client) => ({ tool: "write", client }));
  assert.deepEqual(second.bridge.status().external.approvals, both);
  await write(await attach(t, second), "unasked");
  await write(await attach(t, second, "stranger"), "deny");
  second.bridge.externalGrant().forgetApprovals("echo");
  second.bridge.externalGrant().forgetApprovals("write", "peer");
  assert.deepEqual([second.runs, second.asked.length], [["unasked"], 1]);
  await second.bridge.close();

  const third = await start(t, home);
  assert.deepEqual(approvalsOf(third), [both[0]]);
  assert.equal(deliveryOf(await write(await attach(t, third), "deny")), "not_sent");
});

test("the switch and the mode outlast the app, whatever its options say", async (t) => {
  const [home, options] = [scratch(), { externalGrant: { permission: "auto" } }];
  const first = await start(t, home, options);
  first.bridge.externalGrant().setPermission("observe");
  first.bridge.setExternalAccess(false);
  await first.bridge.close();

  const { bridge } = await start(t, home, options);
  assert.deepEqual([bridge.externalGrant(), existsSync(bridge.discoveryPath)], [null, false]);
  bridge.setExternalAccess(true);
  assert.equal(bridge.externalGrant().info().permission, "observe");
  await bridge.close();
  assert((await start(t, home, { externalAccess: false })).bridge.externalGrant());
});

test("a client's own mode and its revocation outlast the app", async (t) => {
  const [home, options] = [scratch(), { externalGrant: () => ({ permission: "auto" }) }];
  const first = await start(t, home, options);
  for (const name of ["watcher", "evicted"]) await write(await attach(t, first, name), name);
  first.bridge.externalGrant("watcher").setPermission("observe");
  first.bridge.externalGrant("evicted").revoke();
  await first.bridge.close();

  const second = await start(t, home, options);
  for (const name of ["watcher", "evicted", "new"]) {
    await write(await attach(t, second, name), name);
  }
  assert.deepEqual(second.runs, ["new"]);
  second.bridge.forgetClient("evicted");
  await second.bridge.close();

  const third = await start(t, home, options);
  await write(await attach(t, third, "evicted"), "back");
  assert.deepEqual(third.runs, ["back"]);
});

test("a tool that becomes destructive is asked about again", async (t) => {
  const home = scratch();
  const askedWith = async (destructiveHint) => {
    const server = () => {
      const made = new McpServer({ name: "notes", version: "1" });
      const described = { title: "Tidy up", annotations: { destructiveHint } };
      made.registerTool("tidy", described, () => reply(""));
      return made;
    };
    const app = await start(t, home, { server });
    await (await attach(t, app)).call("tidy");
    await app.bridge.close();
    return app.asked.map(({ title, annotations }) => [title, annotations]);
  };
  assert.deepEqual(await askedWith(false), [["Tidy up", { destructiveHint: false }]]);
  assert.deepEqual(await askedWith(false), []);
  assert.deepEqual(await askedWith(true), [["Tidy up", { destructiveHint: true }]]);
});

test("two copies take a name each, and share their decisions", async (t) => {
  const [home, options] = [scratch(), { instance: "auto" }];
  const [one, two] = [await start(t, home, options), await start(t, home, options)];
  assert.deepEqual([one.bridge.instance, two.bridge.instance], ["default", "2"]);
  const names = ["a", "b", "c", "d", "e", "f"];
  const decide = async (name, at) => write(await attach(t, [one, two][at % 2], name), "always");
  await Promise.all(names.map(decide));
  assert.deepEqual(Object.keys(JSON.parse(readFileSync(one.rightsFile, "utf8")).clients), names);

  const peer = await attach(t, two, "a");
  assert.equal(textOf(await write(peer, "unasked")), "unasked");
  one.bridge.externalGrant().forgetApprovals("write");
  assert.deepEqual(two.bridge.status().external.approvals, []);
  assert.equal(deliveryOf(await write(peer, "deny")), "not_sent");
  await one.bridge.close();
  assert.equal((await start(t, home, options)).bridge.instance, "default");
});

test("a kill during a save leaves every decision in the file", async (t) => {
  const home = scratch();
  writeFileSync(join(home, "rights.json"), VERSION_1, { mode: 0o600 });
  for (let round = 0; round < 8; round++) {
    const app = fork(DECIDING, [home, join(home, "rights.json")], { execArgv: [] });
    t.after(() => app.kill("SIGKILL"));
    await once(app, "message");
    await pause(round * 3);
    app.kill("SIGKILL");
    await once(app, "exit");
    const next = await start(t, home);
    assert.deepEqual(approvalsOf(next), [{ tool: "write", client: "peer" }]);
    next.bridge.externalGrant().setPermission("confirm");
    assert.equal(next.bridge.status().rightsError, undefined);
    await next.bridge.close();
  }
});

test("a file from an editor reads the same, and unknown members are kept", async (t) => {
  const [home, later] = [scratch(), { ...JSON.parse(VERSION_1), later: [1] }];
  const content = `\ufeff${JSON.stringify(later, null, "\t").replaceAll("\n", "\r\n")}`;
  writeFileSync(join(home, "rights.json"), content, { mode: 0o600 });
  const app = await start(t, home);
  await write(await attach(t, app), "unasked");
  app.bridge.externalGrant().setPermission("observe");
  assert.deepEqual([app.runs, app.errors], [["unasked"], []]);
  const saved = JSON.parse(readFileSync(app.rightsFile, "utf8"));
  assert.deepEqual(saved, { ...later, permission: "observe" });
});

test("a revoked client that is let back has lost the mode that it had", async (t) => {
  const app = await start(t, scratch(), { externalGrant: () => ({ permission: "confirm" }) });
  await write(await attach(t, app), "deny");
  app.bridge.externalGrant("peer").setPermission("auto");
  app.bridge.externalGrant("peer").revoke();
  for (const on of [false, true]) app.bridge.setExternalAccess(on);
  await write(await attach(t, app), "deny");
  assert.deepEqual([app.runs, app.asked.length], [[], 2]);
});

test("a client that is let back while it reconnects does not stay revoked", async (t) => {
  const app = await start(t, scratch(), { externalGrant: () => ({ permission: "auto" }) });
  const peer = await attach(t, app);
  for (let round = 0; round < 40; round++) {
    await until(async () => {
      assert.deepEqual(app.bridge.status().revokedClients, []);
      return write(peer, "again").then((result) => !deliveryOf(result), () => false);
    });
    app.bridge.externalGrant("peer").revoke();
    if (round % 2) app.bridge.forgetClient("peer");
    else for (const on of [false, true]) app.bridge.setExternalAccess(on);
  }
});

test("a file that breaks grants nothing, and what was decided meanwhile is saved later", async (t) => {
  const home = scratch();
  writeFileSync(join(home, "rights.json"), VERSION_1, { mode: 0o600 });
  const app = await start(t, home);
  const peer = await attach(t, app);
  const runsAfter = async (content, decide) => {
    writeFileSync(app.rightsFile, content);
    decide?.(app.bridge.externalGrant());
    return deliveryOf(await write(peer, "deny")) === undefined;
  };
  assert.deepEqual([await runsAfter("{"), await runsAfter(VERSION_1)], [false, true]);
  assert(!(await runsAfter("{", (grant) => grant.forgetApprovals("write"))));
  assert(!(await runsAfter(VERSION_1)));
  assert(!(await runsAfter(VERSION_1, (grant) => grant.setPermission("confirm"))));
  assert.deepEqual(JSON.parse(readFileSync(app.rightsFile, "utf8")).clients, {});
  assert.equal(app.bridge.status().rightsError, undefined);
});

test("only the user can read the file", NEEDS_MODES, async (t) => {
  const app = await start(t, scratch());
  await write(await attach(t, app), "always");
  await app.bridge.close();
  assert.equal(statSync(app.rightsFile).mode & 0o777, 0o600);
});

const UNUSABLE = {
  "cut short": [VERSION_1.slice(0, -9), 0o600, /damaged/],
  "of a later version": [VERSION_1.replace('"version":1', '"version":2'), 0o600, /version 2/],
  "that others can write": [VERSION_1, 0o666, /other/, NEEDS_MODES],
};

for (const [kind, [content, mode, cause, options]] of Object.entries(UNUSABLE)) {
  test(`a file ${kind} grants nothing, stays as it is, and is reported`, options, async (t) => {
    const home = scratch();
    writeFileSync(join(home, "rights.json"), content);
    chmodSync(join(home, "rights.json"), mode);
    const app = await start(t, home, { externalGrant: { permission: "auto" } });
    assert.equal(app.bridge.externalGrant(), null);
    app.bridge.setExternalAccess(true);
    const peer = await attach(t, app);
    for (const text of ["deny", "always", "unasked"]) await write(peer, text);
    app.bridge.setExternalAccess(false);
    assert.deepEqual(app.runs, ["always", "unasked"]);
    assert.equal(readFileSync(app.rightsFile, "utf8"), content);
    await until(() => app.errors.length > 0);
    assert.deepEqual(app.errors.map(({ code }) => code), ["GANGWAY_FILE_FAILED"]);
    assert.match(app.bridge.status().rightsError, cause);
    assert(app.errors[0].cause.message.includes(app.rightsFile));
  });
}
