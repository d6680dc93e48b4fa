// Starts a bridge of the npm package, either in this process or in a separate app.

import { fork } from "node:child_process";
import { once } from "node:events";

import { createBridge } from "mcp-gangway";

import { buildServer } from "../../apps/node-server.mjs";
import { assertPackageIsCurrent } from "./build.mjs";
import { scratch } from "./scratch.mjs";

assertPackageIsCurrent();

const APP = new URL("../../apps/node-app.mjs", import.meta.url);

export async function startBridge(t, options = {}) {
  const [home, runs, errors] = [options.home ?? scratch(), [], []];
  const bridge = await createBridge({
    app: "notes",
    title: "Notes",
    home,
    server: (connection) => buildServer(connection, { runs }),
    onError: (error) => errors.push(error),
    ...options,
  });
  t.after(() => bridge.close());
  return { bridge, home, runs, errors };
}

export function nextEvent(bridge, name) {
  return new Promise((resolve) => {
    const listener = (event) => {
      bridge.off(name, listener);
      resolve(event);
    };
    bridge.on(name, listener);
  });
}

/** Starts node-app.mjs. `ask` runs one of its commands. */
export async function startApp(t, home = scratch(), ...flags) {
  // V8's young generation gets a fixed size and is collected on the main thread, so that V8's own
  // tuning does not show in memory readings.
  const young = ["--min-semi-space-size=4", "--max-semi-space-size=4"];
  const execArgv = ["--expose-gc", "--single-threaded-gc", ...young];
  const options = { execArgv, stdio: ["ignore", "ignore", 2, "ipc"] };
  const child = fork(APP, [home, ...flags], options);
  t.after(() => child.kill("SIGKILL"));
  const exited = once(child, "exit");
  const [ready] = await once(child, "message");
  const ask = async (command) => {
    child.send(command);
    return (await once(child, "message"))[0];
  };
  return { ...ready, home, child, exited, ask };
}

/** Starts a call that reports progress, and waits until it has. */
export async function startCall(peer, name, args = {}) {
  const running = peer.expect("notifications/progress");
  const reply = peer.request("tools/call", { name, arguments: args, _meta: { progressToken: 1 } });
  await running;
  return { result: reply.then((message) => message.result) };
}
