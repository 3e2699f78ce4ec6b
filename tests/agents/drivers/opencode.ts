import { rmSync } from "node:fs";
import { join } from "node:path";
import { type Driver, PACKAGES, PLATFORM, textOf } from "../driver.ts";

export const opencode: Driver = {
  name: "opencode",
  settings: {
    ".config/opencode/opencode.json":
      '{\n  "$schema": "https://opencode.ai/config.json",\n  "share": "disabled"\n}\n',
  },
  command({ home, url, prompt, isTrusting }) {
    // The last run may have ended while it tried to install packages, and this one would wait a minute for its lock.
    rmSync(join(home, ".local/state/opencode/locks"), { recursive: true, force: true });
    const options = { baseURL: `${url}/v1`, apiKey: "none" };
    const provider = { mock: { npm: "@ai-sdk/openai-compatible", options, models: { mock: {} } } };
    const permission = { "*": isTrusting ? "allow" : "ask" };
    return {
      program: join(PACKAGES, `opencode-${PLATFORM}/bin/opencode`),
      args: ["run", "--model", "mock/mock", prompt],
      env: {
        OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider, permission }),
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        // It tries to install a package for plugins before it loads any.
        npm_config_offline: "true",
      },
    };
  },
  isTurn: (_path, body) => body.tools?.length > 0,
  answer(id, call) {
    const called = call && { name: call.name, arguments: JSON.stringify(call.input) };
    const delta = call
      ? { tool_calls: [{ index: 0, id, type: "function", function: called }] }
      : { content: "done" };
    return [{ id, choices: [{ index: 0, delta, finish_reason: call ? "tool_calls" : "stop" }] }];
  },
  results: (body) =>
    body.messages.filter(({ role }) => role === "tool").map(({ content }) => textOf(content)),
  shell: (command) => ({ name: "bash", input: { command } }),
  read: (filePath) => ({ name: "read", input: { filePath } }),
  write: (filePath, content) => ({ name: "write", input: { filePath, content } }),
  edit: (filePath, oldString, newString) => ({ name: "edit", input: { filePath, oldString, newString } }),
  tool: (name, input) => ({ name, input }),
};
