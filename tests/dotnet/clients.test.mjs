// The official TypeScript clients with a C# app, on each runtime.

import assert from "node:assert/strict";
import { describe } from "node:test";

import { testDeclaredApp } from "../support/js/declared.mjs";
import { test } from "../support/js/wait.mjs";
import { World } from "../support/js/world.mjs";
import { RUNTIMES } from "./runtimes.mjs";

for (const runtime of RUNTIMES) {
  describe(runtime.name, () => {
    testDeclaredApp(runtime.app("Notes", "clients"));

    test("an idle Poll allocates nothing", async (t) => {
      const { ready } = await new World(t).startApp(runtime.app("Echo"));
      assert.equal(ready.idlePollBytes, 0);
    });
  });
}
