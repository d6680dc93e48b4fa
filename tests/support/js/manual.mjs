// The snippets in the manual's pages, so that tests run the very code that readers see.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { checkout } from "./build.mjs";

const HEADING_OR_SNIPPET = /^#+ ([^\n]*)|^```(\w+)\n(.*?)^```/gms;

export class Page {
  #snippets = [];

  /** `name` is a path such as `docs/python.md`, within `root`. */
  constructor(name, root = checkout) {
    this.name = name;
    const text = readFileSync(join(root, name), "utf8").replaceAll("\r\n", "\n");
    let heading;
    for (const [, title, language, code] of text.matchAll(HEADING_OR_SNIPPET)) {
      if (title) heading = title;
      else this.#snippets.push({ page: name, heading, language, code, isUsed: false });
    }
  }

  /** The one snippet in this language that holds these words. */
  snippet(language, words = "") {
    const found = this.#take((it) => it.language === language && it.code.includes(words));
    assert.equal(found.length, 1, `the ${language} snippets of ${this.name} with "${words}"`);
    return found[0];
  }

  /** The snippets in this language between a heading and the next one. There is at least one. */
  under(heading, language) {
    const found = this.#take((it) => it.language === language && it.heading === heading);
    assert(found.length > 0, `${this.name} has no ${language} snippet under "${heading}"`);
    return found;
  }

  /** The snippets in this language that no test has taken yet. */
  rest(language) {
    return this.#take((it) => it.language === language && !it.isUsed);
  }

  /** The snippets that no test has taken, except those in the languages `exceptions`. */
  unused(exceptions = []) {
    return this.#snippets.filter((it) => !it.isUsed && !exceptions.includes(it.language));
  }

  #take(isWanted) {
    const found = this.#snippets.filter(isWanted);
    for (const snippet of found) snippet.isUsed = true;
    return found.map((it) => it.code);
  }
}

/** Does what a page means by "replace the line that…". Exactly one line has to hold these words. */
export function replaceLine(code, words, replacement) {
  const lines = code.split("\n");
  const found = lines.filter((line) => line.includes(words));
  assert.equal(found.length, 1, `the lines with "${words}" in:\n${code}`);
  return lines.map((line) => (line === found[0] ? replacement : line)).join("\n");
}

/** Puts `addition` above the one line that holds these words. */
export function insertAbove(code, words, addition) {
  const line = code.split("\n").find((it) => it.includes(words));
  return replaceLine(code, words, `${addition}\n${line}`);
}
