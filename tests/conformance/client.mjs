// The client that the conformance suite starts, with the URL of a scenario's server. It does on stdio
// what the scenario asks of a client, and all of the HTTP is Gangway's.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";

import { RawClient } from "../support/js/raw-client.mjs";
import { World } from "../support/js/world.mjs";

const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_PROTOCOL_VERSION: revision } = process.env;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

const world = new World({ after() {} });
const client = new RawClient(world, revision, world.external("--url", process.argv.at(-1)));
client.capabilities = { elicitation: {}, roots: {}, sampling: {} };

const call = (name, input = {}, more = {}) => client.result("tools/call", { name, arguments: input, ...more });
const tools = async () => (await client.result("tools/list")).tools.filter(({ name }) => !name.startsWith("gangway_"));

async function open() {
  // One scenario rejects the first request, and names the revisions that it has.
  if (client.modern) return (await client.request("server/discover")).result ?? client.request("server/discover");
  const clientInfo = { name: "gangway-tests", version: "1.0.0" };
  await client.result("initialize", { protocolVersion: revision, capabilities: client.capabilities, clientInfo });
  client.write({ method: "notifications/initialized" });
}

async function callEach() {
  for (const { name } of await tools()) await call(name);
}

/**
 * Reads a skill's files, and stops at the first that does not match the skill's entry in the list.
 */
async function loadSkill() {
  const [{ frontmatter, resources }] = (await client.result("skills/list")).skills;
  for (const [index, { uri, digest, size }] of resources.entries()) {
    const [{ text }] = (await client.result("resources/read", { uri })).contents;
    const isWhole = Buffer.byteLength(text) === size && digest.endsWith(createHash("sha256").update(text).digest("hex"));
    const isDescribed = index > 0 || Object.entries(frontmatter).every(([key, value]) => text.includes(`${key}: ${value}\n`));
    if (!isWhole || !isDescribed) return;
  }
}

const STEPS = {
  initialize: tools,
  tools_call: () => call("add_numbers", { a: 1, b: 2 }),
  async "elicitation-sep1034-client-defaults"() {
    const called = call("test_client_elicitation_defaults");
    const { id, params } = await client.expect("elicitation/create");
    const defaults = Object.entries(params.requestedSchema.properties).map(([key, it]) => [key, it.default]);
    client.write({ id, result: { action: "accept", content: Object.fromEntries(defaults) } });
    await called;
  },
  "sse-retry": async () => assert(!(await call("test_reconnection")).isError),
  "request-metadata": () => client.request("tools/list"),
  async "sep-2322-client-request-state"() {
    for (const name of ["test_mrtr_echo_state", "test_mrtr_no_state"]) {
      const { inputRequests, requestState } = await call(name);
      await call("test_mrtr_unrelated");
      const answers = Object.keys(inputRequests).map((key) => [key, { action: "accept", content: { confirmed: true } }]);
      await call(name, {}, { inputResponses: Object.fromEntries(answers), requestState });
    }
    await call("test_mrtr_no_result_type");
  },
  async "http-standard-headers"() {
    await callEach();
    for (const { uri } of (await client.result("resources/list")).resources) await client.result("resources/read", { uri });
    for (const { name } of (await client.result("prompts/list")).prompts) await client.result("prompts/get", { name });
  },
  async "http-custom-headers"() {
    await tools();
    for (const params of context.toolCalls) await client.result("tools/call", params);
  },
  "http-invalid-tool-headers": callEach,
  "json-schema-ref-no-deref": tools,
  async "json-schema-2020-12-preservation"() {
    const { inputSchema } = (await tools()).find(({ name }) => name === "json_schema_2020_12_tool");
    await call("json_schema_echo", { schema: inputSchema });
  },
  "sep-2640-client-no-prefetch": () => client.result("skills/list"),
  "sep-2640-client-verify-digest": loadSkill,
  "sep-2640-client-verify-size": loadSkill,
  "sep-2640-client-verify-frontmatter": loadSkill,
};

try {
  await open();
  await STEPS[scenario]();
} finally {
  client.process.child.stdin.end();
  await client.process.ended;
}
