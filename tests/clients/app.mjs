// A plain stdio server that knows nothing of its client, and is strict about arguments.
// Its one argument is the number of tools to list.

import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";

import { BAKE_ENDS, BAKED, CAPTION, DIMMED, LOG, picture, SELECTION } from "./content.mjs";

const text = (words) => ({ type: "text", text: words });
const image = (png) => ({ type: "image", mimeType: "image/png", data: png.toString("base64") });
const object = (properties = {}) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
});

const OWN_TOOLS = {
  take_screenshot: {
    description: "Takes a screenshot of the view, and says what is selected.",
    outputSchema: object({ id: { type: "string" }, vertices: { type: "integer" } }),
    run: () => ({
      content: [text(CAPTION), image(picture(400, 300))],
      structuredContent: SELECTION,
    }),
  },
  export_log: {
    description: "Returns the log of the last export.",
    run: () => ({ content: [text(LOG.join("\n"))] }),
  },
  render_scene: {
    description: "Renders the scene at full size.",
    run: () => ({ content: [image(picture(3000, 2000))] }),
  },
  copy_objects: {
    description: "Makes copies of objects.",
    inputSchema: object({
      count: { type: "integer" },
      ids: { type: "array", items: { type: "integer" } },
    }),
    run: ({ count, ids }) =>
      Number.isInteger(count) && Array.isArray(ids)
        ? { content: [text(`Made ${count} copies of ${ids.join(" and ")}.`)] }
        : { content: [text("The app refuses arguments of the wrong type.")], isError: true },
  },
  bake_lighting: {
    description: "Bakes the lighting, which takes long.",
    async run() {
      while (!existsSync(BAKE_ENDS)) await pause(20);
      return { content: [text(BAKED)] };
    },
  },
  dim_lantern: {
    description: "Dims the lantern.",
    inputSchema: object({ percent: { type: "integer" } }),
    run: ({ percent }) => ({ content: [text(percent === 40 ? DIMMED : "Only 40 percent works.")] }),
  },
};

/** A tool of ordinary size that no task needs. */
function filler(index) {
  const verbs = ["move", "scale", "turn", "hide", "show", "lock", "rename", "delete", "dim", "tag"];
  const nouns = ["mesh", "curve", "camera", "lantern", "bone", "layer", "decal", "brush", "track"];
  const [verb, noun] = [verbs[index % verbs.length], nouns[index % nouns.length]];
  const group = Math.floor(index / (verbs.length * nouns.length)) + 1;
  const tool = {
    description: `Use this to ${verb} a ${noun} in group ${group} of the scene, as one undo step.`,
    inputSchema: object({
      target: { type: "string", description: `The name of the ${noun}.` },
      amount: { type: "number", description: "How much, in the scene's units." },
    }),
    run: () => ({ content: [text("Done.")] }),
  };
  return [`${verb}_group_${group}_${noun}`, tool];
}

const own = Object.entries(OWN_TOOLS);
const fillers = Array.from({ length: process.argv[2] - own.length }, (_, index) => filler(index));
const tools = new Map([...fillers, ...own]);

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "studio", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({
    tools: [...tools].map(([name, tool]) => ({ name, inputSchema: object(), ...tool })),
  }),
  "tools/call": ({ name, arguments: args }) =>
    tools.get(name)?.run(args ?? {}) ?? { content: [text(`No tool ${name}.`)], isError: true },
};

createInterface({ input: process.stdin })
  .on("close", () => process.exit())
  .on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const outcome = METHODS[method]
      ? { result: await METHODS[method](params) }
      : { error: { code: -32601, message: "Method not found" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
  });
