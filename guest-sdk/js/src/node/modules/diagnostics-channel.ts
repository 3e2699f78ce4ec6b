// Channels between the modules of one instance. The built-in modules publish nothing on them.

import { invalidType, requireFunction } from "../support/errors.ts";
import { nextTick } from "../support/ticks.ts";

type Name = string | symbol;
type Callable = (...args: unknown[]) => unknown;
type Subscriber = (message: unknown, name: Name) => void;
type Store = { run(value: unknown, next: () => unknown): unknown };
type Trace = { result?: unknown; error?: unknown };

const channels = new Map<Name, Channel>();

/** A subscriber's error must not reach the publisher. */
function throwLater(error: unknown): void {
  nextTick(() => {
    throw error;
  });
}

class Channel {
  readonly name: Name;
  /** Replaced rather than changed, since a subscriber may leave while it is being told. */
  #subscribers: Subscriber[] = [];
  readonly #stores = new Map<Store, Callable | undefined>();

  constructor(name: Name) {
    this.name = name;
    channels.set(name, this);
  }

  get hasSubscribers(): boolean {
    return this.#subscribers.length + this.#stores.size > 0;
  }

  subscribe(subscriber: Subscriber): void {
    this.#subscribers = [...this.#subscribers, requireFunction("subscription", subscriber)];
  }

  unsubscribe(subscriber: Subscriber): boolean {
    const index = this.#subscribers.indexOf(subscriber);
    if (index >= 0) this.#subscribers = this.#subscribers.toSpliced(index, 1);
    return index >= 0;
  }

  bindStore(store: Store, transform?: Callable): void {
    this.#stores.set(store, transform);
  }

  unbindStore(store: Store): boolean {
    return this.#stores.delete(store);
  }

  publish(message: unknown): void {
    for (const subscriber of this.#subscribers) {
      try {
        subscriber(message, this.name);
      } catch (error) {
        throwLater(error);
      }
    }
  }

  runStores(message: unknown, work: Callable, self?: unknown, ...args: unknown[]): unknown {
    let run = (): unknown => {
      this.publish(message);
      return Reflect.apply(work, self, args);
    };
    for (const [store, transform] of this.#stores) {
      const next = run;
      run = () => {
        let value: unknown;
        try {
          value = transform ? transform(message) : message;
        } catch (error) {
          throwLater(error);
          return next();
        }
        return store.run(value, next);
      };
    }
    return run();
  }
}

function channel(name: Name): Channel {
  if (typeof name !== "string" && typeof name !== "symbol")
    throw invalidType("channel", "one of type string or symbol", name);
  return channels.get(name) ?? new Channel(name);
}

const STAGES = ["start", "end", "asyncStart", "asyncEnd", "error"] as const;
type ByStage<Value> = Record<(typeof STAGES)[number], Value>;

class TracingChannel {
  declare readonly start: Channel;
  declare readonly end: Channel;
  declare readonly asyncStart: Channel;
  declare readonly asyncEnd: Channel;
  declare readonly error: Channel;

  constructor(given: string | ByStage<Channel>) {
    if (typeof given !== "string" && (typeof given !== "object" || given === null))
      throw invalidType("nameOrChannels", "of type string or an instance of TracingChannel or Object", given);
    for (const stage of STAGES) {
      const value = typeof given === "string" ? channel(`tracing:${given}:${stage}`) : given[stage];
      if (!(value instanceof Channel))
        throw invalidType(`nameOrChannels.${stage}`, "an instance of Channel", value);
      Object.defineProperty(this, stage, { value });
    }
  }

  get hasSubscribers(): boolean {
    return STAGES.some((stage) => this[stage].hasSubscribers);
  }

  subscribe(subscribers: Partial<ByStage<Subscriber>>): void {
    for (const stage of STAGES) if (subscribers[stage]) this[stage].subscribe(subscribers[stage]);
  }

  unsubscribe(subscribers: Partial<ByStage<Subscriber>>): boolean {
    const found = STAGES.map((stage) => !subscribers[stage] || this[stage].unsubscribe(subscribers[stage]));
    return found.every(Boolean);
  }

  #fail(trace: Trace, error: unknown): void {
    trace.error = error;
    this.error.publish(trace);
  }

  /** Runs `work` between `start` and `end`. */
  #span(trace: Trace, work: () => unknown): unknown {
    return this.start.runStores(trace, () => {
      try {
        return work();
      } catch (error) {
        this.#fail(trace, error);
        throw error;
      } finally {
        this.end.publish(trace);
      }
    });
  }

  traceSync(work: Callable, trace: Trace = {}, self?: unknown, ...args: unknown[]): unknown {
    if (!this.hasSubscribers) return Reflect.apply(work, self, args);
    return this.#span(trace, () => {
      trace.result = Reflect.apply(work, self, args);
      return trace.result;
    });
  }

  tracePromise(work: Callable, trace: Trace = {}, self?: unknown, ...args: unknown[]): unknown {
    if (!this.hasSubscribers) return Reflect.apply(work, self, args);
    const settle = (): void => {
      this.asyncStart.publish(trace);
      this.asyncEnd.publish(trace);
    };
    const fulfilled = (result: unknown): unknown => {
      trace.result = result;
      settle();
      return result;
    };
    const rejected = (error: unknown): never => {
      this.#fail(trace, error);
      settle();
      throw error;
    };
    return this.#span(trace, () =>
      Promise.resolve(Reflect.apply(work, self, args)).then(fulfilled, rejected),
    );
  }

  traceCallback(
    work: Callable,
    position = -1,
    trace: Trace = {},
    self?: unknown,
    ...args: unknown[]
  ): unknown {
    if (!this.hasSubscribers) return Reflect.apply(work, self, args);
    const callback = requireFunction("callback", args.at(position));
    const tracing = this;
    function traced(this: unknown, ...results: unknown[]): unknown {
      if (results[0]) tracing.#fail(trace, results[0]);
      else trace.result = results[1];
      return tracing.asyncStart.runStores(trace, () => {
        try {
          return Reflect.apply(callback, this, results);
        } finally {
          tracing.asyncEnd.publish(trace);
        }
      });
    }
    return this.#span(trace, () => Reflect.apply(work, self, args.with(position, traced)));
  }
}

export default {
  Channel,
  channel,
  hasSubscribers: (name: Name): boolean => channels.get(name)?.hasSubscribers ?? false,
  subscribe: (name: Name, subscriber: Subscriber): void => channel(name).subscribe(subscriber),
  unsubscribe: (name: Name, subscriber: Subscriber): boolean => channel(name).unsubscribe(subscriber),
  tracingChannel: (given: string | ByStage<Channel>): TracingChannel => new TracingChannel(given),
};
