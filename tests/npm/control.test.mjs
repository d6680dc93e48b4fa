// Folders, a grant for each client, reasons, and stopping calls.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { McpServer as OldMcpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpServer, Server } from "@modelcontextprotocol/server";
import { z } from "zod";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { call, connect, deliveryOf, external, textOf } from "../support/js/clients.mjs";
import { nextEvent, startBridge } from "../support/js/hosts.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { test } from "../support/js/wait.mjs";

async function connectAs(t, name, child, { roots, modern = false } = {}) {
  const versionNegotiation = { mode: modern ? "auto" : "legacy" };
  const capabilities = roots ? { roots: { listChanged: true } } : {};
  const client = new Client({ name, version: "1" }, { capabilities, versionNegotiation });
  if (roots) {
    client.setRequestHandler("roots/list", () => ({
      roots: roots.map((folder) => ({ uri: pathToFileURL(folder).href })),
    }));
  }
  t.after(() => client.close());
  await client.connect(new StdioClientTransport(child));
  return client;
}

function folders(...names) {
  const parent = scratch();
  for (const name of names) mkdirSync(join(parent, name), { recursive: true });
  return names.map((name) => join(parent, name));
}

test("a client's calls pass only while its folder is open, and an agent's always", async (t) => {
  const [boat, shed] = folders("boat", "shed");
  const { bridge, home, runs } = await startBridge(t, { workspaces: [boat] });
  const agent = await connect(t, bridge.grant().spawn);
  const client = await connect(t, { ...external(home), cwd: boat });
  bridge.setWorkspaces([boat, shed]);
  await call(client, "write", { text: "open" });

  // The call passes the gate while the event loop is blocked, and the folder closes before it runs.
  const racing = call(client, "write", { text: "raced" });
  await new Promise(setImmediate);
  while (bridge.status().calls.length === 0);
  bridge.setWorkspaces([shed]);
  assert.equal(deliveryOf(await racing), "not_sent");
  await call(agent, "write", { text: "agent" });
  assert.deepEqual(runs, ["open", "agent"]);
  assert.throws(() => bridge.setWorkspaces(shed), { code: "GANGWAY_INVALID_OPTION" });
});

for (const modern of [false, true]) {
  test(`the roots of a ${modern ? "modern" : "legacy"} client choose its window`, async (t) => {
    const [boat, shed] = folders("my båt", "shed");
    const first = await startBridge(t, { instance: "boat", workspaces: [boat] });
    const { home } = first;
    const second = await startBridge(t, { home, instance: "shed", workspaces: [shed] });
    await (await connect(t, { ...external(home), cwd: shed }, { modern })).listTools();
    const roots = [boat];
    const client = await connectAs(t, "editor", { ...external(home), cwd: "/" }, { roots, modern });
    await call(client, "write", { text: "one" });
    assert.deepEqual([first.runs, second.runs], [["one"], []]);
    // MCP 2026-07-28 has no notification for a change of roots.
    if (modern) return;
    roots[0] = shed;
    await client.sendRootsListChanged();
    await call(client, "write", { text: "two" });
    assert.deepEqual([first.runs, second.runs], [["one"], ["two"]]);
  });
}

