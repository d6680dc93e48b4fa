// The tarballs, installed in an empty folder outside the checkout.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, readdirSync } from "node:fs";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import { before } from "node:test";

import { root } from "../../bridge/node/scripts/packages.mjs";
import { call, connect, external, textOf } from "../support/js/clients.mjs";
import { Page } from "../support/js/manual.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { test, until } from "../support/js/wait.mjs";

const platform = `mcp-gangway-${process.platform}-${process.arch}`;
const app = scratch();
const installed = (...path) => join(app, "node_modules", ...path);
const binary = installed(platform, process.platform === "win32" ? "gangway.exe" : "gangway");

before(() => {
  // Tarballs of a release can be tested too.
  const folder = process.env.GANGWAY_TARBALLS ?? scratch();
  if (!process.env.GANGWAY_TARBALLS) npm(root, "run", "pack", "--", folder, "--no-build");
  writeFileSync(join(app, "package.json"), "{}");
  const tarballs = readdirSync(folder).map((name) => join(folder, name));
  npm(app, "install", "--offline", "--no-audit", "--cache", scratch(), ...tarballs);
  copyFromCheckout("@modelcontextprotocol/server");
});

test("the README's lines serve a client", async (t) => {
  const code = new Page("README.md").snippet("js", "registerTool");
  assert.ok(code.trimEnd().split("\n").length <= 10);
  const { home } = start(t, "readme.mjs", code);
  await until(() => existsSync(join(home, "apps/notes/instances/default.json")));
  assert.equal(textOf(await call(await connect(t, external(home, binary)), "hello")), "Hello!");
});

const BODY = `
  createBridge({ app: "notes", server: ({ grant }) => {
    const server = new McpServer({ name: "notes", version: "1" });
    server.registerTool("kind", {}, () => ({ content: [{ type: "text", text: grant.kind }] }));
    return server;
  } }).then((bridge) => console.log(JSON.stringify(bridge.grant().spawn)));`;

const ENTRIES = {
  "import.mjs": `import { McpServer } from "@modelcontextprotocol/server";
    import { createBridge } from "mcp-gangway";`,
  "require.cjs": `const { McpServer } = require("@modelcontextprotocol/server");
    const { createBridge } = require("mcp-gangway");`,
};

for (const [file, head] of Object.entries(ENTRIES)) {
  test(`${file} serves both kinds of child in both eras`, async (t) => {
    const { home, child } = start(t, file, head + BODY);
    const managed = JSON.parse((await once(child.stdout, "data"))[0]);
    assert.equal(managed.command, binary);
    for (const [kind, entry] of Object.entries({ managed, external: external(home, binary) })) {
      for (const modern of [false, true]) {
        const client = await connect(t, entry, { modern });
        assert.equal(client.getNegotiatedProtocolVersion(), modern ? "2026-07-28" : "2025-11-25");
        assert.equal(textOf(await call(client, "kind")), kind);
      }
    }
  });
}

test("each platform is pinned, and nothing runs or is fetched at install", () => {
  const [wrapper, native] = ["mcp-gangway", platform].map((name) =>
    JSON.parse(readFileSync(installed(name, "package.json"), "utf8")),
  );
  assert.deepEqual(Object.values(wrapper.optionalDependencies), Array(6).fill(native.version));
  for (const key of ["scripts", "dependencies", "private"]) {
    assert.ok(!(key in wrapper || key in native), key);
  }
  const version = execFileSync(binary, ["--version"], { encoding: "utf8" });
  assert.equal(version.trim(), `gangway ${wrapper.version}`);
});

test("the types hold under import and require, with no other package's types", () => {
  const code = `import { type Bridge, createBridge } from "mcp-gangway";
    export const bridge: Promise<Bridge<{ chat: number }>> = createBridge<{ chat: number }>({
      app: "notes",
      server: () => ({ connect: async () => {}, close: async () => {} }),
      // @ts-expect-error
      approve: () => true,
    });`;
  const files = ["types.mts", "types.cts"];
  for (const file of files) writeFileSync(join(app, file), code);
  const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
  const args = [
    join(typescript, "bin/tsc"),
    "--strict",
    "--noEmit",
    "--module",
    "node16",
    ...files,
  ];
  const { status, stdout } = spawnSync(process.execPath, args, { cwd: app, encoding: "utf8" });
  assert.deepEqual({ status, stdout }, { status: 0, stdout: "" });
});

