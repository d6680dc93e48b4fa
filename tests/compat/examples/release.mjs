// The files of the release that GANGWAY_COMMIT names, and the snippets in its docs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";

import { checkout } from "../../support/js/build.mjs";
import { Page } from "../../support/js/manual.mjs";
import { scratch } from "../../support/js/scratch.mjs";

const commit = process.env.GANGWAY_COMMIT;
assert(commit, "run this through .ci/compat");

/**
 * A folder with the release's docs and examples, and today's npm packages. The release's own code
 * is left out.
 */
export const release = scratch();
const parts = ["README.md", "docs", "bridge/c/include", "*/example/*", "*/examples/*"];
const archive = execFileSync("git", ["-c", "safe.directory=*", "archive", commit, ...parts], {
  cwd: checkout,
  maxBuffer: 1 << 28,
});
execFileSync("tar", ["-xm", "-C", release], { input: archive });
symlinkSync(join(checkout, "node_modules"), join(release, "node_modules"));

const names = ["README.md", ...readdirSync(join(release, "docs")).map((name) => `docs/${name}`)];
const pages = new Map(names.filter((it) => it.endsWith(".md")).map((it) => [it, new Page(it, release)]));

/** The one snippet of a page that is in this language and holds these words. */
export function snippet(page, language, words) {
  return pages.get(page).snippet(language, words);
}

/** The snippets of source code that no test has asked for. */
export function unusedSnippets() {
  return [...pages.values()].flatMap((page) => page.unused(["sh", "json", "text"]));
}
