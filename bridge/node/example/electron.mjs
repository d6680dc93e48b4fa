// Runs the app in Electron: npx electron example/electron.mjs

import { fileURLToPath } from "node:url";

import { BrowserWindow, app, dialog, ipcMain } from "electron";

import { startApp } from "./app.mjs";

/** @param {string} name */
const here = (name) => fileURLToPath(new URL(name, import.meta.url));

async function main() {
  const notes = await startApp(app.getPath("userData"), (state) => {
    for (const window of BrowserWindow.getAllWindows()) window.webContents.send("state", state);
  });
  ipcMain.handle("act", (_event, action) => notes.act(action));
  app.on("window-all-closed", () => app.quit());
  app.once("will-quit", (event) => {
    event.preventDefault();
    void notes.close().then(() => app.quit());
  });
  const webPreferences = { preload: here("preload.cjs") };
  await new BrowserWindow({ width: 960, height: 720, webPreferences }).loadFile(
    here("page/index.html"),
  );
}

// Electron is not ready until this module has run, so a top-level await would wait for ever.
app
  .whenReady()
  .then(main)
  .catch((error) => {
    dialog.showErrorBox("Notes cannot start", String(error));
    app.exit(1);
  });
