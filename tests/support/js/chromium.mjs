// Starts the machine's own Chromium or Chrome, without a window.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

/** Starts the browser, and closes it when the test `t` finishes. */
export async function startChromium(t) {
  const browser = await chromium.launch({ executablePath: findChromium() });
  t.after(() => browser.close());
  return browser;
}

function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const folders = process.env.PATH.split(delimiter);
  const paths = folders.flatMap((folder) => names.map((name) => join(folder, name)));
  // On macOS and Windows the browser is not on PATH, so look where it is usually installed.
  for (const app of ["Chromium", "Google Chrome"]) {
    paths.push(`/Applications/${app}.app/Contents/MacOS/${app}`);
  }
  const { ProgramFiles } = process.env;
  if (ProgramFiles) paths.push(join(ProgramFiles, "Google/Chrome/Application/chrome.exe"));
  const path = process.env.CHROMIUM ?? paths.find((it) => existsSync(it));
  assert.ok(path, "this test needs Chromium; install it, or set CHROMIUM to its path");
  return path;
}
