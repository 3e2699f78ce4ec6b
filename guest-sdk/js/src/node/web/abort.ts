import { ownerOf, ownSignal } from "../../runtime/index.ts";
import { requireInteger } from "../support/errors.ts";
import { tag } from "../support/globals.ts";
import { guard } from "../support/ticks.ts";
import { setTimeout } from "../support/timers.ts";
import { Event, EventTarget } from "./events.ts";

const ABORT = Symbol("abort");

export class AbortSignal extends EventTarget {
  onabort: ((event: Event) => unknown) | null = null;
  #aborted = false;
  #reason: unknown;

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    signal[ABORT](reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal();
    const expire = (): void =>
      signal[ABORT](new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(expire, requireInteger("delay", delay, 0, 2 ** 32 - 1));
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const sources = [...signals];
    const first = sources.find((source) => source.aborted);
    if (first) return AbortSignal.abort(first.reason);
    const signal = new AbortSignal();
    for (const source of sources) {
      source.addEventListener("abort", () => signal[ABORT](source.reason), { signal });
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

  [ABORT](reason: unknown = new DOMException("This operation was aborted", "AbortError")): void {
    if (this.#aborted) return;
    this.#aborted = true;
    this.#reason = reason;
    const event = new Event("abort");
    event.target = this;
    guard(() => this.onabort?.(event));
    this.dispatchEvent(event);
  }
}

export class AbortController {
  readonly signal: AbortSignal = new AbortSignal();

  abort(reason?: unknown): void {
    this.signal[ABORT](reason);
  }
}

tag({ AbortSignal, AbortController });
