// A reader of the manual, who has an empty folder, two terminals and Cursor.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { dirname, join } from "node:path";

import { scratch } from "../support/js/scratch.mjs";
import { V2_AUTO, connect } from "../support/js/sessions.mjs";
import { eventually, within } from "../support/js/wait.mjs";
import { World } from "../support/js/world.mjs";

export class Reader extends World {
  /** The folder in which the reader saves files and types commands. */
  project = scratch();
  #programs;

  /** `programs` maps the first words of the page's commands to the words that run here. */
  constructor(t, programs) {
    super(t);
    this.#programs = programs;
    this.env.GANGWAY_HOME = join(this.folder, ".gangway");
    fs.mkdirSync(join(this.folder, ".cursor"));
  }

  save(name, text) {
    const file = join(this.project, name);
    fs.mkdirSync(dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }

  /** Types a command into a terminal of its own. */
  type(line) {
    const start = Object.keys(this.#programs).find((it) => `${line} `.startsWith(`${it} `));
    assert(start, `the test knows no program for "${line}"`);
    const words = [...this.#programs[start], ...line.slice(start.length).split(" ").filter(Boolean)];
    const env = { PATH: process.env.PATH, PYTHONUNBUFFERED: "1", PYTHONDONTWRITEBYTECODE: "1", ...this.env };
    const terminal = new Terminal(words, this.project, env);
    this.cleanups.push(() => terminal.end("SIGKILL"));
    return terminal;
  }

  /** Starts the app of a `console` snippet, and waits for the output that the page shows. */
  async startApp(snippet) {
    const [{ line, output }] = commandsOf(snippet);
    const terminal = this.type(line);
    await terminal.shows(output);
    return terminal;
  }

  /** Starts an app that prints nothing, and waits until clients can find it. */
  async startSilentApp(line, app, instance = "default") {
    const terminal = this.type(line);
    const record = join(this.env.GANGWAY_HOME, "apps", app, "instances", `${instance}.json`);
    await terminal.waitFor(`${app} is open`, () => fs.existsSync(record));
    return terminal;
  }

  /** Runs the commands of a `console` snippet. Each has to print what the page shows, where `…` stands for any text. */
  async follow(snippet) {
    for (const { line, output } of commandsOf(snippet)) {
      const printed = this.#asOnThePage(await this.type(line).finished());
      const literal = (text) => text.replaceAll(/[^\w\s]/g, "\\$&");
      assert.match(printed, new RegExp(`^${output.split("…").map(literal).join(".*")}$`));
    }
  }

  /** Runs the call of a `console` snippet, and has `allow` approve it while it waits. */
  async followWithApproval(snippet, allow) {
    const [{ line, output }] = commandsOf(snippet);
    const terminal = this.type(line);
    await terminal.shows("Waiting for the user's approval");
    await allow();
    assert.equal(await terminal.finished(), output);
  }

  /** Connects an official client, as Cursor would, by the entry that `install` has written. */
  cursor(app) {
    const config = JSON.parse(fs.readFileSync(join(this.folder, ".cursor/mcp.json"), "utf8"));
    const entry = config.mcpServers[app];
    return connect(this, V2_AUTO, { ...entry, env: { ...this.env, ...entry.env } });
  }

  #asOnThePage(output) {
    return output.replaceAll(this.folder, "/home/me").replaceAll("\\", "/").replaceAll("gangway.exe", "gangway");
  }
}

/**
 * Follows steps 2 to 5, which every binding's tutorial has. `write` saves and compiles the app, with
 * the approver if it gets true. `read` is the app's read-only tool, and `change` is a call of its other one.
 * Returns the terminal of the app, which is still running.
 */
export async function followTutorial(reader, page, { app, write, read, change }) {
  const [start] = page.under("2. Write the app", "console");
  await write(false);
  const first = await reader.startApp(start);
  await reader.follow(page.under("3. Call a tool", "console")[0]);
  await reader.follow(page.under("4. Connect your MCP client", "console")[0]);
  const cursor = await reader.cursor(app);
  assert(!(await cursor.call(...change)).isError);

  await first.end("SIGINT");
  await write(true);
  const second = await reader.startApp(start);
  const [call] = page.under("5. Ask before each change", "console");
  const prompt = page.under("5. Ask before each change", "text")[0].replace(/y\n$/, "");
  await reader.followWithApproval(call, () => second.answer(prompt, "y"));

  // The same client has come back by itself. It reads without a prompt, and a denied call changes nothing.
  const before = await cursor.text(read);
  const [denied] = await Promise.all([cursor.call(...change), second.answer("[y/n]", "n")]);
  assert.match(denied.content[0].text, /denied/);
  assert.equal(await cursor.text(read), before);
  return second;
}

/** The commands of a `console` snippet, each with its output. */
function commandsOf(snippet) {
  const commands = snippet.split(/^\$ /m).slice(1);
  assert(commands.length > 0, `there is no command in:\n${snippet}`);
  return commands.map((text) => {
    const [line, ...output] = text.split("\n");
    return { line, output: output.join("\n") };
  });
}

class Terminal {
  /** Stdout and stderr share this file, so their lines are in the order in which a terminal shows them. */
  #screen = join(scratch(), "screen");
  /** The position in the output up to which prompts have been answered. */
  #answered = 0;
  #process;
  #exited;

  constructor([command, ...args], cwd, env) {
    const screen = fs.openSync(this.#screen, "w");
    this.#process = spawn(command, args, { cwd, env, stdio: ["pipe", screen, screen] });
    fs.closeSync(screen);
    this.#exited = once(this.#process, "exit");
  }

  get #text() {
    return fs.readFileSync(this.#screen, "utf8").replaceAll("\r\n", "\n");
  }

  async waitFor(what, holds) {
    const probe = () => {
      assert.equal(this.#process.exitCode, null, "the program has ended");
      return holds();
    };
    await eventually(what, probe).catch((cause) => {
      throw new Error(`${cause.message}; the terminal shows:\n${this.#text}`, { cause });
    });
  }

  shows(text) {
    return this.waitFor(`the terminal shows "${text}"`, () => this.#text.includes(text, this.#answered));
  }

  async answer(prompt, line) {
    await this.shows(prompt);
    this.#answered = this.#text.length;
    this.#process.stdin.write(`${line}\n`);
  }

  /** Waits for the program's end, and returns its output. */
  async finished() {
    await within("the command ends", this.#exited);
    return this.#text;
  }

  end(signal) {
    this.#process.kill(signal);
    return this.finished();
  }
}
