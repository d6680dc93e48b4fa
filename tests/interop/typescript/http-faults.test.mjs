// HTTP servers that misbehave, or are not what the user took them for.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { Mock, SECRETS, STREAM, done, event } from "../../support/js/http-mock.mjs";
import { RawClient } from "../../support/js/raw-client.mjs";
import { MODERN } from "../../support/js/schemas.mjs";
import { V1, V2_AUTO, assertFailed, connect } from "../../support/js/sessions.mjs";
import { PYTHON } from "../../support/js/system.mjs";
import { test } from "../../support/js/wait.mjs";
import { World } from "../../support/js/world.mjs";

function endless(response, start) {
  response.write(start);
  const fill = () => {
    while (!response.destroyed && response.write("x".repeat(65_536)));
  };
  response.on("drain", fill);
  fill();
}

const status = (code, headers, body) => (response) => response.writeHead(code, headers).end(body);
const quoting = (response, _, { headers, url }) => {
  const error = { code: -32603, message: `Bad ${headers.authorization}, ${headers["x-key"]} at ${url}` };
  return response.writeHead(500).end(JSON.stringify({ jsonrpc: "2.0", id: null, error }));
};

const FAULTS = [
  ["a stream without an answer", status(200, STREAM, ": nothing\n\n"), "unknown", /without an answer/],
  ["an empty 202", status(202), "unknown", /without an answer/],
  ["a closed connection", (response) => response.destroy(), "unknown", /connection ended/],
  ["a 500", status(500, {}, "Oops"), "unknown", /HTTP 500/],
  ["a 500 that quotes the request", quoting, "unknown", /HTTP 500 \(Bad <hidden>, <hidden>/],
  ["a 401", status(401), "not_sent", /HTTP 401.*--bearer-env/],
  ["a 403", status(403), "not_sent", /HTTP 403/],
  ["a 400", status(400), "unknown", /HTTP 400/],
  ["a 413", status(413), "not_sent", /HTTP 413/],
  ["a 404 in a session that lives", status(404, {}, '{"detail": "Object Cube not found"}'), "unknown", /HTTP 404.*Object Cube not found/],
  ["a 408", status(408), "unknown", /HTTP 408/],
  ["a 409", status(409, {}, "Saved, with a conflict"), "unknown", /HTTP 409 \(Saved/],
  ["another request's answer", status(200, STREAM, event(done(999))), "unknown", /without an answer/],
  ["a page", status(200, { "content-type": "text/html" }, "<h1>Hi</h1>"), "unknown", /web page/],
  ["other JSON", status(200, {}, '{"ok": true}'), "unknown", /not JSON-RPC/],
  ["a redirect elsewhere", status(307, { location: "http://localhost:1/mcp" }), "not_sent", /redirects.*localhost:1/],
  ["a redirect in a circle", status(308, { location: "/mcp" }), "not_sent", /redirects/],
  ["an endless body", (response) => (endless(response.writeHead(200), '{"a":"'), true), "unknown", /too large/],
  ["an endless event", (response) => (endless(response.writeHead(200, STREAM), "data: "), true), "unknown", /too large/],
];

test("each fault of a call gives one answer that names it, and the next call works", async (t) => {
  const mock = await new Mock(t).open();
  const session = await mock.client();
  for (const [name, fault, delivery, words] of FAULTS) {
    await t.test(name, async () => {
      mock.requests = [];
      mock.fault = (response, message, request) => message.method === "tools/call" && fault(response, message, request);
      assertFailed(await session.call("work"), delivery, words);
      if (delivery === "unknown") assert.equal(mock.calls.length, 1);
      mock.fault = undefined;
      assert.equal(await session.text("work"), "done");
    });
  }
  const { headers, url } = mock.calls[0].request;
  assert.deepEqual([headers.authorization, headers["x-key"], url], [`Bearer ${SECRETS[0]}`, SECRETS[1], `/mcp?key=${SECRETS[2]}`]);
  assert.deepEqual([headers["mcp-session-id"], headers["mcp-protocol-version"]], ["one", "2025-11-25"]);
  session.assertUndisturbed();
  await session.client.close();
  mock.assertNoSecretIn(JSON.stringify(session.received));
});

const foreignAddress = (response, _, { method }) =>
  method === "GET" ? response.writeHead(200, STREAM).write("event: endpoint\ndata: http://localhost:1/\n\n") || true : response.writeHead(404).end();

for (const kind of [V1, V2_AUTO]) {
  for (const [name, fault, words] of [
    ["a wrong path", status(404, { "content-type": "text/html" }, "<p>No</p>"), /HTTP 404.*--url/],
    ["an old stream that names another server", foreignAddress, /another server/],
    ["a web page", status(200, { "content-type": "text/html" }, "<p>Hi</p>"), /web page/],
    ["a wrong token", status(401), /HTTP 401/],
    ["a 500", quoting, /HTTP 500/],
  ]) {
    test(`${kind.name} lives through ${name} at its start`, async (t) => {
      const mock = await new Mock(t).open();
      mock.fault = fault;
      const session = await mock.client(kind);
      assertFailed(await session.call("work"), "not_sent", words);
      assert.equal(mock.calls.length, 0);
      mock.fault = undefined;
      assert.equal(await session.text("work"), "done");
      await session.client.close();
      mock.assertNoSecretIn(JSON.stringify(session.received));
    });
  }
}

test("an app that has no ping and rejects with its own error runs a call once", async (t) => {
  const mock = await new Mock(t).open();
  const session = await mock.client();
  for (const code of [200, 400, 404]) {
    mock.requests = [];
    mock.fault = (response, { id, method }) => {
      const failure = { code: -32000, message: `It raised for ${SECRETS[0]}` };
      const error = { "tools/call": failure, ping: { code: -32601, message: "No" } }[method];
      const body = JSON.stringify({ jsonrpc: "2.0", id, error }).replace("token-", "token\\u002d");
      return error && response.writeHead(code).end(body);
    };
    await assert.rejects(session.call("work"), /It raised for <hidden>/);
    assert.equal(mock.calls.length, 1);
  }
});

test("a server with one thread and keep-alive serves calls side by side, and two clients", async (t) => {
  const world = new World(t);
  const script = fileURLToPath(new URL("../../apps/one_thread.py", import.meta.url));
  const { ready } = await world.startApp({ command: PYTHON, args: [script] });
  for (let count = 0; count < 2; count++) {
    const session = await connect(world, V1, world.external("--url", `http://127.0.0.1:${ready.port}`));
    assert.deepEqual(await Promise.all([1, 2, 3].map(() => session.text("work"))), ["done", "done", "done"]);
  }
});

test("only a string, an integer or a boolean is mirrored, and with its own digits", async (t) => {
  const mock = await new Mock(t).open();
  const marked = (name, type) => ({ name, inputSchema: { type: "object", properties: { n: { type, "x-mcp-header": "N" } } } });
  const results = {
    "server/discover": { supportedVersions: [MODERN], capabilities: { tools: {} } },
    "tools/list": { tools: [marked("work", "integer"), marked("null", "null"), marked("untyped")] },
  };
  mock.fault = (response, { id, method }) => results[method] && response.end(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }));
  const client = new RawClient(mock, MODERN, mock.external(...mock.flags));
  await client.open();
  const names = (await client.result("tools/list")).tools.map(({ name }) => name);
  assert.deepEqual(names.filter((name) => !name.startsWith("gangway_")), ["work"]);
  const _meta = { "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {} };
  const call = { jsonrpc: "2.0", id: 99, method: "tools/call", params: { name: "work", arguments: { n: "N" }, _meta } };
  client.write(JSON.stringify(call).replace('"N"', "9007199254740993"));
  await client.reply(99);
  assert.equal(mock.calls[0].request.headers["mcp-param-n"], "9007199254740993");
});

test("a missing token is named, and nothing is sent", async (t) => {
  const mock = await new Mock(t).open();
  delete mock.env.TOKEN;
  assertFailed(await (await mock.client()).call("work"), "not_sent", /variable TOKEN.*no token/);
  assert.deepEqual(mock.requests, []);
});

test("a redirect within the server is followed, and a reply stream is resumed", async (t) => {
  const mock = await new Mock(t).open();
  mock.fault = (response, { method }, { url, headers }) => {
    if (!url.startsWith("/mcp/")) return response.writeHead(307, { location: `${mock.origin}/mcp/` }).end();
    if (method === "tools/call") return response.writeHead(200, STREAM).end("id: 7\nretry: 10\ndata:\n\n");
    return headers["last-event-id"] === "7" && response.writeHead(200, STREAM).end(event(done(mock.calls[0].id)));
  };
  assert.equal(await (await mock.client()).text("work"), "done");
  assert.equal(mock.calls.length, 1);
});

test("a connection is used again after each form of reply", async (t) => {
  const mock = await new Mock(t).open();
  const session = await mock.client();
  for (const [type, body, hasLength] of [
    ["application/json", (id) => JSON.stringify(done(id)), true],
    ["Application/JSON ; charset=utf-8", (id) => JSON.stringify(done(id)), false],
    ["text/event-stream; charset=utf-8", (id) => event(done(id)), false],
  ]) {
    mock.requests = [];
    mock.fault = (response, { id, method }) => {
      const length = hasLength ? { "content-length": body(id).length } : {};
      return method === "tools/call" && response.writeHead(200, { "content-type": type, ...length }).end(body(id));
    };
    for (let count = 0; count < 40; count++) assert.equal(await session.text("work"), "done");
    // A pause, or a stream that has not ended yet, may cost a new connection.
    const used = new Set(mock.calls.map(({ request }) => request.socket)).size;
    assert(used <= 20, `40 replies of ${type} took ${used} connections`);
  }
});

test("an app that closes each connection as a call comes runs none twice", async (t) => {
  const mock = await new Mock(t).open();
  const session = await mock.client();
  let round = 0;
  mock.fault = (response, _, { socket }) => {
    response.on("finish", () => setTimeout(() => socket.destroy(), round % 3));
  };
  for (; round < 300; round++) {
    const delivery = (await session.call("work", { round }))._meta?.["gangway/delivery"];
    const runs = mock.calls.filter(({ params }) => params.arguments.round === round).length;
    assert({ undefined: [1], not_sent: [0], unknown: [0, 1] }[delivery].includes(runs), `${delivery}, ${runs}`);
  }
});

test("wrong flags are a usage error that quotes no secret", async (t) => {
  const mock = await new Mock(t).open();
  for (const flags of [
    ["--url", `ftp://localhost/mcp?key=${SECRETS[2]}`],
    ["--url", `http://user:${SECRETS[0]}@localhost/mcp`],
    ["--url", mock.origin, "--header", `X-Key ${SECRETS[1]}`],
    ["--url", mock.origin, "--header", `X-Key: ${SECRETS[1]}\r\nHost: a`],
    ["--url", mock.origin, "--bearer-env", SECRETS[0]],
    ["--url", mock.origin, "--instance", "a"],
    ["--bearer-env", "TOKEN"],
  ]) {
    for (const command of ["connect", "tools", "doctor", "install"]) {
      const { code, text } = await mock.run(command, "notes", ...flags);
      assert.equal(code, 2, text);
      mock.assertNoSecretIn(text);
    }
  }
  assert.deepEqual(mock.requests, []);
});

test("the commands take the same flags", async (t) => {
  const mock = await new Mock(t).open();
  assert.deepEqual(await mock.run("call", "notes", "work", ...mock.flags), { code: 0, text: "done\n" });
  assert.match((await mock.run("tools", "notes", ...mock.flags)).text, /^work\(\)/);
  const healthy = await mock.run("doctor", "notes", ...mock.flags);
  assert.equal(healthy.code, 0, healthy.text);
  mock.fault = status(401);
  const denied = await mock.run("doctor", "notes", ...mock.flags);
  assert.match(denied.text, /FAIL.*HTTP 401/);
  mock.assertNoSecretIn(healthy.text, denied.text);
});

test("an installed entry lists the tools of a closed app, and doctor finds its URL", async (t) => {
  const mock = await new Mock(t).open();
  const installed = await mock.run("install", "notes", "--client", "cursor", "--url", `${mock.origin}/mcp`);
  assert.equal(installed.code, 0, installed.text);
  const checked = await mock.run("doctor", "notes");
  assert.match(checked.text, /tools from the app: 1[^]*Failures: 0/);
  assert.match((await mock.run("list")).text, /^notes .* http\b/m);
  mock.cleanups.pop()();
  const { notes } = JSON.parse(fs.readFileSync(path.join(mock.folder, ".cursor/mcp.json"))).mcpServers;
  assert((await (await connect(mock, V1, { ...notes, env: mock.env })).toolNames()).includes("work"));
});
