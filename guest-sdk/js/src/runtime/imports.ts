import * as calls from "carrel:extension/calls@1.0.0";
import type { Context, Origin } from "carrel:extension/types@1.0.0";
import { fromImport, HostError, isRefusal } from "./errors.ts";
import { context } from "./instance.ts";
import { ownerOf } from "./signals.ts";

type Import<Args extends unknown[], Result> = (ctx: Context, ...args: Args) => Result;
type WaitingImport<Args extends unknown[], Result> = Import<[Origin, ...Args], Promise<Result>>;

export interface WaitOptions {
  /** Ends the wait with a `cancelled` refusal. */
  signal?: AbortSignal | null;
  /** The call that this work belongs to. By default the one that `signal` stands for. */
  call?: number;
  /** From `newTicket`, for a caller that ends the wait itself with `cancel`. */
  ticket?: number;
  /** By default the instance's. */
  context?: Context;
}

let lastTicket = 0;

export function newTicket(): number {
  lastTicket = (lastTicket % 0xffff_ffff) + 1;
  return lastTicket;
}

/** Ends the waits that hold `ticket`. */
export function cancel(ticket: number, handle: Context = context()): void {
  try {
    calls.cancel(handle, ticket);
  } catch {
    // The epoch has ended, and its waits with it.
  }
}

/** Any value as a string that can cross: half of a surrogate pair would trap. */
export function text(value: unknown): string {
  return String(value).toWellFormed();
}

function crossable<Args extends unknown[]>(args: Args): Args {
  for (let index = 0; index < args.length; index++) {
    if (typeof args[index] === "string") args[index] = text(args[index]);
  }
  return args;
}

/** Calls an import that answers at once, on the given context. Throws a `HostError`. */
export function callOn<Args extends unknown[], Result>(
  handle: Context,
  hostFunction: Import<Args, Result>,
  ...args: Args
): Result {
  try {
    return hostFunction(handle, ...crossable(args));
  } catch (thrown) {
    throw fromImport(thrown);
  }
}

/** Calls an import that answers at once. Throws a `HostError`. */
export function call<Args extends unknown[], Result>(
  hostFunction: Import<Args, Result>,
  ...args: Args
): Result {
  return callOn(context(), hostFunction, ...args);
}

/** Calls an import that waits. Rejects with a `HostError`. */
export async function wait<Args extends unknown[], Result>(
  hostFunction: WaitingImport<Args, Result>,
  options: WaitOptions,
  ...args: Args
): Promise<Result> {
  const { signal, context: handle = context() } = options;
  if (signal?.aborted) throw new HostError({ tag: "cancelled" });
  const ticket = options.ticket ?? (signal ? newTicket() : 0);
  const abort = (): void => cancel(ticket, handle);
  const owner = ownerOf(signal);
  const origin = { call: options.call || (owner?.id ?? 0), ticket };
  signal?.addEventListener("abort", abort);
  try {
    return await hostFunction(handle, origin, ...crossable(args));
  } catch (thrown) {
    const error = fromImport(thrown);
    // The news of an abort may come this way first, and the caller will look at its signal.
    if (isRefusal(error, "cancelled") && !signal?.aborted && owner?.id === origin.call) owner.abort();
    throw error;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}
