// The Python pages. GANGWAY_PYTHON has the wheel installed, and GANGWAY_SDK_PYTHON has the official SDK.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";

import { Page, insertAbove, replaceLine } from "../support/js/manual.mjs";
import { V2_AUTO, connect } from "../support/js/sessions.mjs";
import { eventually, test } from "../support/js/wait.mjs";
import { Reader, followTutorial } from "./reader.mjs";

const { GANGWAY_PYTHON: python, GANGWAY_SDK_PYTHON: sdkPython } = process.env;
assert(python && sdkPython, "run this through tests/python/run");

const page = new Page("docs/python.md");
const [notes] = page.under("2. Write the app", "python");
const [start] = page.under("2. Write the app", "console");
const BRIDGE = "bridge = Bridge(";
const LOOP = "with bridge:";

/** Starts the tutorial's app with more code in it. */
async function startWith(t, snippets, app = notes) {
  const reader = new Reader(t, { python: [python], gangway: [python, "-m", "mcp_gangway"] });
  reader.save("notes.py", insertAbove(app, LOOP, snippets.join("\n")));
  const terminal = await reader.startApp(start);
  const call = (words) => reader.type(`gangway call notes ${words}`).finished();
  return { reader, terminal, call };
}

function client(reader, ...rest) {
  const command = { command: python, args: ["-m", "mcp_gangway", "connect", "notes"], env: reader.env };
  return connect(reader, V2_AUTO, command, ...rest);
}

test("the tutorial leads from an empty folder to an approved call", async (t) => {
  const reader = new Reader(t, { python: [python] });
  const [approver] = page.under("5. Ask before each change", "python");
  const write = (asks) => reader.save("notes.py", asks ? replaceLine(notes, BRIDGE, approver) : notes);
  await followTutorial(reader, page, { app: "notes", write, read: "list_notes", change: ["add_note", { text: "Oar" }] });
});

test("an add-on's dialog, undo steps and button for clients", async (t) => {
  const host = `
import threading
from unittest.mock import Mock

def show_dialog(text, choices, on_choice):
    threading.Thread(target=lambda: on_choice(input(text)), daemon=True).start()
    return Mock()

document = Mock(commit_transaction=lambda: print("Committed."))
`;
  const [dialog] = page.under("Asking in a dialog", "python");
  const [undo] = page.under("One undo step for each call", "python");
  const [button] = page.under("A button that sets up clients", "python");
  const app = insertAbove(replaceLine(notes, BRIDGE, dialog), "is running", "    print([set_up_clients()])");
  const { reader, terminal } = await startWith(t, [host, undo, button], app);
  await terminal.shows("['Cursor: Restart it to use Notes.']");
  const cursor = await reader.cursor("notes");
  const [added] = await Promise.all([cursor.text("add_note", { text: "Oar" }), terminal.answer("Allow add_note", "once")]);
  assert.equal(added, "Added note 1.");
  await terminal.shows("Committed.");
});

test("the examples of tools", async (t) => {
  const tools = new Page("docs/python-tools.md");
  const { reader, call } = await startWith(t, tools.rest("python"));
  for (const snippet of tools.rest("console")) await reader.follow(snippet);
  assert.match(await call("count_words"), /^Words: 1$/m);

  const session = await client(reader);
  fs.copyFileSync(new URL("../../docs/node.png", import.meta.url), join(reader.project, "cover.png"));
  assert.deepEqual((await session.call("show_cover")).content.map((it) => it.type), ["text", "image"]);
  const { messages } = await session.client.getPrompt({ name: "summarize", arguments: { language: "Welsh" } });
  assert.equal(messages[0].content.text, "Summarize these notes in Welsh: ['Rope']");
});

