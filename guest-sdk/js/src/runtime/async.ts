// Runs the async functions that the builder has lowered to generators.
//
// esbuild's own helper would leave a reference cycle behind every call. Cycles bring on the
// collector, which writes to every object, and so copies the snapshot's heap into the instance.

import { Native, observe, watch } from "./rejections.ts";

type Body = Generator<unknown, unknown, unknown>;

/** A call that has reached its first `await`. */
class Suspended {
  readonly outcome = Native.withResolvers();
  readonly #body: Body;

  constructor(body: Body) {
    this.#body = body;
  }

  follow({ done, value }: IteratorResult<unknown>): void {
    if (done) {
      this.outcome.resolve(value);
      return;
    }
    observe(
      value,
      (result) => this.#resume("next", result),
      (reason) => this.#resume("throw", reason),
    );
  }

  #resume(how: "next" | "throw", value: unknown): void {
    try {
      this.follow(this.#body[how](value));
    } catch (error) {
      this.outcome.reject(error);
    }
  }
}

function runAsync(
  self: unknown,
  args: unknown[] | null,
  start: (...args: unknown[]) => Body,
): Promise<unknown> {
  try {
    const body = start.apply(self, args as unknown[]);
    const first = body.next();
    // This one cannot be rejected, and needs no watching.
    if (first.done && !(first.value as Partial<PromiseLike<unknown>> | null)?.then) {
      return Native.resolve(first.value);
    }
    const call = new Suspended(body);
    call.follow(first);
    return watch(call.outcome.promise);
  } catch (error) {
    return watch(Native.reject(error));
  }
}

Object.defineProperty(globalThis, "carrelAsync", { value: runAsync });
