// What a play of a scenario did, in a form that is the same from run to run.

import { stripVTControlCharacters } from "node:util";
import type { Line } from "./pi-process.ts";
import type { Scenario } from "./scenario.ts";

/** Each list is in order. How the lists interleave depends on timing, and is not compared. */
export interface Trace {
  /** Each step's response or output. */
  steps: unknown[];
  ui: unknown[];
  /** Progress and results of tools, blocks included. */
  tools: unknown[];
  errors: unknown[];
  /** What the model was sent. */
  requests: unknown[];
  entries: unknown[];
}

/** Times and random names. */
const VOLATILE = new Set([
  "timestamp",
  "durationMs",
  "wall_time_seconds",
  "id",
  "parentId",
  "sessionId",
  "extensionPath",
  "stack",
]);
/** Fields that name an entry, which are replaced by its position. */
const REFERENCES = new Set(["targetId", "firstKeptEntryId"]);

/** The bridge has a command of its own, which shows wherever commands are listed, and records what subagents use. */
function isNotTheBridge(item: unknown): boolean {
  if ((item as { kind?: unknown } | null)?.kind === "subagent") return false;
  return typeof item !== "string" || !item.startsWith("/carrel - ");
}

function scrub(value: unknown, text: (each: string) => string, entryIds: unknown[]): unknown {
  if (typeof value === "string") return text(value);
  if (Array.isArray(value)) return value.filter(isNotTheBridge).map((each) => scrub(each, text, entryIds));
  if (typeof value !== "object" || value === null) return value;
  const fields = Object.entries(value).sort(([left], [right]) => (left < right ? -1 : 1));
  return Object.fromEntries(
    fields
      // A number named `id` is the extension's own data.
      .filter(([name, each]) => !VOLATILE.has(name) || (name === "id" && typeof each !== "string"))
      .map(([name, each]) => [
        name,
        REFERENCES.has(name) ? entryIds.indexOf(each) : scrub(each, text, entryIds),
      ]),
  );
}

export function toolsOf(lines: Line[]): unknown[] {
  // The shell tool's progress comes by the clock.
  return lines.filter(
    ({ type, toolName }) =>
      type === "tool_execution_end" || (type === "tool_execution_update" && toolName !== "bash"),
  );
}

export function uiOf(lines: Line[], { animates }: Scenario): unknown[] {
  const all = lines.filter((line) => line.type === "extension_ui_request");
  const isFrame = (line: Line): boolean => animates?.test(JSON.stringify(line)) ?? false;
  const still = all.filter((line) => !isFrame(line));
  return [
    ...still.map(({ type: _, ...line }) =>
      line.method === "notify" ? { notifyType: "info", ...line } : line,
    ),
    ...(all.some(isFrame) ? ["animated"] : []),
  ];
}

/** `rewrites` take out what rightly differs between plays, such as the scratch folder. */
export function normalise(trace: Trace, rewrites: [string | RegExp, string][]): Trace {
  const text = (each: string): string =>
    rewrites.reduce((result, [from, to]) => result.replaceAll(from, to), stripVTControlCharacters(each));
  const entryIds = trace.entries.map((entry) => (entry as { id: unknown }).id);
  return scrub(JSON.parse(JSON.stringify(trace)), text, entryIds) as Trace;
}

/** Where two values first differ, or nothing if they are the same. */
export function difference(expected: unknown, actual: unknown, path = ""): string | undefined {
  if (expected && actual && typeof expected === "object" && typeof actual === "object") {
    for (const key of new Set([...Object.keys(expected), ...Object.keys(actual)])) {
      const found = difference(Reflect.get(expected, key), Reflect.get(actual, key), `${path}/${key}`);
      if (found) return found;
    }
    return undefined;
  }
  if (expected === actual) return undefined;
  const [left, right] = [expected, actual].map((each) => JSON.stringify(each) ?? "nothing");
  let same = 0;
  while (left[same] === right[same]) same++;
  const excerpt = (each: string): string => each.slice(Math.max(0, same - 40), same + 300);
  return `at ${path}, Pi has ${excerpt(left)} and Carrel has ${excerpt(right)}`;
}
