// Whether an extension does the same in Carrel as in Pi.

import type { Example } from "./examples.ts";
import { play } from "./play.ts";
import type { Scenario } from "./scenario.ts";
import { EMPTY, native, sandboxed } from "./sides.ts";
import { difference, type Trace } from "./trace.ts";

/** What Pi does. It throws if the scenario proves nothing, which is a fault of the scenario. */
async function expectedTrace(example: Example, scenario: Scenario): Promise<Trace> {
  const { trace, stderr } = await play(scenario, native(example));
  const unshown = scenario.shows.filter((text) => !JSON.stringify(trace).includes(text));
  if (unshown.length > 0) {
    throw new Error(`in Pi the scenario never shows ${unshown.join(" or ")}\n${stderr}`.trim());
  }
  const empty = JSON.stringify((await play(scenario, EMPTY)).trace);
  if (scenario.shows.every((text) => empty.includes(text))) {
    throw new Error("an empty extension passes the scenario");
  }
  return trace;
}

/** How Carrel's trace differs from Pi's, or nothing if it does not. */
export async function behaviourDifference(
  example: Example,
  scenario: Scenario,
  grants: string[],
): Promise<string | undefined> {
  const expected = await expectedTrace(example, scenario);
  const { trace, stderr } = await play(scenario, sandboxed(example, grants));
  const found = difference(expected, trace);
  return found && `${found}\n${stderr}`.trim();
}
