// The bridge leaves the app's event loop free to turn.

import assert from "node:assert/strict";

import { Peer } from "../support/js/clients.mjs";
import { startBridge } from "../support/js/hosts.mjs";
import { test } from "../support/js/wait.mjs";

/** A server with no SDK, which hands each request to `answer`. */
function bareServer(answer) {
  const connect = async (transport) => {
    const send = (message) => transport.send({ jsonrpc: "2.0", ...message });
    transport.onmessage = ({ id }) => answer(id, send);
  };
  return () => ({ connect, close: async () => {} });
}

test("a tool that awaits each notification lets the event loop turn", async (t) => {
  const params = { level: "info", data: "x".repeat(2048) };
  const server = bareServer(async (id, send) => {
    let [turns, isSending] = [0, true];
    const count = () => {
      turns++;
      if (isSending) setImmediate(count);
    };
    setImmediate(count);
    // A sender waits once for each block of bytes that it has sent. These messages fill more than
    // 20 such blocks.
    for (let sent = 0; sent < 2600; sent++) await send({ method: "notifications/message", params });
    isSending = false;
    await send({ id, result: { content: [], turns } });
  });
  const { bridge } = await startBridge(t, { server });
  const { turns } = await Peer.spawn(t, bridge.grant().spawn).call("any");
  assert.ok(turns >= 20, `${turns} turns`);
});
