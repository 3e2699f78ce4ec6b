import { join } from "node:path";
import { type Driver, PACKAGES } from "../driver.ts";

export const gemini: Driver = {
  name: "gemini",
  settings: {
    ".gemini/settings.json": `{
  // Gemini allows comments here.
  "security": { "auth": { "selectedType": "gemini-api-key" }, "folderTrust": { "enabled": false } },
  "privacy": { "usageStatisticsEnabled": false }
}
`,
  },
  command: ({ url, prompt, isTrusting }) => ({
    program: process.execPath,
    args: [
      join(PACKAGES, "@google/gemini-cli/bundle/gemini.js"),
      ...["-m", "gemini-2.5-flash", ...(isTrusting ? ["--yolo"] : []), "-p", prompt],
    ],
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "none" },
  }),
  isTurn: (path) => path.includes(":streamGenerateContent"),
  answer(_, call) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: "done" };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
  results: (body) =>
    body.contents
      .flatMap((message) => message.parts)
      .filter((part) => part.functionResponse)
      .map(({ functionResponse: { response } }) => response.output ?? response.error),
  shell: (command) => ({ name: "run_shell_command", input: { command } }),
  read: (file_path) => ({ name: "read_file", input: { file_path } }),
  write: (file_path, content) => ({ name: "write_file", input: { file_path, content } }),
  edit: (file_path, old_string, new_string) => ({
    name: "replace",
    input: { file_path, old_string, new_string, instruction: "Replace it." },
  }),
  tool: (name, input) => ({ name: `mcp_carrel_${name}`, input }),
};
