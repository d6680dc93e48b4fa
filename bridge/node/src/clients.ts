// Sets up MCP clients for an app's settings screen.

import { setTimeout as pause } from "node:timers/promises";

import * as check from "./check.js";
import type { AllSetupOptions, ClientState, SetupResult } from "./generated.js";
import { type SetupCommand, addon, translate } from "./native.js";
import { encode, nativeDefaults } from "./options.js";

/** Which configs and entries to look at. */
export type ClientsOptions = Pick<AllSetupOptions, "clients" | "config" | "home" | "name">;
/** What goes into an entry. */
export type EntryOptions = Pick<AllSetupOptions, "flags" | "via">;
export type SetupOptions = ClientsOptions & Pick<AllSetupOptions, "dryRun">;
export type InstallOptions = SetupOptions & EntryOptions & Pick<AllSetupOptions, "refresh" | "skill">;
export type UninstallOptions = SetupOptions & Pick<AllSetupOptions, "purge">;

const POLL_MS = 5;

/** Adds the app to MCP clients' configs. Call it while the bridge is open, to save the tool list. */
export function install(app: string, options: InstallOptions = {}): Promise<SetupResult> {
  return run("install", app, options);
}

/** Removes the entries and skills that `install` made. */
export function uninstall(app: string, options: UninstallOptions = {}): Promise<SetupResult> {
  return run("uninstall", app, options);
}

/** Whether each client has the app. It changes nothing. */
export function clientStates(
  app: string,
  options: ClientsOptions & EntryOptions = {},
): Promise<ClientState[]> {
  return run("client_states", app, options);
}

async function run<T>(command: SetupCommand, app: string, options: unknown): Promise<T> {
  check.text(app, "app");
  const { Setup } = addon();
  const json = encode(options, { ...nativeDefaults(), env: { ...process.env } });
  const setup = translate(() => new Setup(command, app, json));
  for (;;) {
    const result = translate(() => setup.result());
    if (result !== null) return JSON.parse(result) as T;
    await pause(POLL_MS);
  }
}
