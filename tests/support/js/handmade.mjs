// Runs the variant of the test server `harbour` whose HTTP is written by hand, without an SDK.

import { execFile, execFileSync } from "node:child_process";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { Harbour } from "./harbour.mjs";
import { PYTHON } from "./system.mjs";
import { binary } from "./world.mjs";

const at = (name) => fileURLToPath(new URL(`../../apps/harbour/${name}`, import.meta.url));

export class Handmade extends Harbour {
  scheme = "http";

  /** `habits` names the server's quirks, separated by spaces. handmade.py lists them. */
  constructor(t, habits = "") {
    super(t, { words: () => [PYTHON, "-B", at("handmade.py")] }, ...habits.split(" ").filter(Boolean));
  }

  get url() {
    return `${this.scheme}://127.0.0.1:${this.port}/mcp`;
  }

  child(...flags) {
    return this.external("--url", this.url, ...flags);
  }

  async restart() {
    await this.app.crash();
    return this.open();
  }

  /**
   * Makes a certificate, and returns its file. From its next start on, the app serves TLS with the
   * certificate that was made last.
   */
  certify(name, ...issuer) {
    const file = path.join(this.folder, name);
    execFileSync(PYTHON, [at("certify"), file, ...issuer], { stdio: "pipe" });
    this.scheme = "https";
    this.flags.push("--certificate", file);
    return file;
  }

  /** The HTTP requests that the app has had since its start. */
  get requests() {
    return this.app.lines.filter((line) => line.http);
  }

  /** Runs a command of `gangway`. */
  run(...args) {
    const options = { env: this.env, cwd: this.folder };
    return new Promise((resolve) => {
      execFile(binary("gangway"), args, options, (error, out, errors) => resolve({ code: error?.code ?? 0, text: out + errors }));
    });
  }

  install(...flags) {
    return this.run("install", "notes", "--client", "cursor", ...flags);
  }
}
