// All timers share one `sleep`, so that they fire in Node's order and count as one wait.

import { park } from "carrel:extension/calls@1.0.0";
import { sleep } from "carrel:extension/timers@1.0.0";
import { inThisFrame } from "../../runtime/frames.ts";
import { cancel, context, isRefusal, newTicket, reportError, wait } from "../../runtime/index.ts";
import { now } from "./clock.ts";
import { requireFunction } from "./errors.ts";
import { runTask } from "./ticks.ts";

const LONGEST_DELAY = 2 ** 31 - 1;

/** By due time, and then in the order set. */
let timeouts: Timeout[] = [];
let immediates: Immediate[] = [];
let lastId = 0;
let running = false;
/** The sleep under way, unless it has been cancelled. */
let alarm: { ticket: number; due: number } | undefined;

abstract class Task {
  readonly id: number = ++lastId;
  /** A timer belongs to the epoch in which it was set. */
  readonly #owner = context();
  readonly #callback: () => void;
  #referenced = true;

  constructor(callback: unknown, args: unknown[]) {
    const checked = requireFunction("callback", callback);
    this.#callback = inThisFrame(() => checked.apply(this, args));
  }

  // No timer keeps a session open, so these only keep the flag.
  ref(): this {
    this.#referenced = true;
    return this;
  }

  unref(): this {
    this.#referenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#referenced;
  }

  abstract close(): this;

  fire(): void {
    if (this.#owner === context()) runTask(this.#callback);
    else this.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

export class Timeout extends Task {
  due = 0;
  readonly repeats: boolean;
  readonly #delay: number;
  #closed = false;

  constructor(callback: unknown, delay: unknown, args: unknown[], repeats: boolean) {
    super(callback, args);
    const milliseconds = Number(delay);
    this.#delay = milliseconds >= 1 && milliseconds <= LONGEST_DELAY ? Math.trunc(milliseconds) : 1;
    this.repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    if (this.#closed) return this;
    if (this.due) remove(timeouts, this);
    this.due = now() + this.#delay;
    timeouts.splice(timeouts.findLastIndex((other) => other.due <= this.due) + 1, 0, this);
    wake(this.due);
    return this;
  }

  close(): this {
    this.#closed = true;
    remove(timeouts, this);
    if (timeouts.length === 0) interrupt();
    return this;
  }

  [Symbol.toPrimitive](): number {
    return this.id;
  }
}

class Immediate extends Task {
  constructor(callback: unknown, args: unknown[]) {
    super(callback, args);
    immediates.push(this);
    wake(0);
  }

  close(): this {
    remove(immediates, this);
    return this;
  }
}

function remove<Item>(list: Item[], item: Item): void {
  const index = list.indexOf(item);
  if (index >= 0) list.splice(index, 1);
}

function interrupt(): void {
  if (alarm) cancel(alarm.ticket);
  alarm = undefined;
}

function wake(due: number): void {
  if (!running) void run();
  else if (alarm && due < alarm.due) interrupt();
}

/** Node's phases: the timeouts that are due, then the immediates set so far, and round again. */
let phase: { dueBy: number } | { lastImmediate: number } = { lastImmediate: 0 };

function takeNext(): Task | undefined {
  for (let step = 0; step < 3; step++) {
    if ("dueBy" in phase) {
      const first = timeouts[0];
      if (first && first.due <= phase.dueBy) return first.repeats ? first.refresh() : timeouts.shift();
      phase = { lastImmediate: lastId };
    } else {
      if (immediates[0] && immediates[0].id <= phase.lastImmediate) return immediates.shift();
      phase = { dueBy: now() };
    }
  }
  return undefined;
}

/** Whether the sleep ran to its end. */
async function pause(): Promise<boolean> {
  const due = immediates.length > 0 ? 0 : (timeouts[0]?.due ?? 0);
  alarm = { ticket: newTicket(), due };
  try {
    await wait(sleep, { ticket: alarm.ticket }, Math.max(0, Math.ceil(due - now())));
    return true;
  } catch (error) {
    if (isRefusal(error, "cancelled")) return false;
    if (!isRefusal(error, "stale")) throw error;
    // A command that replaced its session must be able to finish, even if it awaits a timeout.
    // `park` takes a moment to refuse a stale context, which is the only clock left to it.
    timeouts = timeouts.filter((timeout) => !timeout.repeats);
    await wait(park, { ticket: alarm?.ticket ?? newTicket() }).catch(() => {});
    return true;
  } finally {
    alarm = undefined;
  }
}

async function run(): Promise<void> {
  running = true;
  try {
    // One task to a sleep: only by waiting can the promises that a task settled run before the next.
    while (timeouts.length + immediates.length > 0) {
      if (await pause()) takeNext()?.fire();
    }
  } catch (error) {
    timeouts = [];
    immediates = [];
    reportError(error, "timers cannot run: ");
  } finally {
    running = false;
  }
}

type Callback<Args extends unknown[]> = (...args: Args) => unknown;

export function setTimeout<Args extends unknown[]>(
  callback: Callback<Args>,
  delay?: number,
  ...args: Args
): Timeout {
  return new Timeout(callback, delay, args, false);
}

export function setInterval<Args extends unknown[]>(
  callback: Callback<Args>,
  delay?: number,
  ...args: Args
): Timeout {
  return new Timeout(callback, delay, args, true);
}

export function setImmediate<Args extends unknown[]>(callback: Callback<Args>, ...args: Args): Immediate {
  return new Immediate(callback, args);
}

export function clearTimeout(timeout: unknown): void {
  if (timeout instanceof Timeout) timeout.close();
  else if (timeout) timeouts.find(({ id }) => id === Number(timeout))?.close();
}

export function clearImmediate(immediate: unknown): void {
  if (immediate instanceof Immediate) immediate.close();
}

export { clearTimeout as clearInterval };
