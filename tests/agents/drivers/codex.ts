import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Call, type Driver, PACKAGES, textOf } from "../driver.ts";

const APPROVE_TOOLS = 'mcp_servers.carrel.default_tools_approval_mode="approve"';

export const codex: Driver = {
  name: "codex",
  settings: { ".codex/config.toml": '# The model that has `apply_patch`.\nmodel = "gpt-5.5"\n' },
  command: ({ home, url, prompt, isTrusting }) => ({
    program: process.execPath,
    args: [
      join(PACKAGES, "@openai/codex/bin/codex.js"),
      ...["-c", `model_providers.mock={name="mock",base_url="${url}/v1",wire_api="responses"}`],
      ...(isTrusting && hasCarrel(home) ? ["-c", APPROVE_TOOLS] : []),
      ...["-c", 'model_provider="mock"', "exec", "--skip-git-repo-check"],
      ...["-s", isTrusting ? "danger-full-access" : "read-only", prompt],
    ],
    env: {},
  }),
  isTurn: (path) => path.endsWith("/responses"),
  answer(id, call) {
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item: item(id, call) },
      { type: "response.completed", response: { id, usage } },
    ];
  },
  results: (body) =>
    body.input.filter((it) => it.type?.endsWith("_call_output")).map((it) => textOf(it.output)),
  shell: (cmd) => ({ name: "exec_command", input: { cmd } }),
  read: (path) => codex.shell(`cat ${path}`),
  write: (path, content) => patch(`*** Add File: ${path}\n+${content}`),
  edit: (path, oldText, newText) => patch(`*** Update File: ${path}\n@@\n-${oldText}\n+${newText}`),
  tool: (name, input) => ({ namespace: "mcp__carrel", name, input }),
};

function hasCarrel(home: string): boolean {
  return readFileSync(join(home, ".codex/config.toml"), "utf8").includes("[mcp_servers.carrel]");
}

function patch(body: string): Call {
  return { name: "apply_patch", input: `*** Begin Patch\n${body}\n*** End Patch\n` };
}

function item(call_id: string, call?: Call) {
  if (!call) return { type: "message", role: "assistant", content: [{ type: "output_text", text: "done" }] };
  const { name, namespace, input } = call;
  if (typeof input === "string") return { type: "custom_tool_call", call_id, name, input };
  return { type: "function_call", call_id, name, namespace, arguments: JSON.stringify(input) };
}
