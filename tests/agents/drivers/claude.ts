import { join } from "node:path";
import { type Driver, PACKAGES, PLATFORM, textOf } from "../driver.ts";

export const claude: Driver = {
  name: "claude",
  settings: { ".claude/settings.json": '{\n  "includeCoAuthoredBy": false\n}\n' },
  command: ({ url, prompt, isTrusting }) => ({
    program: join(PACKAGES, `@anthropic-ai/claude-code-${PLATFORM}/claude`),
    args: [
      ...["-p", prompt, "--permission-mode", "default"],
      ...(isTrusting ? ["--allowedTools", "Bash", "Read", "Write", "Edit", "Monitor", "mcp__carrel"] : []),
    ],
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "none",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
  }),
  isTurn: (path, body) => !path.includes("count_tokens") && body.tools?.length > 0,
  answer(id, call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [block, delta] = call
      ? [
          { type: "tool_use", id, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: "done" },
        ];
    const message = {
      id: `message_${id}`,
      type: "message",
      role: "assistant",
      model: "mock",
      content: [],
      usage,
    };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
  results: (body) =>
    body.messages
      .flatMap((message) => message.content)
      .filter((part) => part.type === "tool_result")
      .map((part) => textOf(part.content)),
  shell: (command) => ({ name: "Bash", input: { command } }),
  read: (file_path) => ({ name: "Read", input: { file_path } }),
  write: (file_path, content) => ({ name: "Write", input: { file_path, content } }),
  edit: (file_path, old_string, new_string) => ({
    name: "Edit",
    input: { file_path, old_string, new_string },
  }),
  tool: (name, input) => ({ name: `mcp__carrel__${name}`, input }),
};
