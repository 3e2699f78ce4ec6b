// Makes promises carry the frame of `AsyncLocalStorage`. builder/awaits.ts has each `await` come here.

import { currentFrame, type Frame, inThisFrame, runInFrame, setFrame } from "../../runtime/frames.ts";
import { requireFunction } from "./errors.ts";

const Native = Promise;
const nativeThen = Promise.prototype.then;
const enqueue = queueMicrotask;
let isLeaving = false;

function leave(): void {
  isLeaving = false;
  setFrame(undefined);
}

/** Sets the frame for the rest of this job. The next call from the host starts with none. */
export function enterFrame(frame: Frame): void {
  setFrame(frame);
  if (!frame || isLeaving) return;
  isLeaving = true;
  enqueue(leave);
}

/** A promise runs its reactions one after the other, so this one comes just before the `await` ends. */
function awaited(value: unknown): Promise<unknown> {
  const frame = currentFrame();
  const promise = Native.resolve(value);
  const enter = (): void => enterFrame(frame);
  nativeThen.call(promise, enter, enter);
  return promise;
}

/** The same for the awaits that `for await` and `yield*` make. */
function iterated(source: AsyncIterable<unknown> | Iterable<unknown>): AsyncIterable<unknown> {
  const iterator =
    (source as AsyncIterable<unknown>)[Symbol.asyncIterator]?.() ??
    (async function* () {
      for (const item of source as Iterable<unknown>) yield item;
    })();
  const step = (name: "next" | "return" | "throw") =>
    iterator[name] && ((...args: [] | [unknown]) => awaited(iterator[name]?.(...args)));
  const follower = { next: step("next"), return: step("return"), throw: step("throw") };
  return { [Symbol.asyncIterator]: () => follower as AsyncIterator<unknown> };
}

function reaction(callback: unknown, frame: Frame): unknown {
  if (typeof callback !== "function") return callback;
  return (value: unknown) => runInFrame(frame, () => callback(value));
}

Object.defineProperties(globalThis, { carrelAwait: { value: awaited }, carrelIterate: { value: iterated } });
// biome-ignore lint/suspicious/noThenProperty: this is the promise's own `then`
Native.prototype.then = function then(this: Promise<unknown>, fulfilled?: unknown, rejected?: unknown) {
  const frame = currentFrame();
  return Reflect.apply(nativeThen, this, [reaction(fulfilled, frame), reaction(rejected, frame)]);
};
globalThis.queueMicrotask = function queueMicrotask(callback) {
  enqueue(inThisFrame(requireFunction("callback", callback)));
};
