// Runs the test server `harbour` on HTTP. There is one implementation for each SDK.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { connect } from "./sessions.mjs";
import * as system from "./system.mjs";
import { eventually } from "./wait.mjs";
import { World, binary } from "./world.mjs";

const at = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
const onNode = (sdk) => () => [process.execPath, at("apps/harbour/main.mjs"), sdk];

function onPython() {
  const venv = execFileSync(system.PYTHON, [at("support/python/runner.py"), "venv"], { encoding: "utf8" }).trim();
  return [path.join(venv, system.onWindows ? "Scripts/python.exe" : "bin/python"), "-B", at("apps/harbour/main.py")];
}

export const TS_1 = { name: "the TypeScript SDK 1.x", words: onNode("1") };
export const TS_2 = { name: "the TypeScript SDK 2.x", words: onNode("2") };
export const PYTHON = { name: "the Python SDK", words: onPython };
export const RMCP = { name: "rmcp", words: () => [binary("harbour")] };
export const EVERYTHING = { name: "server-everything", words: onNode("everything") };

export const TIDE = "harbour://tide";

export class Harbour extends World {
  port = 0;

  constructor(t, sdk, ...flags) {
    super(t);
    this.journal = path.join(this.folder, "journal");
    const [command, ...args] = sdk.words();
    this.stdio = { command, args: [...args, this.journal] };
    this.flags = flags;
  }

  /** Starts the app, on the same port each time. */
  async open() {
    const args = [...this.stdio.args, "--port", `${this.port}`, ...this.flags];
    this.app = await this.startApp({ ...this.stdio, args });
    this.port = this.app.ready.port;
    return this;
  }

  child(...flags) {
    return this.external("--url", `http://localhost:${this.port}/mcp`, ...flags);
  }

  /** A client that answers the server's questions. */
  client(kind, command = this.child()) {
    const handlers = {
      "elicitation/create": () => ({ action: "accept", content: { name: "Ada" } }),
      "sampling/createMessage": () => ({ role: "assistant", model: "fixed", content: { type: "text", text: "Ahoy" } }),
    };
    return connect(this, kind, command, { elicitation: {}, sampling: {} }, handlers);
  }

  /** The `text` of each journal entry for a tool. */
  ran(tool) {
    const lines = fs.existsSync(this.journal) ? fs.readFileSync(this.journal, "utf8").split("\n") : [];
    const entries = lines.slice(0, -1).map((line) => JSON.parse(line));
    return entries.filter((entry) => entry.tool === tool).map(({ text }) => text);
  }

  /** Starts a call of `hang`, and waits until it runs. */
  async hang(session, options) {
    const before = this.ran("hang").length;
    const result = session.call("hang", {}, options);
    await eventually("the call runs", () => this.ran("hang").length > before);
    return { result };
  }
}

export function subscribe({ client, modern }) {
  return modern ? client.listen({ resourceSubscriptions: [TIDE] }) : client.subscribeResource({ uri: TIDE });
}

export async function assertSubscribed(session) {
  // After a reconnect the child reports an update of its own. That update comes before the answer
  // to this call, so the count below includes it.
  await session.text("touch");
  const before = session.notices("resources/updated").length;
  await session.text("touch");
  await eventually("an update arrives", () => session.notices("resources/updated").length > before);
}
