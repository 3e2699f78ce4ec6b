import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT } from "../compat/carrel.ts";
import { folderWith, run } from "./carrel.ts";

test("the code in the guide does what it says", () => {
  const guide = readFileSync(join(CHECKOUT, "docs/typescript.md"), "utf8");
  const blocks = [...guide.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => [`${index}.ts`, code]);
  const sudo = ':tool bash {"command": "sudo true"}';
  const lines = [sudo, "/trust", sudo, ':tool count_lines {"paths": ["two.txt"]}', "/fresh", sudo];
  const { tools, notices, errors } = run(folderWith(Object.fromEntries(blocks)), lines, {
    allow: ["ui", "tools.gate", "tools.register", "fs.read=.", "session.control"],
    args: ["--cwd", folderWith({ "two.txt": "one\ntwo\n" })],
  });
  assert.deepEqual(errors, []);
  assert.deepEqual(
    tools.map(({ blocked }) => blocked),
    [true, false, false, true],
  );
  assert.equal(tools[2].result.content[0].text, "2 lines");
  assert.deepEqual(notices, ["A clean slate"]);
});
