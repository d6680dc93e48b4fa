// The last release's documented examples, unchanged, against today's code. A snippet gets only what
// its page leaves to the reader, such as imports and the app's own functions.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";

import { binary, built, checkout, toolEnv } from "../../support/js/build.mjs";
import { scratch } from "../../support/js/scratch.mjs";
import { DEADLINE_MS, eventually } from "../../support/js/wait.mjs";
import { release, snippet, unusedSnippets } from "./release.mjs";

/** A scratch home, with today's programs on its PATH. */
class Desk {
  constructor(t) {
    this.t = t;
    this.home = scratch();
    const env = { HOME: this.home, PATH: built + delimiter + process.env.PATH };
    this.options = { cwd: this.home, env, encoding: "utf8" };
  }

  /** Starts an app, and waits for its record. */
  async start(app, command, args = [], env = {}) {
    const options = { ...this.options, env: { ...this.options.env, ...env } };
    const started = spawn(command, args, { ...options, stdio: ["pipe", "ignore", "pipe"] });
    let errors = "";
    started.stderr.on("data", (text) => (errors += text));
    const exited = once(started, "exit");
    this.t.after(() => (started.kill(), exited));
    await eventually(`${app} publishes its record`, () => {
      assert.equal(started.exitCode, null, `${command} has exited: ${errors}`);
      return fs.existsSync(join(this.home, ".gangway/apps", app, "instances/default.json"));
    });
    return { exited };
  }

  /** Runs a program that has to succeed, and returns its output. */
  run(command, ...args) {
    const ran = spawnSync(command, args, { ...this.options, timeout: DEADLINE_MS });
    assert.equal(ran.status, 0, `${command} ${args.join(" ")}: ${ran.stdout}${ran.stderr}`);
    return ran.stdout.trim();
  }

  call(app, tool, args = {}) {
    return this.run(binary("gangway"), "call", app, tool, JSON.stringify(args));
  }
}

/** Writes a file among the release's, and returns its path. */
function write(name, text) {
  const path = join(release, name);
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
  return path;
}

function compile(command, args, env = {}) {
  execFileSync(command, args, { cwd: release, env: { ...toolEnv, ...env }, stdio: [0, 2, 2] });
}

const NOTES_SERVER = `import { buildServer } from "./bridge/node/example/server.mjs";
const buildMcpServer = () => buildServer({ list: () => [], add: () => 1 });
`;

test("Rust", async (t) => {
  const dependencies = snippet("docs/rust.md", "toml").replace("../gangway/", checkout);
  write(
    "Cargo.toml",
    `[package]
    name = "readme"
    edition = "2024"
    [[bin]]
    name = "readme"
    path = "readme.rs"
    [[example]]
    name = "notes"
    path = "bridge/examples/notes/main.rs"
    [[example]]
    name = "guarded"
    path = "child/examples/guarded.rs"
    ${dependencies}
    [dev-dependencies]
    gangway-child = { path = "${checkout}child", default-features = false }
    libc = "0.2"
    serde = { version = "1", features = ["derive"] }
    serde_json = "1"
    tokio = { version = "1", features = ["fs", "io-std", "signal"] }
    tokio-util = { version = "0.7", features = ["rt"] }
    [profile.dev]
    debug = false`,
  );
  write(
    "readme.rs",
    `use gangway_bridge::Bridge;
    use rmcp::ServiceExt;
    struct NotesServer;
    #[rmcp::tool_router]
    impl NotesServer {
        fn new() -> Self { Self }
        #[rmcp::tool]
        fn hello(&self) -> String { "Hello!".into() }
    }
    #[rmcp::tool_handler]
    impl rmcp::ServerHandler for NotesServer {}
    #[tokio::main]
    async fn main() -> anyhow::Result<()> { ${snippet("README.md", "rust")} Ok(()) }`,
  );
  // Using the workspace's lock file keeps a new version of a dependency from failing this check.
  fs.copyFileSync(join(checkout, "Cargo.lock"), join(release, "Cargo.lock"));
  const folders = { CARGO_TARGET_DIR: "target", CARGO_BUILD_BUILD_DIR: dirname(built) };
  compile("cargo", ["build", "--quiet", "--offline", "--bins", "--examples"], folders);
  const program = (name) => join(release, "target/debug", name);

  const [readme, notes, guarded] = [new Desk(t), new Desk(t), new Desk(t)];
  await readme.start("notes", program("readme"));
  assert.equal(readme.call("notes", "hello"), "Hello!");
  await notes.start("notes", program("examples/notes"));
  const [, call] = snippet("docs/rust.md", "sh").split("--bin gangway --");
  assert.match(notes.run("sh", "-c", `gangway ${call}`), /Boat/);
  const serve = ["serve", "solver", "--", program("examples/guarded")];
  await guarded.start("solver", "gangway-bridge", serve);
  assert.equal(guarded.call("solver", "solve"), "42");
});

