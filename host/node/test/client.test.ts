// The Node client, against the real server.

import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Host } from "../src/index.ts";
import {
  configure,
  folder,
  isRunning,
  REDACTOR,
  rustGate,
  SUBJECT,
  SUBJECT_GRANTS,
  stall,
  until,
} from "./support/setup.ts";

const GATE = rustGate();
const call = (toolName, input) => ({ toolCallId: "call", toolName, input });
const bash = (command) => call("bash", { command });

async function open(t, { agent, ...options } = {}) {
  const host = new Host({ config: false });
  t.after(() => host.close());
  const [lines, reports] = [[], []];
  const report = ({ report }) => (report.type === "log" ? lines.push(report.text) : reports.push(report));
  const extensions = [await host.load(SUBJECT, { allow: SUBJECT_GRANTS })];
  const session = await host.open({ extensions, agent: { report, ...agent }, ...options });
  return { host, session, lines, reports };
}

test("a turn gates, rewrites and runs calls, and the session counts them", async (t) => {
  const runTool = ({ call }) => ({ content: [{ type: "text", text: `ran ${call.input.command}` }] });
  const { session, lines } = await open(t, { flags: { step: "one" }, agent: { runTool } });
  assert.deepEqual(lines, ["start startup step=one idle=true"]);
  const turn = await session.turn();
  assert.deepEqual(await turn.gate(bash("echo secret")), { block: true, reason: "locked in print mode" });
  assert.deepEqual(await turn.gate(bash("echo before")), { block: false, input: { command: "echo after" } });
  assert.equal((await turn.callTool(bash("echo before"))).result.content[0].text, "ran echo after");
  assert.equal(
    (await turn.callTool(call("greet", { who: "half \ud83d" }))).result.content[0].text,
    "Hello, half \ud83d",
  );
  assert.match((await turn.gate(bash("x".repeat(2 ** 26)))).reason, /at most 67108864 bytes/);
  turn.end();
  assert.equal((await turn.gate(bash("ls"))).block, true);

  const { idle, extensions } = await session.statistics();
  assert.deepEqual([idle, extensions[0].extension, extensions[0].blocks], [true, "subject", 1]);
  assert.ok(extensions[0].memory > 0);
});

test("a reload waits for the turn, or is refused, or aborts it", async (t) => {
  const { session } = await open(t);
  const turn = await session.turn();
  await assert.rejects(session.replace({ type: "reload" }, { whenBusy: "refuse" }), { kind: "busy" });
  const reloading = session.reload();
  assert.deepEqual([await turn.gate(bash("ls")), session.epoch], [{ block: false }, 1]);
  turn.end();
  await reloading;

  const next = await session.turn();
  next.signal.addEventListener("abort", () => next.end());
  assert.equal(await session.replace({ type: "new" }, { whenBusy: "abort" }), "done");
  assert.deepEqual([next.signal.aborted, session.epoch], [true, 3]);
});

test("a turn that is cancelled while it waits gives up its place", async (t) => {
  const { session } = await open(t);
  const [first, cancel] = [await session.turn(), new AbortController()];
  const waiting = session.turn({ signal: cancel.signal });
  first.end();
  cancel.abort();
  await assert.rejects(waiting, { kind: "cancelled" });
  await session.settled();
});

test("the agent answers dialogs, hears names and late tools, and takes the turns that extensions ask for", async (t) => {
  const heard = [];
  const agent = {
    ask: ({ dialog }) => dialog.options[1],
    show: ({ extension, notice }) => heard.push(`${extension} ${notice.type} ${notice.text}`),
    sendMessage({ message, turn }) {
      void turn.begin().then((begun) => {
        heard.push(`turn for ${message.content}`);
        begun.end();
      });
    },
  };
  const { session } = await open(t, { agent, info: { hasUI: true } });
  await session.runCommand("ask");
  await session.runCommand("say", "hello");
  assert.deepEqual(heard, ["subject status blue", "subject notify chose blue", "turn for hello"]);

  await session.runCommand("name", " mine ");
  assert.equal(session.name, "mine");
  await session.runCommand("late");
  assert.equal(session.registrations.tools.at(-1).name, "late");
  await assert.rejects(session.runCommand("throw"), ({ failure }) => failure.event === "command throw");
  await session.dispose();
  await assert.rejects(session.runCommand("ask"), { kind: "disposed" });
});

