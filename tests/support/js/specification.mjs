// The JSON schemas of the MCP specification.
//
// They come from the MCP project's conformance package, which lacks 2024-11-05. If MCP_SCHEMA_DIR
// names the `schema` folder of a checkout of the specification, they all come from there.

import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { runInNewContext } from "node:vm";

import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

const folder = process.env.MCP_SCHEMA_DIR;
const validators = new Map();

/** Why this revision's schema is not at hand, or false if it is. */
export function whyNoSchema(revision) {
  const isMissing = revision === "2024-11-05" && !folder;
  return isMissing && "no package has this schema, so only the SDKs' apply; set MCP_SCHEMA_DIR";
}

/** What is wrong with `value` as the specification's `type`, if anything. */
export function bySpecification(revision, type, value) {
  if (!validators.has(revision)) validators.set(revision, compile(load(revision)));
  return validators.get(revision)(type, value);
}

function compile(schema) {
  const [Validator, types] = schema.$defs ? [Ajv2020, "$defs"] : [Ajv, "definitions"];
  const ajv = addFormats(new Validator({ strict: false })).addSchema(schema, "mcp");
  return (type, value) =>
    ajv.validate(`mcp#/${types}/${type}`, value) ? undefined : ajv.errorsText();
}

function load(revision) {
  const text = folder
    ? fs.readFileSync(path.join(folder, revision, "schema.json"), "utf8")
    : JSON.stringify(packagedSchemas()[revision]);
  assert(text, `the conformance package has no schema of ${revision}`);
  return JSON.parse(text);
}

/**
 * Extracts the schemas from the conformance package, which is one minified program that exports
 * nothing. The program declares the schemas one after another, and then a table of them by
 * revision. In that table, the key of the newest revision is a variable.
 */
function packagedSchemas() {
  const { resolve } = createRequire(import.meta.url);
  const program = fs.readFileSync(resolve("@modelcontextprotocol/conformance/dist/index.js"), "utf8");
  const start = /\w+=\{\$schema:[^,]*,definitions:/.exec(program);
  const table = /const \w+=(\{"2025-03-26":[^}]*\[(\w+)\]:\w+\})/.exec(program);
  assert(start && table, "the conformance package holds its schemas in another form now");
  const [, byRevision, newest] = table;
  const revision = new RegExp(`\\b${newest}=\`([\\d-]+)\``).exec(program)[1];
  const declarations = program.slice(start.index, table.index);
  return runInNewContext(`const ${declarations} (${byRevision})`, { [newest]: revision });
}
