// What Gangway does for hand-written HTTP servers, beyond what a direct client would.

import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { describe } from "node:test";

import { Handmade } from "../../support/js/handmade.mjs";
import { V1, assertFailed, connect } from "../../support/js/sessions.mjs";
import { eventually, test } from "../../support/js/wait.mjs";

const texts = (count) => Array.from({ length: count }, (_, index) => `${index}`);
const fingerprint = (file) => new X509Certificate(fs.readFileSync(file)).fingerprint256;

function entryOf(app) {
  const { notes } = JSON.parse(fs.readFileSync(path.join(app.folder, ".cursor/mcp.json"))).mcpServers;
  return { ...notes, env: { ...app.env, ...notes.env } };
}

describe("sessions", { concurrency: 3 }, () => {
  for (const habits of ["lost-400 no-ping", "no-sessions lost-400 no-ping", "lost-503", "sse"]) {
    test(`with ${habits}, a call that fails as a lost session does is not run again`, async (t) => {
      const app = await new Handmade(t, habits).open();
      const session = await app.client(V1);
      await session.toolNames();
      for (const status of [400, 404, 500, 503]) assert((await session.call("raise", { status, text: `${status}` })).isError);
      assert.deepEqual(app.ran("raise"), ["400", "404", "500", "503"]);
      const openings = app.requests.filter(({ method }) => method === "notifications/initialized");
      // The 400 and the 404 each cost a session, except where a session lasts as long as its stream.
      assert.equal(openings.length, habits === "sse" ? 1 : 3);
    });
  }

  for (const habits of ["one-initialize", "one-initialize no-sessions"]) {
    test(`with ${habits}, clients work after install and doctor, one at a time`, async (t) => {
      const app = await new Handmade(t, habits).open();
      assert.equal((await app.install("--url", app.url)).code, 0);
      assert.match((await app.run("doctor", "notes")).text, /tools from the app: 7/);
      const first = await connect(app, V1, entryOf(app));
      assert.equal(await first.text("echo", { text: "first" }), "first");
      const beside = await app.client(V1, app.child("--wait", "0"));
      assertFailed(await beside.call("echo"), "not_sent", /already initialized/);
      await beside.client.close();
      await first.client.close();
      assert.equal(await (await app.client(V1)).text("echo", { text: "second" }), "second");
    });
  }

  test("an app that takes many sessions is left with none", async (t) => {
    const app = await new Handmade(t).open();
    await app.install("--url", app.url);
    await app.run("doctor", "notes");
    await app.run("call", "notes", "echo", "--url", app.url);
    const count = (isMeant) => app.requests.filter(isMeant).length;
    await eventually("each session is ended", () => count((it) => it.http === "DELETE") === count((it) => it.method === "initialize"));
  });

  for (const habits of ["", "streamed-reply", "late-reply", "sse"]) {
    test(`with ${habits || "JSON"}, a job outlives its session, and other calls go on beside it`, async (t) => {
      const app = await new Handmade(t, habits).open();
      const session = await app.client(V1, app.child("--detach-after", "1"));
      await session.toolNames();
      const [, job] = /"job": "(\w+)"/.exec((await session.call("hold", { text: "held" })).content[0].text);
      await session.text("forget");
      // This outlasts the time that a link which is closing would get.
      const slow = await session.call("echo", { text: "beside", seconds: habits ? 0 : 7 });
      const [, other] = /"job": "(\w+)"/.exec(slow.content[0].text) ?? [];
      const outcome = (id) =>
        eventually("the job ends", async () => {
          const { text } = (await session.call("gangway_job", { job: id })).content[0];
          return !/still running/.test(text) && text;
        });
      assert.equal(other ? await outcome(other) : slow.content[0].text, "beside");
      await session.text("release");
      assert.equal(await outcome(job), "held");
      assert.deepEqual([app.ran("hold"), app.ran("echo")], [["held"], ["beside"]]);
    });
  }

  for (const habits of ["late-reply", "sse"]) {
    test(`with ${habits}, a crash fails the call that the stream owes an answer`, async (t) => {
      const app = await new Handmade(t, habits).open();
      const session = await app.client(V1);
      const held = session.call("hold");
      await eventually("the call runs", () => app.ran("hold").length);
      await app.app.crash();
      assertFailed(await held, "unknown", /may have run/);
    });
  }
});

