// A host on Mono unloads the domain that has the bridge, and loads it again.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { V1, V2_AUTO, assertFailed, connect } from "../support/js/sessions.mjs";
import { eventually, test } from "../support/js/wait.mjs";
import { World } from "../support/js/world.mjs";
import { MONO } from "./runtimes.mjs";

class Host extends World {
  loads = 0;

  static async start(t, ...words) {
    const host = new Host(t);
    host.app = await host.startApp(MONO.app("Hosts", "reload"));
    host.first = await host.load(...words);
    return host;
  }

  /**
   * The plug-in gets its bridge from Resume, or with `new` from the constructor, and adds its tools.
   * It then calls each of `Open`, `Close`, `RunOn` and `Poll` that is named, or else RunOn.
   *
   * With `grant` it makes a managed grant. `edited` changes its tools, `renamed` its title and
   * `impatient` its queue's time-out. With `confirm` it has an approver, which answers only with
   * `allow`. With `choose` it has a ChooseGrant, which with `interrupted` suspends before it answers.
   * With `linger` it has the tool of that name.
   */
  load(...words) {
    this.loads++;
    const steps = words.some((word) => /^[A-Z]/.test(word)) ? [] : ["RunOn"];
    return this.#order(["load", ...words, ...steps], "loaded");
  }

  /**
   * Unloads the plug-in. With `suspend` it calls Suspend, with a short time-out if `briefly` is given too. With `busy`
   * it first marks the bridge as busy.
   */
  unload(...words) {
    return this.#order(["unload", ...words], "unloaded");
  }

  async #order(words, done) {
    this.app.child.stdin.write(`${words.join(" ")}\n`);
    const line = await this.app.find(`the plug-in has ${done}`, ({ event, load }) => event === done && load === this.loads);
    return line.detail;
  }

  client(kind, capabilities, handlers) {
    return connect(this, kind, this.external(), capabilities, handlers);
  }

  events(name) {
    return this.app.lines.filter(({ event }) => event === name);
  }

  /** The loads in which a tool ran with this text. */
  runs(text) {
    return this.events("ran").filter(({ detail }) => detail === text).map(({ load }) => load);
  }

  async threadNames() {
    const tasks = `/proc/${this.app.child.pid}/task`;
    // A thread may end between the two reads.
    const name = (task) => fs.promises.readFile(`${tasks}/${task}/comm`, "utf8").catch(() => "");
    return (await Promise.all(fs.readdirSync(tasks).map(name))).join("");
  }

  holdings() {
    const count = (what) => fs.readdirSync(`/proc/${this.app.child.pid}/${what}`).length;
    return { threads: count("task"), descriptors: count("fd") };
  }
}

/** Sends calls, and returns them once they have reached the bridge. The answer to a later list request proves that. */
async function send(session, ...calls) {
  const results = calls.map((call) => session.call(...call));
  await session.client.listResources(undefined, { cacheMode: "bypass" });
  return results;
}

const textOf = (result) => result.content[0].text;

test("no link drops in 50 reloads, no call runs twice, and nothing is left", async (t) => {
  const host = await Host.start(t, "grant");
  assert.equal(host.first.resumed, false);
  const sessions = [await host.client(V1), await host.client(V2_AUTO), await connect(host, V1, host.first.spawn)];
  const caller = await host.client(V2_AUTO);
  await caller.text("write", { text: "first" });
  const links = () => [host.events("connected").length, host.events("disconnected").length];
  // Each of the two clients in auto mode first probes with a child of its own.
  await eventually("only four links are up", () => links()[0] === 6 && links()[1] === 2);
  const [linksBefore, done] = [links(), new AbortController()];
  let steady = 0;
  const calling = (async () => {
    while (!done.signal.aborted) await caller.text("write", { text: `steady ${steady++}` });
  })();

  let early;
  for (let round = 1; round <= 50; round++) {
    const session = sessions[round % sessions.length];
    const begun = session.call("hang", { text: `begun ${round}` });
    await eventually("the call runs", () => host.runs(`begun ${round}`).length);
    await host.unload("suspend");
    assertFailed(await begun, "unknown", /reloaded its code/);
    const [waiting] = await send(session, ["write", { text: `waiting ${round}` }]);
    assert((await host.load()).resumed);
    assert.equal(textOf(await waiting), `load ${round + 1}`);
    if (round === 5) early = host.holdings();
  }
  done.abort();
  await calling;
  await host.unload("suspend");
  await host.load();

  for (let round = 1; round <= 50; round++) {
    assert.deepEqual([host.runs(`begun ${round}`), host.runs(`waiting ${round}`)], [[round], [round + 1]]);
  }
  const runs = new Set(host.events("ran").map(({ detail }) => detail));
  assert.equal(runs.size, host.events("ran").length);
  for (let number = 0; number < steady; number++) assert(runs.has(`steady ${number}`));
  assert.deepEqual(links(), linksBefore);
  for (const session of [...sessions, caller]) {
    session.assertUndisturbed();
    assert.deepEqual(session.changed, []);
  }
  // Mono's pool of threads varies by a few, and a leak would add 45.
  await eventually(`the app holds no more than its earlier ${JSON.stringify(early)}`, () => {
    const { threads, descriptors } = host.holdings();
    return threads <= early.threads + 15 && descriptors <= early.descriptors;
  });
  t.diagnostic(`${steady} steady calls; ${JSON.stringify(early)} became ${JSON.stringify(host.holdings())}`);
  assert.match(await host.threadNames(), /gangway-pump/);
  await host.unload();
  await eventually("Gangway's threads have ended", async () => !(await host.threadNames()).includes("gangway"));
  assert.equal(host.app.stderr, "");
});

