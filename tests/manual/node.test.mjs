// docs/node.md. The packages are links to the checkout's, and tests/npm/package.test.mjs tests the tarballs.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { delimiter, dirname, join } from "node:path";

import { assertPackageIsCurrent, binary, built, checkout } from "../support/js/build.mjs";
import { Page, replaceLine } from "../support/js/manual.mjs";
import { V2_AUTO, assertFailed, connect } from "../support/js/sessions.mjs";
import { test, until } from "../support/js/wait.mjs";
import { Reader, followTutorial } from "./reader.mjs";

assertPackageIsCurrent();

const page = new Page("docs/node.md");
const [server, notes] = page.under("2. Write the app", "js");
const [start] = page.under("2. Write the app", "console");
const [main] = page.under("In Electron", "js");
const BRIDGE = "await createBridge(";

/**
 * A stand-in for the module `electron`, since the real one needs a download and a display. The test
 * presses a dialog's button by typing its label into stdin.
 */
const ELECTRON = `
import { EventEmitter, once } from "node:events";

export class BrowserWindow extends EventEmitter {
  constructor({ title }) {
    super();
    // The renderer runs the page's preload script, and has the window's title selected.
    const ipcRenderer = new EventEmitter();
    globalThis.preload?.(() => ({ ipcRenderer }), () => title);
    this.webContents = { postMessage: (channel, _, ports) => setImmediate(() => ipcRenderer.emit(channel, { ports })) };
  }
}
export class MessageChannelMain {
  port1 = Object.assign(new EventEmitter(), { start() {}, close() {} });
  port2 = { postMessage: (data) => this.port1.emit("message", { data }) };
}
export const app = Object.assign(new EventEmitter(), { whenReady: async () => {}, exit: process.exit });
export const dialog = {
  showErrorBox: console.error,
  async showMessageBox(_, { message, buttons }) {
    console.log(message);
    return { response: buttons.indexOf(String(await once(process.stdin, "data")).trim()) };
  },
};`;

function newReader(t, ...more) {
  const programs = { node: [process.execPath], "gangway-bridge": [binary("gangway-bridge")] };
  const reader = new Reader(t, programs);
  for (const name of ["mcp-gangway", "@modelcontextprotocol/server", "zod", ...more]) {
    const link = join(reader.project, "node_modules", name);
    fs.mkdirSync(dirname(link), { recursive: true });
    fs.symlinkSync(fs.realpathSync(join(checkout, "node_modules", name)), link, "junction");
  }
  const [, expression] = /node -p "(.*?)"/.exec(page.under("3. Call a tool", "sh")[0]);
  assert(page.snippet("powershell").includes(expression));
  const folder = execFileSync(process.execPath, ["-p", expression], { cwd: reader.project, encoding: "utf8" });
  programs.gangway = [join(folder.trim(), "gangway")];
  reader.save("server.mjs", server);
  return reader;
}

test("the tutorial leads from an empty folder to an approved call", async (t) => {
  const reader = newReader(t);
  const [approver] = page.under("5. Ask before each change", "js");
  const write = (asks) => reader.save("notes.mjs", asks ? replaceLine(notes, BRIDGE, approver) : notes);
  const app = await followTutorial(reader, page, { app: "notes", write, read: "list_notes", change: ["add_note", { text: "Oar" }] });

  // Two calls wait at once, and each gets an answer of its own.
  const first = reader.type("gangway call notes add_note text=One");
  await app.shows("One");
  const second = reader.type("gangway call notes add_note text=Two");
  await second.shows("Waiting for the user's approval");
  await app.answer("One", "y");
  await app.answer("Two", "n");
  assert.match(await first.finished(), /Added note/);
  assert.match(await second.finished(), /denied/);
});

test("an answer of always lasts through a restart, and the history has each call", async (t) => {
  const reader = newReader(t);
  const approver = page.under("5. Ask before each change", "js")[0].replace('"once"', '"always"');
  const lasting = replaceLine(approver, BRIDGE, new Page("docs/decisions.md").snippet("js", "rightsFile"));
  reader.save("notes.mjs", replaceLine(notes, BRIDGE, lasting));
  const app = await reader.startApp(start);
  await reader.followWithApproval(page.under("5. Ask before each change", "console")[0], () => app.answer("[y/n]", "y"));
  const history = join(reader.project, "settings/history.jsonl");
  await until(() => fs.existsSync(history) && fs.readFileSync(history, "utf8").includes('"decision":"approved"'));
  await app.end("SIGINT");
  await reader.startApp(start);
  await reader.follow("$ gangway call notes add_note text=Rope\nAdded note 1.\n");
});

test("a server on stdio is hosted from a shell, and from an app", async (t) => {
  const hosting = new Page("docs/hosting.md");
  const serve = hosting.snippet("sh", "--title").trim();
  for (const line of [serve, "node app.mjs"]) {
    const reader = newReader(t);
    reader.env.PATH = [built, dirname(process.execPath)].join(delimiter);
    reader.save("server.mjs", hosting.snippet("js", "serveStdio"));
    reader.save("app.mjs", hosting.snippet("js", "--exit-with-stdin"));
    const app = await reader.startSilentApp(line, "notes");
    await reader.follow(hosting.snippet("console", "hello"));
    if (line !== serve) await app.shows("hello: ok");
  }
});

function readerWithElectron(t) {
  const reader = newReader(t);
  reader.save("node_modules/electron/package.json", '{"type": "module", "main": "index.js"}');
  reader.save("node_modules/electron/index.js", ELECTRON);
  return reader;
}

