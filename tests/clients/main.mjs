// Gives each chosen client the tasks on each route, prints the table, and fails if a task that the
// client can do does not hold through Gangway. `run` starts this inside the namespaces.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";

import { built } from "../support/js/build.mjs";
import { choose, GANGWAY } from "./choice.mjs";
import { Ended } from "./mock.mjs";
import { Session } from "./session.mjs";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "start this with tests/clients/run");

const [cache, ...words] = process.argv.slice(2);
const { clients, routes, tasks } = choose(words);
const logs = join(built, "..", "clients");
mkdirSync(logs, { recursive: true });

/**
 * Runs the tasks of one setting in one session. If the client ends early, the remaining tasks are
 * marked `broken`.
 */
async function attemptAll(client, route, setting, group) {
  const file = join(logs, `${client.name}-${route.name}-${setting.name}.log`);
  writeFileSync(file, "");
  const session = new Session(client, route, (text) => appendFileSync(file, `${text}\n`));
  const outcomes = [];
  try {
    await session.start(setting, cache);
    for (const task of group) outcomes.push(await session.attempt(task));
  } catch (error) {
    if (!(error instanceof Ended)) throw error;
    while (outcomes.length < group.length) outcomes.push({ broken: true, note: error.message });
  } finally {
    await session.stop();
  }
  return group.map((task, index) => judge({ client, route, task, file, ...outcomes[index] }));
}

/**
 * Adds to an outcome whether it is `wrong`, and its cell in the table. A client's known limit
 * excuses only the failure that the limit explains. A task that holds despite a limit is wrong too,
 * so that no limit can hide a failure that Gangway causes.
 */
function judge(outcome) {
  const { client, route, task, holds, broken, note } = outcome;
  const limit = client.cannot?.[task.name];
  const excused = !holds && limit?.failure.test(note);
  const wrong = broken || (holds ? limit !== undefined : route === GANGWAY && !excused);
  const verdict = holds ? "yes" : "**no**";
  const cell = excused ? "cannot" : verdict + (note ? ` (${note.slice(0, 200)})` : "");
  return { ...outcome, limit, wrong, cell };
}

function printTable(outcomes) {
  const row = (cells) => console.log(`| ${cells.join(" | ")} |`);
  console.log();
  row(["Client", "Route", ...tasks.map(({ name }) => `\`${name}\``)]);
  console.log(`${"|---".repeat(2 + tasks.length)}|`);
  for (const [client, ofClient] of Map.groupBy(outcomes, (outcome) => outcome.client)) {
    for (const [route, ofRoute] of Map.groupBy(ofClient, (outcome) => outcome.route)) {
      row([`${client.title} ${client.version}`, route.title, ...ofRoute.map(({ cell }) => cell)]);
    }
  }
  console.log();
  for (const client of clients) {
    for (const [task, { reason }] of Object.entries(client.cannot ?? {})) {
      console.log(`${client.title} cannot do \`${task}\`: it ${reason}.`);
    }
  }
  for (const [route, ofRoute] of Map.groupBy(outcomes, (outcome) => outcome.route)) {
    const possible = ofRoute.filter(({ limit }) => !limit);
    const held = possible.filter(({ holds }) => holds);
    console.log(`${held.length} of ${possible.length} possible tasks hold ${route.title}.`);
  }
}

const outcomes = [];
for (const client of clients) {
  for (const route of routes) {
    for (const [setting, group] of Map.groupBy(tasks, (task) => task.setting)) {
      for (const outcome of await attemptAll(client, route, setting, group)) {
        console.log(`${client.title}, ${route.title}, ${outcome.task.name}: ${outcome.cell}`);
        outcomes.push(outcome);
      }
    }
  }
}
printTable(outcomes);

for (const { client, route, task, cell, holds, file } of outcomes.filter(({ wrong }) => wrong)) {
  const what = holds ? "holds, though clients.mjs says that it cannot" : cell;
  console.error(`FAILED: ${client.title}, ${route.title}, ${task.name}: ${what}. See ${file}`);
  process.exitCode = 1;
}
