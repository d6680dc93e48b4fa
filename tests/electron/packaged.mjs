// Packages the Node example as its maker would ship it, and checks that the packaged app works.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

import { createPackageWithOptions } from "@electron/asar";

import { layOutWrapper, platformOf, root } from "../../bridge/node/scripts/packages.mjs";
import { checkout } from "../support/js/build.mjs";
import { call, connect, external, textOf } from "../support/js/clients.mjs";
import { scratch } from "../support/js/scratch.mjs";

/** The pattern that the manual tells an app to give to its packager. */
const UNPACK = "**/node_modules/mcp-gangway-*/**";

const EXAMPLE_NEEDS = ["@modelcontextprotocol/client", "@modelcontextprotocol/server", "zod"];
const PLATFORM_PACKAGE = join("node_modules", `mcp-gangway-${platformOf()}`);

/** The path of the `gangway` binary within the app. */
export const BINARY = join(PLATFORM_PACKAGE, process.platform === "win32" ? "gangway.exe" : "gangway");

/** Writes `app.asar` and `app.asar.unpacked` into the folder, and returns the archive's path. */
export async function packageExample(resources, unpack = UNPACK) {
  const app = scratch();
  cpSync(join(root, "example"), app, { recursive: true });
  const manifest = { name: "notes", version: "1.0.0", main: "electron.mjs" };
  writeFileSync(join(app, "package.json"), JSON.stringify(manifest));
  layOutWrapper(join(app, "node_modules", "mcp-gangway"));
  cpSync(join(root, PLATFORM_PACKAGE), join(app, PLATFORM_PACKAGE), { recursive: true });
  for (const name of EXAMPLE_NEEDS) copyWithDependencies(name, app);
  const archive = join(resources, "app.asar");
  await createPackageWithOptions(app, archive, { unpack });
  return archive;
}

/**
 * Copies a package of the checkout, with its dependencies. One that is not at the top of
 * node_modules is nested in the package that uses it, and is copied with that package.
 */
function copyWithDependencies(name, app) {
  const [from, to] = [checkout, app].map((folder) => join(folder, "node_modules", name));
  if (existsSync(to) || !existsSync(from)) return;
  cpSync(from, to, { recursive: true, dereference: true });
  const { dependencies = {} } = JSON.parse(readFileSync(join(from, "package.json"), "utf8"));
  for (const dependency of Object.keys(dependencies)) copyWithDependencies(dependency, app);
}

/** The discovery record of the running example. */
export function recordIn(home) {
  return join(home, "apps/notes/instances/default.json");
}

/** Uses the running app through both kinds of child, whose binary has to be the unpacked one. */
export async function useExample(t, { page, archive, home }) {
  const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  await see("#notes li", "Buy rope");

  // A user sets up a client with the binary that the app ships, and the client starts its entry.
  const config = join(scratch(), "mcp.json");
  const install = ["install", "notes", "--client", "cursor", "--config", config];
  const env = { ...process.env, GANGWAY_HOME: home };
  await promisify(execFile)(join(`${archive}.unpacked`, BINARY), install, { env });
  const { command } = JSON.parse(readFileSync(config, "utf8")).mcpServers.notes;
  const client = await connect(t, external(home, command));
  const added = call(client, "add_note", { text: "Check the tide table" });
  await see("#prompts", "tester wants to run add_note");
  await press("Allow once");
  assert.equal(textOf(await added), "Added note 3.");
  await see("#notes li", "tide table");

  // The app's own agent spawns the managed child, which Electron cannot do from inside an archive.
  await press("Summarize my notes");
  await see("#prompts", "Scripted agent wants to run add_note");
  await press("Allow once");
  await see("#said", "Added note 4.");
}
