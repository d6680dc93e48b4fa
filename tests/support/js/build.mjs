// Finds the workspace's binaries, and sees to it that no test uses them or the npm package while
// they are out of date.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const checkout = fileURLToPath(new URL("../../..", import.meta.url));

/** The folder of the debug build. */
export const built = resolve(checkout, process.env.CARGO_TARGET_DIR ?? "target", "debug");

/** The environment before the tests moved the home, in which compilers find their files. */
export const toolEnv = { ...process.env };

/** Has cargo bring the binaries up to date, unless a script or a parent process has just done so. */
export function updateBinaries() {
  // Each of npm's test scripts builds first. Such a script is recognised by its name, because it
  // cannot set GANGWAY_BUILT in a way that Windows' shell accepts.
  if (process.env.GANGWAY_BUILT || process.env.npm_lifecycle_event?.startsWith("test:")) return;
  const what = ["--workspace", "--lib", "--bins", "--examples"];
  execFileSync("cargo", ["build", "--quiet", "--locked", ...what], {
    cwd: checkout,
    stdio: ["ignore", 2, 2],
  });
  process.env.GANGWAY_BUILT = "1";
}

/** The path of a built binary of the workspace, such as `gangway` or `examples/notes`. */
export function binary(name) {
  updateBinaries();
  const file = join(built, name + (process.platform === "win32" ? ".exe" : ""));
  assert(existsSync(file), `the workspace builds no ${file}`);
  return file;
}

/**
 * Fails if the npm package is older than its sources or the binaries. It is too late to build the
 * package here, since Node has begun to load it.
 */
export function assertPackageIsCurrent() {
  const root = join(checkout, "bridge", "node");
  const native = join(root, "node_modules", `mcp-gangway-${process.platform}-${process.arch}`);
  const child = binary("gangway");
  const addons = readdirSync(built).filter((name) => /gangway_node\.(so|dylib|dll)$/.test(name));
  const inputs = [
    child,
    ...addons.map((name) => join(built, name)),
    ...readdirSync(join(root, "src"), { recursive: true }).map((name) => join(root, "src", name)),
  ];
  const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  // Each build of the package writes its manifest anew, after it has compiled everything.
  const newer = inputs.find((file) => changedAt(file) > changedAt(join(native, "package.json")));
  assert(!newer, `${newer} is newer than the package; run \`npm run build -w bridge/node\``);
}
