// Node's EventEmitter. Much of npm reaches into it, so it keeps Node's shape: a plain function that
// old subclasses call on their own object, and `_events`, where a name has a listener or a list of them.

import type { EventEmitter as NodeEmitter } from "node:events";
import { coded, outOfRange, requireBoolean, requireFunction, requireNumber, shown } from "./errors.ts";
import { nextTick } from "./ticks.ts";
import { emitWarning } from "./warnings.ts";

type Name = string | symbol;
/** `once` wraps a listener, and the wrapper keeps the original. */
type Listener = ((...args: unknown[]) => unknown) & { listener?: Listener };
type List = Listener[] & { warned?: boolean };

const MONITOR = Symbol("events.errorMonitor");
const ON_REJECTION = Symbol.for("nodejs.rejection");
const CAPTURES = Symbol("captures");

let usualMost = 10;

export function requireLimit(name: string, most: unknown): number {
  if (!(requireNumber(name, most) >= 0)) throw outOfRange(name, ">= 0", most);
  return most as number;
}

/** A copy, since a listener may add or remove others. */
function listOf(emitter: Methods, name: Name): Listener[] {
  const found = emitter._events?.[name];
  return typeof found === "function" ? [found] : (found?.slice() ?? []);
}

function warnOfLeak(emitter: Methods, type: Name, count: number, most: number): void {
  const message =
    `Possible EventEmitter memory leak detected. ${count} ${String(type)} listeners added to ` +
    `[${emitter.constructor.name}]. MaxListeners is ${most}. Use emitter.setMaxListeners() to increase limit`;
  emitWarning(
    Object.assign(new Error(message), { name: "MaxListenersExceededWarning", emitter, type, count }),
  );
}

function add(emitter: Methods, name: Name, listener: Listener, first: boolean): void {
  requireFunction("listener", listener);
  if (emitter._events?.newListener) emitter.emit("newListener", name, listener.listener ?? listener);
  if (!emitter._events) forgetAll(emitter);
  const events = emitter._events as Record<Name, Listener | List>;
  const found = events[name];
  if (!found) {
    events[name] = listener;
    emitter._eventsCount++;
    return;
  }
  const list: List = typeof found === "function" ? [found] : found;
  if (first) list.unshift(listener);
  else list.push(listener);
  events[name] = list;
  const most = emitter._maxListeners ?? usualMost;
  if (most === 0 || list.length <= most || list.warned) return;
  list.warned = true;
  warnOfLeak(emitter, name, list.length, most);
}

function forgetAll(emitter: Methods): void {
  emitter._events = Object.create(null);
  emitter._eventsCount = 0;
}

function onlyOnce(emitter: Methods, name: Name, listener: Listener): Listener {
  requireFunction("listener", listener);
  let fired = false;
  const wrapper: Listener = (...args) => {
    if (fired) return undefined;
    fired = true;
    emitter.removeListener(name, wrapper);
    return listener.apply(emitter, args);
  };
  wrapper.listener = listener;
  return wrapper;
}

function unhandled(error: unknown): unknown {
  if (error instanceof Error) return error;
  return Object.assign(coded(Error, "ERR_UNHANDLED_ERROR", `Unhandled error. (${shown(error)})`), {
    context: error,
  });
}

function captureRejection(emitter: Methods, result: unknown, name: Name, args: unknown[]): void {
  const tell = (error: unknown): void => {
    const own = Reflect.get(emitter, ON_REJECTION);
    if (typeof own === "function") return void own.call(emitter, error, name, ...args);
    // A listener for `error` that rejects too must not start a loop.
    emitter[CAPTURES] = false;
    try {
      emitter.emit("error", error);
    } finally {
      emitter[CAPTURES] = true;
    }
  };
  try {
    const { then } = result as Partial<PromiseLike<unknown>>;
    if (typeof then === "function") then.call(result, undefined, (error) => nextTick(tell, error));
  } catch (error) {
    emitter.emit("error", error);
  }
}

class Methods {
  declare _events: Record<Name, Listener | List | undefined> | undefined;
  declare _eventsCount: number;
  declare _maxListeners: number | undefined;
  declare [CAPTURES]: boolean;

  setMaxListeners(most: number): this {
    this._maxListeners = requireLimit("setMaxListeners", most);
    return this;
  }

  getMaxListeners(): number {
    return this._maxListeners ?? usualMost;
  }