test("the main process asks in a dialog", async (t) => {
  const reader = readerWithElectron(t);
  reader.save("main.mjs", main);
  const app = await reader.startSilentApp("node main.mjs", "notes");
  await reader.followWithApproval(page.under("In Electron", "console")[0], () => app.answer("Allow add_note?", "Allow"));
});

test("each window has a bridge, whose tool asks that window's renderer", async (t) => {
  const reader = readerWithElectron(t);
  const [asking, preload] = page.under("Asking the renderer", "js");
  const code = `
    import { McpServer } from "@modelcontextprotocol/server";
    import { BrowserWindow } from "electron";
    import { createBridge } from "mcp-gangway";
    globalThis.preload = (require, getSelection) => { ${preload} };
    ${asking}
    ${page.under("Several windows", "js")[0]}
    for (const folder of ["boat", "garden"]) await openProject(folder);
    console.log("Open.");`;
  for (const folder of ["boat", "garden"]) reader.save(`${folder}/notes.txt`, "");
  reader.save("main.mjs", code);
  await reader.type("node main.mjs").shows("Open.");
  for (const folder of ["boat", "garden"]) {
    await reader.follow(`$ gangway call notes get_selection --workspace ${folder}\n${folder}\n`);
  }
});

/** Runs `code` after `snippet` of security.md. `write` calls `add_note` from a shell, and tells whether the tool ran. */
async function runWithSecuritySnippet(t, snippet, code) {
  const reader = newReader(t);
  const program = `
    import assert from "node:assert/strict";
    import { execFile } from "node:child_process";
    import { childBinary, createBridge } from "mcp-gangway";
    import { buildServer as server } from "./server.mjs";
    let answer = "always";
    const open = (options) => createBridge({ app: "notes", server, approve: () => answer, rightsFile: "rights.json", ...options });
    const write = (instance = "default") => new Promise((resolve) => {
      const args = ["call", "notes", "add_note", "text=Rope", "--instance", instance];
      execFile(childBinary(), args, (_, output) => resolve(output.startsWith("Added")));
    });
    ${new Page("docs/security.md").snippet("js", snippet)}
    ${code}
    console.log("Done.");
    process.exit();`;
  reader.save("main.mjs", program);
  assert.equal(await reader.type("node main.mjs").finished(), "Done.\n");
}

test("the recipe for an agent closes every window, whatever the user has saved, and restores the setting", (t) =>
  runWithSecuritySnippet(t, "function runReadOnlyAgent", `
    const options = { instance: "auto", externalAccess: false, externalGrant: { permission: "observe" } };
    const earlier = await open(options);
    earlier.setExternalAccess(true);
    earlier.externalGrant().setPermission("confirm");
    assert(await write());
    await earlier.close();
    answer = "deny";
    const bridges = [await open(options), await open(options)];
    let fromTheShell;
    async function runAgent() {
      bridges.push(await open(options));
      fromTheShell = await Promise.all(["default", "2", "3"].map(write));
    }
    await runReadOnlyAgent(bridges[0], bridges);
    assert.deepEqual(fromTheShell, [false, false, false]);
    assert.deepEqual([await write(), await write("2")], [true, true]);`));

test("settings that were chosen while access was off apply to old and new clients", async (t) => {
  for (const choice of ['mode: "observe"', 'mode: "confirm", mustForget: true']) {
    await runWithSecuritySnippet(t, "function applySettings", `
      const bridge = await open({ externalGrant: () => ({}) });
      assert(await write());
      answer = "deny";
      const settings = { isOn: false, ${choice} };
      applySettings(bridge, settings);
      applySettings(bridge, Object.assign(settings, { isOn: true }));
      assert(!(await write()));
      bridge.forgetClient("gangway");
      assert(!(await write()));
      assert.equal(bridge.externalGrant("gangway").info().permission, settings.mode);`);
  }
});

test("the main process fits Electron's types", (t) => {
  const reader = newReader(t, "electron");
  reader.save("main.mjs", main);
  const tsc = join(checkout, "node_modules/typescript/bin/tsc");
  const flags = "--noEmit --allowJs --checkJs --skipLibCheck --noImplicitAny false --module node16".split(" ");
  const { status, stdout } = spawnSync(process.execPath, [tsc, ...flags, "main.mjs"], { cwd: reader.project, encoding: "utf8" });
  assert.deepEqual({ status, stdout }, { status: 0, stdout: "" });
});

test("the examples of a bundled SDK, a button for clients, events and a grant", async (t) => {
  const reader = newReader(t);
  const headings = ["A button that sets up clients", "Showing what clients do", "The app's own agent"];
  const code = [
    replaceLine(notes, BRIDGE, page.under("With a bundler", "js")[0]),
    ...headings.flatMap((heading) => page.under(heading, "js")),
    `(await import("node:fs")).writeFileSync("agent.json", JSON.stringify(agentConfig));`,
    "console.log(`[${await setUpClients()}]`);",
  ];
  reader.save("notes.mjs", code.join("\n"));
  const app = await reader.startApp(start);
  await app.shows("[Cursor: Restart it to use Notes.]");
  await reader.follow("$ gangway call notes list_notes\n[]\n");
  await app.shows("gangway called list_notes");

  const { mcpServers } = JSON.parse(fs.readFileSync(join(reader.project, "agent.json"), "utf8"));
  const agent = await connect(reader, V2_AUTO, mcpServers.notes);
  assert.equal(await agent.text("list_notes"), "[]");
  assertFailed(await agent.call("add_note", { text: "Oar" }), "not_sent", /add_note/);
});

test("no example was left out", () => assert.deepEqual(page.unused(["sh", "json"]), []));