describe("connections and replies", { concurrency: 3 }, () => {
  test("a broken promise of keep-alive costs one call at most", async (t) => {
    const app = await new Handmade(t, "closes-soon").open();
    const [session, failed] = [await app.client(V1), []];
    for (const text of texts(20)) if ((await session.call("echo", { text })).isError) failed.push(text);
    assert(failed.length <= 1, `${failed}`);
    assert.deepEqual(app.ran("echo"), texts(20).filter((text) => !failed.includes(text)));
  });

  test("calls wait for a server with one thread and a full backlog", async (t) => {
    const app = await new Handmade(t, "no-stream one-thread small-backlog").open();
    const session = await app.client(V1);
    const calls = texts(10).map((text) => session.text("echo", { text, seconds: text === "0" ? 3.5 : 0 }));
    assert.deepEqual(await Promise.all(calls), texts(10));
    assert.deepEqual(app.ran("echo").toSorted(), texts(10));
  });

  for (const habits of ["no-length", "no-length sse"]) {
    test(`with ${habits}, a refused connect fails no call while the app is at work`, async (t) => {
      const app = await new Handmade(t, habits).open();
      const session = await app.client(V1);
      // This outlasts the time that a link which is closing would get.
      const running = session.text("deafen", { text: "running", seconds: 7 });
      await app.app.find("the app refuses connections", ({ event }) => event === "deaf");
      assert.deepEqual(await Promise.all([running, session.text("echo", { text: "next" })]), ["running", "next"]);
    });
  }

  for (const habits of ["gzip", "gzip sse"]) {
    test(`with ${habits}, the size limit counts what is inflated`, async (t) => {
      const app = await new Handmade(t, habits).open();
      const session = await app.client(V1);
      assert.equal((await session.text("fill", { size: 20_000 })).length, 20_000);
      assertFailed(await session.call("fill", { size: 70_000_000 }), "unknown", /too large/);
      assert.equal(await session.text("echo"), "done");
    });
  }

  test("a 403 is given in the app's words, and its remedy works", async (t) => {
    const app = await new Handmade(t, "wants-origin").open();
    const refused = await (await app.client(V1)).call("echo");
    assertFailed(refused, "not_sent", /HTTP 403 \(The Origin header is missing\).*--header/);
    assert.doesNotMatch(refused.content[0].text, /token/);
    assert.equal(await (await app.client(V1, app.child("--header", "Origin: http://localhost"))).text("echo"), "done");
  });
});

describe("install and doctor", { concurrency: 3 }, () => {
  for (const habits of ["", "sse", "one-initialize"]) {
    test(`with ${habits || "no habit"}, they name the path that answers`, async (t) => {
      const app = await new Handmade(t, habits).open();
      const wrong = app.url.replace("/mcp", "/api");
      for (const { text } of [
        await app.install("--url", wrong),
        await app.run("doctor", "notes"),
        await app.run("doctor", "notes", "--url", wrong),
      ]) {
        assert(text.includes("HTTP 404") && text.includes(`serves MCP at ${app.url}`), text);
        assert.doesNotMatch(text, /Start it/);
      }
      assert.doesNotMatch((await app.install("--url", app.url)).text, /404|not known/);
      assert.equal(await (await connect(app, V1, entryOf(app))).text("echo"), "done");
    });
  }

  test("install says which variable the entry still needs", async (t) => {
    const app = await new Handmade(t).open();
    assert.match((await app.install("--url", app.url, "--bearer-env", "KEY")).text, /still needs the variable KEY/);
  });
});

describe("https", { concurrency: 3 }, () => {
  for (const habits of ["", "sse address-whole", "no-length", "no-stream"]) {
    test(`with ${habits || "no habit"}, install trusts the app's certificate, and a changed one gets no token`, async (t) => {
      const app = new Handmade(t, habits);
      app.env.KEY = "token-of-the-user";
      const first = app.certify("first.pem");
      await app.open();
      const install = (...flags) => app.install("--url", app.url, "--bearer-env", "KEY", ...flags);
      assert((await install()).text.includes(fingerprint(first)));
      const session = await connect(app, V1, entryOf(app));
      assert.equal(await session.text("echo", { text: "first" }), "first");
      assert(app.requests.every(({ token }) => token === `Bearer ${app.env.KEY}`));

      const second = app.certify("second.pem");
      await app.restart();
      await install("--refresh");
      assertFailed(await session.call("echo"), "not_sent", new RegExp(`${fingerprint(second)}.*gangway install`));
      assert.match((await app.run("doctor", "notes", "--url", app.url, "--bearer-env", "KEY")).text, /is not the one that/);
      assert.deepEqual(app.requests, []);

      assert.match((await install()).text, /not the one that was saved before/);
      assert.equal(await session.text("echo", { text: "second" }), "second");
      assert.deepEqual(app.ran("echo"), ["first", "second"]);
    });
  }

  test("--ca-file takes the app's certificate or its issuer's, and nothing else is trusted", async (t) => {
    const app = new Handmade(t);
    const [other, issuer] = [app.certify("other.pem"), app.certify("issuer.pem")];
    const own = app.certify("own.pem", issuer);
    await app.open();
    const call = (...flags) => app.run("call", "notes", "echo", "--url", app.url, ...flags);
    assert.match((await call()).text, /is not trusted yet.*--ca-file/);
    assert.match((await call("--ca-file", other)).text, /is not the one that/);
    assert.match((await call("--ca-file", "missing.pem")).text, /missing.pem, cannot be used/);
    assert.deepEqual(app.requests, []);
    for (const file of [own, issuer]) assert.deepEqual(await call("--ca-file", file), { code: 0, text: "done\n" });
    await app.install("--url", app.url, "--ca-file", "issuer.pem");
    assert.equal(entryOf(app).args.at(-1), issuer);
  });

  test("install changes nothing while it cannot read a certificate", async (t) => {
    const app = await new Handmade(t).open();
    const url = app.url.replace("http", "https");
    await app.app.crash();
    const { code, text } = await app.install("--url", url);
    assert.deepEqual([code, fs.existsSync(path.join(app.folder, ".cursor"))], [1, false]);
    assert.match(text, /not running.*--ca-file/);
  });
});
