// The values that cross the protocol. Later versions may add fields, and cases to the unions.

export type * from "./generated/shapes.ts";

export interface CallOptions {
  /** Cancels the call, which aborts the handler, tool or command that it waits for. */
  signal?: AbortSignal | undefined;
}
