// Shared tests that the official TypeScript clients run against an app with declared tools,
// whatever the app's language.
//
// The app has the tools of tests/apps/python_app.py. Its last argument is the file of its journal.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { CLIENTS, V2_AUTO, assertFailed, connect } from "./sessions.mjs";
import { NEEDS_SIGSTOP } from "./system.mjs";
import { eventually, test } from "./wait.mjs";
import { World } from "./world.mjs";

class DeclaredWorld extends World {
  journal = path.join(this.folder, "journal");

  constructor(t, command) {
    super(t);
    this.command = { ...command, args: [...command.args, this.journal] };
  }

  async open() {
    this.app = await this.startApp(this.command);
  }

  /** The command of a managed or an external child. Both run the binary in the app's package. */
  child(kind, ...flags) {
    const { spawn } = this.app.ready;
    return kind === "managed" ? spawn : { ...this.external(...flags), command: spawn.command };
  }

  get ran() {
    return fs.existsSync(this.journal) ? fs.readFileSync(this.journal, "utf8").split("\n").slice(0, -1) : [];
  }
}

async function start(t, app, client, kind, ...flags) {
  const world = new DeclaredWorld(t, app);
  await world.open();
  return { world, session: await connect(world, client, world.child(kind, ...flags)) };
}

/** Registers the tests for one app. `app` has the `command` and the `args` that start it. */
export function testDeclaredApp(app) {
  for (const client of CLIENTS) {
    for (const kind of ["external", "managed"]) {
      test(`${client.name} uses each feature through the ${kind} child`, async (t) => {
        const { session } = await start(t, app, client, kind);
        assert.equal(session.modern, client === V2_AUTO);
        const find = (await session.client.listTools()).tools.find(({ name }) => name === "find");
        assert.equal(find.description, "Finds objects by name.");
        const found = await session.call("find", { name: "a" });
        assert.deepEqual(JSON.parse(found.content[0].text), ["a", "a"]);
        assert.deepEqual(found.structuredContent, session.modern ? ["a", "a"] : { result: ["a", "a"] });
        assertFailed(await session.call("find", { name: 1 }), "not_sent", /"name"/);

        const counted = await session.call("count", { steps: 3 }, { onprogress: () => {} });
        assert.deepEqual(counted.structuredContent, { steps: 3 });
        assert.deepEqual(session.notices("progress").map(({ progress }) => progress), [1, 2, 3]);
        const [image] = (await session.call("picture")).content;
        assert.deepEqual(image, { type: "image", data: "iVBORw==", mimeType: "image/png" });
        const { contents } = await session.client.readResource({ uri: "notes://motto" });
        assert.equal(contents[0].text, "Fair winds");
        const { messages } = await session.client.getPrompt({ name: "greet", arguments: { name: "Ada" } });
        assert.equal(messages[0].content.text, "Greet Ada.");

        await session.call("grow");
        await session.expectChanged("tools");
        assert.equal(await session.text("extra"), "grown");
      });

      test(`${client.name}: a call that a stopped ${kind} child had not sent is not_sent`, NEEDS_SIGSTOP, async (t) => {
        const { world, session } = await start(t, app, client, kind, "--wait", "0");
        await session.text("write", { text: "before" });
        process.kill(session.pid, "SIGSTOP");
        const queued = session.call("write", { text: "queued" });
        await world.app.crash();
        process.kill(session.pid, "SIGCONT");
        assertFailed(await queued, "not_sent", /Not connected|is not running/);
        assert.deepEqual(world.ran, ["before"]);
      });
    }

    test(`${client.name} goes on after a crash and a restart`, async (t) => {
      const { world, session } = await start(t, app, client, "external");
      const hanging = session.call("hang");
      await eventually("the call runs", () => world.ran.length > 0);
      await world.app.crash();
      assertFailed(await hanging, "unknown", /may have/);
      const waiting = session.text("write", { text: "after" });
      await world.open();
      assert.equal(await waiting, "written");
      assert.deepEqual(world.ran, ["hang", "after"]);
      session.assertUndisturbed();
    });
  }
}
