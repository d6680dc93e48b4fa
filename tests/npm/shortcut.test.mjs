// Node's own event loop carries small messages, on Linux, and still serves the app.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, readlinkSync } from "node:fs";

import { Peer, textOf } from "../support/js/clients.mjs";
import { startBridge } from "../support/js/hosts.mjs";
import { test, until } from "../support/js/wait.mjs";

/** A server with no SDK, which hands each request to `answer`. */
function bareServer(answer) {
  const connect = async (transport) => {
    const send = (message) => transport.send({ jsonrpc: "2.0", ...message });
    transport.onmessage = ({ id }) => answer(id, send);
  };
  return () => ({ connect, close: async () => {} });
}

/** What each epoll instance of this process watches, by its descriptor. */
function epolls() {
  const found = new Map();
  for (const descriptor of readdirSync("/proc/self/fd")) {
    try {
      if (readlinkSync(`/proc/self/fd/${descriptor}`) !== "anon_inode:[eventpoll]") continue;
      const watched = readFileSync(`/proc/self/fdinfo/${descriptor}`, "utf8");
      found.set(descriptor, Array.from(watched.matchAll(/^tfd: +(\d+)/gm), ([, it]) => it));
    } catch (error) {
      // Another thread has closed it, or it was the listing's own.
      if (error.code !== "ENOENT") throw error;
    }
  }
  return found;
}

/** How many sockets each instance holds that another one watches. */
function shortcuts() {
  const all = epolls();
  return [...all.values()].flat().flatMap((watched) => all.get(watched)?.length ?? []);
}

test("only plain Node watches the links itself, and until the bridge has closed", async (t) => {
  if (process.platform !== "linux") return t.skip("only Linux has the shortcut");
  const { bridge } = await startBridge(t);
  const peer = await Peer.spawn(t, bridge.grant().spawn).initialize();
  assert.equal(textOf(await peer.call("write", { text: "hello" })), "hello");
  assert.deepEqual(shortcuts(), process.versions.electron ? [] : [1]);
  const open = epolls().size;
  await bridge.close();
  await until(() => shortcuts().length === 0 && epolls().size < open);
});

test("a tool that awaits each notification lets the event loop turn", async (t) => {
  const params = { level: "info", data: "x".repeat(2048) };
  const server = bareServer(async (id, send) => {
    let [turns, isSending] = [0, true];
    const count = () => {
      turns++;
      if (isSending) setImmediate(count);
    };
    setImmediate(count);
    // That is more than 20 of the blocks for which a sender waits.
    for (let sent = 0; sent < 2600; sent++) await send({ method: "notifications/message", params });
    isSending = false;
    await send({ id, result: { content: [], turns } });
  });
  const { bridge } = await startBridge(t, { server });
  const { turns } = await Peer.spawn(t, bridge.grant().spawn).call("any");
  assert.ok(turns >= 20, `${turns} turns`);
});
