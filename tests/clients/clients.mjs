// The real clients: where each comes from, how it runs with no account, and what it cannot do.
//
// `setUp` gets the mock's `url`, the MCP `server` as a command with arguments, and the client's
// own `folder`. It returns files for the scratch home, which is also the working folder, further
// variables, and the arguments of each command to run. `readSaved` is the call of the client's
// own tool that reads some lines, counted from 1, of a result which the client has saved.

import { join } from "node:path";

import { anthropic, chat, gemini, responses } from "./apis.mjs";

/** The name of the app, and of its entry in each client's config. */
export const APP = "studio";

const PROMPT = "Work on the scene.";

export const CLIENTS = [
  {
    name: "claude",
    title: "Claude Code",
    package: "@anthropic-ai/claude-code-linux-x64",
    version: "2.1.358",
    program: "claude",
    api: anthropic,
    readSaved: (file_path, offset, limit) => ["Read", { file_path, offset, limit }],
    setUp: ({ url, server }) => ({
      files: { "mcp.json": { mcpServers: { [APP]: server } } },
      env: {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: "mock",
        DISABLE_TELEMETRY: "1",
        DISABLE_ERROR_REPORTING: "1",
        DISABLE_AUTOUPDATER: "1",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      },
      commands: [["-p", PROMPT, "--mcp-config", "mcp.json", "--allowedTools", `mcp__${APP}`]],
    }),
  },
  {
    name: "codex",
    title: "Codex",
    package: "@openai/codex",
    version: "0.177.4",
    versionSuffix: "-linux-x64",
    program: "vendor/x86_64-unknown-linux-musl/bin/codex",
    api: responses,
    setUp: ({ url, server }) => ({
      files: {
        ".codex/config.toml": `
          model = "gpt-5.5"
          model_provider = "mock"
          check_for_update_on_startup = false
          web_search = "disabled"
          analytics.enabled = false
          feedback.enabled = false
          otel = { exporter = "none", metrics_exporter = "none" }
          features = { plugins = false, apps = false }

          [model_providers.mock]
          name = "mock"
          base_url = "${url}/v1"
          env_key = "MOCK_KEY"
          wire_api = "responses"

          [mcp_servers.${APP}]
          command = ${JSON.stringify(server.command)}
          args = ${JSON.stringify(server.args)}
          required = true
          default_tools_approval_mode = "approve"
        `,
      },
      env: { MOCK_KEY: "mock" },
      commands: [["exec", "--skip-git-repo-check", PROMPT]],
    }),
  },
  {
    name: "opencode",
    title: "OpenCode",
    package: "opencode-linux-x64",
    version: "1.19.5",
    program: "bin/opencode",
    api: chat,
    readSaved: (filePath, offset, limit) => ["read", { filePath, offset, limit }],
    setUp: ({ url, server }) => ({
      files: {
        "opencode.json": {
          autoupdate: false,
          share: "disabled",
          enabled_providers: ["mock"],
          model: "mock/m",
          provider: {
            mock: {
              npm: "@ai-sdk/openai-compatible",
              options: { baseURL: `${url}/v1`, apiKey: "mock" },
              models: {
                m: {
                  modalities: { input: ["text", "image"], output: ["text"] },
                  limit: { context: 200_000, output: 8000 },
                },
              },
            },
          },
          mcp: { [APP]: { type: "local", command: [server.command, ...server.args] } },
        },
      },
      env: {
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
        OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      },
      commands: [["run", "--title", "test", PROMPT]],
    }),
  },
  {
    name: "gemini",
    title: "Gemini CLI",
    package: "@google/gemini-cli",
    version: "0.72.0",
    program: "bundle/gemini.js",
    api: gemini,
    cannot: {
      arguments: {
        failure: /must be integer/,
        reason: "checks the arguments itself, and sends no server a call that fails the check",
      },
    },
    readSaved: (file_path, first, count) => [
      "read_file",
      { file_path, start_line: first, end_line: first + count - 1 },
    ],
    setUp: ({ url, server }) => ({
      files: {
        ".gemini/settings.json": {
          security: { auth: { selectedType: "gemini-api-key" } },
          general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
          privacy: { usageStatisticsEnabled: false },
          telemetry: { enabled: false },
          mcpServers: { [APP]: { ...server, trust: true } },
        },
      },
      env: {
        GEMINI_API_KEY: "mock",
        GOOGLE_GEMINI_BASE_URL: url,
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        GEMINI_CLI_NO_RELAUNCH: "true",
      },
      commands: [["-m", "gemini-3-pro-preview", "--approval-mode", "yolo", "-p", PROMPT]],
    }),
  },
  {
    name: "qwen",
    title: "Qwen Code",
    package: "@qwen-code/qwen-code",
    version: "0.24.4",
    program: "cli-entry.js",
    api: chat,
    readSaved: (file_path, first, limit) => ["read_file", { file_path, offset: first - 1, limit }],
    setUp: ({ url, server }) => ({
      files: {
        ".qwen/settings.json": {
          security: { auth: { selectedType: "openai" } },
          general: { enableAutoUpdate: false },
          privacy: { usageStatisticsEnabled: false },
          telemetry: { enabled: false },
          memory: { enableManagedAutoMemory: false },
          mcpServers: { [APP]: { ...server, trust: true } },
        },
      },
      env: {
        OPENAI_API_KEY: "mock",
        OPENAI_BASE_URL: `${url}/v1`,
        OPENAI_MODEL: "qwen3.5-plus",
        QWEN_CODE_NO_RELAUNCH: "true",
      },
      commands: [["--approval-mode", "yolo", "-p", PROMPT]],
    }),
  },
  {
    name: "copilot",
    title: "Copilot CLI",
    package: "@github/copilot-linux-x64",
    version: "1.0.102",
    program: "copilot",
    api: anthropic,
    cannot: noPictures("sends its model no picture when it runs with the user's own key"),
    readSaved: (path, first, count) => ["view", { path, view_range: [first, first + count - 1] }],
    setUp: ({ url, server, folder }) => ({
      files: {
        ".copilot/mcp-config.json": {
          mcpServers: { [APP]: { type: "local", ...server, tools: ["*"] } },
        },
      },
      env: {
        COPILOT_OFFLINE: "true",
        COPILOT_AUTO_UPDATE: "false",
        COPILOT_PROVIDER_BASE_URL: url,
        COPILOT_PROVIDER_TYPE: "anthropic",
        COPILOT_PROVIDER_API_KEY: "mock",
        COPILOT_MODEL: "claude-sonnet-4.6",
        // The program unpacks itself there, which takes seconds.
        XDG_CACHE_HOME: join(folder, "unpacked"),
      },
      commands: [["-p", PROMPT, "--allow-all-tools", "--disable-builtin-mcps"]],
    }),
  },
  {
    name: "cline",
    title: "Cline",
    package: "@cline/cli-linux-x64",
    version: "3.0.76",
    program: "bin/cline",
    api: chat,
    cannot: noPictures("gives its model a tool's picture only as base64 inside text"),
    readSaved: (path, first, count) => [
      "read_files",
      { files: [{ path, start_line: first, end_line: first + count - 1 }] },
    ],
    setUp: ({ url, server }) => ({
      files: {
        ".cline/data/settings/cline_mcp_settings.json": { mcpServers: { [APP]: server } },
        ".cline/data/settings/global-settings.json": {
          telemetryOptOut: true,
          autoUpdateEnabled: false,
        },
      },
      env: {
        CLINE_NO_AUTO_UPDATE: "1",
        CLINE_TELEMETRY_DISABLED: "1",
        CLINE_SESSION_BACKEND_MODE: "local",
      },
      commands: [
        ["auth", "-p", "openai-compatible", "-k", "mock", "-m", "gpt-4o", "-b", `${url}/v1`],
        ["--auto-approve", "true", PROMPT],
      ],
    }),
  },
];

/** Where a client is installed. */
export function folderOf(client, cache) {
  return join(cache, `${client.name}-${client.version}`);
}

function noPictures(reason) {
  const limit = { failure: /^no picture$/, reason };
  return { screenshot: limit, render: limit };
}
