// What the sandbox does its own way. Where it must match Pi, compat/ compares the two.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Host } from "../../../host/node/src/index.ts";
import { CARREL_VARIABLES } from "../compat/carrel.ts";
import { folderWith, run } from "./carrel.ts";

const FIXTURE = join(import.meta.dirname, "fixtures/sandbox");

test("top-level code runs in each instance, with its folder, variables and fresh randomness", () => {
  const cwd = folderWith();
  const options = { allow: ["ui", "env=WHO"], args: ["--cwd", cwd, "--sessions", "3"], env: { WHO: "me" } };
  const seen = run(FIXTURE, ["/top"], options).notices.map((text) => JSON.parse(text));
  assert.equal(seen.length, 3);
  for (const values of seen) assert.deepEqual(values.slice(0, 2), [cwd, "me"]);
  assert.equal(new Set(seen.flatMap((values) => values.slice(2))).size, 6);
});

test("module state belongs to one session, and a reload starts it again", () => {
  const { notices } = run(FIXTURE, ["/count", "/count", ":reload", "/count"], { args: ["--sessions", "2"] });
  assert.deepEqual(notices.sort(), ["1", "1", "1", "1", "2", "2"]);
});

test("a stack trace has the author's TypeScript lines", () => {
  const [error] = run(FIXTURE, ["/throw"]).errors;
  assert.match(error.message, /thrown on purpose/);
  assert.match(error.trace, /at explode \(thrower\.ts:8:\d+\)\n.*index\.ts:37:\d+/);
});

test("an unhandled rejection or an error in a timer is reported, and ends nothing", () => {
  const { errors, notices, status } = run(FIXTURE, ["/count", "/reject", "/count"]);
  const messages = errors.map(
    ({ message }) => /(unhandled rejection: )?(nobody|in a|handled in) \w+/.exec(message)?.[0],
  );
  assert.deepEqual(messages.sort(), ["in a timer", "unhandled rejection: nobody waits"]);
  for (const { trace } of errors) assert.match(trace, /thrower\.ts:8:/);
  assert.deepEqual([notices, status], [["1", "null", "2"], 0]);
});

test("what is missing fails when it is used, by name", () => {
  const expected = {
    export: /noSuchHelper is not exported by Pi 1\.10\.0's pi-coding-agent/,
    module: /absentFunction is from not-installed, which was not installed/,
    agent: /this needs `agent\.spawn`/,
    addon: /fast\.node.* is a native addon/,
    worker: /Worker.*no workers/,
    socket: /createSocket.*no UDP/,
    settings: /this agent does not support reading its settings/,
    file: /EACCES: .*fs\.read=/,
  };
  const lines = Object.keys(expected).map((name) => `/fail ${name}`);
  const args = ["--cwd", folderWith({ "notes.txt": "" })];
  const { notices, errors } = run(FIXTURE, lines, { allow: ["ui", "session.read"], args });
  assert.deepEqual(errors, []);
  for (const [index, message] of Object.values(expected).entries()) assert.match(notices[index], message);
});

test("withSession gets a live context, with timers, while the command's own is stale", () => {
  const { notices, errors } = run(FIXTURE, ["/move"], { allow: ["ui", "session.control"] });
  assert.deepEqual(notices, ["ESTALE"]);
  assert.match(errors[0].message, /stale: new ended epoch/);
});

test("a handler that ignores its event needs no grant to read it", () => {
  const { notices, errors } = run(FIXTURE, ["/listen timing", "/listen content", "Hello."]);
  assert.deepEqual(notices, ["null", "ended"]);
  assert.match(errors.at(-1).message, /session\.read/);
});

test("a model call goes through the agent, and no key enters the guest", async () => {
  Object.assign(process.env, CARREL_VARIABLES);
  const host = new Host({ config: join(folderWith({ "carrel.toml": "" }), "carrel.toml") });
  const [notices, requests] = [[], []];
  const agent = {
    models: () => [{ provider: "acme", id: "one", apiKey: "hunter2", headers: { authorization: "hunter2" } }],
    callModel: ({ request }) => requests.push(request) && { role: "assistant", content: [] },
    show: ({ notice }) => notices.push(notice.text),
  };
  try {
    const extensions = [await host.load(FIXTURE, { allow: ["ui", "model"] })];
    await (await host.open({ extensions, agent })).runCommand("key");
  } finally {
    await host.close();
  }
  const [model, key, answer] = JSON.parse(notices[0]);
  assert.deepEqual([model, answer.role], [{ provider: "acme", id: "one" }, "assistant"]);
  assert.match(key, /placeholder/);
  assert.deepEqual(requests[0].options, { maxTokens: 5 });
});

test("process.exit ends one instance, and the next use starts another", () => {
  const { notices, errors, status } = run(FIXTURE, ["/count", "/exit", "/count"]);
  assert.deepEqual([notices.filter((text) => /^\d$/.test(text)), status], [["1", "1"], 0]);
  assert.match(errors[0].message, /exit/);
});
