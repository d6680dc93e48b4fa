// Starts apps/Studio, gives it commands, and reads what it prints.

import { V2_AUTO, connect } from "../support/js/sessions.mjs";
import { eventually } from "../support/js/wait.mjs";
import { World } from "../support/js/world.mjs";

export class Studio {
  #commands = 0;

  /** Starts the app. `loop` is `poll` or `run-on`, and `flags` may have `approve` and `choose`. */
  static async start(t, runtime, { loop = "poll", culture = "de-DE", flags = [] } = {}) {
    const world = new World(t);
    const app = await world.startApp(runtime.app("Studio", loop, culture, ...flags));
    return Object.assign(new Studio(), { world, app, ready: app.ready.data });
  }

  /** Connects an official client through an external child. */
  connect(kind = V2_AUTO, capabilities = {}, handlers = {}) {
    return connect(this.world, kind, this.world.external(), capabilities, handlers);
  }

  /** Runs a command of Studio.cs on another thread than the app's own, and returns its result. */
  do(...words) {
    const id = `command ${this.#commands++}`;
    this.app.child.stdin.write(`${JSON.stringify([id, ...words])}\n`);
    return this.next(id);
  }

  /** Waits for the first line with this event that passes `test` and has not been taken, and takes it. */
  async next(event, test = () => true) {
    const fits = (line) => line.event === event && !line.isTaken && test(line.data);
    return Object.assign(await this.app.find(`the app says ${event}`, fits), { isTaken: true })
      .data;
  }

  /** The data of all lines so far with this event. */
  all(event) {
    return this.app.lines.filter((line) => line.event === event).map(({ data }) => data);
  }

  /** Waits until `count` lines have this event, and returns the data of all such lines. */
  async atLeast(count, event) {
    await eventually(`${count} lines say ${event}`, () => this.all(event).length >= count);
    return this.all(event);
  }
}

/** The text of a call that must fail. */
export async function failure(session, name, input) {
  const { isError, content } = await session.call(name, input);
  if (!isError) throw new Error(`${name} did not fail: ${content[0]?.text}`);
  return content[0].text;
}
