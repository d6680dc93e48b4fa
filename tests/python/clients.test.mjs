// The official TypeScript clients with an app on the Python package, which GANGWAY_PYTHON has.

import { fileURLToPath } from "node:url";

import { testDeclaredApp } from "../support/js/declared.mjs";

const APP = fileURLToPath(new URL("../apps/python_app.py", import.meta.url));

testDeclaredApp({ command: process.env.GANGWAY_PYTHON, args: [APP] });
