// Files, hashes and compression are synchronous here. These give them Node's asynchronous forms.

import { now } from "./clock.ts";
import { abortError, requireFunction } from "./errors.ts";
import { runTask } from "./ticks.ts";
import { setImmediate } from "./timers.ts";

/** A loop of awaited calls lets timers and other calls in at least this often. */
const LONGEST_RUN_MS = 10;

let lastBreak = 0;

/** A promise is enough to come later, and far cheaper than going round the event loop each time. */
function later(): Promise<void> {
  if (now() - lastBreak < LONGEST_RUN_MS) return Promise.resolve();
  return new Promise((resolve) => {
    setImmediate(() => {
      lastBreak = now();
      resolve();
    });
  });
}

/** Does `work` now, so that calls take effect in the order made, and tells of it later. */
export async function defer<Result>(work: () => Result, args: unknown[] = []): Promise<Result> {
  try {
    const signal = (args.at(-1) as { signal?: AbortSignal } | undefined)?.signal;
    if (signal?.aborted) throw abortError(signal);
    return work();
  } finally {
    await later();
  }
}

export function withPromise<Args extends unknown[], Result>(
  work: (...args: Args) => Result,
): (...args: Args) => Promise<Result> {
  return (...args) => defer(() => work(...args), args);
}

/** `results` gives the callback's arguments after the first. */
export function withCallback<Args extends unknown[], Result>(
  work: (...args: Args) => Result,
  results: (result: Result) => unknown[] = (result) => (result === undefined ? [] : [result]),
): (...args: unknown[]) => void {
  return (...args) => {
    const callback = requireFunction("cb", args.pop());
    defer(() => work(...(args as Args)), args).then(
      (result) => runTask(() => callback(null, ...results(result))),
      (error) => runTask(() => callback(error)),
    );
  };
}

/** For a method that takes a callback, or else gives a promise. */
export function eitherForm<Result>(work: () => Result, callback: unknown): Promise<Result> | undefined {
  return callback === undefined ? defer(work) : void withCallback(work)(callback);
}

export function callbackify(work: (...args: never[]) => Promise<unknown>): (...args: unknown[]) => void {
  return function (this: unknown, ...args) {
    const callback = requireFunction("last argument", args.pop());
    work.apply(this, args as never[]).then(
      (result) => runTask(() => callback(null, result)),
      (error) => runTask(() => callback(error)),
    );
  };
}

/** Where `util.promisify` looks for a function's own promise form. */
export const PROMISIFIED: unique symbol = Symbol.for("nodejs.util.promisify.custom");
