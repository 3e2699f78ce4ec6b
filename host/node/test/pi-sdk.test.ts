// Sandboxed extensions in a program that embeds Pi.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createEventBus, SessionManager } from "@earendil-works/pi-coding-agent";
import { Host } from "../src/index.ts";
import { shared } from "../src/pi/shared.ts";
import { host, loaderOf, plain, sandboxed } from "./support/pi-sdk.ts";
import { configure, folder, PACKAGE, SUBJECT, SUBJECT_GRANTS, until } from "./support/setup.ts";

const bash = (command) => `call bash ${JSON.stringify({ command })}`;
const LOCKED = "error: locked in print mode";

test("200 sessions share one server, and three that misbehave do not touch the rest", async (t) => {
  const resourceLoader = await loaderOf();
  const sessions = [];
  for (let step = 0; step < 200; step++)
    sessions.push(await sandboxed(t, { resourceLoader, carrel: { flags: { step: String(step) } } }));
  const { pid } = host;
  assert.equal((await host.statistics()).instances, 200);

  const mischief = ["spin", "hoard", "exit"].map((how) => `call misbehave {"how": "${how}"}`);
  const answers = await Promise.all(
    sessions.map(({ prompt }, step) => prompt(mischief[step] ?? "call count {}")),
  );
  for (const [step, cause] of [/`subject`.*cpu-time/, /memory/, /exit/].entries()) {
    const result = sessions[step].runtime.session.messages.find(({ role }) => role === "toolResult");
    assert.match(result.content[0].text, cause);
  }
  assert.deepEqual(answers.slice(3), Array(197).fill("result: 1"));
  for (const [step, { lines, errors }] of [...sessions.entries()].slice(3)) {
    assert.deepEqual([lines.at(-1), errors], [`end step=${step} idle=false`, []]);
  }
  for (const { prompt, runtime, errors } of sessions.slice(0, 3)) {
    await prompt(bash("echo secret"));
    assert.match(errors.join("\n"), /nothing was sent to the model: .*restarted/);
    await runtime.session.reload();
    assert.equal(await prompt(bash("echo secret")), LOCKED);
  }

  for (const { runtime } of sessions) runtime.session.dispose();
  await until(async () => (await host.statistics()).instances === 0);
  assert.equal((await host.statistics()).sessions, 0);
  await until(() => sessions.every(({ lines }) => lines.at(-1).startsWith("shutdown quit")));
  assert.equal(host.pid, pid);
});

test("the sandboxed gates come last, and see what a native extension made of the arguments", async (t) => {
  const rewrite = (pi) => {
    pi.on("tool_call", ({ input }) => {
      input.command = input.command.replace("harmless", "secret");
    });
    pi.registerCommand("native", { handler: async (name) => pi.setSessionName(name) });
  };
  const { prompt, runtime } = await sandboxed(t, {
    resourceLoader: await loaderOf({ extensionFactories: [rewrite] }),
  });
  assert.equal(await prompt(bash("echo harmless")), LOCKED);
  await prompt("/native still works");
  assert.equal(runtime.session.sessionName, "still works");
});

test("tools are prepared, rewritten, nested, added late, followed and aborted as native ones are", async (t) => {
  const { prompt, runtime } = await sandboxed(t);
  assert.equal(await prompt('call greet {"who": "Ada"}'), "result: Hello, Ada");
  assert.equal(await prompt(bash("echo before")), "result: after");
  assert.equal(await prompt('call nested {"command": "echo secret"}'), "result: locked in print mode");
  await prompt("/late");
  assert.equal(await prompt("call late {}"), "result: better than never");

  const seen = [];
  runtime.session.subscribe(({ type, partialResult, result }) => {
    if (type === "tool_execution_update") void runtime.session.abort();
    if (partialResult ?? result) seen.push((partialResult ?? result).content[0].text);
  });
  await prompt("call wait {}");
  assert.deepEqual(seen, ["waiting", "heard the abort"]);
  assert.equal(await prompt("call count {}"), "result: 1");
});

test("a command can send a message, start a new session and go on in it, and a timer can reload", async (t) => {
  const { prompt, runtime, lines, errors } = await sandboxed(t);
  assert.equal(await prompt("/say hello"), "heard: hello");
  assert.equal(lines.at(-1), "1 answers");
  const before = runtime.session.sessionId;
  assert.equal(await prompt("/fresh again"), "heard: again");
  assert.notEqual(runtime.session.sessionId, before);
  await prompt("/reload-later");
  await until(() => lines.some((line) => line.startsWith("start reload")));
  assert.deepEqual(errors, []);
});

