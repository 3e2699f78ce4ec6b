// Where the sandbox must differ from Node.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ADDRESSES, FOLDER, inSandbox } from "./sides.ts";

function play(names, grants = []) {
  const { results, printed } = inSandbox("sandboxOnly", names, ["env=SERVER", ...grants]);
  return {
    values: results.map((result) => result.value ?? result),
    of: (type) => printed.filter((line) => line.type === type),
  };
}

test("a denial is EACCES, names the grant, and changes nothing", () => {
  const [messages] = play(["denied"]).values;
  const expected = {
    "fs.read=": ["read", "list", "glob", "stream", "watch"],
    "fs.write=": ["write", "utimes", "open", "mkdir"],
    "fs.": ["remove"],
    "exec=cat": ["execFileSync", "spawn", "plainCommand"],
    "exec=/bin/sh": ["shellCommand"],
    "exec=id": ["userName"],
    [`net=${ADDRESSES.open}`]: ["fetch", "request"],
  };
  assert.deepEqual(Object.values(expected).flat(), Object.keys(messages));
  for (const [grant, names] of Object.entries(expected)) {
    for (const name of names) {
      assert.match(messages[name], /^EACCES \|/);
      assert.ok(messages[name].includes(`\`${grant}`), messages[name]);
    }
  }
  assert.deepEqual(readdirSync(FOLDER), ["dangling", "link", "target"]);
  assert.equal(readFileSync(join(FOLDER, "target"), "utf8"), "content");
});

test("where Node has no way to throw, a denial reads as absence and the user is told", () => {
  const { values, of } = play(["hidden"]);
  assert.deepEqual(values, [["<undefined undefined>", ["SERVER", "TZ"], false]]);
  assert.match(
    of("denied")
      .map(({ grant }) => grant)
      .join(" "),
    /^env=GRANTED fs\.read=/,
  );
});

test("a plain command needs a grant for its program, and none for a shell", () => {
  const { values, of } = play(["plainCommand"], ["exec=cat", "fs.read=."]);
  assert.deepEqual([values, of("denied")], [[["content", "content"]], []]);
});

test("what is unsupported fails by name, whatever is granted", () => {
  const [messages] = play(
    ["unsupported"],
    ["fs.read=.", "fs.write=.", "exec", `net=${ADDRESSES.open}`],
  ).values;
  assert.ok("Worker" in messages, JSON.stringify(messages));
  for (const [name, message] of Object.entries(messages)) {
    assert.match(message, /^ERR_CARREL_UNSUPPORTED \|/);
    assert.ok(message.includes(name), message);
  }
});

test("/proc tells whether a child lives, and no grant is asked for", () => {
  const { values, of } = play(["processes"], ["exec=cat"]);
  const [[living, ended]] = values;
  const hasProc = process.platform === "linux";
  assert.deepEqual([living.exists, ended.exists, of("denied")], [hasProc, false, []]);
  assert.match(living.read, hasProc ? /^ENOTSUP .* whether a process lives$/ : /^ENOENT/);
  assert.match(ended.read, /^ENOENT/);
});

test("output goes to the log", () => {
  const { of } = play(["output"], ["exec=cat", "fs.read=."]);
  assert.deepEqual(
    of("log").map(({ level, text }) => `${level} ${text}`),
    [
      "info plain words",
      "warning 2 things { a: [ 1 ] }",
      `info { SERVER: '${ADDRESSES.open}' }`,
      "info written",
      "info content",
    ],
  );
});

test("process.exit ends the instance, and the session goes on with another", () => {
  const { values, of } = play(["exit", "plainCommand"], ["exec=cat", "fs.read=."]);
  assert.match(of("error")[0].message, /process\.exit\(3\)/);
  assert.deepEqual([values[1], of("restarted").length], [["content", "content"], 1]);
});
