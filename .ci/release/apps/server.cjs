// An MCP server with one tool. Run as a program, it serves that tool on stdio.

const { McpServer } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");

function buildServer() {
  const server = new McpServer({ name: "hail", version: "1.0.0" });
  server.registerTool("hail", { description: "Answers a hail." }, () => ({
    content: [{ type: "text", text: "ahoy" }],
  }));
  return server;
}

module.exports = { buildServer };
if (require.main === module) serveStdio(buildServer);
