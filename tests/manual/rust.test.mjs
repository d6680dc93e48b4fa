// docs/rust.md. Cargo would compile every dependency again for a new project, so rustc compiles the
// page's code against the workspace's build of exactly those crates that the page names.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";

import { binary, checkout, toolEnv } from "../support/js/build.mjs";
import { Page, insertAbove, replaceLine } from "../support/js/manual.mjs";
import { scratch } from "../support/js/scratch.mjs";
import { test } from "../support/js/wait.mjs";
import { Reader, followTutorial } from "./reader.mjs";

const page = new Page("docs/rust.md");
const [notes] = page.under("2. Write the app", "rust");
const dependencies = page.snippet("toml", "[dependencies]");
const EXE = process.platform === "win32" ? ".exe" : "";

function cargo(cwd, ...args) {
  const options = { cwd, env: toolEnv, encoding: "utf8", maxBuffer: 1 << 28, stdio: ["ignore", "pipe", 2] };
  return execFileSync("cargo", [...args, "--quiet"], options);
}

const BUILD = "build --workspace --locked --lib --bins --examples --message-format=json".split(" ");
const messages = cargo(checkout, ...BUILD).trim().split("\n").map((line) => JSON.parse(line));

/**
 * The built libraries, sorted by their number of features. A crate that macros use too is built a
 * second time with fewer features, and that build has to come last.
 */
const libraries = messages
  .filter((it) => it.reason === "compiler-artifact" && it.target.kind.includes("lib"))
  .toSorted((a, b) => b.features.length - a.features.length);

/** Where rustc finds the crates and the native libraries that the page's crates depend on. */
const searchPaths = new Set([
  ...libraries.flatMap((it) => it.filenames.map((file) => `-Ldependency=${dirname(file)}`)),
  ...messages.flatMap((it) => it.linked_paths ?? []).map((path) => `-L${path}`),
]);

/** The flags that give rustc the crates of a `[dependencies]` section. */
function flagsFor(section) {
  const project = scratch();
  const manifest = `[package]\nname = "notes"\nedition = "2024"\n[lib]\npath = "lib.rs"\n${section}`;
  fs.writeFileSync(join(project, "Cargo.toml"), manifest.replaceAll("../gangway/", checkout.replaceAll("\\", "/")));
  const { packages } = JSON.parse(cargo(project, "metadata", "--no-deps", "--format-version=1"));
  const externs = packages[0].dependencies.map(({ name, req, features, path }) => {
    const crate = name.replaceAll("-", "_");
    const isMeant = (it) =>
      path ? dirname(it.manifest_path) === path : it.package_id.includes(`@${req.replace("^", "")}.`);
    const library = libraries.find((it) => it.target.name === crate && isMeant(it));
    assert(library, `the workspace builds no ${name} ${path ?? req}`);
    for (const feature of features) assert(library.features.includes(feature), `${name}/${feature}`);
    return `--extern=${crate}=${library.filenames.find((it) => it.endsWith(".rlib"))}`;
  });
  return [...externs, ...searchPaths];
}

function compile(code, section, program) {
  const args = ["-", "--edition=2024", "--deny=warnings", "-Cstrip=debuginfo", "-o", program, ...flagsFor(section)];
  const env = { ...toolEnv, CARGO_PKG_NAME: "notes", CARGO_CRATE_NAME: "notes", CARGO_PKG_VERSION: "0.1.0" };
  execFileSync("rustc", args, { cwd: checkout, env, input: code, stdio: ["pipe", 2, 2] });
}

test("the tutorial leads from an empty folder to an approved call, with events and a grant", async (t) => {
  const program = join(scratch(), `notes${EXE}`);
  fs.copyFileSync(binary("gangway"), join(dirname(program), `gangway${EXE}`));
  const reader = new Reader(t, { gangway: [binary("gangway")], "cargo run --quiet": [program] });
  const [approver] = page.under("5. Ask before each change", "rust");
  // The features share the second build, since each build takes seconds.
  const features = [page.snippet("rust", "bridge.events()"), page.snippet("rust", "bridge.grant(")];
  const asking = insertAbove(replaceLine(notes, "Bridge::builder", approver), "spawn(serve(", features.join(""));
  const write = (asks) => compile(asks ? asking : notes, dependencies, program);
  const change = ["add_note", { text: "Oar" }];
  const app = await followTutorial(reader, page, { app: "notes", write, read: "list_notes", change });
  await app.shows("list_notes has ended");
});

test("the guard keeps stray output from stdout", () => {
  const program = join(scratch(), `guarded${EXE}`);
  const [[code], [dependency]] = ["rust", "toml"].map((language) => page.under("The stdout guard", language));
  compile(code, `[dependencies]\n${dependency}`, program);
  const { stdout, stderr } = spawnSync(program, { encoding: "utf8" });
  assert.equal(stdout, "Only this line reaches the client.\n");
  assert.match(stderr, /^This line goes to stderr/);
});

test("no example was left out", () => assert.deepEqual(page.unused(["sh"]), []));
