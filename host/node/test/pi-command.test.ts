// The bridge in Pi's own command.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pi, printed, rpc } from "./support/pi-command.ts";
import {
  configure,
  folder,
  isRunning,
  rustGate,
  SUBJECT,
  SUBJECT_GRANTS,
  UNASKED,
  until,
} from "./support/setup.ts";

const EXTENSIONS = {
  gate: { source: rustGate(), allow: ["tools.gate", "ui"], ...UNASKED },
  subject: { source: SUBJECT, allow: SUBJECT_GRANTS, ...UNASKED },
};
const CONFIG = configure(EXTENSIONS);
const bash = (command) => `call bash ${JSON.stringify({ command })}`;
const [RISKY, SECRET, GREET] = [bash("echo sudo ls"), bash("echo secret"), 'call greet {"name": "Ada"}'];

/** Ends Pi's input, and checks that it then leaves, with its server. */
async function finish({ child, status, servers }) {
  const running = await until(() => servers().length > 0 && servers());
  child.stdin.end();
  assert.equal(await status, 0);
  assert.equal(running.length, 1);
  await until(() => !isRunning(running[0].pid));
}

test("print mode: each gate blocks, a sandboxed tool runs, and no process is left", async (t) => {
  const cases = [
    [RISKY, "error: `sudo` needs the user's approval\n"],
    [SECRET, "error: locked in print mode\n"],
    [GREET, "result: Hello, Ada\n"],
  ];
  for (const [prompt, answer] of cases) {
    const running = pi(t, CONFIG, ["--no-session", "--step", "first", "-p", prompt]);
    await finish(running);
    assert.equal(running.printed.out, answer);
    assert.match(
      running.printed.err,
      /\[subject\] start startup step=first idle=true\n.*\[subject\] shutdown quit/s,
    );
  }
});

test("JSON mode: each gate blocks, a sandboxed tool runs, and no process is left", async (t) => {
  const running = pi(t, CONFIG, ["--no-session", "--mode", "json", RISKY, SECRET, GREET]);
  await finish(running);
  const results = running.lines().filter(({ type }) => type === "tool_execution_end");
  assert.deepEqual(
    results.map(({ isError, result }) => [isError, result.content[0].text]),
    [
      [true, "`sudo` needs the user's approval"],
      [true, "locked in json mode"],
      [false, "Hello, Ada"],
    ],
  );
});

test("RPC mode: each gate blocks, a sandboxed tool runs, dialogs are answered, and no process is left", async (t) => {
  const running = rpc(t, CONFIG);
  for (const [confirmed, answer] of [
    [false, "error: `sudo` needs the user's approval"],
    [true, "result: sudo ls"],
  ]) {
    const turn = running.prompt(RISKY);
    const dialog = await running.ui("confirm");
    assert.deepEqual([dialog.title, dialog.message], ["[gate] Run this command?", "echo sudo ls"]);
    running.answer(dialog, { confirmed });
    assert.equal(await turn, answer);
  }
  assert.equal(await running.prompt(SECRET), "error: locked in rpc mode");
  assert.equal(await running.prompt(GREET), "result: Hello, Ada");

  const asking = running.command("/ask");
  running.answer(await running.ui("select"), { value: "blue" });
  await asking;
  assert.equal((await running.ui("setStatus")).statusText, "[subject] blue");
  assert.equal((await running.ui("notify")).message, "[subject] chose blue");
  assert.deepEqual((await running.next(({ type }) => type === "entry_appended")).entry.data, {
    colour: "blue",
  });

  // An abort withdraws a gate's dialog, and the call does not run.
  await running.command(RISKY);
  await running.ui("confirm");
  await running.request("abort");
  const ends = running.lines().filter(({ type }) => type === "tool_execution_end");
  assert.equal(ends.at(-1).isError, true);
  await finish(running);
});

test("killing the server in mid-turn blocks that call, and its guards allow nothing until the user agrees", async (t) => {
  const running = rpc(t, CONFIG);
  const turn = running.prompt(bash("echo hang"));
  await until(() => running.printed.err.includes("the gate is waiting"));
  process.kill(running.servers()[0].pid, "SIGKILL");
  assert.equal(await running.choose(), "[carrel] `carrel serve` was killed by SIGKILL");
  await turn;
  const { result } = await running.next(({ type }) => type === "tool_execution_end");
  assert.equal(result.content[0].text, "Blocked: `carrel serve` was killed by SIGKILL");
  await running.ui("notify", /`subject` was restarted, and its state was reset/);
  assert.equal(running.questions(), 1);

  const next = running.prompt(bash("echo fine"));
  for (const name of ["subject", "gate"])
    assert.match(await running.choose(/state reset/), new RegExp(`\`${name}\` .* was restarted`));
  assert.equal(await next, "result: fine");
  assert.equal(await running.prompt(SECRET), "error: locked in rpc mode");
  assert.match(running.printed.err, /start restart/);
  await finish(running);
});

