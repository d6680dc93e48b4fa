// The file in which each call gets one line.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { McpServer } from "@modelcontextprotocol/server";

import { reply } from "../apps/node-server.mjs";
import { Peer, textOf } from "../support/js/clients.mjs";
import { startBridge, startCall } from "../support/js/hosts.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { NEEDS_MODES, skipAsWindows } from "../support/js/system.mjs";
import { test, until } from "../support/js/wait.mjs";

const approve = (request) => request.arguments.text;

async function start(t, options = {}) {
  const historyFile = options.historyFile ?? join(scratch(), "new", "history.jsonl");
  const app = await startBridge(t, { historyFile, approve, ...options });
  const grant = app.bridge.grant();
  const peer = await Peer.spawn(t, grant.spawn).initialize();
  /** Closes the bridge, and reads the lines as the strictest reader would split them. */
  const lines = async () => {
    await app.bridge.close();
    const text = readFileSync(historyFile, "utf8");
    return text.split(/[\n\r\u0085\u2028\u2029]/).filter(Boolean).map((line) => JSON.parse(line));
  };
  return { ...app, historyFile, grant, peer, lines };
}

test("each call has one line, whatever became of it, with no token and no result", async (t) => {
  const { bridge, grant, peer, lines, historyFile } = await start(t);
  const finished = [];
  bridge.on("call_finished", (call) => finished.push(call));
  await peer.call("large", { size: 99 });
  await peer.call("throw");
  for (const text of ["once", "deny"]) await peer.call("write", { text });
  await peer.request("tools/list", {});
  grant.setPermission("observe");
  await peer.call("write", { text: "refused" });
  const stopped = await startCall(peer, "hang");
  bridge.cancelCalls(grant);
  await stopped.result;
  await startCall(peer, "hang");
  peer.child.kill("SIGKILL");
  await until(() => finished.length === 7);

  const all = await lines();
  assert.deepEqual(
    all.map(({ tool, arguments: given, decision, outcome }) => [tool, given, decision, outcome]),
    [
      ["large", { size: 99 }, "allowed", "ok"],
      ["throw", {}, "allowed", "error"],
      ["write", { text: "once" }, "approved", "ok"],
      ["write", { text: "deny" }, "denied", "not_run"],
      ["write", { text: "refused" }, "refused", "not_run"],
      ["hang", {}, "allowed", "cancelled"],
      ["hang", {}, "allowed", "interrupted"],
    ],
  );
  const { version, client, instance, time, durationMs } = all[0];
  assert.deepEqual([version, client, instance], [1, "peer", "default"]);
  assert(Date.parse(time) <= Date.now() && durationMs > 0);
  const text = readFileSync(historyFile, "utf8");
  assert(!text.includes("xxx") && !text.includes(grant.spawn.env.GANGWAY_TOKEN));
});

test("only the user can read the history", NEEDS_MODES, async (t) => {
  const historyFile = join(scratch(), "history.jsonl");
  const { peer } = await start(t, { historyFile });
  await peer.call("echo", { text: "private" });
  await until(() => existsSync(historyFile) && statSync(historyFile).size > 0);
  assert.equal(statSync(historyFile).mode & 0o777, 0o600);
});

test("a handler knows the id that its call has in the history", async (t) => {
  const server = (connection) => {
    const made = new McpServer({ name: "notes", version: "1" });
    const run = ({ mcpReq }) => reply(connection.callId(mcpReq.id));
    made.registerTool("id", { annotations: { readOnlyHint: true } }, run);
    return made;
  };
  const { peer, lines } = await start(t, { server });
  const told = [textOf(await peer.call("id")), textOf(await peer.call("id"))];
  assert.deepEqual((await lines()).map(({ call }) => String(call)), told);
  assert.notEqual(told[0], told[1]);
});

test("odd characters stay on their line, and long arguments are cut", async (t) => {
  const { peer, lines } = await start(t);
  const texts = ['"}\n{"tool":"forged"}', "\r\0\x1b[2J\u0085\u2028\u2029", "é😀\\"];
  for (const text of texts) await peer.call("echo", { text });
  await peer.call("echo", { text: "\ud800" });
  await peer.call("echo", { text: "😀".repeat(1_000_000), small: [1] });
  await peer.call("no\nsuch");
  const all = await lines();
  assert.deepEqual(all.slice(0, 3).map((line) => line.arguments.text), texts);
  assert(all[3].arguments.text.isWellFormed());
  assert.deepEqual(all[4].arguments, { text: `${"😀".repeat(200)}…`, small: [1] });
  assert.deepEqual([all[0].cut, all[4].cut], [undefined, true]);
  assert.deepEqual([all[5].tool, all.length], ["no\nsuch", 6]);
});

test("a full file becomes the old one", async (t) => {
  const historyFile = join(scratch(), "history.jsonl");
  writeFileSync(historyFile, "\n".repeat(16 * 1024 * 1024 + 1), { mode: 0o600 });
  const { peer, lines } = await start(t, { historyFile });
  await peer.call("echo", { text: "new" });
  assert.equal((await lines()).length, 1);
  assert(existsSync(`${historyFile}.old`) && statSync(historyFile).size < 1000);
});

test("a disk that takes nothing costs no call, and the next line counts the gap", async (t) => {
  const historyFile = join(scratch(), "history.jsonl");
  mkdirSync(historyFile);
  const { peer, lines, errors } = await start(t, { historyFile });
  assert.equal(textOf(await peer.call("echo", { text: "missed" })), "missed");
  await until(() => errors.length > 0);
  assert.equal(errors[0].code, "GANGWAY_FILE_FAILED");
  assert.match(errors[0].message, /check that the disk has room, and that the path names a file/);
  rmdirSync(historyFile);
  await peer.call("echo", { text: "kept" });
  const kept = (await lines()).map((it) => [it.arguments.text, it.missedBefore]);
  assert.deepEqual(kept, [["kept", 1]]);
});

test("a disk that hangs holds up neither a call nor the close", skipAsWindows("has no mkfifo"), async (t) => {
  const historyFile = join(scratch(), "history.jsonl");
  execFileSync("mkfifo", [historyFile]);
  const { bridge, peer } = await start(t, { historyFile });
  for (let round = 0; round < 200; round++) {
    assert.equal(textOf(await peer.call("echo", { text: `${round}` })), `${round}`);
  }
  await bridge.close();
});
