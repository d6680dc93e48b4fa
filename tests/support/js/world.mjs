// A scratch home, and the processes that one test starts in it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { createInterface } from "node:readline";

import { binary } from "./build.mjs";
import { scratch } from "./scratch.mjs";
import { homeAt } from "./system.mjs";
import { DEADLINE_MS, eventually, within } from "./wait.mjs";

export { binary };

export class World {
  /** Everything is ended when the test `t` finishes. */
  constructor(t) {
    this.folder = scratch();
    this.env = { ...homeAt(this.folder), GANGWAY_HOME: path.join(this.folder, "home") };
    this.cleanups = [];
    t.after(async () => {
      for (const cleanup of this.cleanups.toReversed()) await cleanup();
    });
  }

  /** How to spawn an external child. Its default wait outlasts a slow machine. */
  external(...flags) {
    const wait = flags.includes("--wait") ? [] : ["--wait", `${DEADLINE_MS / 1000}`];
    const args = ["connect", "notes", ...wait, ...flags];
    return { command: binary("gangway"), args, env: this.env };
  }

  /** Starts a process that prints JSON lines. */
  start({ command, args = [], env = {} }) {
    const options = { env: { PATH: process.env.PATH, ...this.env, ...env }, cwd: this.folder };
    const started = new Process(spawn(command, args, options));
    this.cleanups.push(() => started.crash());
    return started;
  }

  /** Starts a process that holds a bridge, and waits for its `ready` event. */
  async startApp(command) {
    const app = this.start(command);
    app.ready = await app.find("the app is ready", ({ event }) => event === "ready");
    return app;
  }

  /** Starts a Node stdio server behind `gangway-bridge serve`. */
  serve(server, flags = []) {
    const serve = ["serve", "notes", "--title", "Notes", "--json", ...flags];
    const args = [...serve, "--", process.execPath, ...server];
    return this.startApp({ command: binary("gangway-bridge"), args });
  }
}

/** The error of `JSON.parse` quotes only the first ten characters of a line such as a runtime's warning. */
function parseLine(line) {
  try {
    return JSON.parse(line);
  } catch (cause) {
    throw new Error(`a process printed a line that is not JSON: ${line}`, { cause });
  }
}

class Process {
  /** Each line of its stdout so far, parsed. */
  lines = [];
  stderr = "";

  constructor(child) {
    this.child = child;
    const stdout = createInterface({ input: child.stdout });
    stdout.on("line", (line) => {
      // A process that the test has killed may have written only a part of its last line.
      const isCut = child.killed && child.stdout.readableEnded;
      if (!isCut) this.lines.push(parseLine(line));
    });
    child.stderr.on("data", (text) => (this.stderr += text));
    this.ended = Promise.all([once(child, "exit"), once(stdout, "close")]);
  }

  /** Waits for a line that passes `test`. */
  async find(what, test) {
    try {
      return await eventually(what, () => this.lines.find(test));
    } catch (error) {
      throw new Error(`${error.message}; stderr: ${this.stderr}`, { cause: error });
    }
  }

  crash() {
    return this.#end("SIGKILL");
  }

  /** On Windows this is a crash too, so a test of the difference takes `NEEDS_SIGNALS`. */
  quit() {
    return this.#end("SIGINT");
  }

  async #end(signal) {
    this.child.kill(signal);
    await within(`the process ends on ${signal}`, this.ended);
  }
}
