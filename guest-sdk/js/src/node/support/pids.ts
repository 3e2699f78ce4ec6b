// Extensions put process ids into lock files and lists of sessions, and ask whether those still run. So an
// instance has the host's id. Its children and subagents get numbers that no real process can have.

import { isRunning } from "carrel:extension/machine@1.0.0";
import { call } from "../../runtime/index.ts";
import { coded } from "./errors.ts";
import { identity } from "./machine.ts";
import { random } from "./random.ts";

/** Linux's ceiling for a process id, which is above that of macOS. */
const HIGHEST_REAL_PID = 2 ** 22;

const SIGNALS: Record<string, number> = {
  SIGHUP: 1,
  SIGINT: 2,
  SIGQUIT: 3,
  SIGABRT: 6,
  SIGKILL: 9,
  SIGUSR1: 10,
  SIGSEGV: 11,
  SIGUSR2: 12,
  SIGPIPE: 13,
  SIGALRM: 14,
  SIGTERM: 15,
  SIGCHLD: 17,
  SIGCONT: 18,
  SIGSTOP: 19,
  SIGTSTP: 20,
  SIGWINCH: 28,
};

/** Sends a signal to a child; undefined only asks whether it lives. Says whether that worked. */
type Signaller = (signal: string | undefined) => boolean;

export const livingChildren: Map<number, Signaller> = new Map();

let own: number | undefined;
let first: number | undefined;
let children = 0;

/** The children's ids follow it. */
export function madeUpPid(): number {
  first ??= HIGHEST_REAL_PID + 2 + Math.floor(random() * 2 ** 30);
  return first;
}

/** In Pi a subagent is a process of its own. */
export function takeSubagentPid(): void {
  own = madeUpPid();
}

export function ownPid(): number {
  own ??= identity().process;
  return own;
}

export function newChildPid(): number {
  return madeUpPid() + ++children;
}

/** An id that another instance made up counts as living, which is the safe answer about a lock's holder. */
export function lives(pid: number): boolean {
  if (pid <= HIGHEST_REAL_PID) return call(isRunning, pid);
  const wasChild = pid > madeUpPid() && pid <= madeUpPid() + children;
  return livingChildren.has(pid) || !wasChild;
}

/** Undefined for signal 0. */
export function signalName(signal: string | number = "SIGTERM"): string | undefined {
  if (signal === 0) return undefined;
  const name = Object.keys(SIGNALS).find(
    (name) => SIGNALS[name] === signal || name === String(signal).toUpperCase(),
  );
  if (name) return name;
  throw coded(TypeError, "ERR_UNKNOWN_SIGNAL", `Unknown signal: ${signal}`);
}