  emit(name: Name, ...args: unknown[]): boolean {
    if (name === "error" && this._events?.[MONITOR]) this.emit(MONITOR, ...args);
    const found = this._events?.[name];
    if (!found && name === "error") throw unhandled(args[0]);
    if (!found) return false;
    for (const listener of typeof found === "function" ? [found] : found.slice()) {
      const result = listener.apply(this, args);
      if (result && this[CAPTURES]) captureRejection(this, result, name, args);
    }
    return true;
  }

  addListener(name: Name, listener: Listener): this {
    add(this, name, listener, false);
    return this;
  }

  prependListener(name: Name, listener: Listener): this {
    add(this, name, listener, true);
    return this;
  }

  once(name: Name, listener: Listener): this {
    (this as unknown as NodeEmitter).on(name, onlyOnce(this, name, listener));
    return this;
  }

  prependOnceListener(name: Name, listener: Listener): this {
    this.prependListener(name, onlyOnce(this, name, listener));
    return this;
  }

  removeListener(name: Name, listener: Listener): this {
    requireFunction("listener", listener);
    const events = this._events;
    const found = events?.[name];
    if (!found) return this;
    const list = typeof found === "function" ? [found] : found;
    const index = list.findLastIndex((each) => each === listener || each.listener === listener);
    if (index < 0) return this;
    const [removed] = list.splice(index, 1);
    if (list.length === 1) events[name] = list[0];
    if (list.length === 0) {
      delete events[name];
      this._eventsCount--;
    }
    if (events.removeListener) this.emit("removeListener", name, removed.listener ?? removed);
    return this;
  }

  removeAllListeners(...given: [name?: Name]): this {
    const events = this._events;
    if (!events) return this;
    const others = Reflect.ownKeys(events).filter((name) => name !== "removeListener");
    for (const name of given.length > 0 ? (given as [Name]) : [...others, "removeListener"]) {
      if (events.removeListener) {
        for (const listener of listOf(this, name).reverse()) this.removeListener(name, listener);
      } else if (events[name]) {
        delete events[name];
        this._eventsCount--;
      }
    }
    if (given.length === 0) forgetAll(this);
    return this;
  }

  listeners(name: Name): Listener[] {
    return listOf(this, name).map((each) => each.listener ?? each);
  }

  rawListeners(name: Name): Listener[] {
    return listOf(this, name);
  }

  listenerCount(name: Name, listener?: Listener): number {
    const list = listOf(this, name);
    return listener
      ? list.filter((each) => each === listener || each.listener === listener).length
      : list.length;
  }

  eventNames(): Name[] {
    const events = this._events ?? {};
    // Streams fill in their usual names beforehand, with nothing.
    return Reflect.ownKeys(events).filter((name) => events[name]);
  }
}

type Options = { captureRejections?: boolean };

function init(this: Methods, options?: Options): void {
  if (!this._events || this._events === Object.getPrototypeOf(this)._events) forgetAll(this);
  this._maxListeners ||= undefined;
  if (options?.captureRejections) requireBoolean("options.captureRejections", options.captureRejections);
  this[CAPTURES] = options?.captureRejections || EventEmitter.prototype[CAPTURES];
}

function EventEmitter(this: Methods, options?: Options): void {
  Reflect.get(EventEmitter, "init").call(this, options);
}

// By assignment, because mixins copy these with `for…in`.
for (const name of Object.getOwnPropertyNames(Methods.prototype)) {
  if (name !== "constructor") EventEmitter.prototype[name] = Reflect.get(Methods.prototype, name);
}

Object.assign(EventEmitter.prototype, {
  on: Methods.prototype.addListener,
  off: Methods.prototype.removeListener,
  _events: undefined,
  _eventsCount: 0,
  _maxListeners: undefined,
});
Object.defineProperty(EventEmitter.prototype, CAPTURES, { value: false, writable: true });

Object.assign(EventEmitter, {
  EventEmitter,
  init,
  errorMonitor: MONITOR,
  captureRejectionSymbol: ON_REJECTION,
});
Object.defineProperties(EventEmitter, {
  name: { value: "EventEmitter" },
  defaultMaxListeners: {
    enumerable: true,
    get: () => usualMost,
    set(most) {
      usualMost = requireLimit("defaultMaxListeners", most);
    },
  },
  captureRejections: {
    enumerable: true,
    get: () => EventEmitter.prototype[CAPTURES],
    set(captures) {
      EventEmitter.prototype[CAPTURES] = requireBoolean("EventEmitter.captureRejections", captures);
    },
  },
});

export default EventEmitter as unknown as typeof NodeEmitter;
