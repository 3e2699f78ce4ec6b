// The values that cross the protocol. Later versions may add fields, and cases to the unions.

export type * from "./generated/shapes.ts";

export interface CallOptions {
  /** Cancels the call, which aborts the handler, tool or command that it waits for. */
  signal?: AbortSignal | undefined;
}

export interface EmitOptions extends CallOptions {
  /**
   * Lets the result hold the payload's own objects where no handler has changed them, which saves copying a
   * long conversation. The payload must then not be edited until the outcome has come.
   */
  reusePayload?: boolean | undefined;
}
