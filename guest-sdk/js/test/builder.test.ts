import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sectionsOf } from "../builder/binary.ts";
import { apparentNeeds } from "../builder/needs.ts";
import { subscribedEvents } from "../builder/subscriptions.ts";
import { carrel, folderWith, run } from "./carrel.ts";

function refusal(source) {
  const { status, stderr } = carrel(["build", source]);
  assert.notEqual(status, 0);
  return stderr;
}

test("a syntax error gives file, line and column, however the file was saved", () => {
  const text = 'const é = "é";\n\nconst ü = "ü" oops;\n';
  const savings = [text, `\ufeff${text.replaceAll("\n", "\r\n")}`, Buffer.from(`\ufeff${text}`, "utf16le")];
  for (const saved of savings) {
    const folder = folderWith({ "index.ts": 'import "./lib/broken.ts";', "lib/broken.ts": saved });
    assert.match(refusal(folder), /lib\/broken\.ts:3:15: Expected ";" but found "oops"/);
  }
});

test("a build reads nothing outside the package and its dependencies", () => {
  const outer = folderWith({
    "secret.json": '"hunter2"',
    "climbs/index.ts": 'export { default } from "../secret.json";',
    "links/index.ts": 'export { default } from "./data.json";',
    "hides/index.ts": 'export { default } from "leaky";',
    "hides/node_modules/leaky/package.json": '{"main": "../../../secret.json"}',
  });
  symlinkSync(join(outer, "secret.json"), join(outer, "links/data.json"));
  for (const name of ["climbs", "links", "hides"]) {
    assert.match(refusal(join(outer, name)), /secret\.json is outside the extension's package/);
  }
});

test("a package's `imports` map may leave out the ending, as in Pi", () => {
  const folder = folderWith({
    "package.json": JSON.stringify({ imports: { "#src/*": "./src/*" } }),
    "src/first.ts": 'export const first = "a";',
    "src/second/index.ts": 'export const second = "b";',
    "index.ts": `import { first } from "#src/first"; import { second } from "#src/second";
      export default (pi) => pi.registerCommand("both", { handler: (_, ctx) => ctx.ui.notify(first + second) });`,
  });
  assert.deepEqual(run(folder, ["/both"]).notices, ["ab"]);
});

test("a lone file gets neither hidden data nor the files beside it", () => {
  const home = folderWith({
    ".agent/auth.json": '"hunter2"',
    "notes.txt": "hunter2",
    "imports.ts": 'export { default } from "./.agent/auth.json";',
    "index.ts": "export default () => import.meta.url;",
  });
  assert.match(refusal(join(home, "imports.ts")), /auth\.json is hidden/);
  assert.match(carrel(["build", join(home, "index.ts")]).stderr, /to embed them, name its folder/);
  assert.ok(!readFileSync(join(home, "index.wasm")).includes("hunter2"));
});

test("a package that cannot be understood is refused with the cause", () => {
  const cases = [
    ["{", /package\.json is not valid JSON/],
    ["{}", /there is no extension in it; add an index\.ts/],
    ['{"pi": {"extensions": "a.ts"}}', /must be a list of paths/],
    ['{"pi": {"extensions": ["gone.ts"]}}', /names gone\.ts, which does not exist/],
  ];
  for (const [settings, message] of cases) {
    assert.match(refusal(folderWith({ "package.json": settings })), message);
  }
});

test("the events that a source subscribes to are listed, or said to be unknown", async () => {
  const cases = [
    ['pi.on("tool_call", f); api\n  .on<T>(/* why */ `input` as X, f)', ["input", "tool_call"]],
    [`pi?.on?.('context', f); (pi as any)["on"]("user_bash", f)`, ["context", "user_bash"]],
    ['say("turn it on (now)"); // pi.on(name, f)', []],
    ["pi.events.on(CHANNEL, f)", []],
    ["for (const name of names) pi.on(name, f)", null],
    ['pi.on("tool_" + kind, f)', null],
    ['const { on: listen } = pi; listen("input", f)', null],
    ['pi.on.call(pi, "input", f)', null],
    ["eval (code)", null],
    ['new Function("pi", code)(pi)', null],
  ];
  for (const [text, events] of cases) {
    assert.deepEqual(await subscribedEvents(new Map([["index.ts", text]])), events, text);
  }
});

test("no grant is suggested for a variable that needs none", () => {
  const text = "getAgentDir(); process.env.LANG; process.env.LC_ALL; process.env.CI; process.env.CI_TOKEN;";
  assert.deepEqual(
    apparentNeeds([text]).map(({ grant }) => grant),
    ["env=CI_TOKEN"],
  );
});

/** Counts the memories that a component or module defines, at any depth. */
function memories(binary) {
  const isModule = binary[6] === 0;
  const counts = sectionsOf(binary).map(({ id, body }) => {
    if (isModule) return id === 5 ? body[0] : 0;
    return id === 1 || id === 4 ? memories(body) : 0;
  });
  return counts.reduce((sum, count) => sum + count, 0);
}

test("a Pi package", async (t) => {
  const marker = join(folderWith(), "ran");
  const scripts = { prepare: `touch ${marker}`, postinstall: `touch ${marker}` };
  const command = (name, text) =>
    `export default (pi) => pi.registerCommand("${name}", { handler: async (_, ctx) => ctx.ui.notify(${text}) });`;
  const folder = folderWith({
    "package.json": JSON.stringify({ scripts, pi: { extensions: ["src/*.ts", "!src/off.ts"] } }),
    "src/first.ts": `import { word } from "words"; ${command("first", "word")}`,
    "src/second.ts": `
      import { readFileSync, writeFileSync } from "node:fs";
      if (process.env.MARK) writeFileSync(${JSON.stringify(marker)}, "");
      const text = await Promise.resolve(readFileSync(new URL("../prompt.md", import.meta.url), "utf8"));
      ${command("second", "text")}`,
    "src/off.ts": "this is not TypeScript",
    "prompt.md": "from a file",
    "node_modules/words/package.json": JSON.stringify({ scripts }),
    "node_modules/words/index.js":
      'exports.word = "from npm"; exports.greet = (pi) => pi.on("session_start", () => {});',
  });
  const output = join(folder, "out.wasm");
  const withoutNode = { PATH: "/nonexistent" };

  await t.test("is built without running any of it", () => {
    const { status, stderr } = carrel(["build", folder, "-o", output], { env: { MARK: "1" } });
    assert.equal(status, 0, stderr);
    assert.ok(!existsSync(marker));
  });
  await t.test("becomes a component with one memory and no path of the machine", () => {
    assert.equal(memories(readFileSync(output)), 1);
    assert.ok(!readFileSync(output).includes(folder));
  });
  await t.test("names the events that it subscribes to", () => {
    assert.ok(readFileSync(output).includes('"events":["session_start"]'));
  });
  await t.test("shows what it appears to need", () => {
    const { capabilities } = JSON.parse(carrel(["inspect", "--json", folder]).stdout);
    assert.deepEqual(capabilities.map(({ grant }) => grant).sort(), [
      "env=MARK",
      "fs.read",
      "fs.write",
      "ui",
    ]);
  });
  await t.test("runs from the cache without Node, with its dependencies and files", () => {
    const { notices, stderr } = run(folder, ["/first", "/second"], { env: withoutNode });
    assert.deepEqual(notices, ["from npm", "from a file"], stderr);
  });
  await t.test("is built again once a dependency changes", () => {
    writeFileSync(join(folder, "node_modules/words/index.js"), "exports.word = ;");
    assert.match(refusal(folder), /node_modules\/words\/index\.js:1:16/);
    assert.match(run(folder, [], { env: withoutNode }).stderr, /install Node 20 or later/);
  });
});
