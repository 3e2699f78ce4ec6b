// A guard that cannot decide stops what it guards, in Pi's own command and against a model behind HTTP.

import assert from "node:assert/strict";
import { copyFileSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loopbackModel } from "./support/loopback.ts";
import { printed, rpc, terminal } from "./support/pi-command.ts";
import { configure, folder, isRunning, kill, REDACTOR, rustGate, stall, until } from "./support/setup.ts";

const CONFIG = configure({ redactor: REDACTOR });
const GATE = rustGate();
const ALWAYS = "1000";
const bash = (command) => `call bash ${JSON.stringify({ command })}`;

async function redacting(t, env, { config = CONFIG, args } = {}) {
  const model = await loopbackModel(t);
  const options = { ...model.options, env: { ...model.options.env, ...env } };
  return { model, options, open: () => rpc(t, config, args, options) };
}

function stored(sessions) {
  return readdirSync(sessions)
    .map((name) => readFileSync(join(sessions, name), "utf8"))
    .join("");
}

for (const event of [
  "before_agent_start",
  "context",
  "context_with_system",
  "before_provider_headers",
  "before_provider_request",
]) {
  test(`when a guard of ${event} throws, no request is made, and the next prompt works`, async (t) => {
    const { model, open } = await redacting(t, { GUARDED: event, FAILURES: "1" });
    const running = open();
    const turn = running.prompt("my SECRET");
    assert.match(
      await running.choose(),
      new RegExp(`\`redactor\` could not decide on ${event}: .*there are no rules`),
    );
    await turn;
    await running.ui("notify", /nothing was sent to the model: .*there are no rules/);
    assert.deepEqual(model.requests, []);

    assert.equal(await running.prompt("again"), "done");
    assert.deepEqual(model.heard(), ["again"]);
  });
}

test("when a redactor's edit lacks its grant, no request is made", async (t) => {
  const allow = REDACTOR.allow.filter((grant) => grant !== "context.edit");
  const config = configure({ redactor: { ...REDACTOR, allow } });
  const { model, open } = await redacting(t, { GUARDED: "context" }, { config });
  const running = open();
  const turn = running.prompt("my SECRET");
  assert.match(await running.choose(), /needs `context.edit`. Allow this/);
  assert.match(await running.choose(), /this needs `context.edit`/);
  await turn;
  assert.deepEqual(model.requests, []);
});

test("when a guard of message_end throws, the message is neither sent nor stored, and the user is asked once", async (t) => {
  const sessions = folder();
  const { model, open } = await redacting(
    t,
    { GUARDED: "message_end" },
    { args: ["--session-dir", sessions] },
  );
  const running = open();
  await running.prompt("first SECRET");
  await running.command("/break");
  const turn = running.prompt("second SECRET");
  await running.choose();
  await turn;
  assert.deepEqual([model.heard(), running.questions()], [["first HIDDEN"], 1]);
  assert.equal((await running.ui("set_editor_text")).text, "second SECRET");
  assert.match(stored(sessions), /first HIDDEN.*The message was withheld/s);
  assert.doesNotMatch(stored(sessions), /SECRET/);
});

test("a refused prompt goes back to the editor, and the user can try again or go on without the guard", async (t) => {
  const { model, open } = await redacting(t, { GUARDED: "input", FAILURES: "2" });
  const running = open();
  const refused = running.command("one SECRET");
  await running.choose(/^Stop/);
  assert.equal((await refused).disposition, "handled");
  await running.ui("notify", /the prompt was not sent: .*there are no rules.*back in the editor/);
  assert.equal((await running.ui("set_editor_text")).text, "one SECRET");

  await Promise.all([running.prompt("two SECRET"), running.choose(/^Try again/)]);
  await running.command("/break");
  await Promise.all([running.prompt("three SECRET"), running.choose(/^Go on without `redactor`/)]);
  await running.prompt("four SECRET");
  assert.deepEqual([model.heard(), running.questions()], [["two HIDDEN", "three SECRET", "four SECRET"], 3]);
});