for (const steps of [["RunOn"], ["Poll"], ["Open", "RunOn"], ["Open", "Poll"], ["RunOn", "Open"]]) {
  test(`Resume, the tools and ${steps.join(" and ")} serve the first start and a reload`, async (t) => {
    const host = await Host.start(t, ...steps);
    assert.equal(host.first.resumed, false);
    const session = await host.client(V1);
    assert.equal(await session.text("write", { text: "first" }), "load 1");
    await host.unload("suspend");
    const [waiting] = await send(session, ["write", { text: "waiting" }]);
    assert((await host.load(...steps)).resumed);
    assert.equal(textOf(await waiting), "load 2");
    await host.unload();
    assert.deepEqual(host.runs("waiting"), [2]);
    assert.deepEqual(session.changed, []);
  });
}

test("a bridge from Resume that was closed does not open itself, and leaves the calls waiting", async (t) => {
  const host = await Host.start(t);
  const session = await host.client(V1);
  await host.unload("suspend");
  const [waiting] = await send(session, ["write", { text: "waiting" }]);
  assert.equal((await host.load("Close", "Poll")).isOpen, false);
  await host.unload("suspend");
  assert((await host.load()).resumed);
  assert.equal(textOf(await waiting), "load 3");
});

test("Suspend waits for a token's callback, so that the unload aborts no thread of the package", async (t) => {
  const host = await Host.start(t, "linger");
  const session = await host.client(V1);
  const giveUp = new AbortController();
  const call = session.client.callTool({ name: "linger" }, undefined, { signal: giveUp.signal });
  await eventually("the call runs", () => host.runs("linger").length);
  giveUp.abort();
  await assert.rejects(call);
  await host.app.find("the plug-in has suspended", ({ event }) => event === "stopped");
  await host.unload();
  const steps = host.app.lines.slice(-3).map(({ event, detail }) => detail ?? event);
  assert.deepEqual(steps, ["callback", "stopped", "unloaded"]);
  assert.doesNotMatch(await host.threadNames(), /Thread Pool/);
});

test("ChooseGrant is asked again after a reload, unless it had answered", async (t) => {
  const host = await Host.start(t, "choose", "interrupted");
  const writing = host.client(V1).then((session) => session.text("write", { text: "chosen" }));
  await eventually("the old code is asked", () => host.events("choosing").length);
  await host.unload();
  assert((await host.load("choose")).resumed);
  // The write runs, so the old code's late answer, which was observe mode, has not counted.
  assert.equal(await writing, "load 2");
  await host.unload("suspend");
  await host.load("choose");
  assert.equal(await (await host.client(V1)).text("write", { text: "kept" }), "load 3");
  await host.unload();
  assert.deepEqual(host.events("choosing").map(({ load }) => load), [1, 2]);
});

