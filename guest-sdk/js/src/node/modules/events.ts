// The package warns of leaks through the global console.
import "../globals/console.ts";
import EventEmitter from "events/events.js";
import { on, once } from "../support/event-promises.ts";
import { missingMembers } from "../support/missing.ts";
import { nextTick } from "../support/ticks.ts";
import { EventTarget } from "../web/events.ts";

export default Object.assign(EventEmitter, {
  on,
  once,
  getEventListeners: (source: EventEmitter | EventTarget, name: string): unknown[] =>
    source instanceof EventTarget ? EventTarget.listenersOf(source, name) : source.listeners(name),
  setMaxListeners(most: number, ...sources: (EventEmitter | EventTarget)[]): void {
    if (sources.length === 0) EventEmitter.defaultMaxListeners = most;
    // An EventTarget has no limit here.
    for (const source of sources) if ("setMaxListeners" in source) source.setMaxListeners(most);
  },
  addAbortListener(signal: AbortSignal, listener: () => void): Disposable {
    if (signal.aborted) nextTick(listener);
    else signal.addEventListener("abort", listener, { once: true });
    return { [Symbol.dispose]: () => signal.removeEventListener("abort", listener) };
  },
  ...missingMembers("events", "EventEmitterAsyncResource getMaxListeners"),
});
