// Real servers behind their usual launchers: they work, and they leave no process behind.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { V1, connect } from "../../support/js/sessions.mjs";
import * as system from "../../support/js/system.mjs";
import { eventually, within } from "../../support/js/wait.mjs";
import { World, binary } from "../../support/js/world.mjs";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const PYTHON_SERVER = path.join(ROOT, "tests", "apps", "stubborn_server.py");
const PYTHON = execFileSync(system.PYTHON, ["-c", "import sys; print(sys.executable)"], {
  encoding: "utf8",
}).trim();

const SERVERS = [
  {
    name: "server-everything through npx",
    command: ["npx", "--offline", "--prefix", ROOT, "mcp-server-everything", "stdio"],
    // Its timer keeps it running after the end of stdin.
    prepare: (session) => session.text("toggle-simulated-logging"),
  },
  {
    name: "a Python server through sh -c",
    // The last command keeps the shell from replacing itself.
    command: ["sh", "-c", '"$0" "$1"; exit', PYTHON, PYTHON_SERVER],
  },
];

const ENDINGS = {
  "a disconnect": async ({ session, pids }) => {
    await session.client.close();
    await eventually("the server is gone", () => running(pids).length === 0);
  },
  SIGTERM: async ({ app }) => {
    app.child.kill("SIGTERM");
    assert.deepEqual((await within("the bridge exits", app.ended))[0], [0, null]);
  },
  "SIGKILL and a new serve": async ({ app, pids, serve, world }) => {
    await eventually("the ledger is complete", () => pids.every((pid) => inLedger(world, pid)));
    await app.crash();
    assert.notDeepEqual(running(pids), []);
    await serve();
  },
};

const { skip } = system.skipAsWindows("has no sh, ps or signals");

for (const { name, command, prepare } of SERVERS) {
  test(name, { concurrency: true, skip }, async (t) => {
    const run = ([ending, end]) =>
      t.test(`leaves nothing after ${ending}`, async (subtest) => {
        const world = new World(subtest);
        const args = ["serve", "notes", "--json", "--", ...command];
        const serve = () => world.startApp({ command: binary("gangway-bridge"), args });
        const app = await serve();
        const session = await connect(world, V1, app.ready.managed);
        assert.equal(await session.text("echo", { message: "hello" }), "Echo: hello");
        await prepare?.(session);
        const pids = descendants(app.child.pid);
        assert(pids.length >= 2, "there is a launcher and a server");
        session.assertUndisturbed();
        await end({ app, pids, serve, session, world });
        assert.deepEqual(running(pids), []);
      });
    await Promise.all(Object.entries(ENDINGS).map(run));
  });
}

/** Each process that is not a zombie, as `[pid, parent]`. */
function processes() {
  const rows = fs.existsSync("/proc/self/stat")
    ? fs.readdirSync("/proc").filter(Number).map(statRow)
    : execFileSync("ps", ["-axo", "pid=,stat=,ppid="], { encoding: "utf8" }).split("\n");
  const fields = rows.map((row) => row.trim().split(/\s+/));
  const living = fields.filter(([, state]) => state && !/^[ZX]/.test(state));
  return living.map(([pid, , parent]) => [Number(pid), Number(parent)]);
}

function statRow(pid) {
  try {
    return fs.readFileSync(`/proc/${pid}/stat`, "utf8").replace(/\(.*\)/s, "");
  } catch {
    return ""; // It has just exited.
  }
}

function descendants(root, all = processes()) {
  const children = all.filter(([, parent]) => parent === root).map(([pid]) => pid);
  return children.flatMap((pid) => [pid, ...descendants(pid, all)]);
}

function running(pids) {
  return processes()
    .map(([pid]) => pid)
    .filter((pid) => pids.includes(pid));
}

function inLedger(world, pid) {
  const folder = path.join(world.env.GANGWAY_HOME, "apps", "notes", "servers");
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  const read = (name) => fs.readFileSync(path.join(folder, name), "utf8");
  return names.some((name) => name.endsWith(".json") && read(name).includes(`"pid":${pid},`));
}
