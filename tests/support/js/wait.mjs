// Waiting under a deadline.

import assert from "node:assert/strict";
import { test as nodeTest } from "node:test";
import { setTimeout as pause } from "node:timers/promises";

/** How long one step may take. It is generous, since it only matters when a test fails. */
export const DEADLINE_MS = 30_000;

const TEST_DEADLINE_MS = 180_000;

/** A test that fails rather than hangs. Node's options may come before its body. */
export function test(name, ...rest) {
  const [body, options] = rest.toReversed();
  return nodeTest(name, { timeout: TEST_DEADLINE_MS, ...options }, body);
}

/** Waits until `probe` returns something truthy, and returns that. */
export async function eventually(what, probe, limitMs = DEADLINE_MS) {
  const deadline = Date.now() + limitMs;
  for (;;) {
    const found = await probe();
    if (found) return found;
    assert(Date.now() < deadline, `timed out waiting until ${what}`);
    await pause(2);
  }
}

/**
 * Like `eventually`, but a failure quotes the source of `holds`, and the wait may take half of a
 * test's time.
 */
export function until(holds) {
  return eventually(holds, holds, TEST_DEADLINE_MS / 2);
}

/** Waits for a promise, under the deadline. */
export function within(what, promise, limitMs = DEADLINE_MS) {
  const late = pause(limitMs, undefined, { ref: false });
  return Promise.race([promise, late.then(() => assert.fail(`timed out waiting until ${what}`))]);
}