test("when the server dies, calls fail, gates block, and the next use reopens each session", async (t) => {
  const { host, session, lines, reports } = await open(t, { flags: { step: "one" } });
  const sibling = await host.open({ extensions: session.extensions });
  await session.runCommand("name", "mine");
  const turn = await session.turn();
  const [gating, settling, aborted] = [
    turn.gate(bash("echo hang")),
    session.settled(),
    once(turn.signal, "abort"),
  ];
  await until(() => lines.includes("the gate is waiting"));
  const { pid } = host;
  process.kill(pid, "SIGKILL");

  await assert.rejects(settling, { kind: "exited" });
  assert.deepEqual(await gating, { block: true, reason: "Blocked: `carrel serve` was killed by SIGKILL" });
  await aborted;
  assert.equal((await turn.gate(bash("ls"))).block, true);
  assert.match((await turn.filterResult(bash("ls"), { content: [] })).content[0].text, /withheld/);

  for (const next of await Promise.all([session.turn(), sibling.turn()])) {
    assert.match((await next.gate(bash("ls"))).reason, /restarted and has lost its state/);
    next.end();
  }
  assert.notEqual(host.pid, pid);
  assert.deepEqual([lines.at(-1), session.name], ["start restart step=one idle=true", "mine"]);
  assert.deepEqual(reports[0], { type: "restarted", extension: "subject" });
  assert.equal((await host.statistics()).instances, 2);
  await session.reload();
  assert.equal((await (await session.turn()).gate(bash("ls"))).block, false);
});

test("a stuck server is killed, and what waited for it is stopped", async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const { host, session } = await open(t);
  const turn = await session.turn();
  const { pid } = host;
  await stall(pid);
  const gating = turn.gate(bash("ls"));
  t.mock.timers.tick(12_000);
  assert.match((await gating).reason, /did not answer for 10 seconds, and was killed/);
  await until(() => !isRunning(pid));
});

test("a session that names no extensions gets those of the configuration", async (t) => {
  const gate = { source: GATE, allow: ["tools.gate", "ui"] };
  const host = new Host({ config: configure({ gate, absent: { source: "absent.wasm", required: false } }) });
  t.after(() => host.close());
  const reports = [];
  const session = await host.open({ agent: { report: ({ report }) => reports.push(report) } });
  assert.deepEqual(
    session.extensions.map(({ name }) => name),
    ["gate"],
  );
  assert.deepEqual(
    reports.map(({ type, extension }) => [type, extension]),
    [["leftOut", "absent"]],
  );
  assert.equal((await (await session.turn()).gate(bash("sudo ls"))).block, true);
  assert.deepEqual((await host.open({ extensions: [] })).registrations.extensions, []);
});

test("a guard that cannot decide stops its event, unless the agent recovers", async (t) => {
  const host = new Host({ config: configure({ redactor: REDACTOR }) });
  t.after(() => host.close());
  const answers = [null, "retry"];
  const session = await host.open({
    variables: { GUARDED: "input", FAILURES: "2" },
    info: { hasUI: true },
    agent: { recover: () => answers.shift() },
  });
  const guards = session.registrations.events.filter(({ guard }) => guard);
  assert.deepEqual(
    guards.map(({ event }) => event),
    ["input"],
  );
  const { result, stopped } = await session.emit("input", { text: "SECRET" });
  assert.deepEqual(result, { action: "handled" });
  assert.match(stopped, /there are no rules/);
  const again = await session.emit("input", { text: "SECRET" });
  assert.deepEqual([again.result.text, again.stopped], ["HIDDEN", undefined]);
});

test("a declared event is checked and guarded like Pi's, also in the server after a restart", async (t) => {
  const deploy = {
    name: "before_deploy",
    needs: "session.read",
    payload: { target: { type: "string", required: true } },
    result: { target: { type: "string", needs: "context.edit" } },
    combine: "chain",
    guardedBy: "context.edit",
  };
  const host = new Host({ config: configure({ redactor: REDACTOR }), events: [deploy] });
  t.after(() => host.close());
  const session = await host.open({ variables: { GUARDED: "before_deploy", FAILURES: "1" } });
  const emit = (target) => session.emit("before_deploy", { target });
  await assert.rejects(emit(7), { kind: "invalid", message: /`target`/ });
  const { result, stopped } = await emit("SECRET");
  assert.match(stopped, /there are no rules/);
  assert.deepEqual(result, { cancel: true, reason: stopped });
  assert.deepEqual((await emit("SECRET")).result, { target: "HIDDEN" });

  process.kill(host.pid, "SIGKILL");
  await until(() => !host.pid);
  assert.equal((await emit("SECRET")).result.cancel, true);
});

test("a session whose gate no longer loads stays shut after a restart, until it does", async (t) => {
  const host = new Host({ config: false });
  t.after(() => host.close());
  const source = join(folder(), "gate.wasm");
  copyFileSync(GATE, source);
  const session = await host.open({ extensions: [await host.load(source, { allow: ["tools.gate"] })] });
  writeFileSync(source, "broken");
  process.kill(host.pid, "SIGKILL");
  await until(() => !host.pid);
  await assert.rejects(session.turn(), { kind: "load" });
  copyFileSync(GATE, source);
  await session.turn();

  const { pid } = host;
  await host.close();
  assert.equal(isRunning(pid), false);
  await assert.rejects(session.turn(), { kind: "disposed" });
});

test("a program that is not Carrel is named as the cause", async () => {
  await assert.rejects(new Host({ binary: "echo" }).info(), /printed "serve", so it is not `carrel serve`/);
  await assert.rejects(new Host({ binary: "false" }).info(), /exited with status 1/);
});
