// The plugin for OpenCode, with the real server. `cargo xtask agents` runs it in OpenCode itself.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { SYSTEM, startOpenCode } from "./support/opencode.ts";
import { configure, folder, kill, PACKAGE, processes, rustGate } from "./support/setup.ts";

const gate = { source: rustGate(), allow: ["tools.gate", "ui"] };
const example = (name) => join(dirname(gate.source), `${name}.wasm`);
const redactor = { source: example("secret_redactor"), allow: ["session.read", "context.edit", "ui"] };
const witness = {
  source: join(PACKAGE, "test/fixtures/witness.ts"),
  allow: [
    ...["session.read", "session.control", "agent.send", "context.edit"],
    ...["tools.register", "tools.gate", "tools.control"],
  ],
};
const SECRET = `ghp_${"A1".repeat(18)}`;
const PICTURE = { type: "file", mime: "image/png", url: "data:image/png;base64,AAAA" };

const start = (t, extensions) => startOpenCode(t, { config: configure(extensions) });
const never = () => assert.fail("the tool ran");
const mention = (filePath, text) =>
  [`Called the Read tool with the following input: ${JSON.stringify({ filePath })}`, text].map((text) => ({
    type: "text",
    synthetic: true,
    text,
  }));

async function killServer() {
  const isServer = ({ parent, command }) => parent === process.pid && command.includes(" serve");
  await kill(processes().find(isServer).pid);
}

test("a run's events come in Pi's order, each once", async (t) => {
  const opencode = await start(t, { witness });
  const session = opencode.session();
  await session.prompt("hello");
  await session.request({ system: ["Write a title."], agent: "title" });
  await session.request();
  await session.bash("echo one");
  await session.call("say", { words: "two" });
  await session.bash("echo locked");
  await session.call("fail", { words: "three" });
  await session.request();
  session.idle();
  await opencode.hooks.dispose();
  const call = (tool, isError) => [
    `tool_execution_start ${tool}`,
    `tool_call ${tool}`,
    `tool_result ${tool} isError=${isError}`,
    `tool_execution_end ${tool} isError=${isError}`,
  ];
  assert.deepEqual(opencode.witnessed(), [
    `session_start startup ${session.id}`,
    "input hello",
    "before_agent_start hello",
    "agent_start idle=false",
    ...call("bash", false),
    ...call("say", false),
    ...call("bash", true).toSpliced(2, 1),
    ...call("fail", true),
    `agent_end user${" assistant toolResult".repeat(4)}`,
    "agent_settled aborted=false idle=true",
    `session_shutdown ${session.id}`,
  ]);
});

test("gates see Pi's names, and block and rewrite", async (t) => {
  const session = (await start(t, { gate, witness })).session();
  assert.equal(await session.bash("echo sudo ls"), "error: `sudo` needs the user's approval");
  assert.equal(await session.bash("echo before"), "after");
  const write = await session.call("write", { filePath: "/locked.txt", content: "" }, { run: never });
  assert.equal(write.error, "it is locked");
  const patchText = "*** Begin Patch\n*** Add File: a\n+a\n*** Delete File: locked.txt\n*** End Patch";
  assert.equal((await session.call("apply_patch", { patchText }, { run: never })).error, "it is locked");
});

test("a session shares its state with its subagents, and with no other", async (t) => {
  const opencode = await start(t, { witness });
  const parent = opencode.session();
  const grandchild = opencode.session(opencode.session(parent.id).id);
  const old = opencode.session(undefined, 0);
  assert.equal(await grandchild.bash("echo locked"), "error: it is locked");
  await parent.call("unlock", {});
  assert.equal(await grandchild.bash("echo locked"), "locked");
  assert.equal(await old.bash("echo locked"), "error: it is locked");
  await opencode.sees(`session_start resume ${old.id}`);

  grandchild.delete();
  old.delete();
  await opencode.sees(`session_shutdown ${old.id}`);
  assert.equal(await parent.bash("echo locked"), "locked");
  assert.match(await opencode.session("ses_unknown").bash("echo"), /did not give the session ses_unknown/);
});

