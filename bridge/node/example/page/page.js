// Draws the app's state. A client chooses its own name and its calls' arguments, so those are
// inserted only as text, and never as HTML.

import { host } from "./host.js";

/** @import { ApprovalInfo, ConnectionInfo, OpenCall, Permission } from "mcp-gangway" with { "resolution-mode": "import" } */
/** @import { Action, Prompt, State } from "../app.mjs" with { "resolution-mode": "import" } */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

const MODES = /** @type {const} */ (["observe", "confirm", "auto"]);

byId("add").addEventListener("submit", (event) => {
  event.preventDefault();
  void host.act({ type: "add", text: byId("text").value });
  byId("text").value = "";
});
byId("open").addEventListener("submit", (event) => {
  event.preventDefault();
  void host.act({ type: "folder", path: byId("path").value, isOpen: true });
  byId("path").value = "";
});
byId("external").addEventListener("change", () => {
  void host.act({ type: "external", on: byId("external").checked });
});
byId("agent").addEventListener("click", () => void host.act({ type: "agent" }));
host.watch(draw);

/** @param {State} state */
function draw(state) {
  const { notes, folders, connections, external, prompts, approvals, running, calls, agent } = state;
  byId("notes").replaceChildren(...notes.map((note) => element("li", note)));
  drawList("folders", folders, drawFolder);
  drawList("clients", connections, drawClient);
  drawList("approvals", approvals, drawApproval);
  drawList("running", running, drawCall);
  byId("calls").replaceChildren(
    ...calls.map((call) => row(call.tool, call.decision.replace("_", " "))),
  );
  byId("external").checked = external;
  byId("agent").disabled = agent.running;
  byId("said").textContent = agent.said;
  // A prompt that stays open keeps its element, so that it does not lose the focus or a click.
  byId("prompts").hidden = prompts.length === 0;
  const [prompt] = prompts;
  if (!prompt) byId("prompts").replaceChildren();
  else if (!byId(`prompt-${prompt.id}`)) byId("prompts").replaceChildren(drawPrompt(prompt));
}

/**
 * Redraws a list only if it has changed, so that an open menu or a click in progress is not lost.
 * @template Item
 * @param {string} id
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} drawItem
 */
function drawList(id, items, drawItem) {
  const [list, shown] = [byId(id), JSON.stringify(items)];
  if (list.dataset.shown !== shown) list.replaceChildren(...items.map(drawItem));
  list.dataset.shown = shown;
}

/** @param {string} path */
function drawFolder(path) {
  const close = button("Close", () => ({ type: "folder", path, isOpen: false }));
  return element("li", element("span", path), close);
}

/** @param {ConnectionInfo} connection */
function drawClient({ client, grant }) {
  const [name, own] = [client?.name || "Unnamed", grant.client];
  if (own === undefined) return row(name, `${grant.kind}, ${grant.permission}`);
  const menu = Object.assign(document.createElement("select"), { ariaLabel: `Mode of ${name}` });
  menu.append(...MODES.map((mode) => new Option(mode, mode, false, mode === grant.permission)));
  menu.addEventListener("change", () => {
    void host.act({ type: "mode", client: own, mode: /** @type {Permission} */ (menu.value) });
  });
  return row(name, grant.kind, menu);
}

/** @param {ApprovalInfo} approval */
function drawApproval({ tool, client }) {
  const forget = button("Forget", () => ({ type: "forget", tool, client }));
  return row(tool, client, forget);
}

/** @param {OpenCall} call */
function drawCall({ tool, client, grant }) {
  const stop = button("Stop", () => ({ type: "stop", grant }));
  return row(tool, client?.name ?? "", stop);
}

/** @param {Prompt} prompt */
function drawPrompt({ id, client, tool, arguments: args }) {
  const ariaLabel = "Reason, if you deny it";
  const reason = Object.assign(document.createElement("input"), { ariaLabel });
  reason.placeholder = ariaLabel;
  const card = element(
    "div",
    element("p", element("b", client), " wants to run ", element("b", tool)),
    element("pre", JSON.stringify(args, null, 2)),
    reason,
    button("Allow once", () => ({ type: "answer", id, answer: "once" })),
    button("Always allow", () => ({ type: "answer", id, answer: "always" })),
    button("Deny", () => {
      return { type: "answer", id, answer: reason.value ? { deny: reason.value } : "deny" };
    }),
  );
  return Object.assign(card, { id: `prompt-${id}` });
}

/**
 * @param {string} label
 * @param {() => Action} action
 */
function button(label, action) {
  const made = element("button", label);
  made.addEventListener("click", () => void host.act(action()));
  return made;
}

/**
 * @param {string} name
 * @param {string} detail
 * @param {Node[]} controls
 */
function row(name, detail, ...controls) {
  return element("li", element("span", name), element("small", detail), ...controls);
}

/**
 * @param {string} tag
 * @param {(Node | string)[]} children
 */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}