test("externalGrant gives each name its own rights, or refuses it", async (t) => {
  const asked = [];
  const { bridge, home, runs, errors } = await startBridge(t, {
    approve: ({ client }) => (asked.push(client.name), "always"),
    externalGrant: async ({ name }) => {
      if (name === "broken") throw new Error("no database");
      if (name === "stranger") return null;
      return name === "reader" ? { permission: "observe", context: { desk: 1 } } : {};
    },
  });
  const write = async (name) =>
    call(await connectAs(t, name, external(home)), "write", { text: name });
  for (const name of ["one", "two", "one"]) await write(name);
  assert.equal(deliveryOf(await write("reader")), "not_sent");
  await assert.rejects(write("stranger"), /does not accept the client "stranger"/);
  await assert.rejects(write("broken"), /does not accept/);
  assert.equal(errors[0].code, "GANGWAY_GRANT_FAILED");
  assert.deepEqual(asked, ["one", "two"]);
  assert.deepEqual(
    bridge.status().externalClients.map(({ client, permission }) => `${client} ${permission}`),
    ["one confirm", "two confirm", "reader observe"],
  );
  assert.equal(bridge.externalGrant("stranger"), null);
  bridge.externalGrant("reader").setPermission("auto");
  await write("reader");
  assert.deepEqual(runs, ["one", "two", "one", "reader"]);
  bridge.externalGrant("one").revoke();
  assert.deepEqual(bridge.status().revokedClients, ["one"]);
  bridge.forgetClient("one");
  await write("one");
  assert.deepEqual([runs.length, asked.at(-1)], [5, "one"]);
});

test("a denial's reason reaches the model, whatever it holds", async (t) => {
  const approve = ({ arguments: args }) => ({ deny: `${args.text}\ud83d` });
  const { bridge, errors } = await startBridge(t, { approve });
  const reason = 'use "staging"\n\\ \u0000 🚤 ';
  const denied = await call(await connect(t, bridge.grant().spawn), "write", { text: reason });
  assert.ok(textOf(denied).endsWith(`${reason}\ufffd`), textOf(denied));
  assert.deepEqual([deliveryOf(denied), errors], ["not_sent", []]);
});

test("cancelCalls withdraws a prompt, and the call has one id throughout", async (t) => {
  const prompts = new EventEmitter();
  const approve = async (request) => {
    prompts.emit("shown", request);
    await once(request.signal, "abort");
    return "once";
  };
  const { bridge, runs } = await startBridge(t, { approve });
  const grant = bridge.grant();
  const client = await connect(t, grant.spawn);
  const [started, finished] = ["call_started", "call_finished"].map((it) => nextEvent(bridge, it));
  const shown = once(prompts, "shown");
  const stopped = call(client, "write", { text: "never" });
  const [request] = await shown;
  const [listed] = bridge.status().calls;
  assert.deepEqual([listed.tool, listed.state], ["write", "waiting"]);

  bridge.cancelCalls(grant);
  assert.equal(deliveryOf(await stopped), "not_sent");
  for (const it of [listed, await started, await finished]) {
    assert.deepEqual([it.call, it.since], [request.call, request.since]);
  }
  if (!request.signal.aborted) await once(request.signal, "abort");
  assert.deepEqual([request.signal.reason.why, runs], ["stopped", []]);
  assert.throws(() => bridge.cancelCalls("all"), { code: "GANGWAY_INVALID_OPTION" });
});

for (const Sdk of [McpServer, OldMcpServer]) {
  test("a call whose right goes while the SDK checks its arguments never begins", async (t) => {
    const runs = [];
    const text = z.string().refine(async () => {
      grant.setPermission("observe");
      return true;
    });
    const server = () => {
      const made = new Sdk({ name: "notes", version: "1" });
      made.registerTool("write", { inputSchema: z.object({ text }) }, () => runs.push("ran"));
      return made;
    };
    const { bridge } = await startBridge(t, { server });
    const grant = bridge.grant();
    const refused = await call(await connect(t, grant.spawn), "write", { text: "x" });
    assert.deepEqual([deliveryOf(refused), runs], ["not_sent", []]);
  });
}

test("a low-level handler that throws null still gets its request an answer", async (t) => {
  const server = () => {
    const made = new Server({ name: "notes", version: "1" }, { capabilities: { tools: {} } });
    made.setRequestHandler("tools/call", () => Promise.reject(null));
    return made;
  };
  const { bridge } = await startBridge(t, { server });
  await assert.rejects(call(await connect(t, bridge.grant().spawn), "any", {}), /threw null/);
});