test("Node: the README", async (t) => {
  const desk = new Desk(t);
  await desk.start("notes", process.execPath, [write("readme.mjs", snippet("README.md", "js"))]);
  assert.equal(desk.call("notes", "hello"), "Hello!");
});

test("Node: approvals, a managed child and install", (t) => {
  const app = `${NOTES_SERVER}
    import { runAgent } from "./bridge/node/example/agent.mjs";
    const [window, asked] = [null, []];
    const dialog = { showMessageBox: (_, { message }) => (asked.push(message), { response: 1 }) };
    let said;
    const startAgent = ({ mcpServers }) => (said = runAgent(mcpServers.notes));
    ${snippet("docs/node.md", "ts")}
    console.log(JSON.stringify([await said, asked, ok, clients.length > 0]));
    await bridge.close();`;
  const printed = new Desk(t).run(process.execPath, write("manual.mjs", app));
  assert.deepEqual(JSON.parse(printed), ["Added note 1.", ["Run add_note?"], true, true]);
});

test("Node: a grant for each client", async (t) => {
  const app = `${NOTES_SERVER}
    import { createBridge } from "mcp-gangway";
    const [blocked, modes] = [new Set(), { get: () => "observe" }];
    await createBridge({ app: "notes", server: buildMcpServer, ${snippet("docs/security.md", "ts")} });`;
  const desk = new Desk(t);
  await desk.start("notes", process.execPath, [write("security.mjs", app)]);
  assert.equal(desk.call("notes", "list_notes"), "[]");
  assert.throws(() => desk.call("notes", "add_note", { text: "refused" }), /read-only|observe/);
});

test("Node: the example app and its types", (t) => {
  compile(join(checkout, "node_modules/.bin/tsc"), ["-p", "bridge/node/example"]);
  const user = `import { startApp } from "./bridge/node/example/app.mjs";
    let state;
    const app = await startApp((shown) => {
      state = shown;
      for (const { id } of shown.prompts) setImmediate(app.act, { type: "answer", id, answer: "once" });
    });
    await app.act({ type: "folder", path: process.cwd(), isOpen: true });
    await app.act({ type: "agent" });
    await app.act({ type: "external", on: false });
    console.log(JSON.stringify([state.agent.said, state.calls[0].tool, state.external]));
    await app.close();`;
  const printed = new Desk(t).run(process.execPath, write("user.mjs", user));
  assert.deepEqual(JSON.parse(printed), ["Added note 3.", "add_note", false]);
});

