// Runs a script's cases in Node, or in the sandbox, in the same surroundings.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { carrel, folderWith } from "../carrel.ts";

const server = new Worker(join(import.meta.dirname, "server.js"), { execArgv: [] });
export const [ADDRESSES] = await once(server, "message");
server.unref();

export const FOLDER = folderWith();
const VARIABLES = {
  SERVER: ADDRESSES.open,
  CLOSED: ADDRESSES.closed,
  GRANTED: "granted",
  TZ: "America/New_York",
};

/** The same path for both sides, so that results may hold it. */
function resetFolder() {
  rmSync(FOLDER, { recursive: true });
  mkdirSync(FOLDER);
  writeFileSync(join(FOLDER, "target"), "content");
  symlinkSync("target", join(FOLDER, "link"));
  symlinkSync("nowhere", join(FOLDER, "dangling"));
}

function parseLines({ status, stdout, stderr }) {
  assert.equal(status, 0, stderr);
  return stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export function inNode(script) {
  resetFolder();
  const options = {
    cwd: FOLDER,
    env: { ...process.env, ...VARIABLES, LC_ALL: "en_US.UTF-8" },
    encoding: "utf8",
  };
  return parseLines(spawnSync(process.execPath, [join(import.meta.dirname, "in-node.js"), script], options));
}

/** Gives each case's result, and everything that `carrel run` printed. */
export function inSandbox(script, names, grants) {
  resetFolder();
  const allow = ["tools.register", ...grants].flatMap((grant) => ["--allow", grant]);
  const args = ["run", join(import.meta.dirname, "scripts"), "--json", "--cwd", FOLDER, ...allow];
  const input = names.map((name) => `:tool play ${JSON.stringify({ script, name })}\n`).join("");
  const printed = parseLines(carrel(args, { input, env: VARIABLES }));
  const results = printed
    .filter(({ type }) => type === "tool")
    .map(({ result: { content } }) =>
      content[0].text.startsWith("{") ? JSON.parse(content[0].text) : { threw: content[0].text },
    );
  return { results, printed };
}
