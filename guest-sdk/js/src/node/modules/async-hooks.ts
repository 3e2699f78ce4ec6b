import { currentFrame, type Frame, runInFrame } from "../../runtime/frames.ts";
import { enterFrame } from "../support/async-frames.ts";
import { invalidType, requireFunction } from "../support/errors.ts";
import { missingMembers } from "../support/missing.ts";

type Callback = (...args: never[]) => unknown;

function withStore(storage: object, store: unknown): Frame {
  return new Map(currentFrame()).set(storage, store);
}

class AsyncLocalStorage {
  readonly #default: unknown;
  readonly #name: string;

  constructor(options: { defaultValue?: unknown; name?: string } = {}) {
    if (typeof options !== "object" || options === null)
      throw invalidType("options", "of type object", options);
    this.#default = options.defaultValue;
    this.#name = options.name === undefined ? "" : `${options.name}`;
  }

  static bind(callback: Callback): Callback {
    return AsyncResource.bind(callback);
  }

  static snapshot(): Callback {
    return AsyncResource.bind((callback: Callback, ...args: never[]) => callback(...args));
  }

  get name(): string {
    return this.#name;
  }

  getStore(): unknown {
    const frame = currentFrame();
    return frame?.has(this) ? frame.get(this) : this.#default;
  }

  run(store: unknown, callback: Callback, ...args: never[]): unknown {
    return runInFrame(withStore(this, store), () => Reflect.apply(callback, null, args));
  }

  exit(callback: Callback, ...args: never[]): unknown {
    return this.run(undefined, callback, ...args);
  }

  enterWith(store: unknown): void {
    enterFrame(withStore(this, store));
  }

  /** As in Node, this reaches all that shares the present frame. */
  disable(): void {
    (currentFrame() as Map<object, unknown> | undefined)?.delete(this);
  }
}

let lastId = 0;

class AsyncResource {
  readonly #frame = currentFrame();
  readonly #id = ++lastId;
  readonly #triggerId: number;

  constructor(type: string, options: { triggerAsyncId?: number } | number = {}) {
    if (typeof type !== "string") throw invalidType("type", "of type string", type);
    this.#triggerId = (typeof options === "number" ? options : options.triggerAsyncId) ?? 0;
  }

  static bind(callback: Callback, type?: string, self?: unknown): Callback {
    return new AsyncResource(type || callback?.name || "bound-anonymous-fn").bind(callback, self);
  }

  runInAsyncScope(callback: Callback, self?: unknown, ...args: never[]): unknown {
    return runInFrame(this.#frame, () => Reflect.apply(callback, self, args));
  }

  bind(callback: Callback, self?: unknown): Callback {
    requireFunction("fn", callback);
    const resource = this;
    function bound(this: unknown, ...args: never[]): unknown {
      return resource.runInAsyncScope(callback, self === undefined ? this : self, ...args);
    }
    return Object.defineProperty(bound, "length", { value: callback.length });
  }

  /** There are no hooks to tell. */
  emitDestroy(): this {
    return this;
  }

  asyncId(): number {
    return this.#id;
  }

  triggerAsyncId(): number {
    return this.#triggerId;
  }
}

export default {
  AsyncLocalStorage,
  AsyncResource,
  ...missingMembers(
    "async_hooks",
    "createHook executionAsyncId executionAsyncResource triggerAsyncId",
    "the engine does not number its asynchronous work; use AsyncLocalStorage",
  ),
};
