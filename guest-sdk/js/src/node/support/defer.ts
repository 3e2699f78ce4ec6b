// Files, hashes and compression are synchronous here. These give them Node's asynchronous forms.

import { now } from "./clock.ts";
import { abortError, coded, codeOf, optionalSignal, requireFunction } from "./errors.ts";
import { nextTick } from "./ticks.ts";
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

/** Fails if the options, which come last, have a signal that is aborted. */
function checkSignal(args: unknown[]): void {
  const signal = optionalSignal("options.signal", (args.at(-1) as { signal?: unknown } | undefined)?.signal);
  if (signal?.aborted) throw abortError(signal);
}

/** Does `work` now, so that calls take effect in the order made, and tells of it later. */
export async function defer<Result>(work: () => Result, args: unknown[] = []): Promise<Result> {
  try {
    checkSignal(args);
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

/** Node throws these at the caller, and gives all others to the callback. */
const BAD_ARGUMENT = /^ERR_(INVALID_|OUT_OF_RANGE|MISSING_|UNKNOWN_|CRYPTO_INVALID_)/;

/** `results` gives the callback's arguments after the first. */
export function withCallback<Args extends unknown[], Result>(
  work: (...args: Args) => Result,
  results: (result: Result) => unknown[] = (result) => (result === undefined ? [] : [result]),
): (...args: unknown[]) => void {
  return (...args) => {
    // A wrapper may pass on optional arguments that it was not given.
    while (args.length > 1 && args.at(-1) === undefined) args.pop();
    const callback = requireFunction("cb", args.pop());
    let outcome: unknown[];
    try {
      checkSignal(args);
      outcome = [null, ...results(work(...(args as Args)))];
    } catch (error) {
      if (BAD_ARGUMENT.test(codeOf(error) ?? "")) throw error;
      outcome = [error];
    }
    setImmediate(() => callback(...outcome));
  };
}

/** For a method that takes a callback, or else gives a promise. */
export function eitherForm<Result>(work: () => Result, callback: unknown): Promise<Result> | undefined {
  return callback === undefined ? defer(work) : void withCallback(work)(callback);
}

function asError(reason: unknown): unknown {
  if (reason) return reason;
  return Object.assign(coded(Error, "ERR_FALSY_VALUE_REJECTION", "Promise was rejected with falsy value"), {
    reason,
  });
}

export function callbackify(work: (...args: never[]) => Promise<unknown>): (...args: unknown[]) => void {
  requireFunction("original", work);
  function callbackified(this: unknown, ...args: unknown[]): void {
    const callback = requireFunction("last argument", args.pop()).bind(this);
    work.apply(this, args as never[]).then(
      (result) => nextTick(callback, null, result),
      (reason) => nextTick(callback, asError(reason)),
    );
  }
  const properties = Object.getOwnPropertyDescriptors<object>(work);
  if (typeof properties.length?.value === "number") properties.length.value++;
  if (typeof properties.name?.value === "string") properties.name.value += "Callbackified";
  return Object.defineProperties(callbackified, properties);
}

/** Where `util.promisify` looks for a function's own promise form. */
export const PROMISIFIED: unique symbol = Symbol.for("nodejs.util.promisify.custom");
