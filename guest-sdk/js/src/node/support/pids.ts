// The host does not reveal process ids. Extensions use them to name files and to signal their own
// children, so each instance and child gets a number that no real process can have.

import { coded } from "./errors.ts";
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
let children = 0;

export function ownPid(): number {
  own ??= HIGHEST_REAL_PID + 1 + Math.floor(random() * 2 ** 30);
  return own;
}

export function newChildPid(): number {
  return ownPid() + ++children;
}

export function wasChild(pid: number): boolean {
  return pid > ownPid() && pid <= ownPid() + children;
}

/** Whether `pid` is one of these numbers, be it this instance's or another's. */
export function isMadeUp(pid: number): boolean {
  return pid > HIGHEST_REAL_PID;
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
