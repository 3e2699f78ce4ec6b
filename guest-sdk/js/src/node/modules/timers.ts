import { PROMISIFIED } from "../support/defer.ts";
import {
  abortError,
  optionalSignal,
  requireBoolean,
  requireNumber,
  requireObject,
} from "../support/errors.ts";
import {
  clearImmediate,
  clearInterval,
  clearTimeout,
  setImmediate,
  setInterval,
  setTimeout,
} from "../support/timers.ts";

type Options = { signal?: AbortSignal; ref?: boolean };
type Timer = { close(): unknown; unref(): unknown };

function check(delay: unknown, options: Options): Options {
  if (delay !== undefined) requireNumber("delay", delay);
  const { signal, ref = true } = requireObject("options", options);
  requireBoolean("options.ref", ref);
  if (optionalSignal("options.signal", signal)?.aborted) throw abortError(signal);
  return { signal, ref };
}

function after<Value>(
  start: (fire: () => void) => Timer,
  delay: unknown,
  value: Value,
  options: Options = {},
): Promise<Value> {
  return new Promise((resolve, reject) => {
    const { signal, ref } = check(delay, options);
    const timer = start(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    const abort = (): void => {
      timer.close();
      reject(abortError(signal));
    };
    if (!ref) timer.unref();
    signal?.addEventListener("abort", abort);
  });
}

/** The timer keeps its pace whatever the reader does, and no tick is lost. */
async function* every<Value>(
  delay?: number,
  value?: Value,
  options: Options = {},
): AsyncGenerator<Value | undefined> {
  const { signal, ref } = check(delay, options);
  let owed = 0;
  let wake = (): void => {};
  const timer = setInterval(() => {
    owed++;
    wake();
  }, delay);
  const abort = (): void => {
    timer.close();
    wake();
  };
  if (!ref) timer.unref();
  signal?.addEventListener("abort", abort);
  try {
    while (!signal?.aborted) {
      if (owed === 0) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      for (; owed > 0; owed--) yield value;
    }
    throw abortError(signal);
  } finally {
    timer.close();
    signal?.removeEventListener("abort", abort);
  }
}

export const promises = {
  setTimeout: <Value>(delay?: number, value?: Value, options?: Options): Promise<Value | undefined> =>
    after((fire) => setTimeout(fire, delay), delay, value, options),
  setImmediate: <Value>(value?: Value, options?: Options): Promise<Value | undefined> =>
    after(setImmediate, undefined, value, options),
  setInterval: every,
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
