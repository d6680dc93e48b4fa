// Installs the chosen clients. Each is one package that bundles what it needs, so the version
// pins it without a lock file. No package's install script runs.

import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { promisify } from "node:util";

import { choose } from "./choice.mjs";
import { folderOf } from "./clients.mjs";

const [cache, ...words] = process.argv.slice(2);

async function install(client) {
  const folder = folderOf(client, cache);
  if (existsSync(folder)) return;
  console.log(`Installing ${client.title} ${client.version}`);
  // An install that is cut short must not count as done.
  const draft = mkdtempSync(`${folder}.draft-`);
  const wanted = `${client.package}@${client.version}${client.versionSuffix ?? ""}`;
  const flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"];
  await promisify(execFile)("npm", ["install", "--prefix", draft, ...flags, wanted]);
  renameSync(draft, folder);
}

mkdirSync(cache, { recursive: true });
await Promise.all(choose(words).clients.map(install));
