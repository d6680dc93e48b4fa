// Follows the tutorial in docs/dotnet.md with the page's own commands and code, and runs the README's example.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

import { Page, replaceLine } from "../support/js/manual.mjs";
import { V2_AUTO, connect } from "../support/js/sessions.mjs";
import { eventually, test, within } from "../support/js/wait.mjs";
import { World } from "../support/js/world.mjs";

/** How long one build may take. The test has three, and needs time for its other steps too. */
const BUILD_MS = 120_000;
const options = { timeout: 5 * BUILD_MS };

test("the tutorial leads from an empty folder to an approved call, and the README's example runs", options, async (t) => {
  const world = new World(t);
  const page = new Page("docs/dotnet.md");
  const [makeProject, start] = ["dotnet new", "dotnet run"].map((words) => page.snippet("sh", words));
  const [firstCall, secondCall] = ["find_objects", "add_object"].map((words) => page.snippet("sh", words));
  const [program] = page.under("Tutorial", "csharp");
  const approver = page.snippet("csharp", "Approve = AskUser");
  const [setPath] = firstCall.split("\n");
  const project = path.join(world.folder, "studio");
  const env = { ...process.env, ...world.env, NUGET_PACKAGES: path.join(world.folder, "nuget") };
  const shell = async (script, cwd = project) =>
    (await promisify(execFile)("bash", ["-ec", script], { cwd, env })).stdout;

  /** Starts the app in a process group of its own, and waits until it has published its record. */
  async function run(source, name = "studio") {
    writeFileSync(path.join(project, "Program.cs"), source);
    const record = path.join(world.env.GANGWAY_HOME, "apps", name, "instances/default.json");
    rmSync(record, { force: true });
    const child = spawn("bash", ["-ec", start], { cwd: project, env, detached: true });
    const app = { child, output: "" };
    for (const it of [child.stdout, child.stderr]) it.on("data", (text) => (app.output += text));
    const closed = once(child, "close");
    app.stop = () => {
      if (child.exitCode === null && !child.signalCode) process.kill(-child.pid, "SIGKILL");
      return within("the app ends", closed);
    };
    world.cleanups.push(app.stop);
    await eventually("the app is built", () => existsSync(record) || child.exitCode !== null, BUILD_MS);
    assert(existsSync(record), app.output);
    return app;
  }

  // The page's first command is `pack`, which tests/dotnet/build has run.
  symlinkSync(path.join(process.env.GANGWAY_DOTNET_APPS, "feed"), path.join(world.folder, "packages"));
  await shell(makeProject, world.folder);
  const first = await run(program);
  assert.equal(await shell(firstCall), '["Cube"]\n');
  await first.stop();

  // Each later example of a tool is a member of the same class.
  const members = page.rest("csharp").filter((it) => /^\[(Tool|Resource)/m.test(it));
  const app = await run(replaceLine(program, "new Bridge(", approver).replace(/}\n$/, () => `${members.join("\n")}}\n`));
  const call = shell(`${setPath}\n${secondCall}`);
  await eventually("the app asks", () => app.output.includes('Allow add_object with {"name"'));
  app.child.stdin.write("y\n");
  assert.equal(await call, "Added Lamp.\n");

  const session = await connect(world, V2_AUTO, { ...world.external(), args: ["connect", "studio"] });
  const tools = ["add_object", "clear_scene", "find_objects", "look", "put_shapes", "render"];
  assert.deepEqual(await session.toolNames(), tools);
  assert.equal(await session.text("render", { frames: 1 }), "Done.");
  const { contents } = await session.client.readResource({ uri: "studio://objects/2" });
  assert.equal(contents[0].text, "Lamp");
  await app.stop();

  await run(new Page("README.md").snippet("csharp"), "notes");
  assert.equal(await shell(`${setPath}\ngangway call notes greet name=Ada`), "Hello, Ada!\n");
});
