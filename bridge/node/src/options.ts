// Turns the app's options into JSON for the addon, which checks them. This file deals only with
// what JSON cannot show: functions, `undefined`, inherited properties and values that are not JSON.

import { invalid, isObject } from "./check.js";
import { describe } from "./error.js";
import { OPTION_NAMES } from "./generated.js";
import { childBinary } from "./platform.js";

/** How deeply options can be nested, apart from a `context`. */
const MAX_DEPTH = 3;

/** The options that only this package has. */
const CALLBACKS = ["server", "serveStdio", "onError"];

/** JSON for any option or answer. `defaults` stand in for members that the app left out. */
export function encode(value: unknown, defaults: object = {}): string {
  const plain = toPlain(value, "options", 0);
  // A Rust string cannot hold half of a surrogate pair, as a title that was cut short may.
  return JSON.stringify(isObject(plain) ? { ...defaults, ...plain } : plain, (_, it: unknown) =>
    typeof it === "string" ? it.replace(/\p{Surrogate}/gu, "\ufffd") : it,
  );
}

/**
 * Returns the defaults that the addon cannot find by itself. They include `GANGWAY_HOME`, because a
 * worker thread has its own copy of the environment, which the addon does not see.
 */
export function nativeDefaults(): object {
  return { childBinary: childBinary(), home: process.env.GANGWAY_HOME || undefined };
}

/**
 * Copies the object's own properties, and throws if it inherits an option. An inherited option
 * would be lost, and with it perhaps a limit.
 */
export function own<T extends object>(object: T, name: string): T {
  const copy = { ...object };
  for (const key of [...OPTION_NAMES, ...CALLBACKS] as (keyof T & string)[]) {
    if (object[key] === undefined) continue;
    if (!Object.hasOwn(object, key)) throw invalid(`${name}.${key} is inherited; use a plain object`);
    copy[key] = object[key];
  }
  return copy;
}

/**
 * Copies an option as plain JSON. A value that is not JSON becomes null, for which the addon then
 * says what the option must be.
 */
function toPlain(value: unknown, name: string, depth: number): unknown {
  if (["string", "number", "boolean"].includes(typeof value)) return value;
  if (depth > MAX_DEPTH) return null;
  if (Array.isArray(value)) return Array.from(value, (it) => toPlain(it, name, depth + 1));
  if (Object.prototype.toString.call(value) !== "[object Object]") return null;
  const given = Object.entries(own(value as object, name)).filter(([, it]) => it !== undefined);
  const convert = (key: string, it: unknown): unknown =>
    key === "context" ? checkJson(it, `${name}.${key}`) : toPlain(it, `${name}.${key}`, depth + 1);
  return Object.fromEntries(given.map(([key, it]) => [key, convert(key, it)]));
}

function checkJson(value: unknown, name: string): unknown {
  try {
    JSON.stringify(value);
    return value;
  } catch (cause) {
    throw invalid(`${name} must be JSON: ${describe(cause)}`);
  }
}
