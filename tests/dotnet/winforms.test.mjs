// WinForms on Mono, with a real window. GANGWAY_WINFORMS_SCREENSHOT names a file for the example's picture.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { V1, V2_AUTO, assertFailed, connect } from "../support/js/sessions.mjs";
import { eventually, test } from "../support/js/wait.mjs";
import { World, binary } from "../support/js/world.mjs";
import { MONO, exitOf } from "./runtimes.mjs";
import { Screen } from "./screen.mjs";

/** The colours by which the example's controls are found. */
const [ALLOW, ALWAYS, DENY, SWITCH_ON, SWITCH_OFF, SET_UP] = [0x0b6bcb, 0xdbeafe, 0xfee2e2, 0x15803d, 0x64748b, 0xe2e8f0];

const assertRan = (result) => assert(!result.isError, result.content[0]?.text);

function hasChildProcess({ child }) {
  // A process may end between the two reads.
  const status = (pid) => fs.promises.readFile(`/proc/${pid}/status`, "utf8").catch(() => "");
  const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return Promise.all(pids.map(status)).then((all) => all.some((it) => it.includes(`\nPPid:\t${child.pid}\n`)));
}

test("tools run on the window's thread, and while that is blocked the bridge lists and refuses", async (t) => {
  const world = new World(t);
  const screen = await Screen.start(world);
  const app = await world.startApp({ ...MONO.app("Hosts", "window"), env: screen.env });
  const first = await connect(world, V2_AUTO, world.external());
  assert.equal(await first.text("threads"), "True before an await, True after it");

  const blocked = first.text("block");
  await app.find("the window is blocked", ({ event }) => event === "blocked");
  // With live lists, the catalog cannot stand in for the app.
  world.env.GANGWAY_LIVE_LISTS = "1";
  const second = await connect(world, V1, world.external());
  assert.deepEqual(await second.toolNames(), ["block", "quit", "threads", "title"]);
  assertFailed(await second.call("title", { append: "queued" }), "not_sent", /Notes is busy: it is running "block"/);

  app.child.stdin.write("unblocked\n");
  assert.equal(await blocked, "unblocked");
  assert.equal(await second.text("title", { append: "later" }), "later");
  await second.call("quit");
  await exitOf(app);
  assert.equal(app.child.exitCode, 0, app.stderr);
});

test("an official client draws in the example's window, as far as its user allows", async (t) => {
  const world = new World(t);
  const screen = await Screen.start(world, 900, 520);
  const app = world.start({ ...MONO.app("Sketch"), env: screen.env });
  const shows = (colour) => eventually(`#${colour.toString(16)} shows`, () => screen.find(colour));
  await shows(SWITCH_ON);
  const child = { command: binary("gangway"), args: ["connect", "sketch", "--wait", "60"], env: world.env };
  const session = await connect(world, { ...V2_AUTO, clientName: "painter" }, child);
  const add = (name, kind, color, x, y, width, height) => session.call("add_shape", { name, kind, color, x, y, width, height });
  const answer = async (call, button) => {
    const unasked = call.then((result) => assert.fail(`no prompt came before ${JSON.stringify(result)}`));
    await Promise.race([shows(button), unasked]);
    await screen.click(button);
    // The button under the pointer changes its colour, so one missing colour does not show that the prompt has gone.
    await eventually("the prompt has gone", () => ![ALLOW, ALWAYS, DENY].some((colour) => screen.find(colour)));
    return call;
  };

  assertRan(await answer(add("sky", "Rectangle", "#cfe8fb", 0, 0, 600, 380), ALLOW));
  await shows(0xcfe8fb);
  assertFailed(await answer(add("blot", "Ellipse", "#123456", 0, 0, 90, 90), DENY), "not_sent", /denied/);
  assertRan(await answer(add("sun", "Ellipse", "#fbbf24", 450, 50, 90, 90), ALWAYS));
  for (const shape of [
    ["cloud", "Ellipse", "#f4faff", 400, 100, 120, 36],
    ["hill", "Triangle", "#8fb8a8", 400, 300, 220, 81],
    ["sea", "Rectangle", "#2b7bb9", 0, 380, 600, 140],
    ["mast", "Rectangle", "#5b4636", 277, 96, 6, 260],
    ["flag", "Rectangle", "#e8590c", 283, 98, 30, 16],
    ["sail", "Triangle", "#ffffff", 170, 130, 220, 200],
    ["hull", "Rectangle", "#b4432f", 160, 350, 240, 46],
    ["wave", "Rectangle", "#2b7bb9", 150, 388, 260, 10],
  ]) {
    assertRan(await add(...shape));
  }
  await shows(0xb4432f);
  assert.equal(screen.find(0x123456), undefined);
  assert.equal((await session.call("look")).content[0].mimeType, "image/png");

  const [before, other] = [await shows(0xfbbf24), await connect(world, { ...V1, clientName: "critic" }, child)];
  const moving = other.call("move_shape", { name: "sun", x: 50, y: 50 });
  await shows(DENY);
  if (process.env.GANGWAY_WINFORMS_SCREENSHOT) {
    await shows(ALLOW);
    screen.savePng(process.env.GANGWAY_WINFORMS_SCREENSHOT);
  }
  assertRan(await answer(moving, ALLOW));
  await eventually("the sun has moved", () => screen.find(0xfbbf24)?.x < before.x - 350);
  assert.match((await add("odd", "Ellipse", "no colour", 0, 0, 1, 1)).content[0].text, /#rrggbb/);
  const { shapes } = (await other.call("list_shapes")).structuredContent;
  assert.deepEqual(shapes[1], { name: "sun", kind: "Ellipse", color: "#fbbf24", x: 50, y: 50, width: 90, height: 90 });

  const cancel = new AbortController();
  const cancelled = assert.rejects(other.call("remove_shape", { name: "sun" }, { signal: cancel.signal }));
  await shows(DENY);
  cancel.abort();
  await cancelled;
  await eventually("the prompt is withdrawn", () => !screen.find(DENY));

  const record = path.join(world.env.GANGWAY_HOME, "apps/sketch/instances/default.json");
  await screen.click(SWITCH_ON);
  await eventually("the record is gone", () => !fs.existsSync(record));
  await screen.click(SWITCH_OFF);
  await eventually("the record is back", () => fs.existsSync(record));
  assert.equal((await session.call("list_shapes")).structuredContent.shapes.length, shapes.length);

  fs.mkdirSync(path.join(world.folder, ".cursor"));
  await screen.click(SET_UP);
  const config = path.join(world.folder, ".cursor/mcp.json");
  await eventually("Cursor's config has the app", () => fs.existsSync(config));
  // The set-up goes on to check the app, and would write to the home while that is being removed.
  await eventually("the set-up has ended", async () => !(await hasChildProcess(app)));
  const installed = await connect(world, V1, JSON.parse(fs.readFileSync(config)).mcpServers.sketch);
  assert((await installed.toolNames()).includes("add_shape"));
  assert.doesNotMatch(app.stderr, /Exception/);
});
