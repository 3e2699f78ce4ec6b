import * as log from "carrel:extension/log@1.0.0";
import { HostError } from "./errors.ts";
import { call, text } from "./imports.ts";

export interface Failure {
  message: string;
  trace: string | null;
}

/** A chain of causes may be a circle. */
const MOST_CAUSES = 8;

/** The message is the error's own, as Pi shows it. Its class and its causes are in the trace. */
export function toFailure(thrown: unknown): Failure {
  try {
    if (!(thrown instanceof Error)) return { message: text(thrown), trace: null };
    const lines = classOf(thrown) === "Error" ? framesOf(thrown) : describe(thrown);
    let { cause } = thrown;
    for (let count = 0; cause !== undefined && count < MOST_CAUSES; count++) {
      const [first, ...frames] = cause instanceof Error ? describe(cause) : [text(cause)];
      lines.push(`Caused by: ${first}`, ...frames);
      cause = cause instanceof Error ? cause.cause : undefined;
    }
    return { message: text(thrown.message), trace: lines.join("\n") || null };
  } catch {
    return { message: "a value was thrown that cannot be shown as text", trace: null };
  }
}

/** Many subclasses do not set `name`. */
function classOf(error: Error): string {
  const isOwn = error.name === "Error" && !(error instanceof HostError);
  return text((isOwn && error.constructor?.name) || error.name);
}

function describe(error: Error): string[] {
  return [`${classOf(error)}: ${text(error.message)}`, ...framesOf(error)];
}

function framesOf(error: Error): string[] {
  const stack = text(error.stack ?? "");
  const start = stack.indexOf("\n    at ");
  return start < 0 ? [] : [stack.slice(start + 1)];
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
