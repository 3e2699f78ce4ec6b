import { ownerOf, ownSignal } from "../../runtime/index.ts";
import { coded, invalidType, optionalSignal, requireInteger } from "../support/errors.ts";
import { INSPECT, tag } from "../support/globals.ts";
import { setTimeout } from "../support/timers.ts";
import { Event, EventTarget, eventHandler, MOST_LISTENERS, trusted } from "./events.ts";

/** Only this module may make a signal. */
const KEY = Symbol("key");

let abort: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  declare onabort: ((event: Event) => unknown) | null;
  #aborted = false;
  #reason: unknown;
  /** For a signal made by `any`, those that it follows. None of them was made by `any`. */
  #sources: Set<AbortSignal> | undefined;
  #followers: Set<AbortSignal> | undefined;

  static {
    abort = (signal, reason) => signal.#abort(reason);
  }

  constructor(key: symbol) {
    if (key !== KEY) throw coded(TypeError, "ERR_ILLEGAL_CONSTRUCTOR", "Illegal constructor");
    super();
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(KEY);
    signal.#abort(reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal(KEY);
    const expire = (): void =>
      signal.#abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(expire, requireInteger("delay", delay, 0, 2 ** 32 - 1)).unref();
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    if (Object(signals) !== signals || !(Symbol.iterator in signals))
      throw invalidType("signals", "an iterable of AbortSignal", signals);
    const given = [...signals];
    for (const [index, each] of given.entries()) optionalSignal(`signals[${index}]`, each ?? null);
    const first = given.find((source) => source.aborted);
    if (first) return AbortSignal.abort(first.reason);
    const signal = new AbortSignal(KEY);
    signal.#sources = new Set(given.flatMap((each) => [...(each.#sources ?? [each])]));
    for (const source of signal.#sources) {
      source.#followers ??= new Set();
      source.#followers.add(signal);
    }
    for (const source of given) {
      const owner = ownerOf(source);
      if (owner) ownSignal(signal, owner);
    }
    return signal;
  }

  get aborted(): boolean {
    return this.#aborted;
  }

  get reason(): unknown {
    return this.#reason;
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#reason;
  }

  /** All that follow it are marked before any listener runs. */
  #abort(reason: unknown = new DOMException("This operation was aborted", "AbortError")): void {
    if (this.#aborted) return;
    const all = [this, ...(this.#followers ?? [])];
    for (const signal of all) {
      signal.#aborted = true;
      signal.#reason = reason;
      for (const source of signal.#sources ?? []) source.#followers?.delete(signal);
    }
    for (const signal of all) signal.dispatchEvent(trusted(new Event("abort")));
  }

  [INSPECT](): string {
    return `AbortSignal { aborted: ${this.#aborted} }`;
  }
}

eventHandler(AbortSignal, "abort");
Object.defineProperty(AbortSignal.prototype, MOST_LISTENERS, { value: 0, writable: true });

export class AbortController {
  readonly #signal = new AbortSignal(KEY);

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason?: unknown): void {
    abort(this.#signal, reason);
  }

  [INSPECT](): string {
    return `AbortController { signal: ${this.#signal[INSPECT]()} }`;
  }
}

tag({ AbortSignal, AbortController });
