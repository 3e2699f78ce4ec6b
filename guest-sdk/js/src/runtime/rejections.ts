// Reports unhandled rejections, of which the engine tells through a hook.

import * as timers from "carrel:extension/timers@1.0.0";
import { wait } from "./imports.ts";
import { reportError } from "./report.ts";

/** Kept from before an extension could replace them. */
const Native = Promise;
const nativeThen = Promise.prototype.then;
const settled = Promise.resolve();

/** Rejected promises that have no handler yet, and their reasons. */
const suspects = new Map<Promise<unknown>, unknown>();
let isWatching = false;
let handleRejection: (reason: unknown, promise: Promise<unknown>) => boolean = () => false;

/** Most handlers are attached within this many jobs, and then no timer is needed. */
const GRACE_JOBS = 4;

/** `then`, for the SDK's own callbacks, which cannot throw. */
export function observe<Value>(
  promise: Value | PromiseLike<Value>,
  fulfilled: (value: Value) => void,
  rejected: (reason: unknown) => void,
): void {
  nativeThen.call(Native.resolve(promise), fulfilled, rejected);
}

/** Runs `otherwise` unless `condition` comes true within `jobs` turns of the job queue. */
export function unlessSoon(jobs: number, condition: () => boolean, otherwise: () => void): void {
  let left = jobs;
  const check = (): void => {
    if (condition()) return;
    if (left-- > 0) nativeThen.call(settled, check);
    else otherwise();
  };
  check();
}

/** `handler` says whether it dealt with the rejection; if not, that is reported to the host. */
export function onUnhandledRejection(handler: typeof handleRejection): void {
  handleRejection = handler;
}

function reportSuspects(): void {
  const due = [...suspects];
  suspects.clear();
  isWatching = false;
  for (const [promise, reason] of due) {
    try {
      if (!handleRejection(reason, promise)) reportError(reason, "unhandled rejection: ");
    } catch (error) {
      reportError(error);
    }
  }
}

function watchSuspects(): void {
  unlessSoon(
    GRACE_JOBS,
    () => {
      isWatching = suspects.size > 0;
      return !isWatching;
    },
    // A wait on the host ends only once the job queue is empty, which is when Node decides.
    () => observe(wait(timers.sleep, {}, 0), reportSuspects, reportSuspects),
  );
}

export function onRejection(promise: Promise<unknown>, reason: unknown, isHandled: number): void {
  if (isHandled) {
    suspects.delete(promise);
    return;
  }
  suspects.set(promise, reason);
  if (!isWatching) watchSuspects();
}
