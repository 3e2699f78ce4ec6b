// Large sessions: what crosses the pipe, and that an extension cannot tell a lazy value from a plain one.

import assert from "node:assert/strict";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Host } from "../src/index.ts";
import { playWith, randomFrom, randomValue } from "./fixtures/random-edits.ts";
import { rpc } from "./support/pi-command.ts";
import { configure, folder, PACKAGE, until } from "./support/setup.ts";

const LAZY = {
  source: join(PACKAGE, "test/fixtures/lazy.ts"),
  allow: ["session.read", "session.control", "context.edit", "provider", "ui"],
};

const plain = (value) => JSON.parse(JSON.stringify(value));
const said = (role, text, ...parts) => ({ role, content: [{ type: "text", text }, ...parts], timestamp: 1 });
const image = (length) => ({ type: "image", mimeType: "image/png", data: "A".repeat(length) });
const long = (word) => `${word} ${"and so on ".repeat(100)}`;

/** Adds entries as Pi does. */
function record(entries, fields) {
  const timestamp = "2026-01-01T00:00:00.000Z";
  entries.push({ ...fields, id: `e${entries.length}`, parentId: entries.at(-1)?.id ?? null, timestamp });
}

async function open(t, { entries = [], ...options } = {}) {
  const host = new Host({ config: false, ...options });
  t.after(() => host.close());
  const [notices, reports] = [[], []];
  const report = ({ report }) => reports.push(report.message);
  const agent = { show: ({ notice }) => notices.push(notice.text), entries: () => entries, report };
  const extensions = [await host.load(LAZY.source, { allow: LAZY.allow })];
  return { notices, reports, session: await host.open({ extensions, agent }) };
}

/** A server behind two `tee`s, and how many bytes have gone to it and come from it. */
function overheard() {
  const [binary, sent, received] = ["carrel", "sent", "received"].map((name) => join(folder(), name));
  writeFileSync(binary, `#!/bin/sh\ntee ${sent} | "${process.env.CARREL_BIN}" "$@" | tee ${received}\n`);
  chmodSync(binary, 0o755);
  return { binary, sent: () => readFileSync(sent, "utf8"), received: () => readFileSync(received, "utf8") };
}

test("under random reads and edits, a lazy value equals the plain one", async (t) => {
  const { session } = await open(t);
  // Reading it is more than the extension keeps at once.
  const filler = ["a", "b"].map((letter) => letter.repeat(5_000_000));
  const random = randomFrom(1);
  let value: unknown;
  for (let seed = 1; seed <= 120; seed++) {
    // Most rounds send the same objects again, edited in place, as an agent does.
    if (seed % 4 === 1)
      value = { role: randomValue(random, 4), text: randomValue(random, 3), 7: [randomValue(random, 3)] };
    else playWith(value, -seed + 1000);
    const copy = plain(value);
    const seen = playWith(copy, seed);
    const outcome = await session.emit(
      "before_provider_request",
      { payload: { seed, value, filler } },
      { reusePayload: seed % 3 === 0 },
    );
    assert.deepEqual(outcome.failures, [], `seed ${seed}`);
    assert.deepEqual(outcome.result.seen, seen, `seed ${seed}`);
    assert.equal(JSON.stringify(outcome.result.value), JSON.stringify(copy), `seed ${seed}`);
  }
});

test("a message crosses the pipe once, and only its changes come back", async (t) => {
  const pipe = overheard();
  const entries = [];
  const { session, notices } = await open(t, { binary: pipe.binary, entries });
  const messages = [said("user", long("SECRET"), image(1_000_000))];
  for (let step = 0; step < 50; step++)
    messages.push(said("toolResult", long(`step-${step}-`)), said("custom", "no"));
  for (const message of messages) record(entries, { type: "message", message });

  for (const prompt of ["first", "second"]) {
    messages.push(said("user", prompt));
    const { result } = await session.emit("context", { messages: structuredClone(messages) });
    const expected = [said("user", long("hidden"), image(1_000_000)), ...messages.slice(1)];
    assert.deepEqual(
      result.messages,
      expected.filter(({ role }) => role !== "custom"),
    );
    record(entries, { type: "custom", customType: "note", data: prompt });
    await session.runCommand("scan");
  }
  assert.deepEqual(notices, ["102 first true", "103 first,second true"]);
  await session.statistics();
  await until(() => pipe.received().includes("peakMemory"));
  assert.equal(pipe.sent().split("step-7-").length - 1, 1);
  assert(pipe.sent().length < 1_150_000, `${pipe.sent().length} bytes were sent`);
  assert(!/step-7-|AAAA/.test(pipe.received()));
});

