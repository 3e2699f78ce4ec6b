// What is particular to the hooks of Codex.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Home, SECRET, until } from "../home.ts";
import { Client } from "./client.ts";

const call = (tool_name, command, more = {}) => ({
  tool_name,
  tool_input: { command },
  tool_use_id: "call",
  ...more,
});
const patch = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");

test("each file of a patch is gated, and a rewrite is spelled as Codex needs", async () => {
  const client = await Client.start(new Home(["subject"]), { agent: "codex" });
  const gate = async (tool, command) =>
    (await client.hook("PreToolUse", call(tool, command)))?.hookSpecificOutput;
  const reason = async (...lines) => (await gate("apply_patch", patch(...lines)))?.permissionDecisionReason;
  assert.equal(await reason("*** Add File: a", "+1"), undefined);
  assert.equal(
    await reason("*** Add File: a", "+1", "*** Delete File: show"),
    '["write",{"path":"show","content":""}]',
  );
  assert.match(
    await reason("*** Add File: old.txt", "+1"),
    /in a way that `apply_patch` has no arguments for/,
  );
  assert.match(await reason("*** Rename File: a"), /no file could be found/);
  assert.deepEqual(await gate("Bash", "echo before"), {
    hookEventName: "PreToolUse",
    permissionDecision: "allow",
    updatedInput: { command: "echo after" },
  });
});

test("a filtered result is a block's reason, and one that passed no hook stalls the request", async () => {
  const home = new Home(["redactor"], { "record.jsonl": "" });
  const client = await Client.start(home, { agent: "codex", hasUser: true });
  const transcript_path = join(home.path, "record.jsonl");
  const run = async (output) => {
    await client.hook("PreToolUse", call("Bash", "serve", { transcript_path }));
    const items = [
      { type: "function_call", call_id: "call", name: "exec_command", arguments: '{"cmd":"serve"}' },
      { type: "function_call_output", call_id: "call", output },
    ];
    for (const payload of items) {
      appendFileSync(transcript_path, `${JSON.stringify({ type: "response_item", payload })}\n`);
    }
    return client.hook("PreModelRequest");
  };
  const { decision, reason } = await client.hook(
    "PostToolUse",
    call("Bash", "env", { tool_response: SECRET }),
  );
  assert.deepEqual(
    [decision, reason],
    ["block", "The tool ran, and this is its filtered result:\n[redacted]"],
  );
  const tool_response = { content: [], structuredContent: { password: "hunter2hunter2" } };
  const structured = await client.hook("PostToolUse", call("mcp__other__get", "", { tool_response }));
  assert.match(structured.reason, /\n\{"password":"\[redacted\]"\}$/);
  assert.equal(await run("Listening."), null);
  assert.equal(await run("Still listening."), null);

  client.answers.push("Stop", "OK");
  const stalled = run(`Listening with ${SECRET}.`).then(() => "answered");
  await until(() => client.of("elicitation/create").length === 2);
  assert.match(client.of("elicitation/create")[1].message, /Interrupt it with Esc/);
  assert.equal(await Promise.race([stalled, client.request("ping").then(() => "waiting")]), "waiting");
});

test("a subagent's server passes its hooks and calls on to the session's instances", async () => {
  const home = new Home(["subject"]);
  const [main, subagent] = [
    await Client.start(home, { agent: "codex" }),
    await Client.start(home, { agent: "codex" }),
  ];
  const count = async (client) => {
    await client.hook("PreToolUse", { ...call("mcp__carrel__count"), tool_input: {} });
    return client.call("count", {}, { callId: "call" });
  };
  await main.hook("UserPromptSubmit", { prompt: "Hello." });
  assert.deepEqual([await count(main), await count(subagent), await count(main)], ["1", "2", "3"]);
  await main.hook("UserPromptSubmit", { prompt: "read only" });
  const isBlocked = async () =>
    (await subagent.hook("PreToolUse", call("Bash", "ls"))).hookSpecificOutput.permissionDecisionReason;
  assert.match(await isBlocked(), /turned `bash` off/);
  await main.kill();
  assert.match(await isBlocked(), /restarted/);
});
