// Plays the main job of published packages in Pi's terminal, natively and after `carrel setup pi`.
// They are built first. The plays then run in a network namespace that has loopback alone.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { CARREL_VARIABLES, carrel, isUnbounded } from "../carrel.ts";
import type { Example } from "../examples.ts";
import type { Workspace } from "../workspace.ts";
import { JOBS } from "./jobs.ts";
import { type Job, playJob } from "./user.ts";

/** Why a package is known not to behave. Any other miss fails the run. */
const MISSES: Record<string, string> = {
  "pi-lens": "Its checks of a written file need a native addon, and more WebAssembly than `cpu-time` allows.",
};

const LARGEST_MIB = 40;

const { values, positionals } = parseArgs({
  options: { isolated: { type: "boolean" }, only: { type: "string" } },
  allowPositionals: true,
});
const names = positionals.length > 0 ? positionals : Object.keys(JOBS);

function refuse(message: string): never {
  console.error(`error: ${message}`);
  process.exit(2);
}

function exampleOf(name: string): Example {
  if (!JOBS[name]) refuse(`there is no job for ${name}; the packages are ${Object.keys(JOBS).join(", ")}`);
  const path = join(import.meta.dirname, "node_modules", name);
  return { name: name.replace(/^@.*\//, ""), path };
}

function sizeInMib({ path }: Example): number {
  const folder = mkdtempSync(join(tmpdir(), "carrel-compat-"));
  try {
    const file = join(folder, "built.wasm");
    const env = { ...process.env, ...CARREL_VARIABLES };
    execFileSync(env.CARREL_BIN, ["build", path, "-o", file], { env, stdio: "pipe" });
    return statSync(file).size / 2 ** 20;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function buildAndIsolate(): never {
  for (const program of ["tmux", "pandoc", "unshare", "ip"]) {
    if (spawnSync("sh", ["-c", `command -v ${program}`]).status !== 0)
      refuse(
        `this needs Linux, with \`${program}\` on the PATH; on Debian, install tmux, pandoc and iproute2`,
      );
  }
  for (const name of values.only === "native" ? [] : names) {
    const size = sizeInMib(exampleOf(name));
    console.log(`${name.padEnd(40)}${size.toFixed(1)} MiB`);
    if (size > LARGEST_MIB) refuse(`the component of ${name} has grown beyond ${LARGEST_MIB} MiB`);
  }
  const again = [process.execPath, ...process.argv.slice(1), "--isolated"];
  const inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...again];
  const { status } = spawnSync("unshare", ["--map-root-user", "--net", ...inside], { stdio: "inherit" });
  process.exit(status ?? 1);
}

/** Why it does not behave, or nothing if it does. */
async function faultOf({ path }: Example, job: Job): Promise<string | undefined> {
  let side = "in Pi itself";
  const install = (workspace: Workspace): void => void workspace.shell(`pi install '${path}'`);
  try {
    if (values.only !== "bridged") await playJob(job, { install });
    side = "through Carrel";
    if (values.only === "native") return undefined;
    await playJob(job, {
      install(workspace) {
        install(workspace);
        const plan = JSON.parse(carrel(workspace, "setup", "pi", "--yes", "--json").split("\n")[0]);
        if (plan.ready.length !== 1) throw new Error(plan.text);
        console.log(`    offered  ${plan.ready[0].allow.join(", ")}`);
      },
      review(workspace, questions) {
        for (const question of questions) console.log(`    asked    ${question.split(" ")[1]}`);
        const wide = JSON.parse(carrel(workspace, "list", "--json")).allow.find(isUnbounded);
        if (wide) throw new Error(`it ended up with ${wide}`);
      },
    });
    return undefined;
  } catch (error) {
    return `${side}: ${(error as Error).message}`;
  }
}

if (!values.isolated) buildAndIsolate();
let behaving = 0;
for (const name of names) {
  const fault = await faultOf(exampleOf(name), JOBS[name]);
  console.log(`${name.padEnd(40)}behaves ${fault ? "no" : "yes"}`);
  if (!fault) behaving++;
  const isExpected = fault ? name in MISSES && fault.startsWith("through") : !(name in MISSES);
  if (isExpected) continue;
  console.log((fault ?? "it is listed as a miss").replace(/^/gm, "    "));
  process.exitCode = 1;
}
console.log(`\n${behaving} of ${names.length} published packages behave.`);
