// A real desktop app with a bridge, and what has to hold in each of them.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { scratch } from "../support/js/scratch.mjs";
import { V1, V2_AUTO, assertFailed, connect } from "../support/js/sessions.mjs";
import { eventually, test } from "../support/js/wait.mjs";
import { World, binary } from "../support/js/world.mjs";

/**
 * A shader cache that all tests share. Without it, drawing in software compiles shaders for many
 * seconds at each start.
 */
const MESA_SHADER_CACHE_DIR = scratch();

export function inCheckout(name) {
  return fileURLToPath(new URL(`../../${name}`, import.meta.url));
}

export class Host extends World {
  #process;
  #output = "";

  constructor(t, app) {
    super(t);
    this.app = app;
    this.record = path.join(this.env.GANGWAY_HOME, "apps", app, "instances/default.json");
    this.cleanups.push(() => this.crash());
  }

  /** Unpacks the wheel, and returns the folder that then holds the package. */
  unpackWheel() {
    const folder = path.join(this.folder, "package");
    execFileSync("python3", ["-m", "zipfile", "--extract", process.env.GANGWAY_WHEEL, folder]);
    return folder;
  }

  /** Starts the app, and waits for its record. */
  async open(command, args, more = {}) {
    const { DISPLAY, XAUTHORITY } = process.env;
    // With another Python first on the path, the apps would take its library for their own.
    const env = { PATH: "/usr/bin:/bin", PYTHONDONTWRITEBYTECODE: "1", DISPLAY, XAUTHORITY };
    const options = { env: { ...env, MESA_SHADER_CACHE_DIR, TMPDIR: this.folder, ...this.env, ...more }, cwd: this.folder };
    const started = (this.#process = spawn(command, args, options));
    this.cleanups.push(() => started.kill("SIGKILL"));
    for (const stream of [started.stdout, started.stderr]) {
      stream.on("data", (text) => (this.#output += text));
    }
    const isPublished = () => {
      assert.equal(started.exitCode, null, this.#output);
      return this.#recordedPid() === started.pid;
    };
    await eventually(`${command} has published its record`, isPublished, 90_000).catch((error) => {
      throw new Error(`${error.message}: ${this.#output}`);
    });
  }

  /**
   * The process id in the record, if there is a record. An app that starts removes the record of a
   * crashed app, so the file may vanish at any moment.
   */
  #recordedPid() {
    try {
      return JSON.parse(fs.readFileSync(this.record)).pid;
    } catch (error) {
      if (error.code === "ENOENT") return undefined;
      throw error;
    }
  }

  async crash() {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }

  client(kind, ...flags) {
    const args = ["connect", this.app, "--wait", "90", ...flags];
    return connect(this, kind, { command: binary("gangway"), args, env: this.env });
  }

  assertNoTraceback() {
    assert.doesNotMatch(this.#output, /Traceback/);
  }
}

export async function objects(session) {
  const result = await session.call("list_objects");
  assert(!result.isError, JSON.stringify(result));
  return result.structuredContent.objects;
}

/**
 * Registers the tests that every host has to pass. `start` makes an open host that has a method
 * `restart`.
 */
export function testHost(title, start) {
  test(`${title} runs tools on its main thread, and comes back after a kill and a stop`, async (t) => {
    const host = await start(t);
    const sessions = [await host.client(V2_AUTO), await host.client(V1)];
    const assertServed = async () => {
      for (const session of sessions) {
        const result = await session.call("threads");
        assert.deepEqual(result.structuredContent, { is_main: true, python_threads: 1 }, JSON.stringify(result));
      }
    };
    await assertServed();

    const marker = path.join(host.folder, "marker");
    const blocked = sessions[0].call("block", { path: marker });
    await eventually("the tool runs", () => fs.existsSync(marker));
    await host.crash();
    assertFailed(await blocked, "unknown", /may have/);
    await Promise.all([assertServed(), host.restart()]);

    const again = path.join(host.folder, "again");
    await sessions[0].text("evaluate", { code: `stop(), start_once_made(${JSON.stringify(again)})` });
    // The record goes before the goodbye, and a call that crosses the goodbye rightly fails.
    await eventually("the bridge has closed", () => fs.existsSync(`${again}.closed`));
    assert(!fs.existsSync(host.record));
    fs.writeFileSync(again, "");
    await assertServed();
    for (const session of sessions) session.assertUndisturbed();
    host.assertNoTraceback();
  });

  test(`${title}, while a tool keeps its window, makes a job, lists and refuses`, async (t) => {
    const host = await start(t);
    const [first, marker] = [await host.client(V2_AUTO, "--detach-after", "5"), path.join(host.folder, "marker")];
    await eventually("the window has opened", async () => !(await first.call("threads")).isError);
    const job = (await first.call("block", { path: marker }))._meta["gangway/job"];
    assert(job && fs.existsSync(marker));

    // With live lists, the catalog cannot stand in for the app.
    host.env.GANGWAY_LIVE_LISTS = "1";
    const second = await host.client(V1);
    assert((await second.toolNames()).includes("list_objects"));
    const trace = path.join(host.folder, "ran");
    const queued = await second.call("evaluate", { code: `open(${JSON.stringify(trace)}, "w")` });
    assertFailed(queued, "not_sent", new RegExp(`${title} is busy: it is running "block"`));

    fs.rmSync(marker);
    assert.equal(await first.text("gangway_job", { job }), "unblocked");
    await objects(second);
    assert(!fs.existsSync(trace));
    host.assertNoTraceback();
  });
}
