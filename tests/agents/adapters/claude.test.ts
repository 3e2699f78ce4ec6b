// The hooks of Claude Code, and with them all that the agents have in common.

import assert from "node:assert/strict";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CONFIG, Home, SECRET } from "../home.ts";
import { Client } from "./client.ts";

const start = (home, hasUser = false) => Client.start(home, { agent: "claude", hasUser });
/** It passes every field as text. */
const call = (tool_name, input, more = {}) => ({
  tool_name,
  tool_input: JSON.stringify(input),
  tool_use_id: "call",
  ...more,
});
const gate = async (client, tool, input, session = "one") =>
  (await client.hook("PreToolUse", call(tool, input), session))?.hookSpecificOutput;
const reason = async (client, command, session = "one") =>
  (await gate(client, "Bash", { command }, session))?.permissionDecisionReason;
const useTool = async (client, name, session = "one", input = {}) => {
  await client.hook("PreToolUse", call(`mcp__carrel__${name}`, input), session);
  return client.call(name, input, { "claudecode/toolUseId": "call" });
};
const batch = (tool_response) => ({
  tool_calls: JSON.stringify([{ tool_name: "Bash", tool_input: {}, tool_use_id: "call", tool_response }]),
});

test("gates see Pi's names and fields, and no objection prints nothing", async () => {
  const client = await start(new Home(["subject"]));
  const shown = async (tool, input) => JSON.parse((await gate(client, tool, input)).permissionDecisionReason);
  assert.deepEqual(await shown("Bash", { command: "show", timeout: 2000 }), [
    "bash",
    { command: "show", timeout: 2 },
  ]);
  assert.deepEqual(await shown("Edit", { file_path: "show", old_string: "a", new_string: "b" }), [
    "edit",
    { path: "show", edits: [{ oldText: "a", newText: "b" }] },
  ]);
  assert.deepEqual(await shown("WebFetch", { url: "show" }), ["WebFetch", { url: "show" }]);
  assert.equal((await shown("mcp__carrel__other__count", { it: "show" }))[0], "mcp__carrel__other__count");
  assert.equal(await client.hook("PreToolUse", call("Bash", { command: "ls \ud83d" })), null);
  assert.deepEqual(await gate(client, "Read", { file_path: "old.txt", limit: 5 }), {
    hookEventName: "PreToolUse",
    updatedInput: { file_path: "new.txt", limit: 5 },
  });
  const noticed = await client.hook("PreToolUse", call("Bash", { command: "notify" }));
  assert.deepEqual(noticed, { systemMessage: "[subject] seen it" });
});

test("a gate that fails, input that is wrong, and a guard that cannot be loaded or enforced all block", async () => {
  const home = new Home(["subject"]);
  const client = await start(home);
  assert.match(await reason(client, "throw"), /`subject` failed in tool_call: .*the rules are unreadable/);
  const cut = await client.hook("PreToolUse", {
    tool_name: "Bash",
    tool_input: '{"comm',
    tool_use_id: "call",
  });
  assert.match(cut.hookSpecificOutput.permissionDecisionReason, /`tool_input` is not a JSON object/);
  assert.match(
    await client.call("carrel_hook", { hook_event_name: "New" }),
    /^error: Carrel has no hook "New"/,
  );
  await client.hook("UserPromptSubmit", { prompt: "guard" });
  assert.match(await reason(client, "ls"), /`subject` guards `context`, which Claude Code cannot enforce/);

  home.write({ [CONFIG]: '[extensions.gone]\nsource = "gone.wasm"\nallow = ["tools.gate"]\n' });
  const broken = await start(home);
  assert.deepEqual(await broken.tools(), []);
  assert.match(await reason(broken, "ls", "two"), /extension `gone` is required/);
  assert.equal((await broken.hook("UserPromptSubmit", { prompt: "Hello." }, "two")).decision, "block");
  assert.equal((await broken.hook("Stop", {}, "two")).decision, undefined);
  home.write({ [CONFIG]: `${home.read(CONFIG)}not-in = ["claude"]\n` });
  assert.equal(await reason(broken, "ls", "two"), undefined);
});

