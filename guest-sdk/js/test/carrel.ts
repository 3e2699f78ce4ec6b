// Runs the real binary, in scratch folders.

import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after } from "node:test";
import { CARREL_VARIABLES } from "../compat/carrel.ts";

const SCRATCH = realpathSync(mkdtempSync(join(tmpdir(), "carrel-js-")));
after(() => rmSync(SCRATCH, { recursive: true, force: true }));

/** A new folder with these files in it. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(SCRATCH, "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function carrel(args, { input = "", env = {} } = {}) {
  const own = {
    CARREL_CONFIG_DIR: join(SCRATCH, "config"),
    CARREL_DATA_DIR: join(SCRATCH, "data"),
    CARREL_CONFIG: "",
  };
  return spawnSync(CARREL_VARIABLES.CARREL_BIN, args, {
    input,
    encoding: "utf8",
    env: { ...process.env, ...CARREL_VARIABLES, ...own, ...env },
  });
}

/** Types `lines` into `carrel run`, and sorts what it prints. */
export function run(source, lines, { allow = ["ui"], args = [], env = {} } = {}) {
  const grants = allow.flatMap((grant) => ["--allow", grant]);
  const input = `${lines.join("\n")}\n`;
  const { stdout, stderr, status } = carrel(["run", source, "--json", ...grants, ...args], { input, env });
  const printed = stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const of = (type) => printed.filter((line) => line.type === type);
  return {
    status,
    stderr,
    notices: of("notify").map(({ text }) => text),
    errors: of("error"),
    tools: of("tool"),
  };
}
