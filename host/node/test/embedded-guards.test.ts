// Guards, variables and folders in a program that embeds Pi.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ModelRuntime, SessionManager } from "@earendil-works/pi-coding-agent";
import { Host } from "../src/index.ts";
import { loopbackModel } from "./support/loopback.ts";
import { CWD, loaderOf, plain, sandboxed } from "./support/pi-sdk.ts";
import { configure, folder, REDACTOR, until } from "./support/setup.ts";

const host = new Host({ config: configure({ redactor: REDACTOR }) });
test.after(() => host.close());

async function onLoopback(t) {
  const loopback = await loopbackModel(t);
  const modelRuntime = await ModelRuntime.create({ modelsPath: join(loopback.agentDir, "models.json") });
  return { loopback, options: { modelRuntime, model: modelRuntime.getModel("loopback", "model") } };
}

for (const [how, bindings] of [
  ["", {}],
  [", even if the embedder ignores the abort", { abortHandler() {} }],
]) {
  test(`no request is made when a guard throws${how}`, async (t) => {
    const events = ["input", "before_agent_start", "context", "context_with_system", "message_end"];
    for (const GUARDED of [...events, "before_provider_headers", "before_provider_request"]) {
      const { loopback, options } = await onLoopback(t);
      const variables = { GUARDED, FAILURES: "1" };
      const { prompt, errors } = await sandboxed(t, { ...options, bindings, carrel: { host, variables } });
      await prompt("my SECRET");
      assert.deepEqual([GUARDED, loopback.requests], [GUARDED, []]);
      assert.ok(
        errors.some((error) => /^\[carrel\] .*there are no rules/.test(error)),
        errors.join("\n"),
      );
      assert.equal(await prompt("again"), "done");
      assert.equal(loopback.requests[0].body.messages[0].content.includes("pi"), true);
    }
  });
}

test("after the server has died, a guard allows nothing until a reload", async (t) => {
  const { prompt, runtime, errors } = await sandboxed(t, {
    carrel: { host, variables: { GUARDED: "input" } },
  });
  process.kill(host.pid, "SIGKILL");
  await until(() => !host.pid);
  assert.equal(await prompt("my SECRET"), undefined);
  assert.match(errors.join("\n"), /the prompt was not sent: .*restarted/);
  await runtime.session.reload();
  assert.equal(await prompt("my SECRET"), "heard: my HIDDEN");
});

test("disposing in mid-turn raises no error, as in Pi", async (t) => {
  process.env.GUARDED = "tool_call,tool_result,context,message_end,turn_end,agent_end";
  t.after(() => delete process.env.GUARDED);
  const resourceLoader = await loaderOf({ additionalExtensionPaths: [REDACTOR.source] });
  for (const { runtime, prompt, errors } of [
    await plain(t, { resourceLoader }),
    await sandboxed(t, { carrel: { host } }),
  ]) {
    runtime.session.subscribe(({ type }) => type === "tool_execution_update" && runtime.session.dispose());
    await prompt('call bash {"command": "echo begun; sleep 600"}');
    assert.deepEqual(
      errors.filter((error) => !error.startsWith("turn_end could not resolve")),
      [],
    );
  }
});

test("each session and each epoch sees the process's variables as they are then", async (t) => {
  t.after(() => delete process.env.LATER);
  const first = await sandboxed(t, { carrel: { host } });
  const seen = async ({ prompt, lines }) => {
    await prompt("/variable LATER");
    return lines.at(-1);
  };
  assert.equal(await seen(first), "LATER=undefined");
  process.env.LATER = "second";
  assert.equal(await seen(await sandboxed(t, { carrel: { host } })), "LATER=second");
  process.env.LATER = "new";
  await first.runtime.newSession();
  assert.equal(await seen(first), "LATER=new");
  process.env.LATER = "reloaded";
  await first.runtime.session.reload();
  assert.equal(await seen(first), "LATER=reloaded");
});

test("the agentDir is out of reach of a grant for the folder around it, and the user is told once", async (t) => {
  const cwd = folder({ "plain.txt": "ordinary" });
  const agentDir = join(cwd, "agent");
  mkdirSync(agentDir);
  writeFileSync(join(agentDir, "auth.json"), '{"made": "up"}');
  const notices = [];
  const bindings = { uiContext: { notify: (text) => notices.push(text) } };
  const { prompt, lines } = await sandboxed(t, { cwd, agentDir, bindings, carrel: { host } });
  for (const file of ["plain.txt", "agent/auth.json", "agent/auth.json"]) await prompt(`/read ${file}`);
  assert.deepEqual(lines, ["ordinary"]);
  assert.equal(notices.length, 1);
  assert.match(notices[0], /^\[carrel\] `redactor` was denied .*auth\.json/);
});

test("a simple model call keeps its reasoning level", async (t) => {
  const { loopback, options } = await onLoopback(t);
  const { prompt } = await sandboxed(t, { ...options, carrel: { host } });
  await prompt("/think");
  assert.deepEqual(
    loopback.requests.map(({ body }) => body.reasoning_effort),
    ["high"],
  );
});

test("only the tools that changed are registered with Pi again", async (t) => {
  const { prompt, runtime } = await sandboxed(t, { carrel: { host } });
  const definitions = () => ["t0", "t1"].map((name) => runtime.session.getToolDefinition(name));
  await prompt("/describe 20 old same");
  const before = definitions();
  await prompt("/describe 20 new same");
  const after = definitions();
  assert.deepEqual([before[0].description, after[0].description], ["old", "new"]);
  assert.equal(after[1], before[1]);
});

test("changes to tools that cost Pi much of its time wait, and all arrive in the end", async (t) => {
  const { prompt, runtime } = await sandboxed(t, { carrel: { host } });
  const changed = () => runtime.session.getAllTools().filter(({ description }) => description === "new");
  await prompt("/describe 20 old old");
  // By this clock each registration takes Pi a second.
  let now = performance.now();
  t.mock.method(performance, "now", () => now);
  const refresh = runtime.session._refreshToolRegistry.bind(runtime.session);
  t.mock.method(runtime.session, "_refreshToolRegistry", (...args) => {
    now += 1000;
    refresh(...args);
  });
  await prompt("/describe 20 new new");
  assert.equal(changed().length, 1);
  runtime.session._refreshToolRegistry.mock.restore();
  now += 3_600_000;
  await until(() => changed().length === 20);
});

test("the user is told of a command that a reload cuts short", async (t) => {
  const { prompt, runtime, lines } = await sandboxed(t, { carrel: { host } });
  const waiting = prompt("/wait");
  await until(() => lines.includes("waiting"));
  await Promise.all([runtime.session.reload(), waiting]);
  assert.match(lines.join("\n"), /^\/wait did not finish, and its session was reloaded or left: .*aborted/m);
});

test("a rename is taken back when its guard throws", async (t) => {
  const variables = { GUARDED: "session_before_metadata_change", FAILURES: "1" };
  const sessionManager = SessionManager.inMemory(CWD);
  sessionManager.appendSessionInfo("first");
  const { runtime, errors } = await sandboxed(t, { sessionManager, carrel: { host, variables } });
  runtime.session.setSessionName("second");
  await until(() => runtime.session.sessionName === "first");
  assert.match(errors.join("\n"), /there are no rules/);
});