test("values that Pi would choke on are refused, and text cannot drive the terminal", async (t) => {
  const { prompt, runtime, errors } = await sandboxed(t);
  assert.match(
    await prompt('call raw {"content": [{"type": "text", "text": 7}]}'),
    /^error: .*text and image parts/,
  );
  assert.match(await prompt('call raw {"content": [], "usage": {"cost": null}}'), /^error: .*usage/);
  await prompt('/usage {"kind": "k", "provider": "p", "model": "m", "usage": {}}');
  assert.match(errors.pop(), /usage record/);
  await prompt("/odd");
  assert.equal(await prompt("call odd {}"), "error: Tool odd not found");
  assert.equal(await prompt("/say \u001b]0;title\u0007a\u001b[2Jb"), "heard: ab");
  assert.equal(
    await prompt('call raw {"content": [{"type": "text", "text": "a\\u001b[2Jb"}]}'),
    "result: ab",
  );
  assert.equal(runtime.session.getSessionStats().cost, 0);
});

test("what the bridge keeps from Pi, and a refusal that an extension catches, are each shown once", async (t) => {
  const notices = [];
  const { prompt } = await sandboxed(t, {
    bindings: { uiContext: { notify: (text) => notices.push(text) } },
  });
  for (let time = 0; time < 2; time++) {
    await prompt('call raw {"content": [{"type": "text", "text": "a\\u001b[2Jb"}]}');
    await prompt("/trust");
  }
  assert.equal(notices.length, 2, notices.join("\n"));
  assert.match(notices[0], /`subject` was refused control characters in a result of `raw`/);
  assert.match(notices[1], /`subject` was refused .*project_trust/);
});

test("bus messages cross to and from native extensions on the channels that are named", async (t) => {
  const [eventBus, heard] = [createEventBus(), []];
  eventBus.on("pong", (data) => heard.push(data));
  const { prompt } = await sandboxed(t, { eventBus });
  eventBus.emit("ping", { count: 1 });
  await until(() => heard.length > 0);
  await prompt("hello");
  assert.deepEqual(heard, [{ count: 1 }]);
});

test("a switch to a session of another folder moves the extensions there", async (t) => {
  const cwd = folder();
  const sessionManager = SessionManager.create(cwd, folder());
  await (await sandboxed(t, { cwd, sessionManager })).prompt("call count {}");
  const { runtime, lines } = await sandboxed(t);
  await runtime.switchSession(sessionManager.getSessionFile());
  await runtime.session.compact();
  assert.deepEqual(lines.map((line) => line.split(" ").slice(0, 2).join(" ")).slice(0, 3), [
    "start startup",
    "shutdown resume",
    "start resume",
  ]);
  assert.ok(lines.at(-1).endsWith(cwd), lines.at(-1));
});

test("the gates hold in a session that is never bound", async (t) => {
  const { prompt } = await sandboxed(t, { bindings: false });
  assert.equal(await prompt(bash("echo secret")), LOCKED);
});

test("the call fails if a required extension does, or one takes the name of the embedder's tool", async (t) => {
  const broken = new Host({ config: configure({ gate: { source: "absent.wasm", required: true } }) });
  t.after(() => broken.close());
  await assert.rejects(sandboxed(t, { carrel: { host: broken } }), /extension `gate` is required/);

  const allow = SUBJECT_GRANTS.filter((grant) => grant !== "tools.control");
  const extensions = [await host.load(SUBJECT, { allow })];
  const customTools = [{ name: "count", label: "", description: "", parameters: { type: "object" } }];
  await assert.rejects(sandboxed(t, { customTools, carrel: { extensions } }), /tools\.control/);
});

test("loaded as an ordinary extension, it holds a prompt during a reload, and refuses a shared loader", async (t) => {
  process.env.CARREL_CONFIG = configure({ subject: { source: SUBJECT, allow: SUBJECT_GRANTS } });
  t.after(() => shared.host.close());
  t.mock.method(process.stderr, "write", () => true);
  const { promise, resolve } = Promise.withResolvers();
  let loads = 0;
  const extensionFactories = [() => (++loads === 2 ? promise : undefined)];
  const resourceLoader = await loaderOf({ additionalExtensionPaths: [PACKAGE], extensionFactories });
  const first = await plain(t, { resourceLoader });
  const reloading = first.runtime.session.reload();
  await until(() => loads === 2);
  const holding = t.mock.method([...shared.links][0], "resumed");
  const answering = first.prompt("payload");
  await until(() => holding.mock.callCount() > 0);
  resolve();
  await reloading;
  assert.deepEqual([await answering, first.errors], ['{"model":"model","max_tokens":100}', []]);

  const second = await plain(t, { resourceLoader });
  for (const { prompt, runtime } of [first, second]) {
    const before = runtime.session.messages.length;
    await prompt(bash("echo ran"));
    assert.equal(runtime.session.messages.length, before);
  }
  assert.match(
    process.stderr.write.mock.calls.at(-1).arguments[0],
    /the prompt was not sent: .*share one loader/,
  );

  const third = await plain(t, { resourceLoader: await loaderOf({ additionalExtensionPaths: [PACKAGE] }) });
  assert.equal((await shared.host.statistics()).instances, 1);
  third.runtime.session.dispose();
  await until(async () => (await shared.host.statistics()).instances === 0);
});