test("Python", async (t) => {
  const options = { env: toolEnv, encoding: "utf8" };
  const python = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], options).trim();
  const unzip = (file, folder) => compile(python, ["-m", "zipfile", "-e", file, folder]);
  const wheel = process.env.GANGWAY_WHEEL;
  unzip(wheel, "site");
  const paths = ["site", "add-ons", "bridge/python/examples/freecad"];
  const env = { PYTHONPATH: paths.map((path) => join(release, path)).join(delimiter) };
  const start = async (app, code) => {
    const [desk, standIns] = [new Desk(t), join(checkout, "tests/compat/examples/stand_ins.py")];
    await desk.start(app, python, [standIns, write("script.py", code)], env);
    return desk;
  };

  const readme = await start("blender", snippet("README.md", "python"));
  assert.equal(readme.call("blender", "add_cube", { size: 1 }), "Cube");

  const deferred = `${snippet("docs/python.md", "python", "call.defer()")}
import threading
def start_export(path, on_done, on_error): threading.Thread(target=on_done).start()
`;
  const first = snippet("docs/python.md", "python", "bridge.open()");
  const studio = await start("studio", first.replace("bridge.open()", `${deferred}$&`));
  assert.match(studio.call("studio", "find", { name: "Cam" }), /Camera/);
  assert.equal(studio.call("studio", "export", { path: "a.obj" }), "Exported.");

  const freecad = await start("freecad", "import gangway_freecad\ngangway_freecad.start()");
  assert.deepEqual(JSON.parse(freecad.call("freecad", "list_objects")), { objects: [] });

  compile(python, ["bridge/python/examples/blender/pack.py", wheel, "add-on.zip"]);
  unzip("add-on.zip", "add-ons");
  // The panel is drawn at each turn of the loop, so also while the client is connected.
  const addOn = `import bpy, gangway_blender
gangway_blender.register()
assert gangway_blender.panel.SetUpClients.execute(bpy.operator, bpy.context) == {"FINISHED"}
bpy.app.timers.register(lambda: gangway_blender.panel.Panel.draw(bpy.panel, bpy.context))`;
  const blender = await start("blender", addOn);
  assert.deepEqual(JSON.parse(blender.call("blender", "list_objects")), { objects: [] });
});

for (const [whose, folder] of [
  ["its own", release],
  ["today's", checkout],
]) {
  test(`C, with ${whose} header`, async (t) => {
    const desk = new Desk(t);
    const [program, header] = [join(desk.home, "counter"), join(folder, "bridge/c/include")];
    const library = ["-L", built, "-lgangway_c", `-Wl,-rpath,${built}`];
    compile("cc", ["-Werror", "bridge/c/examples/counter.c", "-I", header, ...library, "-o", program]);
    const { exited } = await desk.start("counter", program);
    assert.deepEqual(JSON.parse(desk.call("counter", "count")), { count: 1 });
    assert.equal(desk.call("counter", "quit"), "Goodbye.");
    assert.deepEqual(await exited, [0, null]);
  });
}

test("the commands, and a client's entry", async (t) => {
  const desk = new Desk(t);
  const server = write(
    "server.mjs",
    `${NOTES_SERVER}
    import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
    await buildMcpServer().connect(new StdioServerTransport());`,
  );
  fs.writeFileSync(join(desk.home, "server.js"), `import(${JSON.stringify(server)});`);
  fs.mkdirSync(join(desk.home, ".cursor"));
  // The first line builds the programs.
  const [, serve, ...commands] = snippet("README.md", "sh", "serve notes").trim().split("\n");
  await desk.start("notes", "sh", ["-c", `exec ${serve.split("&")[0]}`]);
  for (const command of commands) desk.run("sh", "-c", command);
  assert.match(fs.readFileSync(join(desk.home, ".cursor/mcp.json"), "utf8"), /"notes"/);

  // This is a dry run, so that the test does not connect to the snippet's port, where a real app
  // may listen.
  const http = `${snippet("docs/http.md", "sh").trim()} --dry-run`;
  assert.match(desk.run("sh", "-c", http), /would add/);

  const entry = JSON.parse(`{${snippet("docs/clients.md", "json")}}`).notes;
  entry.command = entry.command.replace("/home/me", desk.home);
  const agent = `import { runAgent } from "./bridge/node/example/agent.mjs";
    console.log(await runAgent(${JSON.stringify(entry)}));`;
  assert.equal(desk.run(process.execPath, write("client.mjs", agent)), "Added note 1.");
});

test("every snippet of source code has run", () => {
  assert.deepEqual(unusedSnippets(), []);
});