test("a stream carries only what is new, also when it is cut inside an emoji", async (t) => {
  const pipe = overheard();
  const { session, notices } = await open(t, { binary: pipe.binary });
  const text = `${long("once")}${"😀 and more\n".repeat(3000)}`;
  const message = said("assistant", "");
  for (let end = 2001; end < text.length + 101; end += 101) {
    message.content[0].text = text.slice(0, end);
    const type = end < text.length ? "text_delta" : "text_end";
    await session.emit("message_update", { message, assistantMessageEvent: { type } });
  }
  assert.deepEqual(notices, [text]);
  assert(pipe.sent().length < 8 * text.length, `${pipe.sent().length} bytes were sent`);
});

test("a payload lasts while the extension holds a part of it, and no longer", async (t) => {
  const config = join(folder(), "carrel.toml");
  writeFileSync(config, '[limits]\nshared-size = "8MiB"\n');
  const { session, notices } = await open(t, { config });
  for (let round = 0; round < 40; round++) {
    const messages = [
      said("assistant", long(`round ${round}`)),
      said("assistant", `${round}`.repeat(500_000)),
    ];
    assert.deepEqual(await session.emit("context", { messages }), { result: null, failures: [] });
  }
  await session.runCommand("first");
  assert.deepEqual(JSON.parse(notices[0]), said("assistant", long("round 0")));

  // The second is within the client's count, which is in characters, and past the server's.
  for (const text of ["x".repeat(9 << 20), "€".repeat(4 << 20)]) {
    await assert.rejects(
      session.emit("context", { messages: [said("assistant", text)] }),
      /too large.*shared-size/,
    );
  }
  const { result } = await session.emit("context", { messages: [said("user", long("SECRET"))] });
  assert.deepEqual(result.messages, [said("user", long("hidden"))]);
});

test("the user is told of an edit of an entry that in Pi would have reached the model", async (t) => {
  const entries = [];
  record(entries, { type: "message", message: { ...said("toolResult", "done"), details: { items: [] } } });
  const { session, reports } = await open(t, { entries });
  await session.runCommand("edit", "state");
  await session.runCommand("edit", "copy");
  assert.deepEqual(reports, []);
  await session.runCommand("edit", "content");
  assert.match(reports.join(), /^editing the content of an entry has no effect/);
});

test("text that is longer than a message to the server passes through", async (t) => {
  const { session } = await open(t);
  const messages = [said("custom", "no"), said("assistant", `x${"😀".repeat(17_000_000)}`)];
  const { result } = await session.emit("context", { messages });
  assert(result.messages.length === 1 && result.messages[0].content[0].text === messages[1].content[0].text);
});

test("in Pi, a session with an image of 20 MiB is scanned, filtered and handed over", async (t) => {
  const entries = [];
  record(entries, { type: "message", message: said("user", long("opening"), image(28_000_000)) });
  record(entries, { type: "custom", customType: "note", data: "kept" });
  const cwd = folder();
  const header = { type: "session", version: 3, id: "large", timestamp: entries[0].timestamp, cwd };
  const file = join(cwd, "session.jsonl");
  writeFileSync(file, [header, ...entries].map((line) => `${JSON.stringify(line)}\n`).join(""));

  const pi = rpc(t, configure({ lazy: LAZY }), ["--session", file], { cwd });
  await pi.command("/scan");
  await pi.ui("notify", /\d kept true/);
  assert.equal(await pi.prompt("a SECRET"), "heard: a hidden");
  await pi.command("/hand-over");
  await pi.ui("notify", /opening and so on/);
});

test("a handler of the last shutdown reads entries that were never shared before", async (t) => {
  const entries = [];
  record(entries, { type: "message", message: said("user", long("goodbye")) });
  const { session, notices, reports } = await open(t, { entries });
  await session.runCommand("look-back", "");
  await session.dispose();
  assert.deepEqual([notices, reports], [[long("goodbye")], []]);
});