test("the examples of questions, waiting and resources", async (t) => {
  const context = new Page("docs/python-context.md");
  const app = replaceLine(notes, BRIDGE, context.snippet("python", "lifespan="));
  const dialog = `def show_colour_dialog(on_ok): asyncio.get_running_loop().call_soon(on_ok, "Teal")`;
  const { reader, call } = await startWith(t, [dialog, ...context.rest("python")], app);
  for (const snippet of context.rest("console")) await reader.follow(snippet);
  assert.match(await call("free_space"), /^\d+ bytes are free/);
  assert.equal(await call("pick_colour"), "Teal\n");

  const agree = { "elicitation/create": () => ({ action: "accept", content: { value: true } }) };
  const session = await client(reader, { elicitation: { form: {} } }, agree);
  const read = async (uri) => (await session.client.readResource({ uri })).contents[0].text;
  assert.equal(await read("notes://all"), "Rope");
  assert.equal(await read("notes://note/1?shout=true"), "ROPE");
  assert.match(await read("ui://notes/viewer"), /Your notes/);
  const ref = { type: "ref/resource", uri: "notes://note/{number}{?shout}" };
  const { completion } = await session.client.complete({ ref, argument: { name: "number", value: "" } });
  assert.deepEqual(completion.values, ["1"]);
  assert.equal(await session.text("delete_all"), "Deleted.");
  assert.equal(await read("notes://all"), "");
});

test("a server that has moved from the SDK, and one that keeps it", async (t) => {
  const sdk = new Page("docs/python-sdk.md");
  const moved = new Reader(t, { python: [python] });
  moved.save("studio.py", sdk.under("Changing the imports", "python")[0]);
  await moved.startSilentApp("python studio.py", "studio");
  await moved.follow(sdk.snippet("console"));

  const kept = new Reader(t, { python: [sdkPython] });
  const where = "import mcp_gangway; print(mcp_gangway.__path__[0])";
  const installed = execFileSync(python, ["-c", where], { encoding: "utf8" }).trim();
  fs.cpSync(installed, join(kept.project, "mcp_gangway"), { recursive: true });
  kept.save("studio.py", sdk.under("Keeping the SDK", "python")[0]);
  await kept.startSilentApp("python studio.py", "studio");
  await kept.follow("$ python -m mcp_gangway call studio greet name=Ada\nHello, Ada!\n");
  assert.deepEqual(sdk.unused(), []);
});

/** A reader who has saved a guide's first program as `app.py`. */
function readerOfGuide(t, guide) {
  const reader = new Reader(t, { python: [python], gangway: [python, "-m", "mcp_gangway"] });
  reader.save("app.py", guide.snippet("python", "bridge.open()"));
  return reader;
}

test("the guide to permissions denies a write, and the guide to restarts lists the closed app's tools", async (t) => {
  const security = new Page("docs/security.md");
  const reader = readerOfGuide(t, security);
  const app = await reader.startSilentApp("python app.py", "notes");
  await Promise.all([reader.follow(security.snippet("console", "The user said no.")), app.answer("[y/n]", "n")]);

  const [before, after] = new Page("docs/restarts.md").snippet("console", "# Quit the app.").split("$ # Quit the app.\n");
  await reader.follow(before);
  await app.end("SIGINT");
  await reader.follow(after);
});

test("the guide to folders reaches another window from each folder", async (t) => {
  const reader = readerOfGuide(t, new Page("docs/folders.md"));
  for (const [folder, instance] of [["boat", "default"], ["garden", "2"]]) {
    reader.save(`${folder}/notes.txt`, "");
    await reader.startSilentApp(`python app.py ${folder}`, "editor", instance);
  }
  for (const folder of ["boat", "garden"]) {
    await reader.follow(`$ gangway call editor project --workspace ${folder}\n${folder}\n`);
  }
});

test("the guide to slow calls makes a job of its tool, whose result the client fetches", async (t) => {
  const reader = new Reader(t, { python: [python] });
  // The tool waits for a line in place of 70 s, and the call becomes a job after 1 s in place of 45 s.
  const program = new Page("docs/slow-calls.md").snippet("python", "bridge.open()");
  reader.save("app.py", replaceLine(program, "time.sleep(70)", '    input("Go on?")'));
  const app = await reader.startSilentApp("python app.py", "notes");
  const args = ["-m", "mcp_gangway", "connect", "notes", "--detach-after", "1"];
  const session = await connect(reader, V2_AUTO, { command: python, args, env: reader.env });
  const { content, _meta: meta } = await session.call("render");
  assert.match(content[0].text, /^Notes is still running "render" as job/);
  await app.answer("Go on?", "");
  await eventually("the job ends", async () => (await session.text("gangway_job", { job: meta["gangway/job"] })) === "Rendered.");
});
