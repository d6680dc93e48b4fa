// Runs the app under plain Node, and prints the address of its page: npm run example

import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";

import { startApp } from "./app.mjs";

/** @import { IncomingMessage, ServerResponse } from "node:http" */

const FILES = new Map([
  ["index.html", "text/html"],
  ["style.css", "text/css"],
  ["host.js", "text/javascript"],
  ["page.js", "text/javascript"],
]);

const MAX_ACTION = 64 * 1024;

// The page approves calls, so no other site or user may be able to guess its address.
const base = `/${randomUUID()}/`;

/** @type {Set<ServerResponse>} */
const pages = new Set();

const notes = await startApp(join(homedir(), ".gangway-notes"), (state) => {
  for (const page of pages) page.write(`data: ${JSON.stringify(state)}\n\n`);
});

const http = createServer((request, response) => {
  respond(request, response).catch((error) => response.writeHead(400).end(String(error)));
});

http.listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (http.address());
  console.log(`http://127.0.0.1:${port}${base}index.html`);
});

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => {
    pages.clear();
    http.close().closeAllConnections();
    void notes.close();
  });
}

/**
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
async function respond(request, response) {
  const name = request.url?.startsWith(base) ? request.url.slice(base.length) : "";
  if (FILES.has(name)) {
    const body = await readFile(new URL(`page/${name}`, import.meta.url));
    response.writeHead(200, { "content-type": `${FILES.get(name)}; charset=utf-8` }).end(body);
  } else if (name === "state") {
    pages.add(response.writeHead(200, { "content-type": "text/event-stream" }));
    response.on("close", () => pages.delete(response));
    await notes.act({ type: "refresh" });
  } else if (name === "act" && Number(request.headers["content-length"]) <= MAX_ACTION) {
    await notes.act(/** @type {import("./app.mjs").Action} */ (await json(request)));
    response.writeHead(204).end();
  } else {
    response.writeHead(404).end();
  }
}
