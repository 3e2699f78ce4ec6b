// From the arguments of `spawn` and its siblings to what the host is asked to run.

import type { Invocation } from "carrel:extension/programs@1.0.0";
import { type HostError, isRefusal, refusePlaceholder, text } from "../../runtime/index.ts";
import { type Path, pathOf } from "../fs/arguments.ts";
import { childVariables, env as ownVariables } from "../support/environment.ts";
import {
  errnoOf,
  explanation,
  invalidType,
  invalidValue,
  optionalSignal,
  outOfRange,
  requireBoolean,
  requireInteger,
  requireObject,
  requireString,
} from "../support/errors.ts";
import { changedFolder, identity, locate } from "../support/machine.ts";
import { notAvailable } from "../support/missing.ts";
import { signalName } from "../support/pids.ts";

export interface Options {
  cwd?: Path | null;
  env?: Record<string, unknown> | null;
  shell?: boolean | string;
  stdio?: string | unknown[];
  input?: unknown;
  encoding?: string | null;
  timeout?: number;
  maxBuffer?: number;
  killSignal?: string | number;
  signal?: AbortSignal;
  detached?: boolean;
  argv0?: string;
  uid?: number;
  gid?: number;
}

export interface Launch {
  file: string;
  args: string[];
  options: Options;
  /** The words of a shell command that can run without the shell. */
  words?: string[];
}

/** Node's bound on what `exec` and the synchronous forms collect. */
export const MAX_BUFFER: number = 1024 * 1024;

const WORD = /(?:[\w@%+=:,./-]|'[^']*'|"[^"$`\\]*")+/g;
/** Keywords and built-in commands, which no program of the same name could stand in for. */
const SHELL_WORDS =
  `. : alias break case cd command continue echo eval exec exit export false for getopts hash if kill
  printf pwd read readonly return set shift source test time times trap true type ulimit umask unalias unset until
  wait while`.split(/\s+/);

/** Undefined if the command has anything for a shell to do beyond splitting and unquoting. */
function plainWords(command: string): string[] | undefined {
  if (/[^ \t]/.test(command.replace(WORD, ""))) return undefined;
  const words = command.match(WORD)?.map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
  return words?.[0] && !words[0].includes("=") && !SHELL_WORDS.includes(words[0]) ? words : undefined;
}

function withoutNull(name: string, text: unknown): void {
  if (typeof text === "string" && text.includes("\0"))
    throw invalidValue(name, text, "must be a string without null bytes");
}

function checkOptions(options: Options): void {
  const { cwd, detached, shell, argv0, timeout, maxBuffer, killSignal, signal, env } = options;
  if (cwd !== undefined && cwd !== null) pathOf(cwd, "options.cwd");
  requireBoolean("options.detached", detached ?? false);
  if (!["boolean", "string"].includes(typeof (shell ?? false)))
    throw invalidType("options.shell", "one of type boolean or string", shell);
  withoutNull("options.shell", shell);
  withoutNull("options.argv0", requireString("options.argv0", argv0 ?? ""));
  requireInteger("timeout", timeout ?? 0);
  if (!(typeof (maxBuffer ?? 0) === "number" && (maxBuffer ?? 0) >= 0))
    throw outOfRange("options.maxBuffer", "a positive number", maxBuffer);
  signalName(killSignal ?? undefined);
  optionalSignal("options.signal", signal);
  // Listing `process.env` would ask the host for every variable.
  if (env !== ownVariables)
    for (const pair of Object.entries(env ?? {})) withoutNull(`options.env['${pair[0]}']`, pair.join("="));
}

/** Takes `(file, args?, options?)`. */
export function launchOf(file: string, second?: unknown, third?: unknown): Launch {
  const [given, settings] = Array.isArray(second) ? [second, third] : [[], second ?? third];
  if (requireString("file", file) === "") throw invalidValue("file", file, "cannot be empty");
  if (second !== undefined && typeof second !== "object") throw invalidType("args", "of type object", second);
  const options: Options = requireObject("options", settings === undefined ? {} : settings);
  const args = given.map(String);
  withoutNull("file", file);
  for (const [index, arg] of args.entries()) withoutNull(`args[${index}]`, arg);
  checkOptions(options);
  const differs = (id: number | undefined, own: "user" | "group"): boolean =>
    typeof id === "number" && id !== identity()[own];
  if (differs(options.uid, "user") || differs(options.gid, "group"))
    throw notAvailable("Running a program as another user");
  if (options.argv0 && options.argv0 !== file) throw notAvailable("The option argv0");
  if (!options.shell) return { file, args, options };
  const command = [file, ...args].join(" ");
  if (options.shell !== true) return { file: options.shell, args: ["-c", command], options };
  return { file: "/bin/sh", args: ["-c", command], options, words: plainWords(command) };
}

let shellIsGranted = false;

/**
 * Gives `run` the invocation. A grant for the shell is a grant for everything, so a plain command
 * such as `git status` is first tried without one, and then needs only `exec=git`.
 */
export function start<Result>(
  { file, args, options, words }: Launch,
  run: (invocation: Invocation) => Result,
): Result {
  const cwd = options.cwd ? text(locate(pathOf(options.cwd, "options.cwd"))) : (changedFolder() ?? null);
  const variables = childVariables(options.env);
  refusePlaceholder([...args, ...variables.flat()]);
  const attempt = ([program, ...rest]: string[]): Result =>
    run({ program: text(program), arguments: rest.map(text), cwd, variables, timeoutMs: null });
  if (!words || shellIsGranted) return attempt([file, ...args]);
  try {
    return attempt(words);
  } catch (direct) {
    const neverStarted =
      isRefusal(direct, "denied") ||
      (isRefusal(direct, "failed") && /^E(NOENT|ACCES|NOEXEC)$/.test(direct.code));
    if (!neverStarted) throw direct;
    try {
      const result = attempt([file, ...args]);
      shellIsGranted = true;
      return result;
    } catch (viaShell) {
      throw isRefusal(viaShell, "denied") ? direct : viaShell;
    }
  }
}

/** An error such as `spawn git ENOENT`. */
export function launchError(
  cause: HostError | string,
  verb: string,
  { file, args }: Launch,
): Error & { errno?: number } {
  const code = typeof cause === "string" ? cause : cause.code;
  const syscall = `${verb} ${file}`;
  const error = new Error(`${syscall} ${code}${explanation(cause)}`);
  return Object.assign(error, { errno: errnoOf(code), code, syscall, path: file, spawnargs: args });
}

/** Where one of a child's streams leads: to the extension, nowhere, or to one of its descriptors. */
export type Wiring = "pipe" | "ignore" | number;

export function wiringOf({ stdio = "pipe" }: Options): [Wiring, Wiring, Wiring] {
  const given = typeof stdio === "string" ? [stdio, stdio, stdio] : (stdio ?? []);
  if (!Array.isArray(given)) throw invalidValue("stdio", stdio);
  if (
    given.includes("ipc") ||
    given.slice(3).some((each) => each !== "ignore" && each !== null && each !== undefined)
  ) {
    throw notAvailable("Giving a child an IPC channel or more than three streams");
  }
  const wire = (index: number): Wiring => {
    const each = given[index] ?? "pipe";
    if (each === "overlapped") return "pipe";
    if (each === "pipe" || each === "ignore") return each;
    const descriptor =
      each === "inherit" ? index : typeof each === "number" ? each : (each as { fd?: unknown }).fd;
    if (typeof descriptor === "number") return descriptor;
    throw invalidValue("stdio", each, "must be 'pipe', 'ignore', 'inherit' or a descriptor");
  };
  return [wire(0), wire(1), wire(2)];
}
