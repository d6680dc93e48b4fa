// A call that outlasts the client's time-out runs once, and its result arrives.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe } from "node:test";
import { fileURLToPath } from "node:url";

import { CLIENTS, V2_AUTO, assertFailed, connect } from "../../support/js/sessions.mjs";
import { test } from "../../support/js/wait.mjs";
import { World } from "../../support/js/world.mjs";

const SERVER = fileURLToPath(new URL("../../apps/slow-server.mjs", import.meta.url));

// At full scale the client keeps the SDK's own time-out of 60 s.
const { detachAfter, timeout, ms } = process.env.GANGWAY_TEST_FULL
  ? { detachAfter: "45", timeout: undefined, ms: 90_000 }
  : { detachAfter: "0.5", timeout: 6000, ms: 6500 };

const RESULTS = {
  ask: { content: [{ type: "text", text: "red" }] },
  fail: { content: [{ type: "text", text: "no camera" }], isError: true },
  measure: { content: [{ type: "text", text: "24" }], structuredContent: { frames: 24 } },
  picture: { content: [{ type: "image", data: "AAAA", mimeType: "image/png" }] },
};

const chooseRed = () => ({ action: "accept", content: { colour: "red" } });

/**
 * Calls a tool, repeats the call once as a careless model would, and then waits for the job as the
 * answers suggest.
 */
async function callToTheEnd(session, tool) {
  let result = await session.call(tool, { ms }, { timeout });
  assertFailed(result, "unknown", /^Notes is still running/);
  const job = result._meta["gangway/job"];
  assertFailed(await session.call(tool, { ms }, { timeout }), "not_sent", new RegExp(job));
  while (result._meta?.["gangway/job"]) {
    const suggested = JSON.parse(/gangway_job with (\{.*?\})/.exec(result.content[0].text)[1]);
    result = await session.call("gangway_job", suggested, { timeout });
    if (result._meta?.["gangway/job"]) assert.equal(result.isError, undefined);
  }
  const { _meta, ...own } = result;
  return own;
}

describe("slow calls", { concurrency: true }, () => {
  for (const kind of CLIENTS) {
    for (const child of ["an external", "a managed"]) {
      test(`${kind.name} and ${child} child`, async (t) => {
        const world = new World(t);
        const [journal, flag] = [path.join(world.folder, "runs"), ["--detach-after", detachAfter]];
        const app = await world.serve([SERVER, journal], flag);
        const command = child === "a managed" ? app.ready.managed : world.external(...flag);
        const handlers = { "elicitation/create": chooseRed };
        const session = await connect(world, kind, command, { elicitation: {} }, handlers);
        assert.equal(session.modern, kind === V2_AUTO);

        // A client checks a result against the output schema only once it has listed the tool.
        const tools = Object.keys(RESULTS);
        const listed = (await session.client.listTools()).tools.map(({ name }) => name);
        assert.deepEqual(listed.toSorted(), [...tools, "gangway_job"].toSorted());
        const results = await Promise.all(tools.map((tool) => callToTheEnd(session, tool)));
        assert.deepEqual(results, Object.values(RESULTS));
        assert.deepEqual(fs.readFileSync(journal, "utf8").trim().split("\n").toSorted(), tools);
        session.assertUndisturbed();
      });
    }
  }
});