test("the binary's path leaves an Electron archive of any name, or the error says how", () => {
  const script = `try { console.log(require("mcp-gangway").childBinary()) }
    catch (error) { console.log(error.code, error.message) }`;
  for (const name of ["app.asar", "app-arm64.asar", "node_modules.asar"]) {
    // The copy has no binary, which is how an archive looks to any program but Electron.
    const archive = copyTo(join(scratch(), name));
    assert.match(evaluate(archive, script), /^GANGWAY_BROKEN_INSTALL .*packager unpack "\*\*/);
    // First the archive turns out to be a plain folder, and then the packager unpacks the binary.
    for (const folder of [archive, `${archive}.unpacked`]) {
      const expected = join(folder, relative(app, binary));
      mkdirSync(dirname(expected), { recursive: true });
      writeFileSync(expected, "");
      assert.equal(evaluate(archive, script), expected);
    }
  }
});

test("an unsupported platform and each broken install are explained", () => {
  const folder = copyTo(scratch());
  const native = join(folder, "node_modules", platform);
  const failure = (prelude = "") =>
    evaluate(
      folder,
      `${prelude}; require("mcp-gangway").createBridge({ app: "notes", server() {} })
        .catch((error) => console.log(error.code, error.message))`,
    );
  const arch = (value) => `Object.defineProperty(process, "arch", { value: "${value}" })`;
  assert.match(failure(arch("mips")), /^GANGWAY_UNSUPPORTED_PLATFORM .*-mips; it runs on darwin/);
  const other = process.arch === "x64" ? "arm64" : "x64";
  assert.match(failure(arch(other)), /^GANGWAY_BROKEN_INSTALL .*was installed for .* --cpu=/);
  writeFileSync(join(native, "gangway.node"), "not a library");
  assert.match(failure(), /^GANGWAY_BROKEN_INSTALL cannot load /);
  writeFileSync(join(native, "package.json"), '{"version":"0.0.1"}');
  assert.match(failure(), /^GANGWAY_BROKEN_INSTALL .*cannot use .* 0\.0\.1/);
  renameSync(native, `${native}-gone`);
  assert.match(failure(), /^GANGWAY_BROKEN_INSTALL .*is missing; .*--omit=optional/);
});

/** Gives the app a package and all that it depends on, with no network. */
function copyFromCheckout(name) {
  cpSync(join(root, "..", "..", "node_modules", name), installed(name), { recursive: true });
  const { dependencies = {} } = JSON.parse(readFileSync(installed(name, "package.json"), "utf8"));
  for (const dependency of Object.keys(dependencies)) copyFromCheckout(dependency);
}

function npm(cwd, ...args) {
  assert.ok(process.env.npm_execpath, "run this file through npm test");
  execFileSync(process.execPath, [process.env.npm_execpath, ...args], { cwd, stdio: "pipe" });
}

function start(t, file, code) {
  const home = scratch();
  writeFileSync(join(app, file), code);
  const env = { ...process.env, GANGWAY_HOME: home };
  const child = spawn(process.execPath, [file], { cwd: app, env, stdio: ["ignore", "pipe", 2] });
  t.after(() => child.kill("SIGKILL"));
  return { home, child };
}

/**
 * Copies the installed packages into a folder, without the binary and the addon, which are large.
 */
function copyTo(folder) {
  const filter = (path) => path !== binary && !path.endsWith(".node");
  for (const name of ["mcp-gangway", platform]) {
    cpSync(installed(name), join(folder, "node_modules", name), { recursive: true, filter });
  }
  return folder;
}

function evaluate(cwd, code) {
  return execFileSync(process.execPath, ["-e", code], { cwd, encoding: "utf8" }).trim();
}