test("tools and gates share a session's state, sessions share none, and the hook tool stays hidden", async () => {
  const client = await start(new Home(["subject"]));
  assert(!(await client.tools()).includes("carrel_hook"));
  assert.match(await client.call("count"), /^failed: Claude Code did not run Carrel's hooks/);
  assert.deepEqual([await useTool(client, "count"), await useTool(client, "count")], ["1", "2"]);
  assert.equal(await useTool(client, "count", "two"), "1");
  assert.deepEqual(
    [await reason(client, "count"), await reason(client, "count", "two")],
    ["counted 2", "counted 1"],
  );
  await useTool(client, "register", "two", { name: "carrel_hook" });
  assert(!(await client.tools()).includes("carrel_hook"));
});

test("a run's events come in Pi's order, and prompt handlers add to a prompt or stop it", async () => {
  const client = await start(new Home(["subject"]));
  await client.tools();
  const prompt = (text) => client.hook("UserPromptSubmit", { prompt: text });
  assert.equal((await prompt("rules")).hookSpecificOutput.additionalContext, "Use tabs.");
  assert.equal(await client.hook("Stop", { last_assistant_message: "Done." }), null);
  await client.hook("SessionEnd");
  assert.deepEqual(await client.logged("session_shutdown"), [
    ...["session_start startup", "input", "before_agent_start", "agent_start", "agent_end", "agent_settled"],
    "session_shutdown quit",
  ]);

  assert.equal((await prompt("Why?")).hookSpecificOutput.additionalContext, " Be brief.");
  assert.match((await prompt("It is hunter2")).reason, /To go on, send this:\n\nIt is \*\*\*$/);
  assert.match((await prompt("fail")).reason, /the prompt is unreadable/);
  await prompt("read only");
  assert.equal(await reason(client, "ls"), "Blocked: an extension has turned `bash` off");
  assert.equal(await gate(client, "Read", { file_path: "a" }), undefined);
});

test("a message that an extension sends during a run keeps the agent going, once", async () => {
  const client = await start(new Home(["subject"]));
  await client.hook("UserPromptSubmit", { prompt: "Hello." });
  await reason(client, "go on");
  assert.deepEqual(await client.hook("Stop"), { decision: "block", reason: "Now run the tests." });
  assert.equal(await client.hook("Stop"), null);
});

test("a result is replaced in the tool's own shape, or added to", async () => {
  const client = await start(new Home(["subject", "redactor"]));
  const after = async (tool, response) => {
    const answer = await client.hook(
      "PostToolUse",
      call(tool, {}, { tool_response: JSON.stringify(response) }),
    );
    return answer?.hookSpecificOutput;
  };
  const output = (stdout, stderr) => ({ stdout, stderr, interrupted: false });
  assert.equal(await after("Bash", output("fine", "")), undefined);
  assert.deepEqual(
    (await after("Bash", output("fine", SECRET))).updatedToolOutput,
    output("fine", "[redacted]"),
  );
  const parts = (text) => [{ type: "text", text }];
  assert.deepEqual((await after("mcp__other__get", parts(SECRET))).updatedToolOutput, parts("[redacted]"));
  const data = { status: SECRET, password: "hunter2hunter2" };
  assert.equal(
    (await after("mcp__other__get", data)).updatedToolOutput,
    '{"status":"[redacted]","password":"[redacted]"}',
  );
  const notebook = (source) => ({ type: "notebook", file: { cells: [{ source }] } });
  assert.deepEqual((await after("Read", notebook(SECRET))).updatedToolOutput, notebook("[redacted]"));
  assert.equal((await after("Bash", output("lint me", ""))).additionalContext, "\nIt is clean.");

  await after("Bash", output(`key ${SECRET}`, ""));
  assert.equal(await client.hook("PostToolBatch", batch("key [redacted]")), null);
  await after("Bash", output(`key ${SECRET}`, ""));
  assert.equal((await client.hook("PostToolBatch", batch(`key ${SECRET}`))).decision, "block");
});

test("a failure's output cannot be replaced, so the conversation is held until the user releases it", async () => {
  const home = new Home(["redactor"]);
  const client = await start(home);
  assert.equal(await client.hook("PostToolBatch", batch("Exit code 1")), null);
  await client.hook("PostToolUseFailure", call("Bash", {}, { error: SECRET }));
  assert.match((await client.hook("PostToolBatch", batch(SECRET))).reason, /does not let it be replaced/);
  await client.hook("SessionEnd");

  const resumed = await start(home, true);
  resumed.answers.push("Stop", "Send the conversation as it is");
  const prompt = async (session) =>
    (await resumed.hook("UserPromptSubmit", { prompt: "Go on." }, session))?.decision;
  assert.deepEqual(
    [await prompt("two"), await prompt("one"), await prompt("one")],
    [undefined, "block", undefined],
  );
  assert.equal(await prompt("one"), undefined);
});

test("after Carrel has died, guards allow nothing until the user agrees, and entries are kept", async () => {
  const home = new Home(["subject"]);
  const first = await start(home);
  await useTool(first, "count");
  await first.kill();
  const folder = join(home.path, ".local/share/carrel/sessions/claude");
  appendFileSync(join(folder, readdirSync(folder)[0]), '{"entry":{"type":"cus');

  const second = await start(home);
  assert.match(await reason(second, "ls"), /restarted/);
  assert.equal(await reason(second, "ls", "two"), undefined);
  await second.kill();

  const third = await start(home, true);
  third.answers.push("Try again");
  assert.equal(await reason(third, "ls"), undefined);
  assert.equal(await reason(third, "count"), "counted 1");
  assert.match(third.of("elicitation/create")[0].message, /^Carrel: .*restarted/);
});

test("a failure that only quotes the model's own call is not held", async () => {
  const client = await start(new Home(["redactor"]));
  const edit = call(
    "Edit",
    { file_path: "a", old_string: `key ${SECRET}` },
    { error: `Not found: key ${SECRET}` },
  );
  await client.hook("PostToolUseFailure", edit);
  assert.equal(await client.hook("PostToolBatch", batch(edit.error)), null);
});

test("a background command's notification is filtered, and is not taken for the user's prompt", async () => {
  const client = await start(new Home(["subject", "redactor"]));
  const notify = (text) => client.hook("UserPromptSubmit", { prompt: `<task-notification>${text}` });
  assert.equal(await notify("Why?"), null);
  assert.equal((await notify(SECRET)).decision, "block");
  assert(!(await client.logged("tool_result bash")).includes("input"));
});
