// How the package finds its native files in another program's process, and how a bridge ends.

import assert from "node:assert/strict";
import { chmodSync, cpSync, existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import path from "node:path";

import { V2_AUTO, connect } from "../support/js/sessions.mjs";
import { test } from "../support/js/wait.mjs";
import { World } from "../support/js/world.mjs";
import { RUNTIMES, exitOf } from "./runtimes.mjs";

const { version } = JSON.parse(readFileSync(new URL("../../bridge/node/package.json", import.meta.url)));
const OTHER = version.replace(/^\d/, "9");

/** Makes a built file pass for one of another version. */
function renumber(file) {
  writeFileSync(file, readFileSync(file, "latin1").replaceAll(version, OTHER), "latin1");
}

/** The first file in or below a folder whose path matches. */
function find(folder, pattern) {
  const found = readdirSync(folder, { recursive: true }).find((it) => pattern.test(it));
  return path.join(folder, found);
}

test("a project with packages.config finds the targets that copy the native files", () => {
  const unpacked = path.join(process.env.GANGWAY_DOTNET_APPS, "packages/mcp.gangway", version);
  const targets = (folder) => readFileSync(path.join(unpacked, folder, "net472/Mcp.Gangway.targets"), "utf8");
  // The apps below use the copy in buildTransitive, and so show that this text works.
  assert.equal(targets("build"), targets("buildTransitive"));
});

for (const runtime of RUNTIMES) {
  test(`${runtime.name}: the finalizer and Dispose are safe in any order`, async (t) => {
    const world = new World(t);
    const app = await world.startApp(runtime.app("Studio", "lifetime"));
    assert.deepEqual(app.ready.data, {
      leaked: 0,
      poll: 0,
      isOpen: false,
      isRevoked: true,
      connections: [],
      open: "GANGWAY_CLOSED: the bridge is not open",
    });

    // An open bridge outlasts a collection, and closes when the process ends.
    const record = find(world.env.GANGWAY_HOME, /kept\.json$/);
    assert(existsSync(record));
    app.child.stdin.end();
    assert.deepEqual(await exitOf(app), [0, null]);
    assert(!existsSync(record));
    assert.equal(app.stderr, "");
  });

  test(`${runtime.name}: plug-ins of two versions each load their own library`, async (t) => {
    const world = new World(t);
    const copy = (name, filter) => {
      const folder = path.join(world.folder, "my #plug-ins", name);
      cpSync(runtime.folder("Studio"), folder, { recursive: true, filter });
      return folder;
    };
    const host = copy("host", (file) => !file.endsWith("runtimes"));
    const [first, second, mixed] = ["first", "second", "mixed"].map((name) => copy(name));
    renumber(find(second, /gangway_c\./));
    for (const folder of [second, mixed]) renumber(path.join(folder, "Mcp.Gangway.dll"));
    chmodSync(find(first, /gangway$/), 0o644);

    const { command, args } = runtime.app("Studio", "plug-ins", first, second, mixed);
    args[0] = path.join(host, path.basename(args[0]));
    const app = await world.startApp({ command, args });
    const said = (name) => app.lines.find(({ event }) => event === name).data;
    assert.match(said("mixed"), new RegExp(`BROKEN_INSTALL: .* has version ${version}, not ${OTHER}`));
    assert.match(said("ready").own, /BROKEN_INSTALL: .* set Bridge\.NativeFolder/);
    assert.equal(said("ready").given, find(first, /gangway$/));
    for (const folder of [first, second]) {
      const [name, binary] = [path.basename(folder), find(folder, /gangway$/)];
      assert.equal(said(name), "nothing");
      const child = { ...world.external("--instance", name), command: binary };
      assert.equal(await (await connect(world, V2_AUTO, child)).text("binary"), binary);
    }
  });
}
