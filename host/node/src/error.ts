import type { Failure, ErrorKind as Refused } from "./types.ts";

/** The protocol's kinds of error, and `exited` for a server that has gone or would not start. */
export type ErrorKind = Refused | "exited" | (string & {});

/** Why the host or a session did not do something. An `Agent` may throw an `unsupported` one. */
export class CarrelError extends Error {
  override readonly name = "CarrelError";
  readonly kind: ErrorKind;
  /** What failed, when the kind is `extension`. */
  readonly failure: Failure | undefined;

  constructor(kind: ErrorKind, message: string, failure?: Failure) {
    super(message);
    this.kind = kind;
    this.failure = failure;
  }
}

/** Not `instanceof`, because Pi loads a new copy of this module on each reload. */
export function hasKind(error: unknown, ...kinds: ErrorKind[]): error is CarrelError {
  return error instanceof Error && "kind" in error && kinds.includes(error.kind as ErrorKind);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
