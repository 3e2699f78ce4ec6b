// `carrel serve`, spoken to directly.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "./support/lines.ts";
import {
  CHECKOUT,
  folder,
  isRunning,
  processes,
  rustGate,
  SUBJECT,
  SUBJECT_GRANTS,
  until,
} from "./support/setup.ts";

const GATE = rustGate();
const call = (toolName, input) => ({ toolCallId: "call", toolName, input });

function serve(t, args = ["--no-config"]) {
  const server = start(t, process.env.CARREL_BIN, ["serve", ...args]);
  let lastId = 0;
  const ask = (method, params) => {
    const id = ++lastId;
    server.send({ jsonrpc: "2.0", id, method, params });
    return id;
  };
  const response = (id) => server.next((line) => line.id === id && !line.method);
  const request = async (method, params) => {
    const { result, error } = await response(ask(method, params));
    return error ? { error: [error.code, error.data.kind, error.message] } : result;
  };
  return { ...server, ask, response, request };
}

/** A server with the session `s`, whose turn `t` has begun. */
async function inTurn(t, extension, options = {}) {
  const server = serve(t);
  await server.request("initialize", { protocol: 1 });
  const { id } = await server.request("extension/load", extension);
  await server.request("session/open", { session: "s", extensions: [id], ...options });
  assert.equal(await server.request("turn/begin", { session: "s", turn: "t" }), null);
  return { ...server, extension: id, turn: { session: "s", turn: "t" } };
}

const ASKING_GATE = [
  { source: GATE, allow: ["tools.gate", "ui"] },
  { answers: ["ask"], info: { hasUI: true } },
];
const THE_SUBJECT = { source: SUBJECT, allow: SUBJECT_GRANTS };

test("the handshake comes first, and names both versions when they differ", async (t) => {
  const { request } = serve(t);
  assert.deepEqual((await request("host/statistics")).error, [
    -32000,
    "notInitialized",
    "send `initialize` first",
  ]);
  assert.match(
    (await request("initialize", { protocol: 2 })).error[2],
    /speaks protocol 2 and this Carrel speaks 1; upgrade Carrel/,
  );
  for (const [fields, message] of [
    [{ guardedby: "ui" }, /`events\[0\]\.guardedby`.*`guardedBy`/],
    [{ result: { ok: {} } }, /`events\[0\]\.result\.ok\.needs` is missing/],
    [{ needs: "everything" }, /`events\[0\]\.needs`.*everything/],
    [{ name: "tool_call" }, /`tool_call` must be new/],
  ]) {
    const events = [{ name: "deploy", needs: "ui", ...fields }];
    assert.match((await request("initialize", { protocol: 1, events })).error[2], message);
  }
  assert.equal((await request("initialize", { protocol: 1 })).protocol, 1);

  const broken = serve(t, ["--config", join(folder({ "carrel.toml": "[extensions" }), "carrel.toml")]);
  assert.match((await broken.request("initialize", { protocol: 1 })).error.join(), /config,.*carrel\.toml/s);
});

