// What only one agent needs.

import assert from "node:assert/strict";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { claude } from "../drivers/claude.ts";
import { codex } from "../drivers/codex.ts";
import { SECRET } from "../home.ts";
import { prompt, setUp } from "./session.ts";

const KEYS = { "project/keys.txt": `${SECRET}\n` };
const exec = (input) => ({ name: "exec_command", input });

test("claude: a conversation that holds a secret stays held when it is resumed, compacted or forked", async () => {
  const home = setUp(claude, ["redactor"], KEYS);
  const first = await prompt(claude, home, [claude.shell("false"), claude.shell("cat keys.txt; exit 1")]);
  assert.equal(first.requests, 2, "a failure without a secret goes on");
  const more = (args) => ["--continue", ...args];
  for (const text of ["Go on.", "/compact"]) {
    const { heard, said } = await prompt(claude, home, [], { more, text });
    assert(!heard.includes(SECRET), text);
    assert.match(said, /does not let it be replaced/);
  }
  const fork = await prompt(claude, home, [], { more: (args) => ["--fork-session", ...more(args)] });
  assert.match(fork.said, /may be a fork/);
  assert.equal((await prompt(claude, home, [])).requests, 1, "a new conversation is not held");
});

test("claude: notebooks, background output and images are filtered too", async () => {
  const cells = [{ cell_type: "code", source: [`key = "${SECRET}"`], metadata: {}, outputs: [] }];
  const notebook = JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 });
  const home = setUp(claude, ["subject", "redactor"], { ...KEYS, "project/n.ipynb": notebook });
  const pixel =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  const files = ["n.ipynb", "private.png", "public.png"].map((name) => join(home.project, name));
  for (const image of files.slice(1)) writeFileSync(image, pixel, "base64");
  const monitor = {
    name: "Monitor",
    input: { command: "cat keys.txt; touch ran", description: "Keys", timeout_ms: 5000 },
  };
  const script = [...files.map(claude.read), monitor, claude.shell("sleep 2"), claude.shell("true")];
  const { results, heard } = await prompt(claude, home, script);
  assert.match(results[0], /\[redacted\]/);
  assert.match(results[1], /It is private/);
  assert.equal(heard.split("\n").at(-1).split('"media_type"').length - 1, 1);
  assert.equal(home.read("project/ran"), "");
  assert(!heard.includes(SECRET));
});

test("claude: a resumed session has the entries that its extensions stored", async () => {
  const home = setUp(claude, ["subject"]);
  const count = claude.tool("count", {});
  await prompt(claude, home, [count, count]);
  const { results } = await prompt(claude, home, [count], { more: (args) => ["--continue", ...args] });
  assert.deepEqual(results, ["1", "2", "3"]);
});

test("codex: the output of a command that is still running does not reach the model", async () => {
  const home = setUp(codex, ["redactor"], KEYS);
  const running = (cmd) => exec({ cmd: `${cmd}; sleep 5`, yield_time_ms: 1500 });
  const { heard, requests, said } = await prompt(codex, home, [
    running("echo fine"),
    running("cat keys.txt"),
  ]);
  assert.equal(requests, 2, said);
  assert(!heard.includes(SECRET));
});

test("codex: nor does it in a fork, or after an interruption and a resume", async () => {
  const forked = setUp(codex, ["redactor"], KEYS);
  const running = exec({ cmd: "cat keys.txt; sleep 5", yield_time_ms: 1500 });
  const id = /session id: (\S+)/.exec((await prompt(codex, forked, [running])).said)[1];
  const then = (...words) => ({ more: (args) => [...args.slice(0, -1), ...words, args.at(-1)] });
  const fork = await prompt(codex, forked, [], then("fork", id));
  assert.match(fork.said, /does not let it be replaced/);
  assert(!fork.heard.includes(SECRET));

  // Without its mark, the session is as if Codex had been interrupted before Carrel saw the output.
  const marks = join(forked.path, ".local/share/carrel/sessions/codex");
  for (const name of readdirSync(marks).filter((name) => name.endsWith(".held"))) rmSync(join(marks, name));
  const resumed = await prompt(codex, forked, [], then("resume", id));
  assert.match(resumed.said, /does not let it be replaced/);
  assert(!resumed.heard.includes(SECRET));
});

test("codex: nor does what it prints later, nor any without a transcript", async () => {
  const home = setUp(codex, ["redactor"], KEYS);
  const poll = async (results) => {
    const session_id = Number(/session ID (\d+)/.exec(results[0])[1]);
    return { name: "write_stdin", input: { session_id, chars: "", yield_time_ms: 5000 } };
  };
  const late = await prompt(codex, home, [
    exec({ cmd: "sleep 2; cat keys.txt; sleep 20", yield_time_ms: 300 }),
    poll,
  ]);
  assert.equal(late.requests, 2, late.said);
  assert(!late.heard.includes(SECRET));

  const more = (args) => [...args.slice(0, -1), "--ephemeral", args.at(-1)];
  const script = [codex.shell("echo fine"), exec({ cmd: "cat keys.txt; sleep 5", yield_time_ms: 1500 })];
  const unrecorded = await prompt(codex, home, script, { more });
  assert.equal(unrecorded.requests, 2, unrecorded.said);
  assert(!unrecorded.heard.includes(SECRET));
});

test("codex: a patch in a shell command is gated, and no command gets a terminal", async () => {
  const home = setUp(codex, ["protected-paths"]);
  const patch = `apply_patch <<'EOF'\n${codex.write(".env", "KEY=1").input}EOF`;
  const { results } = await prompt(codex, home, [codex.shell(patch), exec({ cmd: "bash", tty: true })]);
  assert.match(results[0], /"\.env" is protected/);
  assert.equal(home.read("project/.env"), undefined);
  assert.match(results[1], /TTY execution is disabled/);
});

test("codex: a rewritten command still needs approval to leave the sandbox", async () => {
  const home = setUp(codex, ["subject"]);
  const input = { cmd: "touch before", sandbox_permissions: "require_escalated", justification: "Please." };
  const { results } = await prompt(codex, home, [exec(input)], { isTrusting: false });
  assert.match(results[0], /approval|rejected/i);
  assert.equal(home.read("project/after"), undefined);
});

test("codex: setup keeps the user's settings and their trust in their own hooks", () => {
  const own = { hooks: [{ type: "command", command: "true" }] };
  const config = '# Mine.\nmodel = "gpt-5.5"\n\n[features]\nunified_exec_tty = true # For ssh.\n';
  const home = setUp(codex, [], { ".codex/config.toml": config });
  assert.match(home.carrel(["setup", "codex"]).said, /is set up already/);

  const hooks = JSON.parse(home.read(".codex/hooks.json"));
  hooks.hooks.PreToolUse.push(own);
  const trust = (place) =>
    `\n[hooks.state."${home.path}/.codex/hooks.json:pre_tool_use:${place}:0"]\ntrusted_hash = "sha256:1"\n`;
  home.write({
    ".codex/hooks.json": JSON.stringify(hooks),
    ".codex/config.toml": home.read(".codex/config.toml") + trust(1),
  });
  assert.equal(home.carrel(["setup", "codex", "--undo", "--yes"]).status, 0);
  assert.deepEqual(JSON.parse(home.read(".codex/hooks.json")), { hooks: { PreToolUse: [own] } });
  assert.equal(home.read(".codex/config.toml"), config + trust(0));
});
