// Hands events to the app's listeners. A listener that fails does not affect the others.

import * as check from "./check.js";
import { type Report, guard } from "./error.js";
import { EVENT_NAMES, type Events } from "./generated.js";

const checkName = check.oneOf(...EVENT_NAMES);

type Listener = (event: never) => unknown;

export class Listeners {
  readonly #report: Report;
  /** Each list is replaced, never changed, so a listener may add or remove others. */
  readonly #byName = new Map<keyof Events, readonly Listener[]>();

  constructor(report: Report) {
    this.#report = report;
  }

  add(name: keyof Events, listener: Listener): void {
    checkName(name, "the event's name");
    check.callback(listener, "the listener");
    this.#byName.set(name, [...this.#of(name), listener]);
  }

  remove(name: keyof Events, listener: Listener): void {
    checkName(name, "the event's name");
    const index = this.#of(name).lastIndexOf(listener);
    if (index >= 0) this.#byName.set(name, this.#of(name).toSpliced(index, 1));
  }

  has(name: keyof Events): boolean {
    return this.#of(name).length > 0;
  }

  emit(event: Events[keyof Events]): void {
    if (event.event === "file_failed") {
      this.#report("GANGWAY_FILE_FAILED", "a file of the bridge failed", new Error(event.message));
    }
    const failed = (cause: unknown): void =>
      this.#report("GANGWAY_LISTENER_FAILED", `a listener for ${event.event} failed`, cause);
    for (const listener of this.#of(event.event)) guard(() => listener(event as never), failed);
  }

  #of(name: keyof Events): readonly Listener[] {
    return this.#byName.get(name) ?? [];
  }
}
