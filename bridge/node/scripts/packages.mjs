// Compiles the wrapper and the native code, and lays out the two packages.

import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const require = createRequire(import.meta.url);

export const root = fileURLToPath(new URL("..", import.meta.url));
const workspace = join(root, "..", "..");
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const TARGETS = {
  "aarch64-apple-darwin": "darwin-arm64",
  "x86_64-apple-darwin": "darwin-x64",
  "aarch64-unknown-linux-gnu": "linux-arm64",
  "x86_64-unknown-linux-gnu": "linux-x64",
  "aarch64-pc-windows-msvc": "win32-arm64",
  "x86_64-pc-windows-msvc": "win32-x64",
};

/** Node's name for the platform of a Rust target, or for this one. */
export function platformOf(target) {
  if (target === undefined) return `${process.platform}-${process.arch}`;
  if (!Object.hasOwn(TARGETS, target)) {
    throw new Error(`there is no package for ${target}; use ${Object.keys(TARGETS).join(", ")}`);
  }
  return TARGETS[target];
}

export function compileWrapper() {
  const tsc = join(dirname(require.resolve("typescript/package.json")), "bin", "tsc");
  rmSync(join(root, "dist"), { recursive: true, force: true });
  execFileSync(process.execPath, [tsc], { cwd: root, stdio: ["ignore", 2, 2] });
}

/** Returns the paths of the addon and of the `gangway` binary. */
export function compileNative({ debug, target }) {
  if (process.env.GANGWAY_BINARIES) return findNative(process.env.GANGWAY_BINARIES, target);
  // Building the examples too gives the same features as `cargo test --workspace`, so that the two
  // commands share their build.
  const what = debug
    ? ["--workspace", "--lib", "--bins", "--examples"]
    : ["--release", "--package", "gangway-node", "--package", "gangway-child"];
  const args = ["build", "--locked", "--message-format=json-render-diagnostics", ...what];
  const output = execFileSync("cargo", target ? [...args, "--target", target] : args, {
    cwd: workspace,
    encoding: "utf8",
    maxBuffer: 1 << 28,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const built = output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const library = built.find((it) => it.target?.name === "gangway_node");
  return {
    addon: library.filenames.find((file) => /\.(so|dylib|dll)$/.test(file)),
    child: built.find((it) => it.target?.name === "gangway" && it.executable).executable,
  };
}

/** Returns the paths of the addon and of the binary in a folder where they are built already. */
function findNative(folder, target) {
  const [addon, child] = {
    darwin: ["libgangway_node.dylib", "gangway"],
    linux: ["libgangway_node.so", "gangway"],
    win32: ["gangway_node.dll", "gangway.exe"],
  }[platformOf(target).split("-")[0]];
  return { addon: join(folder, addon), child: join(folder, child) };
}

export function layOutPlatform(folder, platform, { addon, child }) {
  const [os, cpu] = platform.split("-");
  start(folder, {
    name: `${manifest.name}-${platform}`,
    version: manifest.version,
    description: `The addon and the gangway binary of ${manifest.name}, for ${platform}.`,
    license: manifest.license,
    os: [os],
    cpu: [cpu],
    ...(os === "linux" && { libc: ["glibc"] }),
    preferUnplugged: true,
  });
  const binary = join(folder, os === "win32" ? "gangway.exe" : "gangway");
  cpSync(addon, join(folder, "gangway.node"));
  cpSync(child, binary);
  chmodSync(binary, 0o755);
  // The file is there only once `.ci/dist` has written it for a release.
  const notices = "LICENSE-THIRD-PARTY";
  if (existsSync(join(workspace, notices))) cpSync(join(workspace, notices), join(folder, notices));
}

/**
 * Lays out the package `mcp-gangway`. Its dependencies on the platform packages are added only
 * here, so that `npm ci` works in a checkout before those are published.
 */
export function layOutWrapper(folder) {
  const { PLATFORMS } = require("../dist/platform.js");
  const pins = PLATFORMS.map((platform) => [`${manifest.name}-${platform}`, manifest.version]);
  const forCheckout = { private: undefined, scripts: undefined, devDependencies: undefined };
  start(folder, { ...manifest, ...forCheckout, optionalDependencies: Object.fromEntries(pins) });
  cpSync(join(root, "dist"), join(folder, "dist"), { recursive: true });
  const manual = readFileSync(join(workspace, "docs", "node.md"), "utf8");
  // The package has declarations in place of the sources that the page links to.
  const linked = manual.replaceAll(/\.\.\/bridge\/node\/src\/(\w+)\.ts/g, "dist/$1.d.ts");
  writeFileSync(join(folder, "README.md"), linked);
}

function start(folder, contents) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(contents, null, 2)}\n`);
  for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) {
    cpSync(join(workspace, licence), join(folder, licence));
  }
}
