// The console writes to the host's log, one entry for each call.

import { formatWithOptions, inspect } from "node-inspect-extracted";
import { writeLog } from "../../runtime/index.ts";
import { now } from "../support/clock.ts";
import { coded, requireInteger, requireObject } from "../support/errors.ts";
import { callable, named } from "../support/globals.ts";
import { emitWarning } from "../support/warnings.ts";
import { drawTable } from "../util/table.ts";

type Level = Parameters<typeof writeLog>[0];
type Method = (...args: never[]) => void;

interface Settings {
  write(level: Level, text: string): void;
  /** For what goes to standard output, or else to standard error. */
  inspectOptions(isError: boolean): object;
  groupIndentation: number;
}

function formatTime(milliseconds: number): string {
  if (milliseconds < 1000) return `${Number(milliseconds.toFixed(3))}ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(3)}s`;
  return `${Math.floor(milliseconds / 60_000)}:${((milliseconds % 60_000) / 1000).toFixed(3).padStart(6, "0")} (m:ss.mmm)`;
}

/** As in Node, the methods work without their object. */
function methodsFor({ write, inspectOptions, groupIndentation }: Settings): Record<string, Method> {
  let indent = "";
  const counts = new Map<string, number>();
  const starts = new Map<string, number>();

  /** Most calls give plain text, and then the formatter's pages of memory stay shared. */
  function format(args: unknown[], isError: boolean): string {
    const isPlain =
      args.every((arg) => typeof arg === "string") && !(args.length > 1 && args[0].includes("%"));
    return isPlain ? args.join(" ") : formatWithOptions(inspectOptions(isError), ...args);
  }

  function writer(level: Level): (...args: unknown[]) => void {
    return (...args) => {
      const text = format(args, level === "warning" || level === "error");
      write(level, indent ? indent + text.replaceAll("\n", `\n${indent}`) : text);
    };
  }

  const [log, warn, error] = [writer("info"), writer("warning"), writer("error")];

  function group(...label: unknown[]): void {
    if (label.length > 0) log(...label);
    indent += " ".repeat(groupIndentation);
  }

  function timeLog(label = "default", ...rest: unknown[]): void {
    const start = starts.get(`${label}`);
    if (start === undefined) emitWarning(`No such label '${label}'`);
    else log("%s: %s", `${label}`, formatTime(now() - start), ...rest);
  }

  return named({
    log: writer("info"),
    info: writer("info"),
    dirxml: writer("info"),
    debug: writer("debug"),
    warn,
    error,
    table: (rows: unknown, columns?: string[]): void => log(drawTable(rows, columns)),
    dir: (value: unknown, options?: object): void =>
      log(inspect(value, { customInspect: false, ...inspectOptions(false), ...options })),
    trace: (...args: unknown[]): void =>
      error(
        `Trace${args.length > 0 ? `: ${format(args, true)}` : ""}${new Error().stack?.replace(/^.*/, "")}`,
      ),
    assert(condition: unknown, ...args: unknown[]): void {
      if (condition) return;
      if (typeof args[0] === "string") warn(`Assertion failed: ${args[0]}`, ...args.slice(1));
      else warn("Assertion failed", ...args);
    },
    group,
    groupCollapsed: (...label: unknown[]): void => group(...label),
    groupEnd(): void {
      indent = indent.slice(groupIndentation);
    },
    count(given = "default"): void {
      const label = `${given}`;
      counts.set(label, (counts.get(label) ?? 0) + 1);
      log(`${label}: ${counts.get(label)}`);
    },
    countReset: (label = "default"): void => void counts.delete(`${label}`),
    time(label = "default"): void {
      if (starts.has(`${label}`)) emitWarning(`Label '${label}' already exists for console.time()`);
      else starts.set(`${label}`, now());
    },
    timeLog,
    timeEnd(label = "default"): void {
      timeLog(label);
      starts.delete(`${label}`);
    },
    // As in Node when the output is not a terminal, and there is no inspector.
    clear(): void {},
    profile(): void {},
    profileEnd(): void {},
    timeStamp(): void {},
  });
}

type Output = { write(text: string): unknown; isTTY?: boolean };

interface Options {
  stdout: Output;
  stderr?: Output;
  ignoreErrors?: boolean;
  colorMode?: boolean | "auto";
  inspectOptions?: object;
  groupIndentation?: number;
}

class Console {
  constructor(first: Options | Output, second?: Output, third?: boolean) {
    const options =
      !first || "write" in first ? { stdout: first, stderr: second, ignoreErrors: third } : first;
    const {
      stdout,
      stderr = stdout,
      ignoreErrors = true,
      colorMode = "auto",
      inspectOptions = {},
      groupIndentation = 2,
    } = options as Options;
    for (const [name, output] of Object.entries({ stdout, stderr })) {
      if (typeof output?.write !== "function")
        throw coded(
          TypeError,
          "ERR_CONSOLE_WRITABLE_STREAM",
          `Console expects a writable stream instance for ${name}`,
        );
    }
    requireObject("options.inspectOptions", inspectOptions);
    const methods = methodsFor({
      write(level, text) {
        try {
          (level === "warning" || level === "error" ? stderr : stdout).write(`${text}\n`);
        } catch (error) {
          if (!ignoreErrors) throw error;
        }
      },
      inspectOptions: (isError) => ({
        colors: colorMode === "auto" ? Boolean((isError ? stderr : stdout).isTTY) : colorMode,
        ...inspectOptions,
      }),
      groupIndentation: requireInteger("groupIndentation", groupIndentation, 0, 1000),
    });
    // A subclass's own methods come first.
    for (const [name, method] of Object.entries(methods))
      Reflect.set(this, name, Object(this)[name]?.bind(this) ?? method);
  }
}

const own = methodsFor({ write: writeLog, inspectOptions: () => ({}), groupIndentation: 2 });

export default Object.assign(Object.setPrototypeOf(own, Console.prototype), { Console: callable(Console) });
