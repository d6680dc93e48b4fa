// Rejections that look like a lost session, and a session's stream that does not last.

import assert from "node:assert/strict";
import { describe } from "node:test";

import { Handmade } from "../../support/js/handmade.mjs";
import { Mock, STREAM, done, event } from "../../support/js/http-mock.mjs";
import { V1, assertFailed } from "../../support/js/sessions.mjs";
import { eventually, test } from "../../support/js/wait.mjs";

const error = (message, code = -32000, data) => JSON.stringify({ jsonrpc: "2.0", id: null, error: { code, message, data } });
const count = (mock, name) => mock.requests.filter(({ method, request }) => (method ?? request.method) === name).length;

async function ready(mock, ...flags) {
  const session = await (await mock.open()).client(V1, ...flags);
  await session.toolNames();
  return session;
}

describe("a call that runs and breaks the session", { concurrency: 3 }, () => {
  for (const [name, ofCall, ofOthers, runs] of [
    ["other words", [404, error("deleted, then failed")], [404, error("no session")], 1],
    ["other data", [404, error("Failed", -32000, "tool")], [404, error("Failed", -32000, "session")], 1],
    ["another web page", [400, "<p>The tool failed</p>"], [400, "<p>No session</p>"], 1],
    ["another status", [409, "Saved, with a conflict"], [404, "No session"], 1],
    ["the very answer for a lost session", [404, ""], [404, ""], 2],
  ]) {
    test(`with ${name} is sent ${runs === 1 ? "once" : "twice at most"}`, async (t) => {
      const mock = new Mock(t);
      const session = await ready(mock);
      let isBroken = false;
      mock.fault = (response, { method, params }) => {
        const isFatal = params?.arguments?.isFatal;
        isBroken = isFatal || (isBroken && method !== "initialize");
        const [status, body] = isFatal ? ofCall : ofOthers;
        return isBroken && response.writeHead(status).end(body);
      };
      assertFailed(await session.call("work", { isFatal: true }), "unknown", /HTTP 40/);
      assert.equal(mock.calls.length, runs);
      assert.equal(await session.text("work"), "done");
    });
  }
});

describe("a lost session", { concurrency: 3 }, () => {
  for (const [status, hasSessions] of [
    [404, true],
    [400, false],
  ]) {
    test(`that only a call notices, with ${status}, costs that one call`, async (t) => {
      const mock = Object.assign(new Mock(t), { hasSessions });
      const session = await ready(mock);
      mock.requests = [];
      mock.fault = (response, { method }) =>
        method === "tools/call" && !count(mock, "initialize") && response.writeHead(status).end(error("Not initialized"));
      assertFailed(await session.call("work"), "unknown", /Not initialized/);
      assert.equal(await session.text("work"), "done");
      assert.equal(mock.calls.length, 2);
    });
  }

  test("with the code of an unknown method costs no call", async (t) => {
    const mock = new Mock(t);
    const session = await ready(mock);
    mock.requests = [];
    mock.fault = (response) => !count(mock, "initialize") && response.writeHead(404).end(error("Session not found", -32601));
    assert.equal(await session.text("work"), "done");
  });

  test("beside a running call names the reason why no other opens", async (t) => {
    const mock = new Mock(t);
    const session = await ready(mock, "--wait", "1");
    let finish;
    mock.fault = (response, { id, method }) => method === "tools/call" && (finish = () => response.end(JSON.stringify(done(id))));
    const running = session.text("work");
    await eventually("the call runs", () => finish);
    mock.fault = (response) => response.writeHead(401).end("Bad token");
    assertFailed(await session.call("work"), "not_sent", /HTTP 401 \(Bad token\)/);
    mock.fault = undefined;
    finish();
    assert.equal(await running, "done");
    assert.equal(await session.text("work"), "done");
  });
});

describe("the session's stream", { concurrency: 3 }, () => {
  for (const [name, body] of [
    ["empty", ""],
    ["after a greeting", event({ method: "notifications/message", params: { level: "info", data: "Hello" } })],
  ]) {
    test(`may end at once and ${name}, with no sessions`, async (t) => {
      const mock = Object.assign(new Mock(t), { hasSessions: false });
      mock.fault = (response, _, { method }) => method === "GET" && response.writeHead(200, STREAM).end(body);
      const session = await ready(mock);
      assert.equal(await session.text("work"), "done");
      await eventually("the stream is tried again", () => count(mock, "GET") > 1);
      assert.equal(await session.text("work"), "done");
      assert.equal(count(mock, "initialize"), 1);
    });
  }

  /** Answers each call with 202. `reply` gets the call's id, and the stream once one is open. */
  function replyingLate(t, reply) {
    const [mock, owed] = [new Mock(t), []];
    let stream;
    mock.fault = (response, { id, method }, request) => {
      if (request.method === "GET") {
        stream = response.writeHead(200, STREAM);
        stream.flushHeaders();
      } else if (method === "tools/call") {
        response.writeHead(202).end();
        owed.push(id);
      } else return false;
      if (owed.length && stream?.writable && !stream.writableEnded) reply(owed.shift(), stream);
      return true;
    };
    return mock;
  }

  test("may end after each reply", async (t) => {
    const mock = replyingLate(t, (id, stream) => stream.end(event(done(id))));
    const session = await ready(mock);
    for (let round = 0; round < 10; round++) assert.equal(await session.text("work"), "done");
    assert.equal(mock.calls.length, 10);
  });

  test("fails a call whose reply it has lost, though its events have ids", async (t) => {
    const mock = replyingLate(t, (id, stream) => (mock.calls.length === 2 ? stream.end() : stream.write(`id: ${id}\n${event(done(id))}`)));
    const session = await ready(mock);
    assert.equal(await session.text("work"), "done");
    assertFailed(await session.call("work"), "unknown", /may have run/);
    assert.equal(await session.text("work"), "done");
  });

  test("is opened only once with a server that has one thread and is slow to notice its end", async (t) => {
    const app = await new Handmade(t, "one-thread rare-keep-alive").open();
    const session = await app.client(V1);
    assert.equal(await session.text("echo"), "done");
    await session.text("forget");
    assert.equal(await session.text("echo"), "done");
    assert.equal(app.requests.filter(({ http }) => http === "GET").length, 1);
  });
});
