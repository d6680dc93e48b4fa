// The files of the release that GANGWAY_COMMIT names, and the snippets in its docs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";

import { checkout } from "../../support/js/build.mjs";
import { scratch } from "../../support/js/scratch.mjs";

const commit = process.env.GANGWAY_COMMIT;
assert(commit, "run this through .ci/compat");

/** The release's docs and examples, beside today's npm packages. Its own code is left out. */
export const release = scratch();
const parts = ["README.md", "docs", "bridge/c/include", "*/example/*", "*/examples/*"];
const archive = execFileSync("git", ["-c", "safe.directory=*", "archive", commit, ...parts], {
  cwd: checkout,
  maxBuffer: 1 << 28,
});
execFileSync("tar", ["-xm", "-C", release], { input: archive });
symlinkSync(join(checkout, "node_modules"), join(release, "node_modules"));

const pages = ["README.md", ...readdirSync(join(release, "docs")).map((name) => `docs/${name}`)];
const all = pages
  .filter((page) => page.endsWith(".md"))
  .flatMap((page) => {
    const blocks = readFileSync(join(release, page), "utf8").matchAll(/^```(\w+)\n(.*?)^```/gms);
    return [...blocks].map(([, language, code]) => ({ page, language, code, isUsed: false }));
  });

/** The one snippet of a page that is in this language and holds these words. */
export function snippet(page, language, words = "") {
  const found = all.filter(
    (it) => it.page === page && it.language === language && it.code.includes(words),
  );
  assert.equal(found.length, 1, `the ${language} snippets of ${page} with "${words}"`);
  found[0].isUsed = true;
  return found[0].code;
}

/** The snippets of source code that no test has asked for. */
export function unusedSnippets() {
  return all.filter((it) => !it.isUsed && !["sh", "json", "text"].includes(it.language));
}
