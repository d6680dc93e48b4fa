// The tasks. Each plays the model, and fails an assertion if the model did not get what it needs.
// The model is the same with Gangway and without. Tasks with the same `setting` share one run.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { APP } from "./clients.mjs";
import { BAKE_ENDS, BAKED, CAPTION, DIMMED, LOG, SELECTION } from "./content.mjs";
import { savedAt, suggestedCall } from "./model.mjs";

/** Anthropic's API refuses a larger image, and the others get it again with every request. */
const MAX_IMAGE_BASE64 = 5 * 1024 * 1024;
const MAX_DEFINITION_BYTES = 6000;
/**
 * How many lines to read at a time. Cline cuts the answer of its reading tool at 8 kB, and fails on
 * a range that passes the end.
 */
const LINES_PER_READ = 100;
const WAITS = 6;
const WAIT_SECS = 1;

const PLAIN = { name: "plain", tools: 6, flags: [] };
const LARGE = { name: "large", tools: 500, flags: [] };
const SLOW = { name: "slow", tools: 6, flags: ["--detach-after", String(WAIT_SECS)] };

export const TASKS = [
  {
    name: "screenshot",
    setting: PLAIN,
    async run({ model }) {
      const { text, images } = await model.use("take_screenshot");
      const counts = {
        caption: text.split(CAPTION).length - 1,
        data: text.split(SELECTION.id).length - 1,
        picture: images.filter(isPicture).length,
      };
      const faults = Object.entries(counts)
        .filter(([, count]) => count !== 1)
        .map(([part, count]) => (count === 0 ? `no ${part}` : `${part} ${count} times`));
      assert(faults.length === 0, faults.join(", "));
    },
  },
  {
    name: "log",
    setting: PLAIN,
    async run({ model, client }) {
      let { text } = await model.use("export_log");
      let all = text;
      const saved = client.readSaved && savedAt(text);
      if (saved) {
        for (let first = 1; first <= LOG.length; first += LINES_PER_READ) {
          all += (await model.use(...client.readSaved(saved, first, LINES_PER_READ))).text;
        }
      }
      while (suggestedCall(text)) {
        ({ text } = await model.use(...suggestedCall(text)));
        all += text;
      }
      const lost = LOG.filter((line) => !all.includes(line)).length;
      assert(lost === 0, `${lost} of ${LOG.length} lines lost`);
    },
  },
  {
    name: "arguments",
    setting: PLAIN,
    async run({ model }) {
      const { text } = await model.use("copy_objects", { count: "5", ids: "[1, 2]" });
      assert(!text.includes("The app refuses"), "the app refuses");
      assert(text.includes("Made 5 copies of 1 and 2."), text);
    },
  },
  {
    // This comes last in its run, since the picture stays in every later request.
    name: "render",
    setting: PLAIN,
    async run({ model }) {
      const [image] = (await model.use("render_scene")).images.filter(isPicture);
      assert(image, "no picture");
      const size = `${(image.length / 1e6).toFixed(1)} MB`;
      assert(image.length <= MAX_IMAGE_BASE64, size);
      return size;
    },
  },
  {
    name: "tools",
    setting: LARGE,
    async run({ model }) {
      const { text } = await model.use("dim_lantern", { percent: 40 });
      assert(text.includes(DIMMED), text);
      const bytes = model.firstTools
        .filter(({ name, namespace }) => (namespace ?? name).includes(APP))
        .reduce((sum, tool) => sum + Buffer.byteLength(JSON.stringify(tool)), 0);
      const size = `${Math.round(bytes / 1000)} kB`;
      assert(bytes <= MAX_DEFINITION_BYTES, size);
      return size;
    },
  },
  {
    name: "waits",
    setting: SLOW,
    async run({ model, home, detaches }) {
      // The work ends at the sixth wait, however slow the client is between waits. If no answer
      // asks the model to wait, the work ends after as long as those waits would have taken.
      const endWork = () => writeFileSync(join(home, BAKE_ENDS), "");
      const timer = setTimeout(endWork, (1 + WAITS) * WAIT_SECS * 1000);
      let { text } = await model.use("bake_lighting").finally(() => clearTimeout(timer));
      let waits = 0;
      while (suggestedCall(text)) {
        waits += 1;
        if (waits === WAITS) endWork();
        ({ text } = await model.use(...suggestedCall(text)));
      }
      assert(text.includes(BAKED), `no result after ${waits} waits`);
      assert(!detaches || waits >= WAITS, `only ${waits} waits`);
      return detaches ? `${waits} waits` : undefined;
    },
  },
];

/** Whether the bytes begin as a PNG, a JPEG or a WebP does. */
function isPicture(base64) {
  return /^(iVBORw0KGgo|\/9j\/|UklGR)/.test(base64);
}
