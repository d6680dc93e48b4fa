// Validates messages against the SDKs' schemas and the specification's.

import assert from "node:assert/strict";

import { specTypeSchemas } from "@modelcontextprotocol/client";
import * as sdk1 from "@modelcontextprotocol/sdk/types.js";

import { bySpecification, whyNoSchema } from "./specification.mjs";

export const MODERN = "2026-07-28";
export const REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN];

const RESULTS = {
  initialize: "InitializeResult",
  "server/discover": "DiscoverResult",
  "tools/list": "ListToolsResult",
  "prompts/list": "ListPromptsResult",
  "resources/list": "ListResourcesResult",
  "resources/templates/list": "ListResourceTemplatesResult",
  "tools/call": "CallToolResult",
  ping: "EmptyResult",
  "logging/setLevel": "EmptyResult",
  "resources/subscribe": "EmptyResult",
  "resources/unsubscribe": "EmptyResult",
};

/**
 * Checks one message. `sender` is "Client" or "Server", and `request` is what a result answers.
 */
export function assertValid(revision, sender, message, request) {
  const check = (type, value) => {
    let problem = bySdks(revision, type, value);
    if (!whyNoSchema(revision)) problem ??= bySpecification(revision, type, value);
    assert(!problem, `not a ${type} of ${revision}: ${brief(message)}\n${problem}`);
  };
  if (message.error && revision < "2025-11-25" && message.id === null) {
    // These revisions have no form for an error whose id is unknown, so JSON-RPC's own applies.
    return check("JSONRPCMessage", { ...message, id: 0 });
  }
  check("JSONRPCMessage", message);
  if (message.method) {
    check(`${sender}${"id" in message ? "Request" : "Notification"}`, message);
  } else if (message.result) {
    const type = request.params?.task ? "CreateTaskResult" : RESULTS[request.method];
    assert(type, `no result is expected for ${request.method}`);
    check(type, message.result);
  }
  if (revision === MODERN) assertModern(sender, message, request);
}

/**
 * Checks the fields that the modern era requires. The schemas that SDK 2.x exports serve both eras,
 * and so leave these fields optional.
 */
function assertModern(sender, message, request) {
  const { id, method, params, result } = message;
  const requires = (holds, what) => assert(holds, `${what} is missing: ${brief(message)}`);
  if (result) {
    requires(result.resultType === "complete", "resultType");
    if (/\/(list|discover)$/.test(request.method)) {
      requires(result.ttlMs >= 0 && /^(public|private)$/.test(result.cacheScope), "a cache hint");
    }
  } else if (method && id !== undefined) {
    for (const key of ["protocolVersion", "clientCapabilities"]) {
      requires(params._meta[`io.modelcontextprotocol/${key}`], key);
    }
  } else if (sender === "Server" && /(list_changed|acknowledged)$/.test(method)) {
    requires("io.modelcontextprotocol/subscriptionId" in params._meta, "the stream's id");
  }
}

function bySdks(revision, type, value) {
  const schemas = [specTypeSchemas[type], ...(revision === MODERN ? [] : [sdk1[`${type}Schema`]])];
  for (const schema of schemas) {
    // `resultType` is a field of the wire, which SDK 2.x takes off before it validates.
    const { resultType, ...bare } = value;
    const { issues } = schema["~standard"].validate(revision === MODERN ? bare : value);
    if (issues) return JSON.stringify({ resultType, issues });
  }
  return undefined;
}

const brief = (message) => JSON.stringify(message).slice(0, 600);
