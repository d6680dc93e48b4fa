// One run of a client, with its own home, app and mock.

import { AssertionError } from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

import { binary } from "../support/js/build.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { within } from "../support/js/wait.mjs";
import { DIRECT } from "./choice.mjs";
import { APP, folderOf } from "./clients.mjs";
import { Ended, Mock } from "./mock.mjs";
import { Model } from "./model.mjs";

const TIME_LIMIT_SECS = 150;
const APP_SCRIPT = fileURLToPath(new URL("app.mjs", import.meta.url));

export class Session {
  #client;
  #route;
  #log;
  #mock;
  #model;
  #timer;
  #home = scratch();
  #processes = [];

  /** `log` gets the conversation, and all that the processes print. */
  constructor(client, route, log) {
    this.#client = client;
    this.#route = route;
    this.#log = log;
    this.#mock = new Mock(client.api, log);
  }

  /**
   * Starts the app and the client, and returns the model once the client has sent its first
   * request.
   */
  async start(setting, cache) {
    const late = () => this.#mock.end(`it took over ${TIME_LIMIT_SECS} s`);
    this.#timer = setTimeout(late, TIME_LIMIT_SECS * 1000);

    const app = { command: process.execPath, args: [APP_SCRIPT, String(setting.tools)] };
    const server = this.#route === DIRECT ? app : await this.#host(app, setting.flags);
    const folder = folderOf(this.#client, cache);
    const url = await this.#mock.listen();
    const { files, env, commands } = this.#client.setUp({ url, server, folder });
    for (const [name, content] of Object.entries(files)) {
      const file = join(this.#home, name);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
    }
    setting.prepare?.(this.#home);

    const program = join(folder, "node_modules", this.#client.package, this.#client.program);
    this.#runInTurn(program, commands, env).then(
      () => this.#mock.end("the client ended the run"),
      (error) => this.#mock.end(error.message),
    );
    this.#model = await Model.start(this.#mock);
    return this.#model;
  }

  /** Returns whether the task `holds`, and a `note`. Throws `Ended` if the client has gone. */
  async attempt(task) {
    try {
      const [model, client, home] = [this.#model, this.#client, this.#home];
      const detaches = this.#route !== DIRECT;
      return { holds: true, note: await task.run({ model, client, home, detaches }) };
    } catch (error) {
      if (!(error instanceof AssertionError)) throw error;
      return { holds: false, note: error.message };
    }
  }

  /** Ends every process that this session started, with its group. */
  async stop() {
    clearTimeout(this.#timer);
    this.#mock.end("the session is over");
    for (const child of this.#processes.filter(isRunning)) {
      process.kill(-child.pid, "SIGKILL");
      await once(child, "exit");
    }
  }

  /** Hosts the app behind a bridge, and returns the command of the child. */
  async #host(app, flags) {
    const args = ["serve", APP, "--json", "--", app.command, ...app.args];
    const bridge = this.#spawn(binary("gangway-bridge"), args);
    await within("the bridge is ready", once(bridge.stdout, "data"));
    return { command: binary("gangway"), args: ["connect", APP, ...flags] };
  }

  async #runInTurn(program, commands, env) {
    for (const args of commands) {
      const [status, signal] = await once(this.#spawn(program, args, env), "exit");
      if (status !== 0) throw new Ended(`the client ended with ${signal ?? `status ${status}`}`);
    }
  }

  #spawn(program, args, env = {}) {
    const [HOME, TMPDIR] = [this.#home, scratch()];
    const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
    const child = spawn(program, args, {
      cwd: HOME,
      env: { HOME, TMPDIR, PATH, DO_NOT_TRACK: "1", ...env },
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    for (const output of [child.stdout, child.stderr]) output.on("data", this.#log);
    this.#processes.push(child);
    return child;
  }
}

function isRunning(child) {
  return child.pid !== undefined && child.exitCode === null && child.signalCode === null;
}
