// Usage: node main.ts NODE_CHECKOUT [PATTERN] [--failures] [--component FILE]
//
// Runs Node's own tests, and the web platform's that Node keeps, in the sandbox. Prints how many pass.
// PATTERN is a regular expression for the files' paths. FILE is `extension`, built beforehand.

import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { transformSync } from "esbuild";
import { CARREL_VARIABLES } from "../../../compat/carrel.ts";
import { type Job, jobsIn } from "./select.ts";

interface Outcome {
  passed: number;
  failures: string[];
  skipped?: string;
}

/** What the tests start. They are held to the grants, which include no network. */
const PROGRAMS = ["sh", "bash", "cat", "echo", "env", "grep", "ls", "pwd", "sed", "sleep"];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { failures: { type: "boolean" }, component: { type: "string" } },
});
if (positionals.length === 0) {
  console.error("give the folder of a Node 24 checkout; only its `test` folder is read");
  process.exit(2);
}
const checkout = realpathSync(positionals[0]);
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "carrel-upstream-")));

/** An ES module becomes the body of an async function, so that it gets the harness's `require`. */
function compile(file: string): string {
  const meta = { url: pathToFileURL(file).href, filename: file, dirname: dirname(file) };
  const declare = (_: string, names: string, source: string): string => {
    const [, whole, parts] = /^(?:\* as )?(\w+)?,? ?(\{[^}]*\})?$/.exec(names ?? "") ?? [];
    const patterns = [whole, parts?.replaceAll(" as ", ": ")].filter(Boolean);
    return patterns.map((pattern) => `const ${pattern} = require(${source});`).join(" ");
  };
  const { code } = transformSync(readFileSync(file, "utf8"), {
    define: { "import.meta": JSON.stringify(meta) },
  });
  const body = code.replace(/^import (?:([^"]+) from )?("[^"]+");/gm, declare);
  const compiled = join(scratch, "work", basename(file));
  writeFileSync(compiled, `"use strict"; module.exports = (async () => {${body}\n})();`);
  return compiled;
}

function parseOutcome(text: string): Outcome {
  return text.startsWith("{") ? JSON.parse(text) : { passed: 0, failures: [text] };
}

/** Each file gets a new instance. */
function play(jobs: Job[]): Outcome[] {
  const work = join(scratch, "work");
  mkdirSync(work, { recursive: true });
  const root = join(checkout, "test/fixtures/wpt");
  const lines = jobs.map((job) => {
    const compiled = job.file.endsWith(".mjs") ? compile(job.file) : undefined;
    return `:tool play ${JSON.stringify({ ...job, root, compiled })}\n:reload\n`;
  });
  const grants = [
    "tools.register",
    `fs.read=${checkout}`,
    "fs.read=.",
    "fs.write=.",
    "env=PATH",
    ...PROGRAMS.map((name) => `exec=${name}`),
  ];
  const source = values.component ?? join(import.meta.dirname, "extension");
  const { stdout, stderr } = spawnSync(
    CARREL_VARIABLES.CARREL_BIN,
    [
      "run",
      source,
      "--json",
      "--cwd",
      work,
      "--limit",
      "cpu-time=10s",
      ...grants.flatMap((grant) => ["--allow", grant]),
    ],
    {
      input: lines.join(""),
      encoding: "utf8",
      maxBuffer: 2 ** 30,
      env: { ...CARREL_VARIABLES, PATH: process.env.PATH, HOME: join(scratch, "home") },
    },
  );
  const outcomes: Outcome[] = [];
  let rejections: string[] = [];
  for (const line of stdout.split("\n").filter(Boolean)) {
    const { type, result, message, trace } = JSON.parse(line);
    if (type === "error" && message.includes("unhandled rejection")) rejections.push(`${message}\n${trace}`);
    if (type !== "tool") continue;
    const outcome = parseOutcome(result.content[0].text);
    // In Node one would end the process. The web's harness judges for itself.
    const isFatal = rejections.length > 0 && jobs[outcomes.length].suite === "node";
    outcomes.push(isFatal ? { passed: 0, failures: rejections.slice(0, 1) } : outcome);
    rejections = [];
  }
  if (outcomes.length !== jobs.length)
    throw new Error(`carrel ran ${outcomes.length} of ${jobs.length} files: ${stderr}`);
  return outcomes;
}

try {
  const jobs = jobsIn(checkout).filter(({ file }) => new RegExp(positionals[1] ?? "").test(file));
  const counts: Record<string, { passed: number; failed: number; skipped: number }> = {};
  for (const [index, { passed, failures, skipped }] of play(jobs).entries()) {
    const { suite, group, file } = jobs[index];
    for (const name of [`${suite}: ${group}`, `${suite}: all`]) {
      counts[name] ??= { passed: 0, failed: 0, skipped: 0 };
      counts[name].passed += passed ?? 0;
      counts[name].failed += failures?.length ?? 0;
      counts[name].skipped += Number(skipped !== undefined);
    }
    if (values.failures)
      for (const failure of failures ?? []) console.log(JSON.stringify([relative(checkout, file), failure]));
  }
  console.table(Object.fromEntries(Object.entries(counts).sort()));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
