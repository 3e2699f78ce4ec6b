import { EventEmitter, getEventListeners, on, once } from "node:events";
import { performance as imported } from "node:perf_hooks";
import timers from "node:timers/promises";
import { promisify } from "node:util";
import { outcomes } from "./helpers.js";

export default {
  async "ticks, promises, immediates and timeouts come in Node's order"() {
    const order = [];
    const note = (name) => () => order.push(name);
    await new Promise((resolve) => {
      setTimeout(() => {
        setImmediate(() => {
          order.push("immediate");
          setTimeout(() => {
            Promise.resolve().then(note("between timeouts"));
            order.push("first timeout");
          }, 1);
          setTimeout(note("second timeout"), 1);
          setTimeout(resolve, 30);
        });
        Promise.resolve().then(note("promise"));
        queueMicrotask(note("microtask"));
        process.nextTick(note("tick"));
      });
    });
    return order;
  },
  async "a timer takes arguments, and can be cleared, refreshed and unreferenced"() {
    const fired = [];
    const note = (...args) => fired.push(args.join(" "));
    clearTimeout(setTimeout(note, 1, "cleared"));
    clearTimeout(Number(setTimeout(note, 1, "cleared by number")));
    clearImmediate(setImmediate(note, "cleared immediate"));
    clearTimeout(undefined);
    const timer = setTimeout(note, 1, "with", "arguments");
    const references = [timer.hasRef(), timer.unref().hasRef(), timer.ref() === timer];
    await timers.setTimeout(10);
    timer.refresh();
    await timers.setTimeout(10);
    return [fired, references, await outcomes([() => setTimeout("code")])];
  },
  async "an interval repeats until it is cleared"() {
    let count = 0;
    await new Promise((resolve) => {
      const timer = setInterval(() => ++count === 3 && resolve(clearInterval(timer)), 2);
    });
    await timers.setTimeout(20);
    return count;
  },
  async "a short timeout is not held up by a long one, and does not come early"() {
    const long = setTimeout(() => {}, 3_600_000);
    await timers.setImmediate();
    const [start, exact] = [performance.now(), process.hrtime.bigint()];
    await timers.setTimeout(30);
    clearTimeout(long);
    return [
      performance.now() - start > 15,
      process.hrtime.bigint() - exact > 15_000_000n,
      imported === performance,
    ];
  },
  "timers are promised and aborted": () =>
    outcomes([
      () => timers.setTimeout(1, "value"),
      () => promisify(setTimeout)(1, "promisified"),
      () => timers.setTimeout(30_000, "late", { signal: AbortSignal.timeout(5) }),
      () => timers.setImmediate("never", { signal: AbortSignal.abort() }),
      async () => {
        for await (const value of timers.setInterval(1, "beat")) return value;
      },
    ]),
  "signals abort once, with a reason"() {
    const controller = new AbortController();
    const either = AbortSignal.any([controller.signal, new AbortController().signal]);
    const heard = [];
    const removed = () => heard.push("removed");
    controller.signal.addEventListener("abort", removed);
    controller.signal.addEventListener("abort", (event) =>
      heard.push(event.type, event.target === controller.signal),
    );
    controller.signal.removeEventListener("abort", removed);
    either.onabort = () => heard.push("either");
    controller.abort("first");
    controller.abort("second");
    return outcomes([
      () => [heard.sort(), either.reason],
      () => AbortSignal.abort().throwIfAborted(),
      () => AbortSignal.abort().reason.message,
    ]);
  },
  "an event target dispatches"() {
    const target = new EventTarget();
    const heard = [];
    target.addEventListener("a", ({ detail }) => heard.push(detail), { once: true });
    target.addEventListener("a", { handleEvent: (event) => event.preventDefault() });
    const results = [true, false].map((cancelable) =>
      target.dispatchEvent(new CustomEvent("a", { detail: 1, cancelable })),
    );
    return [heard, results, getEventListeners(target, "a").length];
  },
  async "an emitter emits, and is awaited"() {
    const emitter = new (class extends EventEmitter {})();
    const heard = [];
    emitter.on("a", (value) => heard.push(value)).prependOnceListener("a", () => heard.push("first"));
    const [next, all] = [once(emitter, "a"), on(emitter, "a", { close: ["done"] })];
    const answers = [
      emitter.emit("a", 1, 2),
      emitter.emit("a", 3),
      emitter.emit("other"),
      emitter.emit("done"),
    ];
    const failed = once(emitter, "never");
    emitter.emit("error", new RangeError("awaited"));
    return outcomes([
      () => failed,
      () => [heard, answers, emitter.listenerCount("a")],
      () => next,
      () => Array.fromAsync(all),
      () => emitter.emit("error", new TypeError("unheard")),
      () => once(emitter, "never", { signal: AbortSignal.timeout(1) }),
    ]);
  },
};
