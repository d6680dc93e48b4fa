// The skill that `gangway install --skill` writes. The format's own validator checks it, and Claude
// Code and Codex follow it to a picture. `run skill` starts this inside the namespaces.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { binary, built } from "../support/js/build.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { GANGWAY } from "./choice.mjs";
import { APP, CLIENTS } from "./clients.mjs";
import { CAPTION } from "./content.mjs";
import { Session } from "./session.mjs";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "start this with tests/clients/run");

const [cache, validator] = process.argv.slice(2);
const SERVER = [process.execPath, fileURLToPath(new URL("app.mjs", import.meta.url)), "6"];

/** Returns the outcome of the one skill that `install` writes for a client. */
function install(home, app, client) {
  const args = ["install", app, "--skill", "--client", client, "--json"];
  return JSON.parse(execFileSync(binary("gangway"), args, { env: { HOME: home } })).skills[0];
}

function write(file, content) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}

/** Starts a client whose home `prepare` has set up, and returns its model. */
async function start(t, name, prepare) {
  const file = join(built, "..", "clients", `${name}-skill.log`);
  write(file, "");
  const client = CLIENTS.find((known) => known.name === name);
  const session = new Session(client, GANGWAY, (text) => appendFileSync(file, `${text}\n`));
  t.after(() => session.stop());
  return session.start({ tools: 500, flags: [], prepare }, cache);
}

/** Finds a tool and calls it by the commands in the skill's text. Returns the picture's path. */
async function follow(skill, shell) {
  const search = skill.match(/^ *(\S+ tools .* --search) /m)[1];
  assert.match(await shell(`${search} "picture of the view"`), /take_screenshot\(/);
  const call = skill.match(/^ *(\S+ call .*) TOOL KEY=VALUE/m)[1];
  assert.match(await shell(`${call} copy_objects count=5 ids=1 ids=2`), /5 copies of 1 and 2/);
  const result = await shell(`${call} take_screenshot`);
  assert(result.includes(CAPTION), result);
  return result.match(/Saved image: (\S+)/)[1];
}

test("the skill is valid whatever the app's name and title hold", async () => {
  for (const [app, title] of [
    ["notes", "Notes"],
    ["My__App.v2---", "--- a: b\n---\n# \"c\" 'd' \\ {tools} <e> !`f` $ARGUMENTS"],
    ["123", "🎨\u2028\u0085\ufeff\u007f"],
    ["true", "メモ: ß ".repeat(400)],
    ["x".repeat(64), "- -- - [&*a]"],
  ]) {
    const home = scratch();
    const args = ["serve", app, `--title=${title}`, "--json", "--", ...SERVER];
    const bridge = spawn(binary("gangway-bridge"), args, { env: { HOME: home } });
    try {
      await once(bridge.stdout, "data", { signal: AbortSignal.timeout(20_000) });
      const { path } = install(home, app, "codex");
      execFileSync(validator, ["validate", dirname(path)], { env: { PYTHONUTF8: "1" } });
      assert(!title.includes("メモ") || readFileSync(path, "utf8").includes("# メモ"));
    } finally {
      bridge.kill();
    }
  }
});

test("Claude Code loads the skill, and sees a picture through its command", async (t) => {
  const model = await start(t, "claude", (home) => {
    install(home, APP, "claude-code");
    const allow = ["Skill", "Read", `Bash(${home}/.gangway/bin/gangway *)`];
    write(join(home, ".claude/settings.json"), JSON.stringify({ permissions: { allow } }));
  });
  assert(model.opening.includes("studio: Finds and calls"), "Claude Code does not list the skill");
  const { text } = await model.use("Skill", { skill: APP });
  const path = await follow(text, async (command) => (await model.use("Bash", { command })).text);
  assert.equal((await model.use("Read", { file_path: path })).images.length, 1);
});

/** Starts Codex, and returns its shell and the skill's text. `allows` adds the printed rule. */
async function startCodex(t, allows) {
  let path;
  const model = await start(t, "codex", (home) => {
    const skill = install(home, APP, "codex");
    const [, file, rule] = skill.rules[0].match(/add this to (\S+)\. .*\n\n(.*)/);
    if (allows) write(file, rule);
    path = skill.path;
  });
  assert(/^- studio:.*studio\/SKILL\.md/m.test(model.opening), "Codex does not list the skill");
  const shell = async (cmd) => (await model.use("exec_command", { cmd })).text;
  return { model, shell, skill: await shell(`cat ${path}`) };
}

test("Codex sees a picture once the user has added the rule that install prints", async (t) => {
  const { model, shell, skill } = await startCodex(t, true);
  const path = await follow(skill, shell);
  assert.equal((await model.use("view_image", { path })).images.length, 1);
});

test("without that rule, the command says that Codex's sandbox is in the way", async (t) => {
  const { shell, skill } = await startCodex(t, false);
  const call = skill.match(/^ *(\S+ call .*) TOOL KEY=VALUE/m)[1];
  assert.match(await shell(`${call} take_screenshot`), /the sandbox of Codex's shell/);
});
