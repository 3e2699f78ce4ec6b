// The figures, and the table in docs/pi-compatibility.md.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "./carrel.ts";
import { EXAMPLES, type Example } from "./examples.ts";

/** A pass, or else what went wrong. */
export type Verdict = true | string;

export interface Outcome {
  example: Example;
  grants: string[];
  loads: Verdict;
  /** Absent without a scenario. */
  behaves?: Verdict;
}

const PAGE = join(CHECKOUT, "docs/pi-compatibility.md");
const GENERATED = /(?<=<!-- results -->\n)[\s\S]*(?=<!-- end of results -->)/;

/** Results that differ from what examples.ts expects. A miss that has gone must be struck off too. */
export function surprises({ example, loads, behaves }: Outcome): string[] {
  const check = (figure: string, verdict: Verdict | undefined, knownMiss: string | undefined): string[] => {
    if (verdict === undefined || (verdict === true) === (knownMiss === undefined)) return [];
    return [`${example.name} ${figure}: ${verdict === true ? "passes, but is listed as a miss" : verdict}`];
  };
  return [...check("loads", loads, example.loadMiss), ...check("behaves", behaves, example.behaviourMiss)];
}

function ofPi(outcomes: Outcome[]): Outcome[] {
  return outcomes.filter(({ example }) => EXAMPLES.includes(example));
}

export function figures(all: Outcome[]): string {
  const outcomes = ofPi(all);
  const loads = outcomes.filter((each) => each.loads === true).length;
  const behaves = outcomes.filter((each) => each.behaves === true).length;
  return [
    `- **Loads: ${loads} of ${outcomes.length}** examples.`,
    `- **Behaves: ${behaves} of ${outcomes.length}**.`,
  ].join("\n");
}

function row({ example, grants, loads, behaves }: Outcome): string {
  const word = (verdict: Verdict | undefined): string => (verdict === true ? "yes" : "**no**");
  const cells = [
    example.name,
    word(loads),
    word(behaves),
    grants.map((grant) => `\`${grant}\``).join(" ") +
      (example.scenario?.confine === false ? ", unconfined" : ""),
    example.loadMiss ?? example.behaviourMiss ?? "",
  ];
  return `| ${cells.join(" | ")} |`;
}

export function writePage(outcomes: Outcome[]): void {
  const heading = "| Extension | Loads | Behaves | Grants | Why it misses |\n|---|---|---|---|---|";
  const results = `${figures(outcomes)}\n\n${heading}\n${outcomes.map(row).join("\n")}\n`;
  const page = readFileSync(PAGE, "utf8").replace(GENERATED, () => results);
  writeFileSync(PAGE, page);
}
