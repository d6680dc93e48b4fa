// Finds the addon and the `gangway` binary, which come in one package for each platform.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

import { GangwayError, describe } from "./error.js";

/** The supported platforms. Each has a package `mcp-gangway-<platform>`. */
export const PLATFORMS: readonly string[] = [
  "darwin-arm64",
  "darwin-x64",
  "linux-arm64",
  "linux-x64",
  "win32-arm64",
  "win32-x64",
];

/** The end of the name of an Electron archive, within a path. */
const ARCHIVE = /\.asar(?=[\\/])/;

/** A `require` that bundlers leave alone. They would try to follow a plain one. */
const loader = createRequire(__filename);

/** The absolute path of the packaged `gangway` binary. */
export function childBinary(): string {
  const name = process.platform === "win32" ? "gangway.exe" : "gangway";
  const path = join(folder(), name);
  if (!ARCHIVE.test(path)) return path;
  // Electron reads inside an archive as if it were a folder, but a client cannot start a file there.
  const onDisk = [path.replace(ARCHIVE, ".asar.unpacked"), path].find(isOnDisk);
  if (onDisk !== undefined) return onDisk;
  throw new GangwayError(
    "GANGWAY_BROKEN_INSTALL",
    `${path} cannot be started, since it is inside an asar archive; have your packager unpack ` +
      '"**/node_modules/mcp-gangway-*/**"',
  );
}

/** Whether the file exists for other programs, which cannot see into an archive as Electron does. */
function isOnDisk(path: string): boolean {
  const electron = process as { noAsar?: boolean | undefined };
  const { noAsar } = electron;
  electron.noAsar = true;
  try {
    return existsSync(path);
  } finally {
    electron.noAsar = noAsar;
  }
}

export function loadAddon(): unknown {
  const path = join(folder(), "gangway.node");
  try {
    return load(path);
  } catch (cause) {
    throw new GangwayError(
      "GANGWAY_BROKEN_INSTALL",
      `cannot load ${path}: ${describe(cause)}. Install mcp-gangway again; on Linux it needs glibc`,
      { cause },
    );
  }
}

function folder(): string {
  const platform = `${process.platform}-${process.arch}`;
  if (!PLATFORMS.includes(platform)) {
    throw new GangwayError(
      "GANGWAY_UNSUPPORTED_PLATFORM",
      `mcp-gangway has no build for ${platform}; it runs on ${PLATFORMS.join(", ")}`,
    );
  }
  const name = `mcp-gangway-${platform}`;
  const manifest = find(`${name}/package.json`);
  if (manifest === undefined) {
    const other = PLATFORMS.find((it) => find(`mcp-gangway-${it}/package.json`) !== undefined);
    const remedy = other
      ? `node_modules was installed for ${other}; install again with ` +
        `"npm install --os=${process.platform} --cpu=${process.arch}"`
      : 'install mcp-gangway without "--omit=optional", and keep it out of your bundle';
    throw new GangwayError("GANGWAY_BROKEN_INSTALL", `the package ${name} is missing; ${remedy}`);
  }
  const [ours, theirs] = [version("../package.json"), version(manifest)];
  if (ours !== theirs) {
    throw new GangwayError(
      "GANGWAY_BROKEN_INSTALL",
      `mcp-gangway ${ours} cannot use ${name} ${theirs}; install mcp-gangway again`,
    );
  }
  return dirname(manifest);
}

export function load(request: string): unknown {
  return loader(request);
}

/** Whether this file was loaded by `require`. */
export function isLoaded(path: string): boolean {
  return path in loader.cache;
}

/** The file that `require` would load, if there is one. */
export function find(request: string): string | undefined {
  try {
    return loader.resolve(request);
  } catch {
    return undefined;
  }
}

function version(manifest: string): string {
  return (load(manifest) as { version: string }).version;
}
