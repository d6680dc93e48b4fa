// Sets up MCP clients for an app's settings screen.

import { setTimeout as pause } from "node:timers/promises";

import * as check from "./check.js";
import type { AllSetupOptions, ClientState, SetupResult } from "./generated.js";
import { type SetupCommand, addon, translate } from "./native.js";
import { encode, nativeDefaults } from "./options.js";

/** The options that select the clients, their configs and the app's entry in them. */
export type ClientsOptions = Pick<AllSetupOptions, "clients" | "config" | "home" | "name">;
/** The options that shape the command in the app's entry. */
export type EntryOptions = Pick<AllSetupOptions, "flags" | "via">;
export type SetupOptions = ClientsOptions & Pick<AllSetupOptions, "dryRun">;
export type InstallOptions = SetupOptions & EntryOptions & Pick<AllSetupOptions, "refresh" | "skill">;
export type UninstallOptions = SetupOptions & Pick<AllSetupOptions, "purge">;

const POLL_MS = 5;

/**
 * Adds the app to the configs of the user's MCP clients. Call it while the bridge is open, so that
 * the app's tools are saved and clients can list them while the app is closed.
 */
export function install(app: string, options: InstallOptions = {}): Promise<SetupResult> {
  return run("install", app, options);
}

/** Removes the entries and skills that `install` made. */
export function uninstall(app: string, options: UninstallOptions = {}): Promise<SetupResult> {
  return run("uninstall", app, options);
}

/** Reports for each MCP client whether its config has the app. It changes nothing. */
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
