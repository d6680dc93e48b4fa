// Many connections, one after another.

import assert from "node:assert/strict";

import { dial } from "../support/js/dial.mjs";
import { startApp } from "../support/js/hosts.mjs";
import { skipAsWindows } from "../support/js/system.mjs";
import { test, until } from "../support/js/wait.mjs";

const MIB = 1 << 20;

test("10,000 connects and disconnects leave memory and descriptors flat", skipAsWindows("has no /dev/fd"), async (t) => {
  const app = await startApp(t);
  const churn = async (count) => {
    const lane = async () => {
      while (count-- > 0) {
        const peer = await (await dial(app.bare)).initialize();
        peer.socket.destroy();
      }
    };
    await Promise.all(Array.from({ length: 8 }, lane));
    await until(async () => (await app.ask("connections")) === 0);
    return app.ask("usage");
  };
  const before = await churn(2000);
  const after = await churn(10_000);
  const [heap, native] = ["heapUsed", "native"].map((key) => (after[key] - before[key]) / MIB);
  t.diagnostic(`the heap grew by ${heap.toFixed(1)} MiB, and the rest by ${native.toFixed(1)} MiB`);
  // A socket closes a moment after the app has been told that its connection has ended.
  await until(async () => (await app.ask("usage")).descriptors <= before.descriptors);
  assert.ok(heap < 1.5 && native < 6);
});
