// The packaged example in a copy of Electron.

import assert from "node:assert/strict";
import { cpSync, existsSync, renameSync } from "node:fs";
import { join } from "node:path";

import { _electron as electron } from "playwright-core";

import { checkout } from "../support/js/build.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { test } from "../support/js/wait.mjs";
import { packageExample, recordIn, useExample } from "./packaged.mjs";

/** Copies Electron as a packager does. Returns its program, and the folder for the app's archive. */
function copyElectron() {
  const folder = join(scratch(), "Notes for boats");
  const options = { recursive: true, verbatimSymlinks: true };
  cpSync(join(checkout, "node_modules/electron/dist"), folder, options);
  if (process.platform === "darwin") {
    const contents = join(folder, "Electron.app/Contents");
    return { program: join(contents, "MacOS/Electron"), resources: join(contents, "Resources") };
  }
  // The addon has to find Node's functions in a program of any name.
  const ending = process.platform === "win32" ? ".exe" : "";
  const program = join(folder, `notes${ending}`);
  renameSync(join(folder, `electron${ending}`), program);
  return { program, resources: join(folder, "resources") };
}

test("the packaged example serves both kinds of child in Electron, and quits in order", async (t) => {
  const { program, resources } = copyElectron();
  const [archive, home] = [await packageExample(resources), scratch()];
  const app = await electron.launch({
    executablePath: program,
    args: [`--user-data-dir=${scratch()}`, "--use-mock-keychain"],
    env: { ...process.env, GANGWAY_HOME: home },
  });
  const started = app.process();
  t.after(() => started.kill("SIGKILL"));
  started.stderr.pipe(process.stderr);
  const page = await app.firstWindow();
  await page.waitForURL(/app\.asar/);
  assert.ok(existsSync(recordIn(home)));

  await useExample(t, { page, archive, home });

  await app.close();
  assert.ok(!existsSync(recordIn(home)));
});