for (const kind of [V1, V2_AUTO]) {
  test(`${kind.name}: a waiting call runs only if the new code has the same tool`, async (t) => {
    const host = await Host.start(t);
    const session = await host.client(kind);
    await session.toolNames();
    await host.unload("suspend");
    const [same, changed, dropped] = await send(session, ["write", { text: "same" }], ["changed"], ["dropped"]);
    await host.load("edited");
    assert.equal(textOf(await same), "load 2");
    for (const call of [changed, dropped]) assertFailed(await call, "not_sent", /removed or changed/);
    await session.expectChanged("tools");
    assert.deepEqual(await session.toolNames(), ["added", "ask", "changed", "hang", "observe", "write"]);
    assert.equal(await session.text("changed"), "load 2");
    await host.unload();
    assert.deepEqual(host.events("ran").map(({ detail }) => detail), ["same", "changed"]);
  });

  test(`${kind.name}: a call that has asked a question is unknown`, async (t) => {
    const host = await Host.start(t);
    let question;
    const handle = (_params, _id, signal) => new Promise((answer) => (question = { answer, signal }));
    const session = await host.client(kind, { elicitation: {} }, { "elicitation/create": handle });
    const asking = session.call("ask");
    await eventually("the user is asked", () => question);
    await host.unload("suspend");
    await host.load();
    if (!session.modern) await eventually("the question is taken down", () => question.signal.aborted);
    question.answer({ action: "accept", content: { value: "Ada" } });
    assertFailed(await asking, "unknown", /reloaded its code/);
    await host.unload();
    assert.deepEqual(host.runs("answered"), []);
  });
}

test("the new code is asked once for each approval that was open", async (t) => {
  const host = await Host.start(t, "confirm");
  const session = await host.client(V1);
  const shown = session.call("write", { text: "shown" });
  await eventually("a prompt shows", () => host.events("prompted").length);
  await host.unload("suspend");
  const [unseen] = await send(session, ["changed"]);
  await host.load("confirm", "allow");
  assert.deepEqual([textOf(await shown), textOf(await unseen)], ["load 2", "load 2"]);
  await host.unload();
  const prompts = host.events("prompted").map(({ load, detail }) => `${load} ${detail}`);
  assert.deepEqual(prompts.toSorted(), ["1 write", "2 changed", "2 write"]);
});

test("a mode and events outlast a reload, and the busy state does not", async (t) => {
  const host = await Host.start(t);
  await host.unload("busy", "suspend");
  const session = await host.client(V1);
  assert((await session.toolNames()).includes("write"));
  await host.load();
  assert(!(await session.call("observe")).isError);
  await host.unload("suspend");
  await host.load();
  assertFailed(await session.call("write", { text: "refused" }), "not_sent", /observe mode/);
  assert.deepEqual(host.events("connected").map(({ load }) => load), [2]);
});

test("if no Resume comes, the bridge closes and keeps what the user decided", async (t) => {
  const host = await Host.start(t);
  const session = await host.client(V1);
  await session.call("observe");
  await host.unload("suspend", "briefly");
  const record = path.join(host.env.GANGWAY_HOME, "apps/notes/instances/default.json");
  await eventually("the record is gone", () => !fs.existsSync(record));
  assert.equal((await host.load()).resumed, false);
  assertFailed(await (await host.client(V1)).call("write", { text: "refused" }), "not_sent", /observe mode/);
});

test("a call that waits too long is told of the reload, and never runs", async (t) => {
  const host = await Host.start(t, "impatient");
  const session = await host.client(V1);
  await host.unload("suspend");
  assertFailed(await session.call("write", { text: "late" }), "not_sent", /Notes is busy: it is reloading its code/);
  await host.load("impatient");
  await session.text("write", { text: "next" });
  await host.unload();
  assert.deepEqual(host.runs("late"), []);
});

for (const [what, unloading, loading] of [
  ["skips Suspend", [], []],
  ["skips Suspend and Resume", [], ["new", "Open", "RunOn"]],
  ["skips Resume", ["suspend"], ["new", "Open", "RunOn"]],
  ["changes the options", ["suspend"], ["renamed"]],
]) {
  test(`a reload that ${what} gets the app's name, and the client comes back`, async (t) => {
    const host = await Host.start(t);
    const session = await host.client(V2_AUTO);
    const begun = session.call("hang", { text: "begun" });
    await eventually("the call runs", () => host.runs("begun").length);
    await host.unload(...unloading);
    assertFailed(await begun, "unknown", /may have/);
    assert.equal((await host.load(...loading)).resumed, false);
    assert.equal(await session.text("write", { text: "after" }), "load 2");
    session.assertUndisturbed();
  });
}
