import { now } from "../support/clock.ts";
import { invalidType } from "../support/errors.ts";
import { tag } from "../support/globals.ts";
import { guard } from "../support/ticks.ts";

export type Listener = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };

interface ListenerOptions {
  once?: boolean;
  capture?: boolean;
  signal?: EventTarget & { aborted: boolean };
}

interface Registration {
  type: string;
  listener: Listener;
  once: boolean;
  capture: boolean;
}

interface EventOptions {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

const STOPPED = Symbol("stopped");

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly composed: boolean;
  readonly timeStamp: number = now();
  defaultPrevented = false;
  target: EventTarget | null = null;
  currentTarget: EventTarget | null = null;
  [STOPPED] = false;

  constructor(type: string, options?: EventOptions) {
    this.type = String(type);
    this.bubbles = Boolean(options?.bubbles);
    this.cancelable = Boolean(options?.cancelable);
    this.composed = Boolean(options?.composed);
  }

  preventDefault(): void {
    if (this.cancelable) this.defaultPrevented = true;
  }

  /** Targets have no parents, so there is nothing to stop. */
  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    this[STOPPED] = true;
  }
}

export class CustomEvent extends Event {
  readonly detail: unknown;

  constructor(type: string, options?: EventOptions & { detail?: unknown }) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

const captures = (options?: boolean | ListenerOptions): boolean =>
  Boolean(typeof options === "object" ? options?.capture : options);

export class EventTarget {
  /** Replaced rather than changed, so that a dispatch can go on over the list that it began with. */
  #registrations: Registration[] = [];

  static listenersOf(target: EventTarget, type: string): Listener[] {
    return target.#registrations.filter((each) => each.type === type).map((each) => each.listener);
  }

  #find(type: string, listener: Listener, capture: boolean): Registration | undefined {
    return this.#registrations.find(
      (each) => each.type === type && each.listener === listener && each.capture === capture,
    );
  }

  addEventListener(type: string, listener: Listener, options?: boolean | ListenerOptions): void {
    const { once = false, signal } = (typeof options === "object" && options) || {};
    const capture = captures(options);
    if (!listener || signal?.aborted || this.#find(type, listener, capture)) return;
    this.#registrations = [...this.#registrations, { type, listener, once, capture }];
    signal?.addEventListener("abort", () => this.removeEventListener(type, listener, capture));
  }

  removeEventListener(type: string, listener: Listener, options?: boolean | ListenerOptions): void {
    const found = this.#find(type, listener, captures(options));
    if (found) this.#registrations = this.#registrations.filter((each) => each !== found);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw invalidType("event", "an instance of Event", event);
    event.target = event.currentTarget = this;
    for (const registration of this.#registrations) {
      const { type, listener, once, capture } = registration;
      if (type !== event.type || event[STOPPED] || !this.#registrations.includes(registration)) continue;
      if (once) this.removeEventListener(type, listener, capture);
      guard(() =>
        typeof listener === "function" ? listener.call(this, event) : listener.handleEvent(event),
      );
    }
    event.currentTarget = null;
    return !event.defaultPrevented;
  }
}

tag({ Event, CustomEvent, EventTarget });
