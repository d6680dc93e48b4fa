// Preloaded, it makes the package run as it does in Electron, on macOS and on Windows: every
// message crosses the bridge's thread.

process.versions.electron = "0.0.0";
