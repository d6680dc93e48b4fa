// The table of withdrawn rights with a C# app, on each runtime.

import { testWithdrawnRights } from "../rights/table.mjs";
import { RUNTIMES } from "./runtimes.mjs";

for (const runtime of RUNTIMES) testWithdrawnRights(runtime.name, runtime.app("Notes", "rights"));
