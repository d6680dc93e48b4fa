// Connects the page to the app: through Electron's preload script if there is one, else over HTTP.

/**
 * @import { Action, State } from "../app.mjs" with { "resolution-mode": "import" }
 * @typedef {{ act(action: Action): Promise<unknown>, watch(show: (state: State) => void): void }} Host
 */

/** @type {Host} */
export const host = Reflect.get(window, "host") ?? {
  act: (action) => fetch("act", { method: "POST", body: JSON.stringify(action) }),
  watch(show) {
    new EventSource("state").addEventListener("message", ({ data }) => show(JSON.parse(data)));
  },
};
