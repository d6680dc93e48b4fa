// A scripted stand-in for an AI agent: it reads the notes, and asks to add a summary.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/**
 * Runs the grant's `spawn` command, as a real agent does with each entry of its `mcpServers`.
 * @param {import("mcp-gangway").Spawn} notes
 * @returns {Promise<string>} What the agent has to say.
 */
export async function runAgent(notes) {
  const client = new Client({ name: "Scripted agent", version: "1.0.0" });
  /** @type {(name: string, args?: Record<string, unknown>) => Promise<string>} */
  const call = async (name, args = {}) => {
    const [first] = (await client.callTool({ name, arguments: args })).content;
    return first?.type === "text" ? first.text : "";
  };
  try {
    await client.connect(new StdioClientTransport(notes));
    const { length } = JSON.parse(await call("list_notes"));
    return await call("add_note", { text: `Summary: ${length} notes so far.` });
  } finally {
    await client.close();
  }
}
