// docs/options.md names each option of each binding, and no option that a binding lacks.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { binary, checkout } from "../support/js/build.mjs";
import { startBridge } from "../support/js/hosts.mjs";
import { test } from "../support/js/wait.mjs";

const read = (path) => readFileSync(join(checkout, path), "utf8");
const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);
const sorted = (names) => [...new Set(names)].toSorted();

/** The text of the page's section with this heading. */
const section = (heading) => read("docs/options.md").split(`\n## ${heading}\n`)[1].split("\n## ")[0];

/** The names in one column of a section's table. */
function documented(heading, column) {
  const [head, , ...rows] = captures(section(heading), /^\|(.*)\|$/gm).map((row) => row.split("|"));
  const index = head.findIndex((cell) => cell.trim() === column);
  return rows.flatMap((cells) => captures(cells[index], /`(-{0,2}\w[\w-]*)`/g));
}

function assertColumn(column, ofBridge, ofGrant) {
  assert.deepEqual(sorted(documented("Options of a bridge", column)), sorted(ofBridge));
  assert.deepEqual(sorted(documented("Options of a grant", column)), sorted(ofGrant));
}

/** The options that the bridge lists in its error about an unknown option. */
async function offered(useUnknownOption) {
  try {
    await useUnknownOption();
  } catch (error) {
    return error.message.split("is not an option; use ")[1].split(", ");
  }
  return assert.fail("an unknown option was accepted");
}

test("the page of options has those of Node and C", async (t) => {
  const { bridge } = await startBridge(t);
  const shared = await offered(() => startBridge(t, { unknown: 1 }));
  const [type] = captures(read("bridge/node/src/types.ts"), /interface BridgeOptions(.*?)^}/gms);
  const ofGrant = await offered(() => bridge.grant({ unknown: 1 }));
  assertColumn("Node and C", [...shared, ...captures(type, /^ {2}(\w+)\??:/gm)], ofGrant);
});

test("the page of options has those of Python", () => {
  const source = read("bridge/python/src/mcp_gangway/_bridge.py");
  const parameters = (method) => {
    const [list] = captures(source, new RegExp(`def ${method}\\((.*?)\\) ->`, "gs"));
    return captures(list, /^ +(\w+):/gm);
  };
  assertColumn("Python", parameters("__init__"), parameters("grant"));
});

test("the page of options has those of Rust", () => {
  const setters = (path) => captures(read(path), /pub fn (\w+)(?:<\w+>)?\(\s*mut self/g);
  const ofBridge = ["builder", ...setters("bridge/src/api/builder.rs")];
  assertColumn("Rust", ofBridge, setters("bridge/src/model/rights.rs"));
});

test("the page of options has the flags of `gangway-bridge serve`", () => {
  const help = execFileSync(binary("gangway-bridge"), ["serve", "--help"], { encoding: "utf8" });
  const onPage = [
    ...documented("Options of a bridge", "`serve`"),
    ...documented("Options of a grant", "`serve`"),
    ...captures(section("Further flags of `serve`"), /`(--[\w-]+)`/g),
  ];
  assert.deepEqual(sorted(onPage), sorted(captures(help, /^ {6}(--[\w-]+)/gm)));
});
