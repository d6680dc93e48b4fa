// Which clients, routes and tasks the command line names.

import { CLIENTS } from "./clients.mjs";
import { TASKS } from "./tasks.mjs";

export const DIRECT = { name: "direct", title: "directly" };
export const GANGWAY = { name: "gangway", title: "through Gangway" };

const KINDS = { clients: CLIENTS, routes: [DIRECT, GANGWAY], tasks: TASKS };

/**
 * The clients, routes and tasks that `words` name. If they name none of one kind, all of that kind
 * are chosen. Exits on an unknown word.
 */
export function choose(words) {
  const known = Object.values(KINDS).flatMap((all) => all.map(({ name }) => name));
  const unknown = words.find((word) => !known.includes(word));
  if (unknown !== undefined) {
    console.error(`"${unknown}" is no client, route or task. Choose from: ${known.join(" ")}`);
    process.exit(2);
  }
  const chosen = Object.entries(KINDS).map(([kind, all]) => {
    const named = all.filter(({ name }) => words.includes(name));
    return [kind, named.length > 0 ? named : all];
  });
  return Object.fromEntries(chosen);
}
