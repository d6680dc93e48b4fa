// An app on the npm package, with one tool.

const { createBridge } = require("mcp-gangway");

const { buildServer } = require("./server.cjs");

void createBridge({ app: "hail", server: buildServer });
