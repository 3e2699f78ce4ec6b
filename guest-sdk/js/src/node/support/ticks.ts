// Calling an extension's callbacks the way Node's event loop does.

import { inThisFrame } from "../../runtime/frames.ts";
import { reportError } from "../../runtime/index.ts";
import { requireFunction } from "./errors.ts";

let ticks: (() => void)[] = [];
let scheduled = false;
let handleUncaught: (error: unknown) => boolean = () => false;

/** `handler` says whether it dealt with the error; if not, the error is reported to the host. */
export function onUncaught(handler: (error: unknown) => boolean): void {
  handleUncaught = handler;
}

/** Runs a callback whose errors have no caller to go to. Unlike in Node, they end nothing. */
export function guard(callback: () => unknown): void {
  try {
    callback();
  } catch (error) {
    try {
      if (!handleUncaught(error)) reportError(error);
    } catch (second) {
      reportError(second);
    }
  }
}

function drain(): void {
  while (ticks.length > 0) {
    const batch = ticks;
    ticks = [];
    for (const tick of batch) guard(tick);
  }
}

export function nextTick<Args extends unknown[]>(callback: (...args: Args) => unknown, ...args: Args): void {
  requireFunction("callback", callback);
  ticks.push(inThisFrame(() => callback(...args)));
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    drain();
    scheduled = false;
  });
}

/** Runs one task of the event loop, then its ticks, ahead of any promises that it settled. */
export function runTask(task: () => unknown): void {
  guard(task);
  drain();
}
