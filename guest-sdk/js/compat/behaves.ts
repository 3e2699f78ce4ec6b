// Whether an extension does the same in Carrel as in Pi.

import type { Example } from "./examples.ts";
import { play } from "./play.ts";
import { playInTerminal } from "./play-in-terminal.ts";
import type { Scenario, TerminalScenario } from "./scenario.ts";
import { EMPTY, native, sandboxed } from "./sides.ts";
import { difference, type Trace } from "./trace.ts";

/** Long enough for the steps that need no extension, such as a prompt and its answer. */
const EMPTY_TERMINAL_MS = 3000;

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

async function terminalDifference(
  example: Example,
  scenario: TerminalScenario,
  grants: string[],
): Promise<string | undefined> {
  const expected = await playInTerminal(scenario, native(example));
  if (expected.stuck) throw new Error(`in Pi, ${expected.stuck}`);
  const { trace, stuck } = await playInTerminal(scenario, sandboxed(example, grants));
  const found = stuck ?? difference(expected.trace, trace);
  if (found) return found;
  const empty = await playInTerminal(scenario, { ...EMPTY, patienceMs: EMPTY_TERMINAL_MS });
  if (!empty.stuck) throw new Error("an empty extension passes the scenario");
  return undefined;
}

/** How Carrel's trace differs from Pi's, or nothing if it does not. */
export async function behaviourDifference(
  example: Example,
  scenario: Scenario | TerminalScenario,
  grants: string[],
): Promise<string | undefined> {
  if ("inTerminal" in scenario) return terminalDifference(example, scenario, grants);
  const expected = await expectedTrace(example, scenario);
  const { trace, stderr } = await play(scenario, sandboxed(example, grants));
  const found = difference(expected, trace);
  return found && `${found}\n${stderr}`.trim();
}
