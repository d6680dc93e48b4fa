// The example app under plain Node, with its page in headless Chromium.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

import { root } from "../../bridge/node/scripts/packages.mjs";
import { startChromium } from "../support/js/chromium.mjs";
import { call, connect, deliveryOf, external, textOf } from "../support/js/clients.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { test } from "../support/js/wait.mjs";

async function startExample(t, home) {
  const options = { env: { ...process.env, GANGWAY_HOME: home }, stdio: ["ignore", "pipe", 2] };
  const app = spawn(process.execPath, [join(root, "example", "browser.mjs")], options);
  t.after(() => app.kill("SIGKILL"));
  return { app, address: String((await once(app.stdout, "data"))[0]).trim() };
}

test("the page adds notes, lists clients, asks for approval, stops calls and switches access", async (t) => {
  const home = scratch();
  const { app, address } = await startExample(t, home);
  const browser = await startChromium(t);
  const page = await browser.newPage({ viewport: { width: 900, height: 860 } });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error));
  await page.goto(address);
  const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const gone = (selector) => page.locator(selector).waitFor({ state: "hidden" });
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  assert.equal((await fetch(new URL("/state", address))).status, 404);

  await page.getByLabel("New note").fill("Check the tide table for Friday");
  await press("Add");
  await see("#notes li", "tide table");
  const client = await connect(t, external(home));
  await see("#clients li", "tester");
  assert.match(textOf(await call(client, "list_notes")), /tide table/);

  const allowed = call(client, "add_note", { text: "Ask about the winter cover" });
  await press("Always allow");
  await allowed;
  await see("#approvals li", "add_note");

  const slow = call(client, "proofread");
  await see("#running li", "proofread");
  await page.getByLabel("Folder").fill("/projects/boat");
  await press("Open");
  await see("#folders li", "boat");
  await press("Summarize my notes");
  await see("#prompts", "Scripted agent wants to run add_note");
  await see("#clients li", "managed, confirm");
  await page.getByLabel("Reason").fill("Keep summaries out of my notes");
  if (process.env.GANGWAY_SCREENSHOT)
    await page.screenshot({ path: process.env.GANGWAY_SCREENSHOT });
  await press("Allow once");
  await see("#notes li", "Summary: 4 notes so far.");
  await see("#said", "Added note 5.");

  await gone("#running li:has-text('add_note')");
  await press("Stop");
  assert.equal(deliveryOf(await slow), "unknown");

  // This client works in another folder.
  assert.equal(deliveryOf(await call(client, "list_notes")), "not_sent");
  await press("Close");
  await gone("#folders li");

  await press("Forget");
  await gone("#approvals li");
  const denied = call(client, "add_note", { text: "<i>denied</i>" });
  await see("#prompts pre", "<i>denied</i>");
  await page.getByLabel("Reason").fill("No markup, please");
  await press("Deny");
  assert.match(textOf(await denied), /No markup, please$/);

  const withdrawn = call(client, "add_note", { text: "withdrawn" });
  await see("#prompts", "withdrawn");
  await page.getByRole("switch").click();
  await gone("#prompts");
  await gone("#clients li:has-text('tester')");
  assert.equal(deliveryOf(await withdrawn), "not_sent");
  await page.getByRole("switch").click();
  await see("#clients li", "tester");
  const changed = page.waitForResponse(/act$/);
  await page.getByLabel("Mode of tester").selectOption("observe");
  await changed;
  assert.equal(deliveryOf(await call(client, "add_note", { text: "refused" })), "not_sent");
  assert.equal(await page.locator("#notes li").count(), 5);
  assert.deepEqual(problems, []);

  app.kill("SIGTERM");
  const [status] = await once(app, "exit");
  // Windows has no signal that a process can catch.
  assert.equal(status, process.platform === "win32" ? null : 0);

  await page.goto((await startExample(t, home)).address);
  await see("#calls li", "refused");
  await see("#clients li", "tester");
  assert.equal(await page.getByLabel("Mode of tester").inputValue(), "observe");
});
