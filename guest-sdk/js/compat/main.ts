// `cargo xtask compat`: runs Pi's examples in Pi and in Carrel, and compares the two.

import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { behaviourDifference } from "./behaves.ts";
import { grantsOf } from "./carrel.ts";
import { EXAMPLES, type Example, OTHERS, QUICK } from "./examples.ts";
import { loadDifference } from "./loads.ts";
import { figures, type Outcome, surprises, type Verdict, writePage } from "./report.ts";

const USAGE = "Usage: cargo xtask compat [--quick | --update-docs | EXAMPLE...]";
const ALL = [...EXAMPLES, ...OTHERS];

function refuse(message: string): never {
  console.error(`error: ${message}\n\n${USAGE}`);
  process.exit(2);
}

function parse(): { chosen: Example[]; updatesDocs: boolean } {
  try {
    const options = { quick: { type: "boolean" }, "update-docs": { type: "boolean" } } as const;
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const names = [...positionals, ...(values.quick ? QUICK : [])];
    const updatesDocs = values["update-docs"] ?? false;
    if (updatesDocs && names.length > 0) refuse("--update-docs runs every example, and takes nothing else");
    const find = (name: string): Example =>
      ALL.find((each) => each.name === name) ?? refuse(`there is no example named ${name}`);
    return { chosen: names.length > 0 ? names.map(find) : ALL, updatesDocs };
  } catch (error) {
    refuse((error as Error).message);
  }
}

function verdict(difference: Promise<string | undefined>): Promise<Verdict> {
  return difference.then((found) => found ?? true, String);
}

async function check(example: Example): Promise<Outcome> {
  const grants = await grantsOf(example).catch(String);
  if (typeof grants === "string") return { example, grants: [], loads: grants };
  const { scenario } = example;
  const loads = await verdict(loadDifference(example, grants));
  const behaves = scenario && (await verdict(behaviourDifference(example, scenario, grants)));
  return { example, grants, loads, behaves };
}

const { chosen, updatesDocs } = parse();
const outcomes: Outcome[] = [];
const queue = chosen.entries();

async function work(): Promise<void> {
  for (const [index, example] of queue) {
    const outcome = await check(example);
    outcomes[index] = outcome;
    const [loads, behaves] = [outcome.loads, outcome.behaves].map((each) =>
      each === true ? "yes" : each ? "no" : "-",
    );
    console.log(`${example.name.padEnd(28)}loads ${loads.padEnd(5)}behaves ${behaves}`);
    for (const surprise of surprises(outcome)) console.log(`    ${surprise}`);
  }
}

await Promise.all(Array.from({ length: availableParallelism() }, work));
console.log(`\n${figures(outcomes).replace(/^- |\*/gm, "")}`);
const unexpected = outcomes.filter((outcome) => surprises(outcome).length > 0);
if (unexpected.length > 0) {
  console.error(`error: not as expected: ${unexpected.map(({ example }) => example.name).join(" ")}`);
  process.exitCode = 1;
} else if (updatesDocs) {
  writePage(outcomes);
}