test("extensions' tools have their schemas, and are subject to OpenCode's permissions", async (t) => {
  const opencode = await start(t, { witness, redactor });
  const session = opencode.session();
  await session.prompt("hello");
  assert.deepEqual(Object.keys(opencode.hooks.tool).sort(), ["early", "fail", "say", "unlock", "wait"]);
  const definition = {};
  opencode.hooks["tool.definition"]({ toolID: "say" }, definition);
  assert.deepEqual(Object.keys(definition.jsonSchema.properties), ["words", "loudly"]);

  assert.equal((await session.call("say", { phrase: SECRET })).output, "[redacted]");
  assert.equal((await session.call("fail", { words: SECRET })).error, "[redacted]");
  const ask = ({ permission }) => Promise.reject(new Error(`no ${permission}`));
  assert.equal((await session.call("unlock", {}, { ask })).error, "no unlock");
  assert.equal(await session.bash("echo locked"), "error: it is locked");

  await session.prompt("register");
  assert.match(opencode.toasts.at(-1), /`witness` cannot offer the tool `late`: it came after/);
  await session.prompt("replace");
  assert.match((await session.call("grep", {}, { run: never })).error, /cannot replace OpenCode's `grep`/);
});

test("an abort reaches a tool and a gate, and an extension can abort", async (t) => {
  const opencode = await start(t, { witness });
  const session = opencode.session();
  const user = new AbortController();
  const waiting = session.call("wait", {}, { abort: user.signal });
  await opencode.sees("waiting");
  user.abort();
  assert.match((await waiting).error, /cancelled/);
  await opencode.sees("heard the abort");

  const hanging = session.bash("echo hang");
  await opencode.sees("tool_call bash");
  session.idle();
  assert.match(await hanging, /^error: .*cancelled/);

  await session.bash("echo abort");
  assert.deepEqual(opencode.aborts, [session.id]);
});

test("results are filtered in each of their shapes", async (t) => {
  const opencode = await start(t, { redactor });
  const session = opencode.session();
  const bash = await session.call("bash", { command: `echo ${SECRET}` });
  assert.deepEqual([bash.output, bash.metadata.output], ["[redacted]", "[redacted]"]);
  assert.deepEqual(opencode.toasts, ["extension redactor: Hid 1 secret in the result of `bash`"]);

  const withPicture = () => ({ output: SECRET, metadata: {}, attachments: [PICTURE] });
  const read = await session.call("read", { filePath: "a" }, { run: withPicture });
  assert.deepEqual([read.output, read.attachments[0].url], ["[redacted]", PICTURE.url]);

  const pdf = {
    type: "resource",
    resource: { uri: "attachment", mimeType: "application/pdf", blob: "AAAA" },
  };
  const content = [{ type: "resource", resource: { uri: "a:b", text: SECRET } }, pdf];
  const mcp = await session.call("mcp_tool", {}, { run: () => ({ content, structuredContent: [SECRET] }) });
  assert.deepEqual(mcp.content, [{ type: "text", text: "[redacted]" }, pdf]);
  assert.deepEqual(mcp.structuredContent, ["[redacted]"]);
});

test("what OpenCode stores with no hook is filtered, once, on its way to the model", async (t) => {
  const opencode = await start(t, { witness, redactor });
  const session = opencode.session();
  session.storeCall({ status: "completed", input: { command: "env" }, output: `typed ${SECRET}` });
  await session.prompt("hello");
  await assert.rejects(session.request({ system: [], agent: "title" }), /a command's output unfiltered/);
  await session.call("read", { filePath: "a" }, { run: () => Promise.reject(new Error(`threw ${SECRET}`)) });
  const metadata = { interrupted: true, output: `printed ${SECRET}` };
  session.storeCall({
    status: "error",
    input: { command: "env" },
    error: "Tool execution aborted",
    metadata,
  });

  for (const { parts } of [await session.request(), await session.request()]) {
    const [typed, threw, aborted] = parts.flatMap(({ state }) => state ?? []);
    const texts = [typed.output, threw.error, aborted.metadata.output];
    assert.deepEqual(texts, ["typed [redacted]", "threw [redacted]", "printed [redacted]"]);
  }
  assert.equal(opencode.witnessed().filter((line) => line.startsWith("tool_result")).length, 3);
});

test("a file that a prompt mentions is gated and filtered as a read", async (t) => {
  const session = (await start(t, { witness, redactor })).session();
  const parts = await session.prompt("see these", [...mention("/a", SECRET), ...mention("/locked.txt", "x")]);
  assert.deepEqual([parts[2].text, parts[4].text], ["[redacted]", "The result was withheld: it is locked"]);
});

test("handlers edit a prompt and its system prompt, or stop it", async (t) => {
  const opencode = await start(t, { witness });
  const session = opencode.session();
  const sent = async () => {
    const { system, parts } = await session.request();
    return [system, parts.map(({ text, url }) => text ?? url)];
  };
  await session.prompt("rude", [PICTURE]);
  assert.deepEqual(await sent(), [
    [`${SYSTEM} Be brief.`, "A note."],
    ["polite", PICTURE.url],
  ]);
  assert.deepEqual(await sent(), [[`${SYSTEM} Be brief.`], ["polite", PICTURE.url, "A note."]]);
  await session.prompt("next");
  assert.deepEqual(await sent(), [[SYSTEM], ["polite", PICTURE.url, "A note.", "next"]]);

  await assert.rejects(session.prompt("handle"), /an extension has handled the prompt/);
  await assert.rejects(session.prompt("send"), /does not support sending a message/);
  await assert.rejects(session.prompt("fail"), /the prompt is unreadable/);
  assert.match(opencode.toasts.at(-1), /^Carrel: the prompt was stopped: .*the prompt is unreadable/);
  await session.prompt("fail later");
  await assert.rejects(session.request(), /the rules are unreadable/);
  await assert.rejects(session.request({ system: ["another layout"] }), /could not find the system prompt/);
});

test("a guard that OpenCode cannot enforce blocks everything, even if it is registered late", async (t) => {
  const opencode = await start(t, { witness });
  const session = opencode.session();
  await session.prompt("guard");
  const refusal = /`witness` guards `context`, which OpenCode cannot enforce/;
  await assert.rejects(session.request(), refusal);
  await assert.rejects(session.prompt("hello"), refusal);
  await assert.rejects(opencode.hooks["shell.env"]({ sessionID: session.id }), refusal);
  assert.match(await session.bash("echo"), refusal);
});

test("an extension that is left out of OpenCode is not asked", async (t) => {
  const session = (await start(t, { gate: { ...gate, "not-in": ["opencode"] } })).session();
  assert.equal(await session.bash("echo sudo ls"), "sudo ls");
});

test("after the server is killed, nothing goes on in its sessions, and a new one works", async (t) => {
  const opencode = await start(t, { gate, redactor });
  const [busy, idle] = [opencode.session(), opencode.session()];
  await idle.prompt("hello");
  await busy.prompt("hello");
  await busy.request();
  const run = () => killServer().then(() => ({ output: SECRET }));
  assert.match((await busy.call("bash", { command: "env" }, { run })).error, /^The result was withheld/);
  assert.match(await busy.bash("echo one"), /^error: .*killed by SIGKILL/);
  assert.match(await idle.bash("echo one"), /^error: .*has lost its state/);
  assert.equal(await opencode.session().bash("echo one"), "one");
});

test("a gate that runs out of time blocks", async (t) => {
  const session = (await start(t, { witness: { ...witness, "limits.handler-time": "300ms" } })).session();
  assert.match(await session.bash("echo hang"), /^error: .*`witness`.*handler-time/);
});

test("a missing program, a bad configuration and a missing guard each block, until mended", async (t) => {
  const blocks = async (options, cause) => {
    const session = (await startOpenCode(t, options)).session();
    await assert.rejects(session.prompt("hello"), cause);
    assert.match((await session.call("bash", { command: "ls" }, { run: never })).error, cause);
    return session;
  };
  await blocks({ binary: join(folder(), "carrel") }, /there is no such program/);
  await blocks({ config: join(folder({ "bad.toml": "[extensions" }), "bad.toml") }, /bad\.toml/);
  const config = configure({ gate: { ...gate, source: join(folder(), "absent.wasm") } });
  const session = await blocks({ config }, /absent\.wasm/);
  configure({ gate }, config);
  assert.equal(await session.bash("echo one"), "one");
});

test("the loader starts the plugin, and blocks if it cannot", async (t) => {
  const [before, after, ...rest] = readFileSync(join(PACKAGE, "src/opencode/loader.js"), "utf8").split(
    '"@INSTALLED@"',
  );
  assert.deepEqual(rest, []);
  const install = async (plugin) => {
    const file = join(folder(), "carrel.mjs");
    const installed = { plugin, binary: process.env.CARREL_BIN, config: configure({ gate }) };
    writeFileSync(file, before + JSON.stringify(installed) + after);
    return (await import(file)).default;
  };
  const loader = await install(join(PACKAGE, "src/opencode/plugin.ts"));
  const session = (await startOpenCode(t, undefined, loader.server)).session();
  assert.match(await session.bash("echo sudo ls"), /needs the user's approval/);

  const broken = await install(join(folder({ "plugin.mjs": "throw new Error('torn');" }), "plugin.mjs"));
  const blocked = (await startOpenCode(t, undefined, broken.server)).session();
  const cause = /did not start: torn\. Run `carrel setup opencode` again/;
  await assert.rejects(blocked.prompt("hello"), cause);
  assert.match(await blocked.bash("echo"), cause);

  const build = { id: "build", permissions: [{ action: "*", resource: "*", effect: "allow" }] };
  const transforms = [];
  const agents = { list: () => [build], update: (_id, edit) => edit(build) };
  const reload = () => transforms.map((transform) => transform(agents));
  await broken.setup({ agent: { transform: (transform) => transforms.push(transform), reload } });
  assert.deepEqual(build.permissions.at(-1), { action: "*", resource: "*", effect: "deny" });
});
