// `carrel hook`, run by the very command that `carrel setup gemini` writes. This process is the agent.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { CARREL } from "../extensions.ts";
import { Home, SECRET } from "../home.ts";
import { Client } from "./client.ts";

const home = new Home(["subject", "redactor"]);
assert.equal(home.carrel(["setup", "gemini", "--yes"]).status, 0);
const { hooks } = JSON.parse(home.read(".gemini/settings.json"));
const client = await Client.start(home, { agent: "gemini" });

function run(hook_event_name, fields, edit = (command) => command) {
  const input = JSON.stringify({ hook_event_name, session_id: "one", cwd: home.project, ...fields });
  const command = edit(hooks[hook_event_name][0].hooks[0].command);
  return spawnSync("bash", ["-c", command], { input, env: home.env, encoding: "utf8" });
}

function hook(event, fields) {
  const { status, stdout, stderr } = run(event, fields);
  assert.equal(status, 0, stderr);
  return stdout === "" ? null : JSON.parse(stdout);
}

const shell = (command) => ({ tool_name: "run_shell_command", tool_input: { command } });

test("it gates, rewrites and filters in the instances that run the tools", async () => {
  assert.equal(hook("BeforeTool", shell("ls")), null);
  const own = { tool_name: "mcp_carrel_count", tool_input: {}, mcp_context: { server_name: "carrel" } };
  assert.equal(hook("BeforeTool", own), null);
  assert.equal(await client.call("count"), "1");
  assert.deepEqual(hook("BeforeTool", shell("count")), { decision: "deny", reason: "counted 1" });
  const another = { ...own, tool_input: { it: "show" }, mcp_context: { server_name: "carrel_" } };
  assert.equal(hook("BeforeTool", another).decision, "deny");
  assert.deepEqual(hook("BeforeTool", shell("before")).hookSpecificOutput.tool_input, { command: "after" });
  for (const tool_response of [{ llmContent: [{ text: SECRET }] }, { error: { message: SECRET } }]) {
    assert.match(hook("AfterTool", { ...shell("ls"), tool_response }).reason, /\n\[redacted\]$/);
  }
});

test("a time-out, bad input, a missing program and a dead server each block, with a reason", async () => {
  const blocks = ({ status, stdout, stderr }, cause) => {
    assert.deepEqual([status, stdout], [2, ""]);
    assert.match(stderr, cause);
  };
  const impatient = (command) => command.replace("--process", "--timeout 1 --process");
  blocks(run("BeforeTool", shell("hang"), impatient), /no answer within 1 s/);
  blocks(home.carrel(["hook", "gemini"], "{"), /input is not JSON/);
  blocks(home.carrel(["hook", "gemini"], '\ufeff{"hook_event_name": "New"}\r\n'), /has no hook "New"/);
  const missing = (command) => command.replace(CARREL, `${CARREL}-gone`);
  blocks(run("BeforeTool", shell("ls"), missing), /run: carrel setup gemini/);

  await client.kill();
  for (const event of ["BeforeAgent", "BeforeTool", "AfterTool"]) {
    blocks(run(event, shell("ls")), /`carrel mcp` is not running/);
  }
  assert.equal(run("AfterAgent", {}).status, 0, "a block here would keep the model going");
});
