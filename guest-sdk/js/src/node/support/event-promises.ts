// Node's `events.on` and `events.once`: events as things to await.

import type { EventEmitter } from "node:events";
import { abortError, invalidType, optionalSignal, requireInteger, requireObject } from "./errors.ts";

type Source = EventEmitter | EventTarget;
type Listener = (...args: unknown[]) => void;

export interface Options {
  signal?: AbortSignal;
  /** The events that end the iteration. */
  close?: string[];
  /** The source is paused while more events than this wait, until fewer than `lowWaterMark` do. */
  highWaterMark?: number;
  lowWaterMark?: number;
}

/** Listens until the function that it gives is called. An `error` event or an abort goes to `fail`. */
function listen(
  source: Source,
  listeners: Map<string, Listener>,
  fail: Listener,
  signal?: AbortSignal,
): () => void {
  if (optionalSignal("options.signal", signal)?.aborted) throw abortError(signal);
  if (!("on" in Object(source) || "addEventListener" in Object(source)))
    throw invalidType("emitter", "an instance of EventEmitter", source);
  const abort = (): void => fail(abortError(signal));
  if ("on" in source && !listeners.has("error")) listeners.set("error", fail);
  for (const [name, listener] of listeners) {
    if ("on" in source) source.on(name, listener);
    else source.addEventListener(name, listener);
  }
  signal?.addEventListener("abort", abort);
  return () => {
    for (const [name, listener] of listeners) {
      if ("on" in source) source.removeListener(name, listener);
      else source.removeEventListener(name, listener);
    }
    signal?.removeEventListener("abort", abort);
  };
}

export function once(source: Source, name: string, options: Options = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    requireObject("options", options);
    const settle = (how: (value: never) => void, value: unknown): void => {
      stop();
      how(value as never);
    };
    const listeners = new Map<string, Listener>([[name, (...args) => settle(resolve, args)]]);
    const stop = listen(source, listeners, (error) => settle(reject, error), options.signal);
  });
}

/** Listens from now, rather than from the first `next` as a generator would. */
export function on(source: Source, name: string, options: Options = {}): AsyncIterableIterator<unknown[]> {
  const { highWaterMark = Number.MAX_SAFE_INTEGER, lowWaterMark = 1 } = requireObject("options", options);
  requireInteger("options.highWaterMark", highWaterMark, 1);
  requireInteger("options.lowWaterMark", lowWaterMark, 1);
  const flow = source as unknown as NodeJS.ReadableStream;
  let isPaused = false;
  const waiting: unknown[][] = [];
  const sleepers: (() => void)[] = [];
  let ending: { errors: unknown[] } | undefined;

  function end(...errors: unknown[]): void {
    ending ??= { errors };
    stop();
    for (const wake of sleepers.splice(0)) wake();
  }

  const listeners = new Map<string, Listener>(options.close?.map((event) => [event, () => end()]));
  listeners.set(name, (...args) => {
    waiting.push(args);
    sleepers.shift()?.();
    if (isPaused || waiting.length <= highWaterMark) return;
    isPaused = true;
    flow.pause();
  });
  const stop = listen(source, listeners, end, options.signal);

  return {
    async next() {
      while (waiting.length === 0 && !ending) await new Promise<void>((wake) => sleepers.push(wake));
      const value = waiting.shift();
      if (isPaused && !ending && waiting.length < lowWaterMark) {
        isPaused = false;
        flow.resume();
      }
      if (value) return { value, done: false };
      if (ending?.errors.length) throw ending.errors.pop();
      return { value: undefined, done: true };
    },
    async return() {
      end();
      return { value: undefined, done: true };
    },
    async throw(error) {
      end(error);
      return { value: undefined, done: true };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
