// Subagents, streaming and settings, under Pi's own command.

import assert from "node:assert/strict";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { rpc } from "./support/pi-command.ts";
import { configure, folder, PACKAGE, rustGate, until } from "./support/setup.ts";

const fixture = (name) => join(PACKAGE, "test/fixtures", name);
const GRANTS = ["agent.spawn", "tools.register", "model", "session.read", "env=ROLE"];
const GATE = { source: rustGate(), allow: ["tools.gate", "ui"] };
const call = (tool, input) => `call ${tool} ${JSON.stringify(input)}`;
const exec = (...args) => call("exec", { args: ["-p", ...args] });

function open(t, name, { allow = GRANTS, limits, ...options } = {}) {
  const config = configure({ gate: GATE, subject: { source: fixture(name), allow } });
  if (limits) appendFileSync(config, `\n[extensions.subject.limits]\n${limits}\n`);
  return rpc(t, config, ["--no-session", "-e", fixture("native-gate.ts")], options);
}

test("starting `pi` gives a subagent, which has its parent's tools behind its parent's gates", async (t) => {
  const cwd = folder();
  mkdirSync(join(cwd, "it's inner"));
  symlinkSync(folder(), join(cwd, "outer"));
  const pi = open(t, "spawner.ts", { cwd });
  const bash = (command) => call("bash", { command });

  await t.test("it prints as Pi does, and its usage is recorded", async () => {
    assert.equal(await pi.prompt(exec("hello")), "result: 0 heard: hello");
    const { entries } = await pi.request("get_entries");
    const [{ kind, note, usage }, ...others] = entries.filter(({ type }) => type === "usage");
    assert.deepEqual([kind, note, usage.totalTokens > 0, others], ["subagent", "subject", true, []]);
  });

  await t.test(
    "it writes JSON lines, reads its input, and runs the extension with the given variables",
    async () => {
      const output = await pi.prompt(
        call("spawn", { args: [], input: call("role", {}), env: { ROLE: "child" } }),
      );
      const events = output
        .replace("result: ", "")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      assert.equal(events[0].type, "session");
      assert.ok(events.some(({ assistantMessageEvent: event }) => event?.delta && !event.partial));
      const last = events.findLast(({ type }) => type === "message_end");
      assert.equal(last.message.content[0].text, "result: the role is child");
    },
  );

  await t.test("usage that a tool gives as its own is not counted twice", async () => {
    await pi.prompt(call("claim", {}));
    const { usage } = (await pi.request("get_messages")).messages.at(-2);
    assert.deepEqual([usage.input, usage.output, usage.totalTokens], [0, 7, 0]);
  });

  await t.test("a native gate and filter apply, to the extension's own tools too", async () => {
    assert.equal(await pi.prompt(exec(bash("touch barred"))), "result: 0 error: the native gate said no");
    assert.equal(existsSync(join(cwd, "barred")), false);
    assert.equal(await pi.prompt(exec(bash("echo hush"))), "result: 0 result: ****");
    assert.equal(
      await pi.prompt(exec(call("role", { barred: true }))),
      "result: 0 error: the native gate said no",
    );
  });

  await t.test("a sandboxed gate asks the parent's user", async () => {
    const answer = pi.prompt(exec(bash("echo sudo true")));
    pi.answer(await pi.ui("confirm"), { confirmed: true });
    assert.equal(await answer, "result: 0 result: sudo true");
  });

  await t.test("its folder is its parent's, or one within it", async () => {
    const within = (where, prompt) => pi.prompt(call("exec", { args: ["-p", prompt], cwd: where }));
    assert.equal(await within("it's inner", bash("pwd")), `result: 0 result: ${cwd}/it's inner`);
    await within("it's inner", call("write", { path: "made", content: "" }));
    assert.equal(existsSync(join(cwd, "it's inner/made")), true);
    for (const where of ["..", "outer"])
      assert.match(await within(where, "hello"), /1 Error: .*folder must exist within/);
  });

  await t.test("what cannot be honoured fails by name", async () => {
    assert.match(await pi.prompt(exec("--api-key", "x", "hi")), /1 Error: pi --api-key is not offered/);
    assert.match(
      await pi.prompt(exec("-e", "/other.ts", "hi")),
      /1 Error: pi --extension \/other.ts is not offered/,
    );
    assert.match(await pi.prompt(exec("--loud=1", "hi")), /1 Error: .*Unknown option: --loud/);
    assert.match(await pi.prompt(exec("--model", "absent/none", "hi")), /1 Error: .*absent\/none/);
  });

  await t.test("an abort ends its tools", async () => {
    await pi.command(exec(bash("echo $$ > pid; exec sleep 600")));
    await until(() => existsSync(join(cwd, "pid")));
    await pi.request("abort");
    await pi.next(({ type }) => type === "agent_settled");
    await until(async () => (await pi.request("bash", { command: "kill -0 $(cat pid)" })).exitCode !== 0);
  });

  await t.test("it does not get a tool that its parent has put away", async () => {
    await pi.command("/only-read");
    assert.match(
      await pi.prompt(exec("--tools", "bash,ls", bash("touch made"))),
      /error: Tool bash not found/,
    );
    await pi.ui("notify", /tool `bash`.*parent does not have/);
    assert.match(await pi.prompt(exec("--tools", "bash,ls", call("ls", {}))), /it's inner/);
  });
});

test("a subagent's folder does not move the extension's relative grants", async (t) => {
  const cwd = folder();
  mkdirSync(join(cwd, "inner/open"), { recursive: true });
  for (const path of ["inner/seen", "inner/open/unseen"]) appendFileSync(join(cwd, path), "herons");
  const pi = open(t, "spawner.ts", { cwd, allow: [...GRANTS, "fs.read=inner/seen", "fs.read=open"] });
  const peek = (path) => pi.prompt(call("exec", { args: ["-p", call("peek", { path })], cwd: "inner" }));
  assert.equal(await peek("seen"), `result: 0 result: ${cwd}/inner herons`);
  assert.match(await peek("open/unseen"), /error: .*fs\.read=inner\/open\/unseen/);
});

test("subagents are bounded in depth, number and tokens, and need their grant", async (t) => {
  const nested = exec(exec("hello"));
  assert.equal(await open(t, "spawner.ts").prompt(nested), "result: 0 result: 0 heard: hello");
  for (const limit of ["subagent-depth", "subagents", "subagent-tokens"]) {
    const pi = open(t, "spawner.ts", { limits: `${limit} = 1` });
    assert.match(await pi.prompt(nested), new RegExp(`raise \`limits.${limit}\``));
    assert.equal(await pi.prompt(exec("hello")), "result: 0 heard: hello");
  }
  assert.match(
    await open(t, "spawner.ts", { allow: ["tools.register"], limits: "questions = 0" }).prompt(exec("hello")),
    /error: .*agent\.spawn/,
  );
});

test("`createAgentSession` runs the extension's hooks and tools, and its parent's behind the gates", async (t) => {
  const pi = open(t, "sessions.ts");
  const session = (prompt, tools) => pi.prompt(call("session", { prompt, tools }));
  assert.equal(await session(call("own", {})), "result: true [own] result: mine");
  assert.equal(await session(call("bash", { command: "echo hush" })), "result: true [bash] result: ****");
  assert.equal(
    await session(call("bash", { command: "barred" })),
    "result: true [bash] error: the native gate said no",
  );
  const { entries } = await pi.request("get_entries");
  assert.equal(entries.filter(({ kind }) => kind === "subagent").length, 6);
  await pi.command("/only-read");
  assert.match(await session(call("bash", { command: "true" }), ["bash"]), /Tool bash not found/);
});

test("a model's answer arrives as it is written, and cancelling ends the request", async (t) => {
  let isCutOff = false;
  const server = createServer(async (request, response) => {
    const { role, content } = JSON.parse(await text(request)).messages.at(-1);
    const send = (delta, finish_reason) =>
      response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`);
    response.setHeader("content-type", "text/event-stream");
    if (content === "hold") {
      for (const word of ["one ", "two"]) send({ content: word });
      await once(response, "close");
      isCutOff = true;
    } else if (role === "tool") send({ content }, "stop");
    else
      send(
        { tool_calls: [{ index: 0, id: "1", function: { name: "stream", arguments: '{"stopAt": "two"}' } }] },
        "tool_calls",
      );
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  const providers = {
    slow: { baseUrl, api: "openai-completions", apiKey: "none", models: [{ id: "model" }] },
  };
  const env = { PI_CODING_AGENT_DIR: folder({ "models.json": JSON.stringify({ providers }) }) };
  assert.equal(await open(t, "spawner.ts", { provider: "slow", env }).prompt("go"), "aborted after one two");
  await until(() => isCutOff);
});

test("settings and MCP servers are read with their secrets replaced", async (t) => {
  const settings = JSON.stringify({ search: { engine: "local", apiKey: "hush" } });
  const pi = open(t, "spawner.ts", { env: { PI_CODING_AGENT_DIR: folder({ "settings.json": settings }) } });
  const replaced = "carrel-replaced-this-secret";
  assert.deepEqual(JSON.parse((await pi.prompt(call("settings", {}))).replace("result: ", "")), [
    { engine: "local", apiKey: replaced },
    { command: "true", env: { TOKEN: replaced }, enabled: false },
  ]);
});
