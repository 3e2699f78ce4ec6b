// Targets have no parents here, so an event has one phase: at its target.

import { now } from "../support/clock.ts";
import { coded, invalidType, missingArguments, optionalSignal } from "../support/errors.ts";
import { tag } from "../support/globals.ts";
import { guard } from "../support/ticks.ts";

export type Listener = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };

interface ListenerOptions {
  once?: boolean;
  capture?: boolean;
  passive?: boolean;
  signal?: EventTarget & { aborted: boolean };
}

interface Registration {
  type: string;
  listener: Listener;
  once: boolean;
  capture: boolean;
  passive: boolean;
  removed: boolean;
}

export interface EventOptions {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

/** What a dispatch changes. */
interface Progress {
  target: EventTarget | null;
  isUnderWay: boolean;
  isPassive: boolean;
  isStopped: boolean;
  isTrusted: boolean;
}

const PHASES = { NONE: 0, CAPTURING_PHASE: 1, AT_TARGET: 2, BUBBLING_PHASE: 3 };

let progressOf: (event: Event) => Progress;

export class Event {
  #type: string;
  #bubbles: boolean;
  #cancelable: boolean;
  readonly #composed: boolean;
  readonly #timeStamp = now();
  #prevented = false;
  #cancelBubble = false;
  readonly #progress: Progress = {
    target: null,
    isUnderWay: false,
    isPassive: false,
    isStopped: false,
    isTrusted: false,
  };

  static {
    progressOf = (event) => event.#progress;
  }

  constructor(...args: [type: string, options?: EventOptions]) {
    const [type, options] = args;
    if ((args as unknown[]).length === 0) throw missingArguments("type");
    if (options !== undefined && options !== null && Object(options) !== options)
      throw invalidType("options", "of type object", options);
    this.#type = `${type}`;
    this.#bubbles = Boolean(options?.bubbles);
    this.#cancelable = Boolean(options?.cancelable);
    this.#composed = Boolean(options?.composed);
  }

  get type(): string {
    return this.#type;
  }

  get bubbles(): boolean {
    return this.#bubbles;
  }

  get cancelable(): boolean {
    return this.#cancelable;
  }

  get composed(): boolean {
    return this.#composed;
  }

  get timeStamp(): number {
    return this.#timeStamp;
  }

  get isTrusted(): boolean {
    return this.#progress.isTrusted;
  }

  get target(): EventTarget | null {
    return this.#progress.target;
  }

  get srcElement(): EventTarget | null {
    return this.#progress.target;
  }

  get currentTarget(): EventTarget | null {
    return this.#progress.isUnderWay ? this.#progress.target : null;
  }

  get eventPhase(): number {
    return this.#progress.isUnderWay ? PHASES.AT_TARGET : PHASES.NONE;
  }

  get defaultPrevented(): boolean {
    return this.#prevented;
  }

  get returnValue(): boolean {
    return !this.#prevented;
  }

  get cancelBubble(): boolean {
    return this.#cancelBubble;
  }

  set cancelBubble(cancels: boolean) {
    this.#cancelBubble ||= Boolean(cancels);
  }

  composedPath(): (EventTarget | null)[] {
    return this.#progress.isUnderWay ? [this.#progress.target] : [];
  }

