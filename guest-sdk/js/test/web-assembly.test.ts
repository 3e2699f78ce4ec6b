// WebAssembly inside the sandbox. The same modules and script run in Node, which says what is right.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import wabt from "wabt";
import { bytes, leb128, MODULE_HEADER, name, section, signedLeb128, vector } from "../builder/binary.ts";
import { folderWith, run } from "./carrel.ts";
import { CASES } from "./fixtures/web-assembly/cases.js";
import { MODULES } from "./fixtures/web-assembly/modules.js";

const { parseWat } = await wabt();
const assemble = (text) => [...parseWat("test.wat", text, { exceptions: true }).toBinary({}).buffer];
const assembled = Object.fromEntries(Object.entries(MODULES).map(([name, text]) => [name, assemble(text)]));

/** A block for each state, and a table that chooses among them. wabt cannot parse such deep nesting. */
function lexer(count) {
  const [I32, BLOCK, EMPTY, END, BR_TABLE, RETURN, GET, CONST] = Buffer.from("7f02400b0e0f2041", "hex");
  const states = Array.from({ length: count }, (_, index) => index);
  const blocks = states.map(() => bytes(BLOCK, EMPTY));
  const choice = bytes(GET, 0, BR_TABLE, vector(states.map(leb128)), 0);
  const ends = states.map((state) => bytes(END, CONST, signedLeb128(state * 3), RETURN));
  const body = bytes(0, ...blocks, choice, ...ends, END);
  return bytes(
    MODULE_HEADER,
    section(1, vector([bytes(0x60, 1, I32, 1, I32)])),
    section(3, vector([0])),
    section(7, vector([bytes(name("lexer"), 0, 0)])),
    section(10, vector([bytes(leb128(body.length), body)])),
  );
}

assembled.lexer = [...lexer(2000)];

const FOLDER = folderWith({
  "cases.js": readFileSync(join(import.meta.dirname, "fixtures/web-assembly/cases.js")),
  "modules.json": JSON.stringify(assembled),
  "index.js": `import { CASES } from "./cases.js";
    import modules from "./modules.json";
    export default (pi) => {
      const command = (name, work) =>
        pi.registerCommand(name, { handler: async (text, { ui }) => ui.notify(JSON.stringify(await work(text))) });
      command("case", (name) => CASES[name](modules));
      command("probe", (name) => WebAssembly.validate(Uint8Array.from(modules[name])));
      command("compile", (name) => WebAssembly.compile(Uint8Array.from(modules[name])));
    };`,
});

test("modules compute, trap and link as in Node", async (t) => {
  const names = Object.keys(CASES);
  const lines = names.map((name) => `/case ${name}`);
  const { notices, errors } = run(FOLDER, lines, { args: ["--limit", "text-size=16MiB"] });
  assert.deepEqual(errors, []);
  for (const [index, name] of names.entries()) {
    await t.test(name, async () =>
      assert.deepEqual(JSON.parse(notices[index]), await CASES[name](assembled)),
    );
  }
});

test("a feature that is missing fails its probe, and is named if it is used", () => {
  const { notices, errors } = run(FOLDER, [
    "/probe control",
    "/probe simd",
    "/compile simd",
    "/compile throws",
  ]);
  assert.deepEqual(notices, ["true", "false"]);
  assert.match(JSON.stringify(errors), /uses SIMD cannot run.*uses exceptions cannot run/);
});
