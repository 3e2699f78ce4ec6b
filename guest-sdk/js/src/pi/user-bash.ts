// A `user_bash` handler may answer with an object whose `exec` function runs the command. The host
// gets a number for it, and calls back.

import type { BashOperations } from "@earendil-works/pi-coding-agent";
import type { Call } from "./call.ts";

const offered = new Map<number, BashOperations>();
let lastId = 0;

/** The host calls back at once or never, so only the latest few need keeping. */
const KEPT_OPERATIONS = 16;

export function encodeUserBash(result: unknown): unknown {
  if (result === undefined) return undefined;
  const { operations, result: outcome } = (result ?? {}) as { operations?: BashOperations; result?: unknown };
  // Pi runs the command only when a handler returns nothing at all, so even null stops it.
  if (operations === undefined ? !outcome : outcome !== undefined) {
    throw new TypeError("a handler of user_bash must return undefined, or one of `operations` and `result`");
  }
  if (operations === undefined) return { result: outcome };
  if (typeof operations?.exec !== "function")
    throw new TypeError("user_bash operations need an exec function");
  offered.set(++lastId, operations);
  offered.delete(lastId - KEPT_OPERATIONS);
  return { operations: { id: lastId } };
}

export async function runOperations(
  call: Call,
  request: { id: number; command: string; cwd: string; timeout?: number | null },
): Promise<unknown> {
  const operations = offered.get(request.id);
  if (!operations) throw new Error(`there are no user_bash operations numbered ${request.id}`);
  const decoder = new TextDecoder();
  const report = (output: string): void => {
    if (output) call.reportProgress({ output });
  };
  const result = await operations.exec(request.command, request.cwd, {
    onData: (data) => report(typeof data === "string" ? data : decoder.decode(data, { stream: true })),
    signal: call.signal,
    timeout: request.timeout ?? undefined,
  });
  report(decoder.decode());
  return result;
}
