// Lets the page send actions to the main process, and receive the app's state from it.

const { contextBridge, ipcRenderer } = require("electron");

/** @type {import("./page/host.js").Host} */
const host = {
  act: (action) => ipcRenderer.invoke("act", action),
  watch(show) {
    ipcRenderer.on("state", (_event, state) => show(state));
    void host.act({ type: "refresh" });
  },
};

contextBridge.exposeInMainWorld("host", host);