  initEvent(type: string, bubbles = false, cancelable = false): void {
    if (this.#progress.isUnderWay) return;
    this.#type = `${type}`;
    this.#bubbles = Boolean(bubbles);
    this.#cancelable = Boolean(cancelable);
  }

  preventDefault(): void {
    if (this.#cancelable && !this.#progress.isPassive) this.#prevented = true;
  }

  stopPropagation(): void {
    this.#cancelBubble = true;
  }

  stopImmediatePropagation(): void {
    this.#cancelBubble = true;
    this.#progress.isStopped = true;
  }
}

for (const [name, value] of Object.entries(PHASES))
  Object.defineProperty(Event, name, { value, enumerable: true });

/** Marks an event as one that the platform made. */
export function trusted<Kind extends Event>(event: Kind): Kind {
  progressOf(event).isTrusted = true;
  return event;
}

export class CustomEvent extends Event {
  readonly #detail: unknown;

  constructor(...args: [type: string, options?: EventOptions & { detail?: unknown }]) {
    super(...args);
    this.#detail = args[1]?.detail ?? null;
  }

  get detail(): unknown {
    return this.#detail;
  }
}

const captures = (options?: boolean | ListenerOptions): boolean =>
  Boolean(typeof options === "object" ? options?.capture : options);

function isListener(listener: unknown): boolean {
  if (listener === null || listener === undefined) return false;
  if (Object(listener) !== listener) throw invalidType("listener", "an instance of EventListener", listener);
  return true;
}

/** What `events.setMaxListeners` has set. Going past it brings no warning. */
export const MOST_LISTENERS: unique symbol = Symbol("most listeners");
/** A subclass's method, which is told the type of each listener that is added. */
export const ON_LISTENER: unique symbol = Symbol("on listener");

export let listenersOf: (target: EventTarget, type: string) => Listener[];

export class EventTarget {
  /** Replaced rather than changed, so that a dispatch can go on over the list that it began with. */
  #registrations: Registration[] = [];
  declare [MOST_LISTENERS]?: number;
  declare [ON_LISTENER]?: (type: string) => void;

  static {
    listenersOf = (target, type) =>
      target.#registrations.filter((each) => each.type === type).map((each) => each.listener);
  }

  #find(type: string, listener: Listener, capture: boolean): Registration | undefined {
    return this.#registrations.find(
      (each) => each.type === type && each.listener === listener && each.capture === capture,
    );
  }

  #remove(registration: Registration): void {
    registration.removed = true;
    this.#registrations = this.#registrations.filter((each) => each !== registration);
  }

  addEventListener(...args: [type: string, listener: Listener, options?: boolean | ListenerOptions]): void {
    if (args.length < 2) throw missingArguments("type", "listener");
    const [given, listener, options] = args;
    const { once, passive, signal } = (typeof options === "object" && options) || {};
    const type = `${given}`;
    const capture = captures(options);
    optionalSignal("options.signal", signal);
    if (!isListener(listener) || signal?.aborted || this.#find(type, listener, capture)) return;
    const registration = { type, listener, once: !!once, capture, passive: !!passive, removed: false };
    this.#registrations = [...this.#registrations, registration];
    signal?.addEventListener("abort", () => this.#remove(registration), { once: true });
    this[ON_LISTENER]?.(type);
  }

  removeEventListener(
    ...args: [type: string, listener: Listener, options?: boolean | ListenerOptions]
  ): void {
    if (args.length < 2) throw missingArguments("type", "listener");
    const [type, listener, options] = args;
    const found = isListener(listener) && this.#find(`${type}`, listener, captures(options));
    if (found) this.#remove(found);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw invalidType("event", "an instance of Event", event);
    const progress = progressOf(event);
    if (progress.isUnderWay)
      throw coded(Error, "ERR_EVENT_RECURSION", `The event "${event.type}" is already being dispatched`);
    progress.target = this;
    progress.isUnderWay = true;
    for (const registration of this.#registrations) {
      const { type, listener, once, passive, removed } = registration;
      if (type !== event.type || progress.isStopped || removed) continue;
      if (once) this.#remove(registration);
      progress.isPassive = passive;
      guard(() =>
        typeof listener === "function" ? listener.call(this, event) : listener.handleEvent?.(event),
      );
    }
    progress.isUnderWay = progress.isPassive = false;
    return !event.defaultPrevented;
  }
}

/** Gives a class the property `on` + `type`. Its listener keeps the place that it had when first set. */
export function eventHandler(Kind: { prototype: EventTarget }, type: string): void {
  const handlers = new WeakMap<EventTarget, unknown>();
  const listener = function (this: EventTarget, event: Event): unknown {
    const handler = handlers.get(this);
    return typeof handler === "function" ? handler.call(this, event) : undefined;
  };
  Object.defineProperty(Kind.prototype, `on${type}`, {
    enumerable: true,
    configurable: true,
    get(this: EventTarget): unknown {
      return handlers.get(this) ?? null;
    },
    set(this: EventTarget, handler: unknown): void {
      handlers.set(this, handler);
      if (handler) this.addEventListener(type, listener);
      else this.removeEventListener(type, listener);
    },
  });
}

tag({ Event, CustomEvent, EventTarget });
