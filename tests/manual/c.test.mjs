// docs/c.md, with the debug build in place of the release build that its first step makes.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { basename, join } from "node:path";

import { binary, built, checkout, toolEnv } from "../support/js/build.mjs";
import { Page, insertAbove, replaceLine } from "../support/js/manual.mjs";
import { V2_AUTO, connect } from "../support/js/sessions.mjs";
import { test } from "../support/js/wait.mjs";
import { Reader, followTutorial } from "./reader.mjs";

const page = new Page("docs/c.md");
const [counter] = page.under("2. Write the app", "c");
const [compile] = page.under("2. Write the app", "sh");
const OTHER_NOTICES = "// Other kinds of notice";

function newReader(t) {
  const reader = new Reader(t, { "./gangway": ["./gangway"], "./counter": ["./counter"] });
  const library = process.platform === "darwin" ? "libgangway_c.dylib" : "libgangway_c.so";
  for (const file of [join(checkout, "bridge/c/include/gangway.h"), join(built, library), binary("gangway")]) {
    fs.copyFileSync(file, join(reader.project, basename(file)));
  }
  return reader;
}

function build(reader, code) {
  reader.save("counter.c", code);
  const strictly = `${compile.trim()} -std=c99 -Wall -Wextra -Werror -pedantic`;
  execFileSync("sh", ["-c", strictly], { cwd: reader.project, env: toolEnv, stdio: ["ignore", 2, 2] });
}

test("the tutorial leads from an empty folder to an approved call", async (t) => {
  const reader = newReader(t);
  const [options, answer] = page.under("5. Ask before each change", "c");
  const asking = replaceLine(replaceLine(counter, "OPTIONS[]", options), OTHER_NOTICES, answer);
  const write = (asks) => build(reader, asks ? asking : counter);
  await followTutorial(reader, page, { app: "counter", write, read: "peek", change: ["count"] });
});

test("the examples of a schema, a question, a template and a button for clients", async (t) => {
  const reader = newReader(t);
  const declarations = [...page.under("Arguments and results", "c"), ...page.under("Resources and prompts", "c")];
  const ask = `if (notice->kind == GANGWAY_NOTICE_CALL) { ${page.snippet("c", "gangway_ask")} return; }`;
  const echo = `if (notice->kind == GANGWAY_NOTICE_RESPONSES || notice->kind == GANGWAY_NOTICE_READ)
      gangway_reply(bridge, notice->id, GANGWAY_REPLY_TEXT, notice->text, notice->length, NULL);`;
  let code = insertAbove(counter, "gangway_open(", declarations.join(""));
  code = insertAbove(code, "signal(SIGINT", `${page.snippet("c", "gangway_install")} fflush(stdout);`);
  code = insertAbove(code, "== GANGWAY_NOTICE_CALL", ask);
  build(reader, replaceLine(code, OTHER_NOTICES, echo));
  const app = await reader.startApp(page.under("2. Write the app", "console")[0]);
  await app.shows("Cursor");

  const decline = { "elicitation/create": () => ({ action: "decline" }) };
  const command = { command: binary("gangway"), args: ["connect", "counter"], env: reader.env };
  const session = await connect(reader, V2_AUTO, command, { elicitation: { form: {} } }, decline);
  assert((await session.call("add", {})).isError);
  assert.deepEqual(JSON.parse(await session.text("add", { amount: 5 })), { sure: { result: { action: "decline" } } });
  const { contents } = await session.client.readResource({ uri: "scene://objects/Cube" });
  assert.deepEqual(JSON.parse(contents[0].text).arguments, { name: "Cube" });
});

test("no example was left out", () => assert.deepEqual(page.unused(["sh"]), []));
