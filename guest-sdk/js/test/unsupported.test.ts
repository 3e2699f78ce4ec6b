// Nothing that the sandbox lacks gives an empty answer in silence.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { Host } from "../../../host/node/src/index.ts";
import { CARREL_VARIABLES } from "../compat/carrel.ts";
import { folderWith } from "./carrel.ts";

Object.assign(process.env, CARREL_VARIABLES);
const host = new Host({ config: join(folderWith({ "carrel.toml": "" }), "carrel.toml") });
after(() => host.close());

const GRANTS =
  "ui model provider session.read tools.gate tools.register tools.control exec=sh exec=sleep env=TOKEN env=KEPT";
const extension = await host.load(join(import.meta.dirname, "fixtures/limits.js"), {
  allow: GRANTS.split(" "),
});
const MODEL = { provider: "acme", id: "one", baseUrl: "http://provider.invalid" };

async function open(mode = "rpc") {
  const notices = [];
  const reports = [];
  const hanging = Promise.withResolvers();
  const woke = Promise.withResolvers();
  const agent = {
    model: () => MODEL,
    models: () => [MODEL],
    callModel: () => ({ role: "assistant", content: [] }),
    report: ({ report }) => reports.push(report),
    show({ notice }) {
      notices.push(notice);
      if (notice.text === "hanging") hanging.resolve();
      if (notice.text === "woke") woke.resolve();
    },
  };
  const session = await host.open({
    extensions: [extension],
    agent,
    cwd: folderWith(),
    variables: { PATH: process.env.PATH, TOKEN: "secret", KEPT: "kept", UNGRANTED: "set" },
    info: { id: "one", mode, hasUI: true },
  });
  async function command(name, args) {
    await session.runCommand(name, args);
    return JSON.parse(notices.at(-1).text);
  }
  async function gate(input) {
    const turn = await session.turn();
    return turn.gate({ toolCallId: "1", toolName: "bash", input }).finally(() => turn.end());
  }
  const told = () => reports.filter(({ type }) => type === "refused").map(({ message }) => message);
  return { session, notices, reports, hanging: hanging.promise, woke: woke.promise, command, gate, told };
}

/** With what Pi's RPC mode gives for each. */
const NEED_A_TERMINAL = {
  custom: undefined,
  getEditorText: "",
  pasteToEditor: undefined,
  onTerminalInput: "function",
  setEditorComponent: undefined,
  getEditorComponent: undefined,
  addAutocompleteProvider: undefined,
  getAllThemes: [],
  getTheme: undefined,
  getToolsExpanded: false,
};
const ONLY_DRAW = ["setFooter", "setHeader", "setWidget", "registerMessageRenderer"];

test("in a terminal, what would take keys or give an answer throws, and the user is told", async () => {
  const { command, told, notices } = await open("tui");
  for (const name of Object.keys(NEED_A_TERMINAL)) {
    const { error } = await command("try", name);
    assert.match(error, new RegExp(`^ctx\\.ui\\.${name} is not available`));
    assert.equal(told().at(-1), error);
  }
  assert.ok(notices.every(({ type }) => type !== "editorText"));
});

test("in a terminal, what would only draw is reported once, and carries on", async () => {
  const { command, told } = await open("tui");
  for (const name of [...ONLY_DRAW, ...ONLY_DRAW]) assert.deepEqual(await command("try", name), {});
  assert.deepEqual(
    told().map((message) => /\.(\w+) .*has no effect/.exec(message)?.[1]),
    ONLY_DRAW,
  );
});

test("without a terminal these answer as in Pi, and nobody is troubled", async () => {
  const { command, told } = await open("rpc");
  for (const name of [...Object.keys(NEED_A_TERMINAL), ...ONLY_DRAW]) {
    const { value, error } = await command("try", name);
    assert.deepEqual([name, value, error], [name, NEED_A_TERMINAL[name], undefined]);
  }
  assert.deepEqual(told(), []);
});

test("the user hears of what is unsupported, although the extension catches the error", async () => {
  const { command, told } = await open();
  for (const name of [
    "Worker",
    "settings",
    "setSessionFile",
    "onPayload",
    "baseUrl",
    "key",
    "dispatcher",
    "ca",
  ]) {
    const { error } = await command("try", name);
    assert.match(error, new RegExp(`\\b${name}\\b`));
    assert.ok(error.includes(told().at(-1)), `${error} | ${told()}`);
  }
});

test("an option or field that is left out is reported by name", async () => {
  const { session, command, gate, told } = await open();
  assert.deepEqual(await command("try", "headers"), { value: "assistant" });
  assert.deepEqual(await command("try", "colour"), {});
  assert.equal((await gate({ result: { blocked: true } })).block, false);
  await session.emit("tool_execution_end", { result: { content: ["secret"] } });
  assert.deepEqual(
    told().map((message) => /`(\w+)`/.exec(message)?.[1]),
    ["headers", "colour", "blocked", "result"],
  );
});

test("looking for a package that Node would not find either is no news", async () => {
  const { command, told } = await open();
  assert.match((await command("try", "optional")).error, /Cannot find module/);
  assert.deepEqual(told(), []);
});

test("a gate that met something unsupported or denied has not decided, on any call", async () => {
  const { gate } = await open("tui");
  for (const attempt of ["custom", "custom", "Worker", "variable", "variable"]) {
    assert.equal((await gate({ attempt })).block, true, attempt);
  }
  for (const attempt of ["setFooter", "optional"])
    assert.equal((await gate({ attempt })).block, false, attempt);
});

test("an answer at which Pi stops, such as null, stops the command or request here too", async () => {
  const { session } = await open();
  for (const command of ["null", "{}", '{"operations": {}, "result": {}}']) {
    const { result } = await session.emit("user_bash", { command });
    assert.match(result.result.output, /^Blocked: .*must return undefined, or one of/);
  }
  const { failures } = await session.emit("before_provider_request", { payload: {} });
  assert.match(failures[0].message, /returned null/);
});

test("a variable that the extension keeps from a child does not reach it", async () => {
  const { command } = await open();
  assert.deepEqual(await command("try", "unread"), { value: "own\n" });
  assert.deepEqual(await command("try", "withheld"), { value: "kept\n" });
});

test("a handler that ignores an abort runs on, and keeps its instance", {
  timeout: 60_000,
}, async (context) => {
  const { session, command, gate, hanging, woke } = await open();
  assert.equal(await command("visit"), 1);
  const verdict = gate({ hang: true });
  await hanging;
  session.abort();
  assert.equal((await verdict).block, true);
  // Only a call that waits keeps Node running.
  const running = setInterval(() => {}, 1000);
  context.after(() => clearInterval(running));
  await woke;
  assert.equal(await command("visit"), 2);
  assert.equal((await gate({})).block, false);
});

test("an aborted pi.exec still gives its result", async () => {
  const { session, hanging } = await open();
  const turn = await session.turn();
  const result = turn.runTool({ toolCallId: "1", toolName: "program", input: {} });
  await hanging;
  session.abort();
  assert.equal((await result).content[0].text, "true 143");
  turn.end();
});

test("listeners for the process's exit run when the session ends, after its handlers", async () => {
  const { session, reports } = await open();
  await session.dispose();
  assert.deepEqual(
    reports.map(({ text }) => text),
    ["shutdown", "exit"],
  );
});
