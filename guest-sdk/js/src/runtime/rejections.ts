// Reports unhandled rejections. The engine has no hook for them, so the builder lowers every async
// function (see async.ts), and this module watches each promise that is made.

import * as timers from "carrel:extension/timers@1.0.0";
import { wait } from "./imports.ts";
import { reportError } from "./report.ts";

type Callback = ((value: never) => unknown) | null | undefined;

/** The engine's own class, whose promises are not watched unless asked. */
export const Native: PromiseConstructor = Promise;
const nativeThen = Native.prototype.then;
const settled = Native.resolve();
const handled = new WeakSet<object>();
let suspects: [promise: object, reason: unknown][] = [];

/** Most handlers are attached within this many jobs, and then no timer is needed. */
const GRACE_JOBS = 4;

/** `then`, for callbacks that cannot throw, so that their promise needs no watching. */
export function observe<Value>(
  promise: Value | PromiseLike<Value>,
  fulfilled: (value: Value) => void,
  rejected: (reason: unknown) => void,
): void {
  const native = promise instanceof Native ? promise : Native.resolve(promise);
  handled.add(native);
  nativeThen.call(native, fulfilled, rejected);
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

function reportSuspects(): void {
  const due = suspects;
  suspects = [];
  for (const [promise, reason] of due) {
    if (!handled.has(promise)) reportError(reason, "unhandled rejection: ");
  }
}

function suspect(promise: object, reason: unknown): void {
  // A wait on the host ends only once the job queue is empty, which is when Node decides.
  if (suspects.push([promise, reason]) === 1)
    observe(wait(timers.sleep, {}, 0), reportSuspects, reportSuspects);
}

export function watch<Watched extends Promise<unknown>>(promise: Watched): Watched {
  nativeThen.call(promise, undefined, (reason) => {
    unlessSoon(
      GRACE_JOBS,
      () => handled.has(promise),
      () => suspect(promise, reason),
    );
  });
  return promise;
}

const Watching: PromiseConstructor = new Proxy(Native, {
  construct: (target, args, subclass) => watch(Reflect.construct(target, args, subclass)),
});

Object.defineProperties(Native.prototype, {
  constructor: { value: Watching },
  // biome-ignore lint/suspicious/noThenProperty: this is the promise's own `then`
  then: {
    value: function then(this: Promise<unknown>, fulfilled: Callback, rejected: Callback) {
      handled.add(this);
      return watch(Reflect.apply(nativeThen, this, [fulfilled, rejected]));
    },
  },
});
// Watching makes a promise too, which must not be watched in turn. Subclasses would be, so they
// also derive plain promises.
Object.defineProperty(Native, Symbol.species, { value: Native });
globalThis.Promise = Watching;
