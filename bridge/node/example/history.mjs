// Reads the end of the bridge's history, so that the page shows the last calls after a restart too.

import { existsSync, readFileSync } from "node:fs";

/** @typedef {Pick<import("mcp-gangway").Call, "tool" | "decision">} PastCall */

/**
 * @param {string} file
 * @param {number} count
 * @returns {PastCall[]} The newest comes first.
 */
export function lastCalls(file, count) {
  const lines = existsSync(file) ? readFileSync(file, "utf8").trimEnd().split("\n") : [];
  return lines.slice(-count).flatMap(parse).toReversed();
}

/** @param {string} line */
function parse(line) {
  try {
    return [JSON.parse(line)];
  } catch {
    // A full disk can leave half a line.
    return [];
  }
}
