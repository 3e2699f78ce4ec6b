import type { EventEmitter as Emitter } from "node:events";
import EventEmitter, { requireLimit } from "../support/emitter.ts";
import { invalidType, optionalSignal, requireFunction } from "../support/errors.ts";
import { on, once } from "../support/event-promises.ts";
import { missingMembers } from "../support/missing.ts";
import { EventTarget, listenersOf, MOST_LISTENERS } from "../web/events.ts";

type Source = Emitter | EventTarget;

function isTarget(name: string, source: Source): source is EventTarget {
  if (typeof (source as Partial<Emitter> | null)?.getMaxListeners === "function") return false;
  if (source instanceof EventTarget) return true;
  throw invalidType(name, "an instance of EventEmitter or EventTarget", source);
}

function getEventListeners(source: Source, name: string): unknown[] {
  return isTarget("emitter", source) ? listenersOf(source, name) : source.listeners(name);
}

function getMaxListeners(source: Source): number {
  if (!isTarget("emitter", source)) return source.getMaxListeners();
  return source[MOST_LISTENERS] ?? EventEmitter.defaultMaxListeners;
}

function setMaxListeners(most: number = EventEmitter.defaultMaxListeners, ...sources: Source[]): void {
  requireLimit("setMaxListeners", most);
  if (sources.length === 0) EventEmitter.defaultMaxListeners = most;
  for (const source of sources) {
    if (isTarget("eventTargets", source)) source[MOST_LISTENERS] = most;
    else source.setMaxListeners(most);
  }
}

function addAbortListener(signal: AbortSignal, listener: () => void): Disposable {
  optionalSignal("signal", signal ?? null);
  requireFunction("listener", listener);
  if (signal.aborted) queueMicrotask(() => listener());
  else signal.addEventListener("abort", listener, { once: true });
  return { [Symbol.dispose]: () => signal.removeEventListener("abort", listener) };
}

export default Object.assign(EventEmitter, {
  on,
  once,
  getEventListeners,
  getMaxListeners,
  setMaxListeners,
  addAbortListener,
  listenerCount: (source: Source, name: string): number => getEventListeners(source, name).length,
  usingDomains: false,
  ...missingMembers("events", "EventEmitterAsyncResource"),
});
