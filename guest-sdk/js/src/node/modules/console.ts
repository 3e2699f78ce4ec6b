// The console writes to the host's log, one entry for each call.

import { format as formatAny, inspect } from "node-inspect-extracted";
import { writeLog } from "../../runtime/index.ts";
import { now } from "../support/clock.ts";
import { missingMembers } from "../support/missing.ts";

type Level = Parameters<typeof writeLog>[0];

let indent = "";
const counts = new Map<string, number>();
const starts = new Map<string, number>();

/** Most calls give plain text, and then the formatter's pages of memory stay shared. */
function format(args: unknown[]): string {
  const isPlain = args.every((arg) => typeof arg === "string") && !(args.length > 1 && args[0].includes("%"));
  return isPlain ? args.join(" ") : formatAny(...args);
}

function writer(level: Level): (...args: unknown[]) => void {
  return (...args) => writeLog(level, indent ? format(args).replace(/^/gm, indent) : format(args));
}

const [log, warn, error] = [writer("info"), writer("warning"), writer("error")];

function group(...label: unknown[]): void {
  if (label.length > 0) log(...label);
  indent += "  ";
}

function timeLog(label = "default", ...rest: unknown[]): void {
  const start = starts.get(label);
  if (start === undefined) warn(`No such label '${label}'`);
  else log("%s: %sms", label, (now() - start).toFixed(3), ...rest);
}

export default {
  log,
  info: log,
  debug: writer("debug"),
  warn,
  error,
  table: (rows: unknown): void => log(rows),
  dir: (value: unknown, options?: object): void => log(inspect(value, options)),
  trace: (...args: unknown[]): void =>
    error(`Trace: ${format(args)}${new Error().stack?.replace(/^.*/, "")}`),
  assert(condition: unknown, ...args: unknown[]): void {
    if (!condition) warn(args.length > 0 ? `Assertion failed: ${format(args)}` : "Assertion failed");
  },
  group,
  groupCollapsed: group,
  groupEnd(): void {
    indent = indent.slice(2);
  },
  count(label = "default"): void {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  countReset: (label = "default"): void => void counts.delete(label),
  time: (label = "default"): void => void starts.set(label, now()),
  timeLog,
  timeEnd(label = "default"): void {
    timeLog(label);
    starts.delete(label);
  },
  // As in Node when the output is not a terminal.
  clear(): void {},
  ...missingMembers("console", "Console"),
};