test("a malformed, oversized or unknown message gets an error, and the server carries on", async (t) => {
  const { child, next, request } = serve(t);
  const { maxMessageSize } = await request("initialize", { protocol: 1 });
  const rpc = (fields) => JSON.stringify({ jsonrpc: "2.0", id: "x", ...fields });
  const cases = [
    ["{", null, -32700, /not JSON/],
    [Buffer.from([0x22, 0xff, 0x22]), null, -32700, /not JSON/],
    ["[".repeat(100_000), null, -32700, /not JSON/],
    [`[${rpc({ method: "host/statistics" })}]`, null, -32600, /batches are not supported/],
    [Buffer.alloc(maxMessageSize + 1, " "), null, -32600, /at most 67108864 bytes/],
    ['{"id": 7, "method": "host/statistics"}', 7, -32600, /jsonrpc/],
    [rpc({ id: {}, method: "host/statistics" }), null, -32600, /string or a number/],
    [rpc({}), "x", -32600, /needs a string `method`/],
    [rpc({ result: 1 }), null, -32600, /the server's request/],
    [rpc({ method: "session/fly" }), "x", -32601, /no method `session\/fly`/],
    [rpc({ method: "session/open", params: [] }), "x", -32602, /must be an object/],
    [rpc({ method: "session/open" }), "x", -32602, /`session` is missing/],
    [
      rpc({ method: "session/open", params: { session: "s", info: { hasUI: 1 } } }),
      "x",
      -32602,
      /`info.hasUI`/,
    ],
    [
      rpc({ method: "session/open", params: { session: "s", answers: ["asks"] } }),
      "x",
      -32602,
      /`asks`.*ask/,
    ],
    [
      rpc({ method: "extension/load", params: { source: GATE, denny: ["ui"] } }),
      "x",
      -32602,
      /`denny`.*deny/,
    ],
    [
      rpc({ method: "extension/load", params: { source: GATE, allow: ["everything"] } }),
      "x",
      -32602,
      /everything/,
    ],
    [rpc({ method: "extension/load", params: { source: "absent.wasm" } }), "x", -32000, /does not exist/],
    [rpc({ method: "session/emit", params: { session: "s" } }), "x", -32000, /no session `s`/],
  ];
  for (const [line, id, code, message] of cases) {
    child.stdin.write(line);
    child.stdin.write("\n");
    const response = await next();
    assert.deepEqual([response.id, response.error.code], [id, code], response.error.message);
    assert.match(response.error.message, message);
  }
  child.stdin.write(`\r\n\n\ufeff${rpc({ method: "host/statistics" })}\r\n`);
  assert.equal((await next()).result.sessions, 0);
});

test("a file can be its input and output", () => {
  const lines =
    '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocol":1}}\n{"jsonrpc":"2.0","id":2,"method":"host/statistics"}';
  const cwd = folder({ input: lines });
  execFileSync("sh", ["-c", '"$CARREL_BIN" serve --no-config <input >output'], { cwd });
  const ids = readFileSync(join(cwd, "output"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).id);
  assert.deepEqual(ids, [1, 2]);
});

test("a session that waits for its agent holds up no other, and cancelling withdraws its dialog", async (t) => {
  const { ask, next, request, response, send, turn, extension } = await inTurn(t, ...ASKING_GATE);
  const waiting = ask("turn/gate", { ...turn, call: call("bash", { command: "sudo ls" }) });
  const dialog = await next(({ method }) => method === "agent/ask");

  await request("session/open", { session: "other", extensions: [extension] });
  const outcome = await request("session/emit", {
    session: "other",
    event: "tool_call",
    payload: call("bash", { command: "sudo ls" }),
  });
  assert.equal(outcome.result.block, true);
  assert.equal((await request("session/statistics", { session: "s" })).requests, 1);

  send({ jsonrpc: "2.0", method: "$/cancelRequest", params: { id: waiting } });
  assert.equal((await response(waiting)).error.code, -32800);
  assert.equal((await next(({ method }) => method === "$/cancelRequest")).params.id, dialog.id);
  // The answer comes too late, and is ignored.
  send({ jsonrpc: "2.0", id: dialog.id, result: true });
  assert.deepEqual(await request("turn/gate", { ...turn, call: call("bash", { command: "ls" }) }), {
    block: false,
  });
});

test("a session with too many requests under way is refused more, and can still end its turn", async (t) => {
  const { ask, request, response, turn } = await inTurn(t, ...ASKING_GATE);
  const waiting = Array.from({ length: 1024 }, () => ask("session/settled", { session: "s" }));
  assert.equal((await request("session/registrations", { session: "s" })).error[1], "busy");
  assert.equal(await request("turn/end", turn), null);
  assert.equal((await response(waiting.at(-1))).result, null);
});

test("what a guest prints is a report, and a flood of it is dropped while the client does not read", async (t) => {
  const cwd = folder();
  const writer = { ...THE_SUBJECT, allow: [...SUBJECT_GRANTS, "fs.write=."] };
  const { ask, child, lines, next, request, response, turn } = await inTurn(t, writer, { cwd });
  /** Waits, without reading, until the server and the guest have got this far. */
  const reach = (file) => {
    ask("turn/runTool", { ...turn, call: call("touch", { file }) });
    return until(() => existsSync(join(cwd, file)));
  };
  await request("turn/runTool", { ...turn, call: call("misbehave", { how: "print" }) });
  await next(({ params }) => params?.report?.text === '{"jsonrpc":"2.0","method":"forged"}');
  assert.ok(lines().every(({ method }) => method !== "forged"));

  child.stdout.pause();
  const flood = ask("turn/runTool", { ...turn, call: call("misbehave", { how: "flood" }) });
  await reach("flooded");
  const whileBehind = ask("session/statistics", { session: "s" });
  await reach("counted");
  child.stdout.resume();
  const { queuedBytes, droppedMessages } = (await response(whileBehind)).result;
  assert.ok(
    queuedBytes < 1.1 * 2 ** 20 && droppedMessages > 0,
    `${queuedBytes} queued, ${droppedMessages} dropped`,
  );
  assert.equal((await response(flood)).result.isError, false);
});

for (const [how, leave] of [
  ["closes its input", (child) => child.stdin.end()],
  ["sends SIGTERM", (child) => child.kill("SIGTERM")],
]) {
  test(`when the client ${how}, sessions shut down, and the server exits with its children`, async (t) => {
    const { ask, child, next, response, status, turn } = await inTurn(t, {
      ...THE_SUBJECT,
      allow: [...SUBJECT_GRANTS, "exec=sleep"],
    });
    const running = ask("turn/runTool", { ...turn, call: call("misbehave", { how: "linger" }) });
    const program = await until(() => {
      const all = processes();
      // On Linux a keeper stands between the server and its program.
      const family = [child.pid, ...all.filter(({ parent }) => parent === child.pid).map(({ pid }) => pid)];
      return all.find(({ parent, command }) => family.includes(parent) && command.includes("sleep 600"));
    });
    leave(child);
    assert.equal(await status, 0);
    assert.ok(await response(running));
    await next(({ params }) => params?.report?.text?.startsWith("shutdown quit"));
    await until(() => !isRunning(program.pid));
  });
}

test("the Python example gates commands and answers a dialog", () => {
  const example = join(CHECKOUT, "examples/embedding/python/embed.py");
  const printed = execFileSync("python3", [example, GATE, "ls", "sudo ls", "rm -r build"], {
    input: "y\nn\n",
    encoding: "utf8",
  });
  assert.deepEqual(printed.trim().split("\n"), [
    "allowed: ls",
    "[permission_gate] Run this command? sudo ls [y/n] allowed: sudo ls",
    "[permission_gate] Run this command? rm -r build [y/n] blocked: `rm -r` needs the user's approval",
  ]);
});

test("docs/protocol.md describes every method", () => {
  const read = (path) => readFileSync(join(CHECKOUT, path), "utf8");
  const { methods } = JSON.parse(read("docs/protocol.schema.json"));
  const named = methods.filter(({ declared }) => !declared).map(({ name }) => name);
  const answered = methods.filter(({ declared }) => declared).map(({ name }) => name);
  assert.ok(named.length > 30 && answered.length > 20);
  assert.deepEqual(
    [...named, ...answered].filter((name) => !read("docs/protocol.md").includes(`\`${name}\``)),
    [],
  );
});
