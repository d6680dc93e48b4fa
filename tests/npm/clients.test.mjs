// Setting up MCP clients, in a scratch home.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import * as gangway from "mcp-gangway";

import { call, connect, textOf } from "../support/js/clients.mjs";
import { startBridge } from "../support/js/hosts.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { test } from "../support/js/wait.mjs";

const { clientStates, install, uninstall } = gangway;

test("install makes an entry that reaches the app, and uninstall takes it back", async (t) => {
  const { home } = await startBridge(t);
  const config = join(homedir(), ".cursor", "mcp.json");
  const original = '{\n  "mcpServers": {}\n}\n';
  mkdirSync(dirname(config));
  writeFileSync(config, original);
  const found = async () => (await clientStates("notes", { home })).filter((it) => it.detected);
  const cursor = { client: "cursor", title: "Cursor", detected: true, config, error: null };
  assert.deepEqual(await found(), [{ ...cursor, state: "absent" }]);

  const dry = await install("notes", { home, clients: ["cursor"], dryRun: true });
  assert.match(dry.clients[0].diff, /^\+.*"connect"/m);
  assert.equal(readFileSync(config, "utf8"), original);

  assert.equal((await install("notes", { home })).ok, true);
  assert.deepEqual(await found(), [{ ...cursor, state: "installed" }]);
  const client = await connect(t, JSON.parse(readFileSync(config, "utf8")).mcpServers.notes);
  assert.equal(textOf(await call(client, "echo", { text: "hi" })), "hi");

  const { clients } = await uninstall("notes", { home, clients: ["cursor"] });
  assert.deepEqual([clients[0].action, readFileSync(config, "utf8")], ["remove", original]);
});

test("install adds a skill on request, and uninstall removes it", async (t) => {
  const { home } = await startBridge(t);
  const options = { home, clients: ["amp"] };
  assert.deepEqual((await install("notes", { ...options, dryRun: true })).skills, []);
  const [{ path, action }] = (await install("notes", { ...options, skill: true })).skills;
  assert.equal(action, "add");
  assert.match(readFileSync(path, "utf8"), / call notes /);
  assert.equal((await uninstall("notes", options)).skills[0].action, "remove");
});

test("flags, a name, a refresh and a purge reach the binary, and warnings come back", async (t) => {
  const { bridge, home } = await startBridge(t);
  const config = join(scratch(), "mcp.json");
  const servers = () => JSON.parse(readFileSync(config, "utf8")).mcpServers;
  const options = { home, config, clients: ["gemini"], name: "my_notes" };
  const { catalog, entry } = await install("notes", { ...options, flags: ["--wait", "9"] });
  assert.deepEqual([catalog, entry.args.slice(2)], [true, ["--wait", "9"]]);
  assert.deepEqual(servers().my_notes.args, entry.args);
  assert.match((await clientStates("notes", options))[0].warning, /policy rules/);
  const remote = await install("notes", { ...options, via: "ssh desk gangway", dryRun: true });
  assert.equal(remote.entry.command, "ssh");

  const refreshed = await install("notes", { home, refresh: true, flags: ["--wait", "3"] });
  const changed = refreshed.clients.filter((it) => it.action !== "none");
  assert.deepEqual([changed.map((it) => it.config), servers().my_notes.args[3]], [[config], "3"]);

  await assert.rejects(uninstall("notes", { home, purge: true }), /is running/);
  await bridge.close();
  const { purged } = await uninstall("notes", { home, purge: true });
  assert.deepEqual([purged[0], servers()], [join(home, "apps", "notes"), {}]);
  await assert.rejects(install("notes", { home, purge: true }), { code: "GANGWAY_INVALID_OPTION" });
});

test("a broken config is a result, and a bad call is an error", async () => {
  const config = join(scratch(), "my config.json");
  writeFileSync(config, "{ broken");
  const { ok, clients } = await install("notes", { config, dryRun: true });
  assert.deepEqual([ok, clients[0].state], [false, "broken"]);
  assert.match(clients[0].error, /my config\.json/);

  const invalid = { name: "GangwayError", code: "GANGWAY_INVALID_OPTION" };
  await assert.rejects(install("--help"), invalid);
  await assert.rejects(uninstall("notes", { clients: [] }), invalid);
  await assert.rejects(uninstall("notes", { client: "cursor" }), invalid);
  const unwritable = install("notes", { home: config, config: join(scratch(), "new.json") });
  await assert.rejects(unwritable, { code: "GANGWAY_SETUP_FAILED", message: /my config\.json/ });
});

test("import and require give the same names", () => {
  const required = createRequire(import.meta.url)("mcp-gangway");
  assert.deepEqual(Object.keys(gangway).toSorted(), Object.keys(required).toSorted());
});
