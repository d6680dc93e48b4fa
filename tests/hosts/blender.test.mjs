// The add-on and the README's ten lines, in a real Blender window.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { Page } from "../support/js/manual.mjs";
import { V1, V2_AUTO, assertFailed, connect } from "../support/js/sessions.mjs";
import { eventually, test } from "../support/js/wait.mjs";
import { Host, inCheckout, objects, testHost } from "./host.mjs";

async function start(t) {
  const host = new Host(t, "blender");
  const ADD_ON = path.join(host.folder, "gangway_blender.zip");
  const pack = inCheckout("bridge/python/examples/blender/pack.py");
  execFileSync("python3", [pack, process.env.GANGWAY_WHEEL, ADD_ON]);
  const args = ["--factory-startup", "--python", inCheckout("tests/hosts/blender_start.py")];
  host.restart = () => host.open("blender", args, { ADD_ON });
  await host.restart();
  return host;
}

testHost("Blender", start);

test("the README's ten lines let an official client add a cube", async (t) => {
  const lines = new Page("README.md").snippet("python", "import bpy");
  assert.equal(lines.split("\n").filter(Boolean).length, 10);
  const host = new Host(t, "blender");
  const script = path.join(host.folder, "readme.py");
  fs.writeFileSync(script, lines);
  const args = ["--factory-startup", "--python-use-system-env", "--python", script];
  await host.open("blender", args, { PYTHONPATH: host.unpackWheel() });
  assert.equal(await (await host.client(V2_AUTO)).text("add_cube", { size: 1 }), "Cube.001");
});

test("the manual's small add-on answers with its own copy of the package", async (t) => {
  const host = new Host(t, "my-addon");
  const addOn = path.join(host.folder, "scripts/addons/my_addon");
  fs.cpSync(host.unpackWheel(), addOn, { recursive: true });
  fs.writeFileSync(path.join(addOn, "__init__.py"), new Page("docs/python.md").snippet("python", "bl_info"));
  const scripts = { BLENDER_USER_SCRIPTS: path.join(host.folder, "scripts") };
  await host.open("blender", ["--factory-startup", "--addons", "my_addon"], scripts);
  assert.deepEqual(JSON.parse(await (await host.client(V2_AUTO)).text("list_objects")), ["Camera", "Cube", "Light"]);
});

test("the add-on's tools, and the controls of its panel", async (t) => {
  const host = await start(t);
  const session = await host.client(V2_AUTO);
  const evaluate = (code) => session.text("evaluate", { code });
  const prompted = () => eventually("a prompt shows", async () => (await evaluate("len(prompts)")) === "1");
  const press = async (answer) => {
    await prompted();
    await evaluate(`bpy.ops.gangway.answer(call=min(prompts), answer="${answer}")`);
  };
  await evaluate(`setattr(viewport().spaces.active, "show_region_ui", True)`);

  const monkey = { shape: "monkey", location: [0, 0, 2], name: "Suzanne" };
  const [added] = await Promise.all([session.call("add_object", monkey), press("once")]);
  assert.deepEqual(added.structuredContent, { name: "Suzanne", type: "MESH", location: [0, 0, 2] });
  await Promise.all([session.call("add_object", { ...monkey, name: "Twin" }), press("always")]);
  const move = { name: "Cube", location: [3, 0, 0] };
  const denied = session.call("move_object", move);
  await prompted();
  if (process.env.GANGWAY_BLENDER_SCREENSHOT) await takeScreenshot(evaluate);
  await press("deny");
  assertFailed(await denied, "not_sent", /denied/);
  await Promise.all([session.text("move_object", move), press("always")]);
  assert.deepEqual((await objects(session)).find(({ name }) => name === "Cube").location, [3, 0, 0]);
  const missing = await session.call("move_object", { ...move, name: "Teapot" });
  assert.match(missing.content[0].text, /no object 'Teapot'/);

  const [image] = (await session.call("render", { width: 64 })).content;
  const png = Buffer.from(image.data, "base64");
  assert.deepEqual([image.mimeType, png.toString("latin1", 1, 4), png.readUInt32BE(16)], ["image/png", "PNG", 64]);
  assert.equal(await evaluate("bpy.context.scene.render.resolution_x"), "1920");

  fs.mkdirSync(path.join(host.folder, ".cursor"));
  await evaluate("bpy.ops.gangway.set_up_clients()");
  const config = JSON.parse(fs.readFileSync(path.join(host.folder, ".cursor/mcp.json")));
  assert.equal((await objects(await connect(host, V1, config.mcpServers.blender))).length, 5);

  await host.crash();
  await host.restart();
  const approved = () => evaluate("' '.join(it.tool for it in bridge.status().external.approvals)");
  assert.match(await approved(), /add_object move_object/);
  assert.equal(await evaluate("len(history.calls)"), "4");
  await evaluate(`bpy.ops.gangway.forget(tool="add_object", client=bridge.status().external.approvals[0].client)`);
  assert.doesNotMatch(await approved(), /add_object/);

  await evaluate(`later(lambda: setattr(bpy.context.window_manager, "gangway_external_access", False))`);
  await eventually("the record is gone", () => !fs.existsSync(host.record));
  host.assertNoTraceback();
});

test("a second Blender is an instance of its own, and one in the background only if asked", async (t) => {
  const host = await start(t);
  const env = { PATH: "/usr/bin:/bin", PYTHONDONTWRITEBYTECODE: "1", TMPDIR: host.folder, ...host.env };
  const background = (code) => ["--background", "--addons", "gangway_blender", "--python-expr", `import gangway_blender as it; ${code}`];
  assert.match(execFileSync("blender", background("print('open:', it.bridge.is_open)"), { env, encoding: "utf8" }), /open: False/);

  const asked = spawn("blender", background("it.serve()"), { env, stdio: "ignore" });
  t.after(() => asked.kill("SIGKILL"));
  await eventually("it serves", () => fs.existsSync(host.record.replace("default.json", "2.json")));
  assert.equal((await objects(await host.client(V1, "--instance", "2"))).length, 3);

  host.record = host.record.replace("default.json", "3.json");
  await host.restart();
  for (const instance of ["default", "3"]) {
    const session = await host.client(V1, "--instance", instance);
    assert.match(await session.text("evaluate", { code: "bridge.instance" }), new RegExp(instance));
  }
  host.assertNoTraceback();
});

/**
 * Saves a screenshot of the add-on's panel. Blender has no function that chooses a sidebar's tab,
 * so this clicks on the tab.
 */
async function takeScreenshot(evaluate) {
  const file = JSON.stringify(process.env.GANGWAY_BLENDER_SCREENSHOT);
  await evaluate(`bpy.ops.wm.redraw_timer(type="DRAW_WIN_SWAP", iterations=2)`);
  execFileSync("xdotool", ["mousemove", "1044", "255", "sleep", "1", "click", "1", "sleep", "2"]);
  await evaluate(`bpy.ops.screen.screenshot(filepath=${file})`);
}