test("in print mode a stopped prompt is an error, with its cause", async (t) => {
  for (const event of ["input", "context"]) {
    const { model, options } = await redacting(t, { GUARDED: event, FAILURES: ALWAYS });
    const { status, out, err } = await printed(t, CONFIG, ["my SECRET"], options);
    assert.deepEqual([status, out, model.requests], [1, "", []]);
    assert.match(
      err,
      /\[carrel\] (the prompt was not sent|nothing was sent to the model): .*there are no rules/,
    );
  }
});

test("in the terminal the question is drawn, and a refused prompt can be sent again as it is", async (t) => {
  const { model, options } = await redacting(t, { GUARDED: "input,context", FAILURES: "1" });
  const pi = terminal(t, CONFIG, options);
  await pi.shows(/\[redactor\] ready/);
  pi.type("my SECRET");
  await pi.shows(/my SECRET/);
  pi.type("\r");
  await pi.shows(/\[carrel\] `redactor` could not decide on input.*Try again.*Stop/s);
  pi.type("\u001b");
  await pi.shows(/the prompt was not sent/);
  assert.deepEqual(model.requests, []);
  pi.type("\r");
  await pi.shows(/done/);
  assert.deepEqual(model.heard(), ["my HIDDEN"]);
});

test("a guard that throws cancels a compaction, a fork, a new session and a shell command", async (t) => {
  const GUARDED = "session_before_compact,session_before_fork,session_before_switch,user_bash";
  const settings = JSON.stringify({ cacheWarming: "off", compaction: { keepRecentTokens: 1 } });
  const env = { GUARDED, FAILURES: ALWAYS, PI_CODING_AGENT_DIR: folder({ "settings.json": settings }) };
  const cwd = folder();
  const running = rpc(t, CONFIG, ["--session-dir", folder()], { env, cwd });
  await running.prompt("one");
  await running.prompt("two");
  const dismissed = async (...request) =>
    (await Promise.all([running.request(...request), running.choose()]))[0];
  await assert.rejects(dismissed("compact"), /cancelled/);
  await running.ui("notify", /the compaction was cancelled: .*there are no rules/);
  assert.equal((await dismissed("clone")).cancelled, true);
  assert.equal((await dismissed("new_session")).cancelled, true);
  assert.match((await dismissed("bash", { command: "touch ran" })).output, /^Blocked: .*there are no rules/);
  assert.deepEqual(readdirSync(cwd), []);
});

test("a prompt while Pi leaves a session is refused whole, and handed back", async (t) => {
  const sessions = folder();
  const { model, open } = await redacting(
    t,
    { GUARDED: "input", LINGER: "1" },
    { args: ["--session-dir", sessions] },
  );
  const running = open();
  await running.prompt("first");
  const { sessionFile } = await running.request("get_state");
  for (const move of [["clone"], ["new_session"], ["switch_session", { sessionPath: sessionFile }]]) {
    const moving = running.request(...move);
    const dialog = await running.ui("confirm");
    assert.equal((await running.command("my SECRET")).disposition, "handled");
    assert.equal((await running.ui("set_editor_text")).text, "my SECRET");
    running.answer(dialog, { confirmed: true });
    await moving;
    await running.ui("notify", /the prompt was not sent: Pi is leaving this session/);
    const target = (await running.request("get_state")).sessionFile;
    await until(() => running.printed.err.includes(`leaving ${dialog.message} for ${target}\n`));
  }
  await running.prompt("last SECRET");
  assert.deepEqual(model.heard(), ["first", "last HIDDEN"]);
  assert.doesNotMatch(stored(sessions), /SECRET/);
});

test("without Carrel nothing is sent, until it is there or the user goes on without it", async (t) => {
  const CARREL_BIN = join(folder(), "carrel");
  const { model, options, open } = await redacting(t, { GUARDED: "input", CARREL_BIN });
  const { status, err } = await printed(t, CONFIG, ["my SECRET"], options);
  assert.deepEqual([status, model.requests], [1, []]);
  assert.match(err, /the prompt was not sent: .*there is no such program; put `carrel` on the PATH/);

  const [waiving, retrying] = [open(), open()];
  await Promise.all([waiving.prompt("one SECRET"), waiving.choose(/^Go on without any/)]);
  await waiving.prompt("two SECRET");
  assert.equal(waiving.questions(), 1);

  const [refused] = await Promise.all([retrying.command("three SECRET"), retrying.choose(/^Try again/)]);
  assert.equal(refused.disposition, "handled");
  symlinkSync(process.env.CARREL_BIN, CARREL_BIN);
  await Promise.all([retrying.prompt("four SECRET"), retrying.choose(/^Try again/)]);
  assert.deepEqual(model.heard(), ["one SECRET", "two SECRET", "four HIDDEN"]);
});

