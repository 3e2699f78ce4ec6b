// Files that are larger than one call to the host can carry.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { folderWith, run } from "../carrel.ts";

const EXTENSION = folderWith({
  "index.js": `
    import fs from "node:fs";
    export default (pi) => {
      const command = (name, work) => pi.registerCommand(name, {
        handler: async (_, ctx) => {
          try { ctx.ui.notify(String(work())); } catch (error) { ctx.ui.notify(error.message); }
        },
      });
      command("double", () => {
        const old = fs.readFileSync("db");
        fs.writeFileSync("db", Buffer.concat([old, old]));
        return old.length;
      });
      command("append", () => fs.appendFileSync("db", Buffer.alloc(300_000, "z")));
      command("copy", () => fs.copyFileSync("large", "db"));
    };`,
});

const OLD = "0123456789".repeat(20_000);

function play(lines, limits) {
  const folder = folderWith({ db: OLD, large: "x".repeat(300_000) });
  const args = ["--cwd", folder, ...limits.flatMap((limit) => ["--limit", limit])];
  const { notices, stderr } = run(EXTENSION, lines, { allow: ["ui", "fs.read=.", "fs.write=."], args });
  assert.equal(notices.length, lines.length, stderr);
  assert.deepEqual(readdirSync(folder), ["db", "large"]);
  return { notices, content: readFileSync(join(folder, "db"), "utf8") };
}

test("a file larger than value-size is read, written and appended to", () => {
  const { notices, content } = play(["/double", "/append"], ["value-size=64KiB"]);
  assert.deepEqual(notices, ["200000", "undefined"]);
  assert.ok(content === OLD + OLD + "z".repeat(300_000));
});

test("a large write that meets a quota half way leaves the old file, and names it", () => {
  for (const line of ["/double", "/append", "/copy"]) {
    const { notices, content } = play([line], ["value-size=64KiB", "write-size=200KiB"]);
    assert.match(notices[0], /^EDQUOT.*`db`.*write-size/);
    assert.ok(content === OLD, line);
  }
});
