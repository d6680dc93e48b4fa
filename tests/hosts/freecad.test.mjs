// The Qt example in a real FreeCAD window.

import assert from "node:assert/strict";
import path from "node:path";

import { V2_AUTO } from "../support/js/sessions.mjs";
import { test } from "../support/js/wait.mjs";
import { Host, inCheckout, objects, testHost } from "./host.mjs";

async function start(t) {
  const host = new Host(t, "freecad");
  const folders = [inCheckout("bridge/python/examples/freecad"), inCheckout("tests/hosts")];
  const env = {
    EXAMPLE_PATH: [host.unpackWheel(), ...folders].join(path.delimiter),
    // FreeCAD's start page is a browser, whose sandbox refuses to run as root.
    ...(process.getuid() === 0 && { QTWEBENGINE_DISABLE_SANDBOX: "1" }),
  };
  host.restart = () => host.open("freecad", [inCheckout("tests/hosts/freecad_start.py")], env);
  await host.restart();
  return host;
}

testHost("FreeCAD", start);

test("an official client adds a box", async (t) => {
  const session = await (await start(t)).client(V2_AUTO);
  const { structuredContent } = await session.call("add_box", { length: 2, width: 4, height: 8 });
  assert.equal(Math.round(structuredContent.volume), 64);
  assert.deepEqual(await objects(session), ["Box"]);
});
