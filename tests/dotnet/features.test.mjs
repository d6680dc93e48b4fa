// Each feature of the package, through a real child and an official client.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

import { RawClient } from "../support/js/raw-client.mjs";
import { V2_AUTO, V2_LEGACY, assertFailed, connect } from "../support/js/sessions.mjs";
import { eventually, test } from "../support/js/wait.mjs";
import { RUNTIMES, exitOf } from "./runtimes.mjs";
import { Studio, failure } from "./studio.mjs";

/** Starts a call, and returns a function that cancels it. */
function cancellable(session, name, options = {}) {
  const abort = new AbortController();
  const call = session.call(name, {}, { signal: abort.signal, ...options }).catch(() => {});
  return () => (abort.abort(), call);
}

async function callAs(world, name, tool) {
  const client = new RawClient(world, "2025-11-25", world.external("--wait", "1"));
  const clientInfo = { name, version: "1" };
  await client.request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
  client.write({ method: "notifications/initialized" });
  return JSON.stringify(await client.request("tools/call", { name: tool, arguments: {} }));
}

for (const runtime of RUNTIMES) {
  for (const [loop, kind] of [
    ["poll", V2_LEGACY],
    ["run-on", V2_AUTO],
  ]) {
    const name = `${runtime.name} with ${loop}`;

    test(`${name}: tools wait on the app's thread, report progress and are cancelled`, async (t) => {
      const studio = await Studio.start(t, runtime, { loop });
      const session = await studio.connect(kind);
      assert.equal(await session.text("threads"), "[true,false,false,true]");
      assert.equal(await session.text("other_awaitable"), "later");

      if (!session.modern) await session.client.setLoggingLevel("info");
      const reports = [];
      let cancel = cancellable(session, "count", { onprogress: (it) => reports.push(it) });
      const { progress, total, message } = await eventually("progress comes", () => reports[0]);
      assert.deepEqual([progress, total, message], [1.5, 3, "half"]);
      if (!session.modern) {
        const logged = await eventually("the log comes", () => session.notices("message")[0]);
        assert.deepEqual(logged, { level: "warning", data: { left: 1.5 } });
      }
      await cancel();
      await studio.next("unwound");
      assert.equal(await studio.next("noticed"), true);

      cancel = cancellable(session, "block");
      await studio.next("blocking");
      await cancel();
      assert.equal(await studio.next("unblocked"), true);

      // A dialog's loop gets the event of the second call, and does not start that call.
      cancel = cancellable(session, "dialog");
      await studio.next("dialog");
      const mark = session.call("mark");
      await studio.next("started", ({ tool }) => tool === "mark");
      await cancel();
      await mark;
      assert.deepEqual(await studio.atLeast(3, "dialog"), ["open", "closed", "mark"]);

      const open = session.call("count");
      await studio.atLeast(2, "counting");
      assert.deepEqual((await session.call("quit")).content, []);
      assertFailed(await open, "unknown", /./);
      assert.deepEqual(await studio.atLeast(2, "unwound"), [true, true]);
    });

    test(`${name}: a tool asks the user, the model and for the roots`, async (t) => {
      const studio = await Studio.start(t, runtime, { loop });
      const forms = [];
      const answers = {
        "How?": { action: "accept", content: { color: "Red" } },
        "Sure?": { action: "decline" },
      };
      const content = { type: "text", text: "Cube" };
      const handlers = {
        "elicitation/create": (it) => (forms.push(it.requestedSchema), answers[it.message]),
        "sampling/createMessage": () => ({ role: "assistant", model: "m", content }),
        "roots/list": () => ({ roots: [{ uri: "file:///work" }] }),
      };
      const all = { elicitation: {}, sampling: {}, roots: {} };
      const session = await studio.connect(kind, all, handlers);
      const value = { color: "Red", copies: null, keepOld: true };
      assert.deepEqual(JSON.parse(await session.text("ask")), {
        form: { action: "Accept", isAccepted: true, value },
        sure: { action: "Decline", isAccepted: false, value: false },
        model: "Cube",
        roots: ["file:///work"],
        isOnMain: true,
      });
      assert.deepEqual(forms[0].properties.copies, { type: "integer" });
      assert.deepEqual(forms[1].properties, { value: { type: "boolean" } });

      answers["Sure?"] = { action: "accept", content: { value: true } };
      assert.equal(JSON.parse(await session.text("ask")).sure.value, true);
      assert.match(await failure(await studio.connect(V2_LEGACY), "ask"), /cannot show .* a form/);
    });

    test(`${name}: the undo hook is around each write, and a tool restarts the bridge`, async (t) => {
      const studio = await Studio.start(t, runtime, { loop });
      const session = await studio.connect(kind);
      await session.text("caller");
      assert.equal(await session.text("write_later", { text: "a" }), "a");
      assert.match(await failure(session, "write", { text: "fail" }), /no room/);
      assert.match(await failure(session, "write_later", { text: "fail" }), /no room/);
      assert.equal(await session.text("write_lazily"), "[1]");
      assert.match(await failure(session, "forgotten"), /AroundWrites did not start it/);
      assert.deepEqual(await studio.atLeast(9, "undo"), [
        "begin write_later",
        "commit write_later",
        "begin write",
        "abort write",
        "begin write_later",
        "abort write_later",
        "begin write_lazily",
        "step",
        "commit write_lazily",
      ]);

      assert.equal(await session.text("restart"), "restarting");
      await studio.atLeast(session.modern ? 3 : 2, "connected");
      assert.equal(await session.text("echo", { text: "back" }), "back");
      assert.deepEqual(studio.all("ran"), []);

      await session.call("exit");
      assert.deepEqual(await exitOf(studio.app), [0, null]);
      assert(!existsSync(studio.ready.discoveryPath));
    });
  }

  test(`${runtime.name}: resources, prompts and tools that change`, async (t) => {
    const studio = await Studio.start(t, runtime);
    const session = await studio.connect(V2_LEGACY);
    const { client } = session;
    assert.equal(client.getInstructions(), "Draw.");
    const read = async (uri) => (await client.readResource({ uri })).contents[0];
    assert.equal((await read("studio://scene")).text, '{"objects":2}');
    const icon = { uri: "studio://icon", mimeType: "image/png", blob: "AQID" };
    assert.deepEqual(await read("studio://icon"), icon);
    assert.equal((await read("studio://objects/7")).text, "8 m");
    assert.equal((await read("studio://objects/7?unit=ft")).text, "8 ft");
    await client.subscribeResource({ uri: "studio://scene" });
    await studio.do("updated", "studio://scene");
    await eventually("the update comes", () => session.notices("resources/updated")[0]);

    const style = { name: "style", description: "The tone.", required: false };
    assert.deepEqual((await client.listPrompts()).prompts, [{ name: "review", arguments: [style] }]);
    const { messages } = await client.getPrompt({ name: "review", arguments: { style: "kind" } });
    assert.deepEqual(messages, [{ role: "user", content: { type: "text", text: "Be kind." } }]);

    await studio.do("add", "sum");
    await session.expectChanged("tools");
    assert.equal(await session.text("sum", { a: 1, b: 2 }), "3");
    await studio.do("remove", "sum");
    await session.expectChanged("tools");
    await studio.do("add-extension", "greet");
    await session.expectChanged("tools");
    assert.equal(await session.text("greet", { name: "Ada" }), "Hello, Ada of 1");
    assert(!(await session.toolNames()).includes("sum"));
  });

  test(`${runtime.name}: approvals`, async (t) => {
    const studio = await Studio.start(t, runtime, { culture: "tr-TR", flags: ["approve"] });
    const session = await studio.connect();
    const decide = async (...command) => {
      const call = session.call("write", { text: "a" });
      const prompt = await studio.next("prompt");
      await studio.do(...command);
      return { prompt, text: (await call).content[0].text };
    };
    assert.deepEqual(await decide("answer", "Once"), {
      text: "a",
      prompt: {
        tool: "write",
        arguments: { text: "a" },
        argumentsJson: '{"text":"a"}',
        client: { name: "gangway-tests", version: "1.0.0" },
        annotations: { readOnlyHint: false, destructiveHint: false },
      },
    });
    assert.match((await decide("answer", "Deny")).text, /denied/);
    assert.match((await decide("deny", "Not today.")).text, /Not today/);
    assert.equal((await decide("answer", "Always")).text, "a");
    assert.equal(await session.text("write", { text: "b" }), "b");
    await studio.do("forget", "write");

    assertFailed(await session.call("write", { text: "crash" }), "not_sent", /./);
    await studio.next("failed", ({ code }) => code === "GANGWAY_APPROVER_FAILED");
    await decide("cancel", `${(await studio.do("external")).id}`);
    assert.equal((await studio.next("withdrawn")).why, "Stopped");
    await decide("dispose");
    assert.equal((await studio.next("withdrawn")).why, "Closed");
    assert.equal(studio.all("undo").filter((it) => it === "begin write").length, 3);
  });

  test(`${runtime.name}: grants, events, the switch and busy`, async (t) => {
    const studio = await Studio.start(t, runtime, { culture: "tr-TR" });
    const { id, spawn, info } = await studio.do("grant", "write");
    assert.deepEqual([info.kind, info.permission], ["Managed", "Auto"]);
    const agent = await connect(studio.world, V2_LEGACY, spawn);
    assert.deepEqual(await agent.toolNames(), ["caller", "write"]);
    const caller = JSON.parse(await agent.text("caller"));
    assert.deepEqual([caller.client, caller.context], ["gangway-tests", { chat: 7 }]);

    assert.equal((await studio.next("connected")).connection.grant.id, id);
    await studio.next("failed", ({ code }) => code === "GANGWAY_LISTENER_FAILED");
    assert.equal((await studio.next("identified")).connection.client.name, "gangway-tests");
    const { call, decision, outcome, since } = await studio.next("finished");
    assert.deepEqual([call, decision, outcome], [caller.id, "Allowed", "Ok"]);
    assert(Math.abs(Date.parse(since) - Date.now()) < 60_000, since);
    assert.equal((await studio.do("status")).connections[0].grant.id, id);

    await studio.do("mode", `${id}`, "Observe");
    assertFailed(await agent.call("write", { text: "a" }), "not_sent", /./);
    await studio.do("busy", "a dialog is open");
    assertFailed(await agent.call("caller"), "not_sent", /a dialog is open/);
    await studio.do("busy", null);
    await agent.text("caller");
    await studio.do("revoke", `${id}`);
    await studio.next("disconnected");
    assert.equal(await studio.do("find", `${id}`), null);

    await studio.do("workspaces", studio.world.folder);
    const record = () => readFileSync(studio.ready.discoveryPath, "utf8");
    await eventually("the record has the folder", () => record().includes(JSON.stringify(studio.world.folder)));
    await studio.do("access", "off");
    assert.deepEqual(await studio.next("access"), { on: false, lapsed: false });
    assert.equal((await studio.do("status")).external, null);
  });

  test(`${runtime.name}: the app chooses each client's grant, and sets up clients`, async (t) => {
    const studio = await Studio.start(t, runtime, { flags: ["choose"] });
    const as = (name) => callAs(studio.world, name, "caller");
    const [friend, ...refused] = await Promise.all(["friend", "stranger", "unlucky"].map(as));
    assert.match(friend, /"who":"friend"/);
    for (const reply of refused) assert.doesNotMatch(reply, /"who"/);
    await studio.next("failed", ({ code }) => code === "GANGWAY_GRANT_FAILED");
    await studio.do("revoke", `${(await studio.do("external", "friend")).id}`);
    assert((await studio.do("status")).revokedClients.includes("friend"));
    await studio.do("forget-client", "friend");
    assert.match(await as("friend"), /"who":"friend"/);

    const { ok, catalog, clients } = await studio.do("install");
    assert.deepEqual([ok, catalog, clients[0].action], [true, true, "Add"]);
    const config = readFileSync(path.join(studio.world.folder, ".cursor/mcp.json"), "utf8");
    assert.deepEqual(JSON.parse(config).mcpServers.notes.args.slice(0, 2), ["connect", "notes"]);
    assert.equal((await studio.do("states"))[0].state, "Installed");
    assert.equal((await studio.do("uninstall")).clients[0].action, "Remove");
    assert.match(await studio.do("bad-install"), /^GANGWAY_INVALID_OPTION: .*clients/);
  });
}