test("a required extension that does not load holds every prompt, and the others run", async (t) => {
  const source = join(folder(), "gate.wasm");
  const config = configure({ gate: { source, allow: ["tools.gate"], required: true }, redactor: REDACTOR });
  const open = () => rpc(t, config, undefined, { env: { GUARDED: "input" } });
  const [waiving, retrying] = [open(), open()];
  await waiving.ui("notify", /extension `gate` is required.*gate.wasm does not exist/);
  const [answer] = await Promise.all([waiving.prompt("my SECRET"), waiving.choose(/^Go on without `gate`/)]);
  assert.equal(answer, "heard: my HIDDEN");
  await waiving.request("new_session");
  assert.deepEqual([await waiving.prompt("hello"), waiving.questions()], ["heard: hello", 1]);

  const [refused] = await Promise.all([retrying.command("hello"), retrying.choose(/^Try again/)]);
  assert.equal(refused.disposition, "handled");
  copyFileSync(GATE, source);
  await retrying.command("/variable GUARDED");
  const turn = retrying.prompt(bash("echo sudo ls"));
  await retrying.choose(/^Try again/);
  // It is loaded now, and lacks `ui`.
  assert.match(await retrying.choose(), /needs `ui`. Allow this/);
  assert.match(await retrying.choose(), /`gate` could not decide/);
  assert.match(await turn, /^error: Blocked/);
});

test("after the server has died, a gate that had been subscribed late holds until the user agrees", async (t) => {
  const running = rpc(t, CONFIG);
  await running.command("/lock");
  assert.equal(await running.prompt(bash("echo ran")), "error: locked");
  const [{ pid }] = running.servers();
  await kill(pid);

  const [answer, question] = await Promise.all([running.prompt(bash("echo ran")), running.choose()]);
  assert.match(question, /`redactor` was restarted, and has lost its handler of tool_call/);
  assert.match(answer, /^error: Blocked: `redactor` was restarted/);
  const [agreed] = await Promise.all([running.prompt(bash("echo ran")), running.choose(/state reset/)]);
  assert.equal(agreed, "result: ran");
});

test("a dead server holds up nothing that no extension guards", async (t) => {
  const CARREL_BIN = join(folder(), "carrel");
  symlinkSync(process.env.CARREL_BIN, CARREL_BIN);
  const running = rpc(t, CONFIG, undefined, { env: { CARREL_BIN, GUARDED: "tool_result" } });
  await running.prompt("hello");
  const [{ pid }] = running.servers();
  rmSync(CARREL_BIN);
  await kill(pid);
  assert.deepEqual([await running.prompt("hello"), running.questions()], ["heard: hello", 0]);
  const [answer] = await Promise.all([running.prompt(bash("echo SECRET")), running.choose()]);
  assert.match(answer, /^error: The result was withheld: .*there is no such program/);
});

test("Pi quits though its server is stuck, in a run or not, and leaves no process", async (t) => {
  const quit = async (isInRun) => {
    const running = rpc(t, CONFIG, undefined, { env: { GUARDED: "context,message_end" } });
    await running.prompt("hello");
    const [{ pid }] = running.servers();
    await stall(pid);
    if (isInRun) await running.command("hello");
    running.child.stdin.end();
    assert.equal(await running.status, 0);
    await until(() => !isRunning(pid));
  };
  await Promise.all([quit(false), quit(true)]);
});

test("with nothing to run, the bridge says so and holds nothing up", async (t) => {
  const config = configure({});
  const { out, err } = await printed(t, config, ["hello"]);
  assert.equal(out, "heard: hello\n");
  assert.ok(err.includes("[carrel] there are no extensions to run") && err.includes(config), err);
});
