// What npm packages expect of the engine. The cases in fixtures/engine/cases.js also run in Node, which says
// what is right.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { carrel, folderWith, run } from "./carrel.ts";
import { CASES } from "./fixtures/engine/cases.js";

const FIXTURE = join(import.meta.dirname, "fixtures/engine");

test("the language and modules behave as in Node", async (t) => {
  const names = Object.keys(CASES);
  const { notices, errors } = run(
    FIXTURE,
    names.map((name) => `/case ${name}`),
  );
  assert.deepEqual(errors, []);
  for (const [index, name] of names.entries()) {
    await t.test(name, async () => assert.equal(notices[index], JSON.stringify(await CASES[name]())));
  }
});

test("endless recursion is an error with a trace, and the instance lives on", () => {
  const { errors, notices } = run(FIXTURE, ["/count", "/recurse", "/count"]);
  assert.match(errors[0].message, /Maximum call stack size exceeded/);
  assert.match(errors[0].trace, /at recurse \(index\.ts:4:\d+\)/);
  assert.deepEqual(notices, ["1", "2"]);
});

test("a time-out names the line that was running", () => {
  const { errors } = run(FIXTURE, ["/spin"], { args: ["--limit", "cpu-time=100ms"] });
  assert.match(errors[0].message, /`cpu-time`/);
  assert.match(errors[0].trace, /^ {4}at spin \(index\.ts:8:\d+\)/);
});

test("what only a build could load fails by name", () => {
  const { errors } = run(FIXTURE, ["/import ./plugins/typed.ts", "/import left-pad"]);
  assert.match(errors[0].message, /typed\.ts.*must be compiled/);
  assert.match(errors[1].message, /'left-pad'.*was not bundled/);
});

test("a lazy module costs little in the file and nothing in memory, and has a trace", () => {
  const functions = Array.from({ length: 10_000 }, (_, index) => `(a) => a.map((x) => x + ${index}),`);
  const folder = folderWith({
    "big.js": `export const all = [\n${functions.join("\n")}\n];`,
    "index.js": `export default (pi) => pi.registerCommand("call", {
      handler: async (index) => (await import("./big.js")).all[index]() });`,
  });
  const output = join(folder, "out.wasm");
  assert.equal(carrel(["build", folder, "-o", output]).status, 0);
  assert.ok(statSync(output).size < 5 << 20);
  const small = { args: ["--limit", "memory=9MiB"] };
  assert.deepEqual(run(output, [], small).errors, []);
  assert.match(run(output, ["/call 0"], small).errors[0].message, /`memory`/);
  assert.match(run(output, ["/call 9000"]).errors[0].trace, /big\.js:9002:/);
});

test("a package that code resolves or requires by a function of its own is bundled", () => {
  const folder = folderWith({
    "package.json": '{"type": "module"}',
    "node_modules/data/package.json": "{}",
    "node_modules/data/table.bin": "from a file",
    "node_modules/late/package.json": '{"main": "main.js"}',
    "node_modules/late/main.js": 'exports.word = require("node:path").basename("/a/imported");',
    "node_modules/soon/package.json": "{}",
    "node_modules/soon/index.js": 'exports.word = "required";',
    "index.js": `
      import { readFileSync } from "node:fs";
      import { createRequire } from "node:module";
      import { pathToFileURL } from "node:url";
      const own = createRequire(import.meta.url);
      const attempt = (work) => { try { return work(); } catch (error) { return error.code; } };
      export default (pi) => pi.registerCommand("all", { handler: async (_, ctx) => ctx.ui.notify([
        readFileSync(own.resolve("data/table.bin"), "utf8"),
        (await import(pathToFileURL(own.resolve("late")).href)).word,
        own("soon").word,
        import.meta.resolve("soon").endsWith("/node_modules/soon/index.js"),
        attempt(() => own.resolve("absent")),
      ].join()) });`,
  });
  const { notices, stderr } = run(folder, ["/all"]);
  assert.deepEqual(notices, ["from a file,imported,required,true,MODULE_NOT_FOUND"], stderr);
});

test("a native addon whose name is computed fails when it is loaded, and a key sequence stops nothing", () => {
  const folder = folderWith({
    [`bin/${process.platform}.node`]: "",
    "index.js": `export default (pi) => {
      pi.registerShortcut("escape escape", { handler() {} });
      pi.registerCommand("load", { handler: async (name) => require("./bin/" + name) });
      pi.registerCommand("unbuilt", { handler: async () => require("./build/" + process.arch + ".node") });
    };`,
  });
  const { errors, stderr } = run(folder, [`/load ${process.platform}.node`, "/unbuilt"]);
  assert.equal(errors.length, 2, stderr);
  for (const { message } of errors) assert.match(message, /\.node.* is a native addon/);
});
