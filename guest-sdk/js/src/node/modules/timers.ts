import { PROMISIFIED } from "../support/defer.ts";
import { abortError } from "../support/errors.ts";
import {
  clearImmediate,
  clearInterval,
  clearTimeout,
  setImmediate,
  setInterval,
  setTimeout,
} from "../support/timers.ts";

type Options = { signal?: AbortSignal };

function after<Value>(
  start: (fire: () => void) => { close(): unknown },
  value: Value,
  signal?: AbortSignal,
): Promise<Value> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal);
    const timer = start(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    const abort = (): void => {
      timer.close();
      reject(abortError(signal));
    };
    signal?.addEventListener("abort", abort);
  });
}

export const promises = {
  setTimeout: <Value>(delay?: number, value?: Value, options?: Options): Promise<Value | undefined> =>
    after((fire) => setTimeout(fire, delay), value, options?.signal),
  setImmediate: <Value>(value?: Value, options?: Options): Promise<Value | undefined> =>
    after(setImmediate, value, options?.signal),
  async *setInterval<Value>(
    delay?: number,
    value?: Value,
    options?: Options,
  ): AsyncGenerator<Value | undefined> {
    for (;;) yield await promises.setTimeout(delay, value, options);
  },
  scheduler: {
    wait: (delay: number, options?: Options): Promise<unknown> =>
      promises.setTimeout(delay, undefined, options),
    yield: (): Promise<unknown> => promises.setImmediate(),
  },
};

Object.assign(setTimeout, { [PROMISIFIED]: promises.setTimeout });
Object.assign(setImmediate, { [PROMISIFIED]: promises.setImmediate });

export const functions = {
  setTimeout,
  setInterval,
  setImmediate,
  clearTimeout,
  clearInterval,
  clearImmediate,
};

export default { ...functions, promises };
