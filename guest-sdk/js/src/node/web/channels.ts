// Message channels whose ends are all in this instance.

import { coded, invalidType, missingArguments } from "../support/errors.ts";
import { tag } from "../support/globals.ts";
import { setImmediate } from "../support/timers.ts";
import { Event, EventTarget, eventHandler, type Listener, listenersOf, ON_LISTENER } from "./events.ts";
import { MessageEvent } from "./message-event.ts";
import { structuredClone } from "./structured-clone.ts";

type NodeListener = (data?: unknown) => unknown;

const KEY = Symbol("key");
const INBOX = Symbol("inbox");

/** Messages wait here until their owner has started, and are then delivered one to a task. */
class Inbox {
  readonly waiting: MessageEvent[] = [];
  readonly #owner: EventTarget;
  #isStarted = false;

  constructor(owner: EventTarget) {
    this.#owner = owner;
  }

  start(): void {
    if (this.#isStarted) return;
    this.#isStarted = true;
    for (const _ of this.waiting) this.#deliverLater();
  }

  put(data: unknown, ports: MessagePort[] = []): void {
    this.waiting.push(new MessageEvent("message", { data, ports }));
    if (this.#isStarted) this.#deliverLater();
  }

  #deliverLater(): void {
    setImmediate(() => {
      const event = this.waiting.shift();
      if (event) this.#owner.dispatchEvent(event);
    });
  }
}

/** No port keeps a session open, so this only keeps the flag. */
class Endpoint extends EventTarget {
  readonly [INBOX] = new Inbox(this);
  #isReferenced = true;

  ref(): this {
    this.#isReferenced = true;
    return this;
  }

  unref(): this {
    this.#isReferenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#isReferenced;
  }
}

eventHandler(Endpoint, "message");
eventHandler(Endpoint, "messageerror");

export class MessagePort extends Endpoint {
  #other: MessagePort | undefined;
  /** Node's ports are emitters too, whose listeners get the message and not the event. */
  readonly #adapters = new WeakMap<NodeListener, Listener>();

  constructor(key: symbol, other?: MessagePort) {
    if (key !== KEY) throw coded(TypeError, "ERR_CONSTRUCT_CALL_INVALID", "Constructor cannot be called");
    super();
    this.#other = other;
    if (other) other.#other = this;
  }

  override [ON_LISTENER] = (type: string): void => {
    if (type === "message") this.start();
  };

  start(): void {
    this[INBOX].start();
  }

  postMessage(message: unknown, options?: Iterable<object> | { transfer?: Iterable<object> }): void {
    const transfer = [...((options && Symbol.iterator in options ? options : options?.transfer) ?? [])];
    const data = structuredClone(message, { transfer });
    this.#other?.[INBOX].put(
      data,
      transfer.filter((each) => each instanceof MessagePort),
    );
  }

  close(callback?: NodeListener): void {
    if (typeof callback === "function") this.once("close", callback);
    for (const port of this.#other ? [this, this.#other] : []) {
      port.#other = undefined;
      setImmediate(() => port.dispatchEvent(new Event("close")));
    }
  }

  #listen(type: string, listener: NodeListener, once: boolean): this {
    const adapter =
      this.#adapters.get(listener) ?? ((event) => listener.call(this, (event as MessageEvent).data));
    this.#adapters.set(listener, adapter);
    this.addEventListener(type, adapter, { once });
    return this;
  }

  on(type: string, listener: NodeListener): this {
    return this.#listen(type, listener, false);
  }

  once(type: string, listener: NodeListener): this {
    return this.#listen(type, listener, true);
  }

  off(type: string, listener: NodeListener): this {
    this.removeEventListener(type, this.#adapters.get(listener) as Listener);
    return this;
  }

  listenerCount(type: string): number {
    return listenersOf(this, type).length;
  }
}

Object.assign(MessagePort.prototype, {
  addListener: MessagePort.prototype.on,
  removeListener: MessagePort.prototype.off,
});

export class MessageChannel {
  readonly port1: MessagePort = new MessagePort(KEY);
  readonly port2: MessagePort = new MessagePort(KEY, this.port1);
}

const broadcasting = new Set<BroadcastChannel>();

export class BroadcastChannel extends Endpoint {
  readonly name: string;

  constructor(...args: [name: string]) {
    if ((args as unknown[]).length === 0) throw missingArguments("name");
    super();
    this.name = `${args[0]}`;
    this[INBOX].start();
    broadcasting.add(this);
  }

  postMessage(message: unknown): void {
    if (!broadcasting.has(this)) throw new DOMException("BroadcastChannel is closed.", "InvalidStateError");
    const data = structuredClone(message);
    for (const other of broadcasting) {
      if (other !== this && other.name === this.name) other[INBOX].put(structuredClone(data));
    }
  }

  close(): void {
    broadcasting.delete(this);
    this[INBOX].waiting.length = 0;
  }
}

export function receiveMessageOnPort(port: unknown): { message: unknown } | undefined {
  if (!(port instanceof Endpoint)) throw invalidType("port", "a MessagePort instance", port);
  const event = port[INBOX].waiting.shift();
  return event && { message: event.data };
}

tag({ MessagePort, MessageChannel, BroadcastChannel });
