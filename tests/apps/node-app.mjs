// An app on the npm package, which a test steers by messages: node-app.mjs HOME [--worker]

import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { Worker, isMainThread, parentPort } from "node:worker_threads";

const [home, flag] = process.argv.slice(2);

if (flag === "--worker" && isMainThread) await steerWorker();
else await serve();

async function serve() {
  const { createBridge } = await import("mcp-gangway");
  const { buildServer } = await import("./node-server.mjs");
  const [runs, journal] = [[], join(home, "journal")];
  let isLoaded = false;
  const bridge = await createBridge({
    app: "notes",
    title: "Notes",
    home,
    server: (connection) => buildServer(connection, { runs, journal, isLoaded }),
    approve: () => new Promise(() => {}),
    externalGrant: { permission: "auto" },
  });
  bridge.on("call_finished", () => {});
  const commands = {
    close: () => bridge.close(),
    quit: () => bridge.close().then(() => process.disconnect()),
    exit: () => process.exit(7),
    crash: () => void Promise.reject("this crash is part of a test"),
    // After answering, blocks the event loop until the file `unblock` appears. From then on, the
    // server has one more tool.
    block: () => void setImmediate(() => (isLoaded = blockUntil(join(home, "unblock")))),
    runs: () => runs.length,
    connections: () => bridge.status().connections.length,
    usage,
  };
  const send = (message) =>
    isMainThread ? process.connected && process.send(message) : parentPort.postMessage(message, []);
  (parentPort ?? process).on("message", async (name) => send((await commands[name]()) ?? null));
  send({
    managed: bridge.grant({ permission: "auto" }).spawn,
    bare: bridge.grant({ context: "bare" }).spawn,
    confirming: bridge.grant().spawn,
    record: bridge.discoveryPath,
  });
}

function blockUntil(file) {
  while (!existsSync(file)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  return true;
}

async function steerWorker() {
  let worker;
  const start = async () => {
    worker = new Worker(new URL(import.meta.url), { argv: [home], execArgv: [] });
    return (await once(worker, "message"))[0];
  };
  const commands = {
    start,
    terminate: () => worker.terminate(),
    exitWorker: () => {
      worker.postMessage("exit", []);
      return once(worker, "exit");
    },
    exit: () => process.exit(7),
    quit: () => process.disconnect(),
  };
  process.on("message", async (name) => {
    const answer = await commands[name]();
    if (process.connected) process.send(answer);
  });
  process.send(await start());
}

async function usage() {
  // Native objects are freed a turn after the collection that finds them.
  for (let round = 0; round < 2; round++) {
    // Node 20 collects fully only when `gc` has no options. Newer versions give spare pages back to
    // the system only with these options.
    globalThis.gc();
    globalThis.gc({ type: "major", execution: "sync", flavor: "last-resort" });
    await turn();
  }
  const { rss, heapUsed, heapTotal } = process.memoryUsage();
  const descriptors = process.platform === "win32" ? null : readdirSync("/dev/fd").length;
  return { rss, heapUsed, native: rss - heapTotal, descriptors };
}
