// The packaged example under plain Node. Node cannot read an archive, so a folder stands in for it.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

import { extractAll } from "@electron/asar";

import { startChromium } from "../support/js/chromium.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { DEADLINE_MS, test, within } from "../support/js/wait.mjs";
import { BINARY, packageExample, recordIn, useExample } from "./packaged.mjs";

/**
 * Replaces the archive with a folder of its files. The binary is left out, since it cannot run from
 * inside a real archive.
 */
function turnIntoFolder(archive) {
  const folder = scratch();
  extractAll(archive, folder);
  rmSync(join(folder, BINARY));
  rmSync(archive);
  renameSync(folder, archive);
}

test("the packaged example serves both kinds of child", async (t) => {
  const [archive, home] = [await packageExample(scratch()), scratch()];
  turnIntoFolder(archive);
  const options = { env: { ...process.env, GANGWAY_HOME: home }, stdio: ["ignore", "pipe", 2] };
  const app = spawn(process.execPath, [join(archive, "browser.mjs")], options);
  t.after(() => app.kill("SIGKILL"));
  const [address] = await within("the app prints its address", once(app.stdout, "data"));
  const page = await (await startChromium(t)).newPage();
  await page.goto(String(address).trim());
  assert.ok(existsSync(recordIn(home)));
  await useExample(t, { page, archive, home });
});

test("an app that unpacks only its addons is told what else to unpack", async () => {
  const archive = await packageExample(scratch(), "*.node");
  turnIntoFolder(archive);
  const options = { encoding: "utf8", timeout: DEADLINE_MS };
  const { status, stderr } = spawnSync(process.execPath, [join(archive, "browser.mjs")], options);
  assert.equal(status, 1);
  assert.match(stderr, /inside an asar archive; have your packager unpack/);
});
