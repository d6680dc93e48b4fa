// The example app without its window. electron.mjs and browser.mjs each show the page for it.

import { join } from "node:path";

import { createBridge } from "mcp-gangway";

import { runAgent } from "./agent.mjs";
import { lastCalls } from "./history.mjs";
import { buildServer } from "./server.mjs";

/**
 * @import { Approval, ApprovalInfo, ApprovalRequest, ConnectionInfo } from "mcp-gangway"
 * @import { Denial, OpenCall, Permission } from "mcp-gangway"
 * @import { PastCall } from "./history.mjs"
 * @typedef {{ list(): string[], add(text: string): number }} Notebook
 * @typedef {{ id: number, client: string, tool: string, arguments: unknown }} Prompt
 * @typedef {{ notes: string[], folders: string[], connections: ConnectionInfo[], external: boolean,
 *   prompts: Prompt[], approvals: ApprovalInfo[], running: OpenCall[], calls: PastCall[],
 *   agent: { running: boolean, said: string } }} State
 * @typedef {{ type: "add", text: string } | { type: "answer", id: number, answer: Approval | Denial }
 *   | { type: "folder", path: string, isOpen: boolean } | { type: "stop", grant: number }
 *   | { type: "mode", client: string, mode: Permission } | ({ type: "forget" } & ApprovalInfo)
 *   | { type: "external", on: boolean } | { type: "agent" } | { type: "refresh" }} Action
 */

const CALLS_SHOWN = 5;

/**
 * @param {string} settings The folder for the rights file and the history.
 * @param {(state: State) => void} show Gets the whole state after each change.
 */
export async function startApp(settings, show) {
  const notes = ["Call the harbour office about the berth", "Buy rope, 20 m"];
  /** @type {Map<number, { prompt: Prompt, answer: (answer: Approval | Denial) => void }>} */
  const open = new Map();
  const historyFile = join(settings, "history.jsonl");
  let calls = lastCalls(historyFile, CALLS_SHOWN);
  let agent = { running: false, said: "" };
  /** @type {Set<string>} */
  const folders = new Set();

  /** @type {Notebook} */
  const notebook = {
    list: () => notes,
    add(text) {
      notes.push(text);
      update();
      return notes.length;
    },
  };

  const bridge = await createBridge({
    app: "notes",
    title: "Notes",
    server: () => buildServer(notebook),
    approve,
    instance: "auto",
    rightsFile: join(settings, "rights.json"),
    historyFile,
    // Each client gets a grant of its own. The answer names no mode, so a new client starts in the
    // mode of the external grant, which is `confirm` until the app changes it.
    externalGrant: () => ({}),
  });
  bridge.on("identified", update).on("disconnected", update).on("external_access", update);
  bridge.on("call_started", update);
  bridge.on("call_finished", (call) => {
    calls = [call, ...calls].slice(0, CALLS_SHOWN);
    update();
  });

  function update() {
    const { connections, external, calls: running } = bridge.status();
    const prompts = [...open.values()].map(({ prompt }) => prompt);
    const shown = { notes, folders: [...folders], connections, prompts, running, calls, agent };
    show({ ...shown, external: external !== null, approvals: external?.approvals ?? [] });
  }

  /**
   * @param {ApprovalRequest} request
   * @returns {Promise<Approval | Denial>}
   */
  function approve({ call, client, tool, arguments: args, signal }) {
    const prompt = { id: call, client: client?.name ?? "A client", tool, arguments: args };
    return new Promise((resolve) => {
      /** @param {Approval | Denial} approval */
      const answer = (approval) => {
        open.delete(prompt.id);
        resolve(approval);
        update();
      };
      signal.addEventListener("abort", () => answer("deny"));
      open.set(prompt.id, { prompt, answer });
      update();
    });
  }

  /**
   * Runs the built-in agent. Each run has a grant of its own, which is revoked when the run ends.
   */
  async function summarize() {
    const grant = bridge.grant({ permission: "confirm" });
    agent = { running: true, said: "Working…" };
    update();
    agent = { running: false, said: await runAgent(grant.spawn).catch(String) };
    grant.revoke();
    update();
  }

  /**
   * @param {string} path
   * @param {boolean} isOpen
   */
  function setFolder(path, isOpen) {
    if (isOpen) folders.add(path);
    else folders.delete(path);
    bridge.setWorkspaces([...folders]);
  }

  /** @param {Action} action */
  async function act(action) {
    if (action.type === "add") notebook.add(String(action.text));
    else if (action.type === "answer") open.get(action.id)?.answer(action.answer);
    else if (action.type === "external") bridge.setExternalAccess(action.on);
    else if (action.type === "folder") setFolder(action.path, action.isOpen);
    else if (action.type === "stop") bridge.cancelCalls(action.grant);
    else if (action.type === "mode") bridge.externalGrant(action.client)?.setPermission(action.mode);
    else if (action.type === "forget") bridge.externalGrant()?.forgetApprovals(action.tool, action.client);
    else if (action.type === "agent" && !agent.running) await summarize();
    update();
  }

  return { act, close: () => bridge.close() };
}
