// Servers of both SDK versions, and the options of a bridge.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { GangwayError, createBridge } from "mcp-gangway";

import { buildServer, reply } from "../apps/node-server.mjs";
import { INITIALIZE, Peer, call, connect, external, textOf } from "../support/js/clients.mjs";
import { startBridge } from "../support/js/hosts.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { test, until } from "../support/js/wait.mjs";

const require = createRequire(import.meta.url);

test("a 1.x server serves a 1.x client, and a 2.x client that falls back", async (t) => {
  const { bridge, home } = await startBridge(t, {
    server: (connection) => buildServer(connection, { Sdk: McpServer1 }),
  });
  const old = new Client1({ name: "old", version: "1" });
  t.after(() => old.close());
  await old.connect(new Stdio1(bridge.grant({ context: { chat: 42 } }).spawn));
  assert.equal(textOf(await call(old, "context")), '{"chat":42}');
  const client = await connect(t, external(home), { modern: true });
  assert.equal(client.getNegotiatedProtocolVersion(), "2025-11-25");
  assert.equal(textOf(await call(client, "context")), "null");
});

test("a low-level server from an async factory speaks 2026-07-28", async (t) => {
  const server = async () => {
    const low = new Server({ name: "notes", version: "1" }, { capabilities: { tools: {} } });
    low.setRequestHandler("tools/call", ({ params }) => reply(params.name));
    return low;
  };
  const client = await connect(t, (await startBridge(t, { server })).bridge.grant().spawn, {
    modern: true,
  });
  assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
  assert.equal(textOf(await call(client, "any")), "any");
});

test("a client may ask about one era and then open the other", async (t) => {
  const peer = Peer.spawn(t, (await startBridge(t)).bridge.grant().spawn);
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const { result } = await peer.request("server/discover", { _meta });
  assert.ok(result.supportedVersions.includes("2026-07-28"));
  assert.equal((await peer.request("initialize", INITIALIZE)).result.protocolVersion, "2025-11-25");
});

test("the app can pass its own serveStdio", async (t) => {
  let calls = 0;
  const own = (factory, options) => {
    calls++;
    return serveStdio(factory, options);
  };
  const { bridge } = await startBridge(t, { serveStdio: own });
  const peer = await Peer.spawn(t, bridge.grant().spawn).initialize();
  assert.equal(textOf(await peer.call("echo", { text: "hi" })), "hi");
  assert.equal(calls, 1);
});

test("large, odd and pipelined messages arrive whole", async (t) => {
  const { bridge, runs } = await startBridge(t, { maxMessage: 32 << 20 });
  const peer = await Peer.spawn(t, bridge.grant().spawn).initialize();
  const texts = ["é😀\u2028\0".repeat(100_000), "x".repeat(11 << 20), "half a pair: \ud83d"];
  texts.push(...Array.from({ length: 1000 }, (_, index) => `note ${index}`));
  const results = await Promise.all(texts.map((text) => peer.call("write", { text })));
  assert.ok(results.every((result, index) => textOf(result) === texts[index]));
  assert.equal(runs.length, texts.length);
});

test("the server closes with its connection, and the connection with its server", async (t) => {
  const made = [];
  const { bridge } = await startBridge(t, {
    server: (connection) => {
      made.push({ connection, server: buildServer(connection) });
      return made.at(-1).server;
    },
  });
  const open = () => Peer.spawn(t, bridge.grant().spawn).initialize();
  const [leaving, dropped, closed] = [await open(), await open(), await open()];
  leaving.child.stdin.end();
  await once(made[0].connection.signal, "abort");
  await until(() => !made[0].server.isConnected());
  made[1].connection.close("the window closed");
  await made[2].server.close();
  await until(() => bridge.status().connections.length === 0);
  assert.match(textOf(await dropped.call("pid")), /^Not connected to Notes.*the window closed/);
  assert.match(textOf(await closed.call("pid")), /the app's MCP server ended/);
});

test("the instance, its workspaces and its launch command are published", async (t) => {
  const workspaces = [scratch()];
  const launch = { command: process.execPath, args: ["--version"] };
  const { bridge, home } = await startBridge(t, { instance: "Two", workspaces, launch });
  assert.equal(bridge.discoveryPath, join(home, "apps", "notes", "instances", "two.json"));
  const record = JSON.parse(readFileSync(bridge.discoveryPath, "utf8"));
  assert.deepEqual([record.port, record.workspaces], [bridge.port, workspaces]);
  const files = readdirSync(home, { recursive: true, withFileTypes: true });
  const texts = files
    .filter((it) => it.isFile() && !it.name.endsWith(".lock"))
    .map((it) => readFileSync(join(it.parentPath, it.name), "utf8"));
  assert.ok(texts.some((text) => text.includes('"--version"')));
});

test("each bad option has a code, and a message that names it", async (t) => {
  const circular = {};
  circular.self = circular;
  const cases = [
    [{ app: undefined }, /options\.app is missing/],
    [{ app: "My App" }, /My App/],
    [{ server: {} }, /options\.server must be a function/],
    [{ aprove() {} }, /options\.aprove is not an option/],
    [{ maxMessage: 10 }, /at least 1024/],
    [{ approvalTimeoutMs: NaN }, /approvalTimeoutMs must be a whole number/],
    [{ workspaces: "/notes" }, /workspaces must be an array/],
    [{ home: "" }, /home must be a path/],
    [{ launch: { args: [] } }, /launch\.command is missing/],
    [{ externalGrant: { allowedTools: [] } }, /externalGrant\.allowedTools is not an option/],
    [{ externalGrant: { permission: "all" } }, /permission must be one of "observe"/],
    [{ externalGrant: { context: circular } }, /context must be JSON/],
    [{ externalGrant: Object.create({ permission: "observe" }) }, /permission is inherited/],
    [{ externalGrant: { context: { "\ud800": 1 } } }, /an option cannot be used/],
    [{ externalGrant: { permission: "confirm" } }, /needs an approver/, "GANGWAY_NO_APPROVER"],
    [{ home: process.execPath }, /cannot write/, "GANGWAY_PUBLISH"],
  ];
  for (const [options, message, code = "GANGWAY_INVALID_OPTION"] of cases) {
    await assert.rejects(startBridge(t, options), { name: "GangwayError", code, message });
  }
  await assert.rejects(createBridge(), GangwayError);
  assert.equal(require("mcp-gangway").GangwayError, GangwayError);
});

test("a second bridge cannot take the instance's name", async (t) => {
  const { home } = await startBridge(t);
  await assert.rejects(startBridge(t, { home }), { code: "GANGWAY_ALREADY_RUNNING" });
});
