import * as log from "carrel:extension/log@1.0.0";
import { call, text } from "./imports.ts";

export interface Failure {
  message: string;
  trace: string | null;
}

/** Describes anything that was thrown, without throwing. */
export function toFailure(thrown: unknown): Failure {
  try {
    if (!(thrown instanceof Error)) return { message: text(thrown), trace: null };
    const stack = text(thrown.stack ?? "");
    const frames = stack.indexOf("\n    at ");
    return { message: text(thrown.message), trace: frames < 0 ? null : stack.slice(frames + 1) };
  } catch {
    return { message: "a value was thrown that cannot be shown as text", trace: null };
  }
}

/** Reports an error that no call can return, such as one in a timer. The instance lives on. */
export function reportError(thrown: unknown, prefix = ""): void {
  const { message, trace } = toFailure(thrown);
  try {
    call(log.reportError, prefix + message, trace);
  } catch {
    // The log is denied, full or stale, and there is nowhere else to say so.
  }
}

/** Writes to the log. Like Node's console, it never throws. */
export function writeLog(level: log.Level, message: string): void {
  try {
    call(log.write, level, message);
  } catch {
    // As in `reportError`.
  }
}