test("reload, new, fork and switch are epochs of one session, which /carrel describes", async (t) => {
  const running = rpc(t, CONFIG, ["--session-dir", folder()]);
  await running.prompt("one");
  const { sessionFile } = await running.request("get_state");
  await running.command("/again");
  await running.request("clone");
  await running.request("new_session");
  await running.request("switch_session", { sessionPath: sessionFile });
  const moves = [...running.printed.err.matchAll(/\] (start|shutdown) (\w+)/g)].map(
    ([, what, why]) => `${what} ${why}`,
  );
  const reasons = ["reload", "fork", "new", "resume"];
  assert.deepEqual(moves, [
    "start startup",
    ...reasons.flatMap((why) => [`shutdown ${why}`, `start ${why}`]),
  ]);

  await running.command("/peek /etc/hosts");
  await running.ui("notify", /`subject` was denied/);
  await running.command("/throw");
  await running.next(({ type, error }) => type === "extension_error" && error.endsWith("it broke"));
  await running.command("/carrel");
  const { message } = await running.ui("notify", /epoch 5/);
  assert.match(message, /gate \(required\)\n.*\n {2}grants +tools.gate, ui\n {2}memory +\d+\.\d MiB/);
  assert.match(message, /risk +agent.send, context.edit, tools.control can lead outside the sandbox/);
  assert.match(message, /denials +1\n.*fs\.read=.*\n {2}errors +2\n.*\n +command throw: .*it broke/);
  await finish(running);
});

test("a reload takes up a changed configuration, and goes on with the last good one", async (t) => {
  const config = configure({ gate: EXTENSIONS.gate, subject: EXTENSIONS.subject });
  const running = rpc(t, config);
  await running.command("/allow");
  configure(
    { ...EXTENSIONS, gate: { ...EXTENSIONS.gate, source: join(folder({ "gate.wasm": "?" }), "gate.wasm") } },
    config,
  );
  await running.command("/again");
  await running.ui(
    "notify",
    /the reload failed, so the last good build goes on: extension `gate` is required/,
  );
  assert.equal(await running.prompt(SECRET), "error: locked in rpc mode");

  // It loads, and fails to activate.
  configure({ ...EXTENSIONS, gate: { ...EXTENSIONS.gate, source: SUBJECT } }, config);
  await running.command("/again");
  await running.ui("notify", /last good build goes on: extension `gate` failed in activate/);

  configure({ subject: EXTENSIONS.subject }, config);
  await running.command("/again");
  assert.equal(await running.prompt(RISKY), "result: sudo ls");
  await finish(running);
});

test("a required extension that fails to start is tried again by each event that it may guard", async (t) => {
  const broken = { ...EXTENSIONS.gate, allow: ["ui"], required: true };
  const running = rpc(t, configure({ gate: broken, subject: EXTENSIONS.subject }));
  await running.next(({ type, error }) => type === "extension_error" && error.startsWith("[gate]"));
  const [blocked, question] = await Promise.all([running.prompt(GREET), running.choose()]);
  assert.match(question, /`gate` could not decide/);
  assert.match(blocked, /^error: Blocked: .*`gate`/);
  const [answer] = await Promise.all([running.prompt(GREET), running.choose(/without `gate`/)]);
  assert.equal(answer, "result: Hello, Ada");
  assert.equal(await running.prompt(SECRET), "error: locked in rpc mode");
  await finish(running);
});

test("--help lists the extensions' flags, starts no session, and exits", async (t) => {
  const { status, out, err } = await printed(t, CONFIG, ["--help"]);
  assert.equal(status, 0);
  assert.match(out + err, /--step.*Names the session/);
  assert.doesNotMatch(err, /start startup/);
});

test("the absent files that an extension looks for get no warning, and /carrel shows them", async (t) => {
  const running = rpc(t, CONFIG);
  for (const path of ["/no/first", "/no/second", "/etc/hosts"]) await running.command(`/peek ${path}`);
  await running.ui("notify", /fs\.read=\/etc\/hosts/);
  const warnings = running.printed.out.split("\n").filter((line) => line.includes("was denied"));
  assert.doesNotMatch(warnings.join(), /\/no\//);
  await running.command("/carrel");
  const { message } = await running.ui("notify", /epoch 1/);
  assert.match(message, /denials +3\n.*\n.*\/no\/second/);
  await finish(running);
});

test("as it loads, an extension finds its own flags among the arguments, and nothing else", async (t) => {
  const { err } = await printed(t, CONFIG, ["--step", "announced", "--thinking", "off", "Hello."]);
  assert.match(err, /\[subject\] arguments: --step announced\n/);
});
