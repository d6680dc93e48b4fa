// An app that saves decisions without a pause, until it is killed: node-deciding.mjs HOME FILE

import { createBridge } from "mcp-gangway";

const [home, rightsFile] = process.argv.slice(2);
const options = { app: "notes", home, rightsFile, server: () => {}, approve: () => "deny" };
const grant = (await createBridge(options)).externalGrant();
grant.setPermission("observe");
process.send("saving", () => {
  for (;;) for (const mode of ["confirm", "observe"]) grant.setPermission(mode);
});
