import type { Refusal } from "carrel:extension/types@1.0.0";

/** A refusal by the host, as an extension sees it. */
export class HostError extends Error {
  /** Node's code for the same trouble: a denial is `EACCES`. */
  readonly code: string;
  declare readonly refusal: Refusal;

  constructor(refusal: Refusal) {
    const [code, message] = describe(refusal);
    super(message);
    this.code = code;
    // Not enumerable: it may hold a bigint, which would make `JSON.stringify(error)` throw.
    Object.defineProperty(this, "refusal", { value: refusal });
  }
}

function describe(refusal: Refusal): [code: string, message: string] {
  switch (refusal.tag) {
    case "stale": {
      const { held, current, endedBy } = refusal.val;
      return [
        "ESTALE",
        `this context is stale: ${endedBy} ended epoch ${held}, and the session is at ${current}`,
      ];
    }
    case "denied":
      return ["EACCES", refusal.val.message];
    case "limit":
      return ["EDQUOT", refusal.val.message];
    case "invalid":
      return ["EINVAL", refusal.val];
    case "unsupported":
      return ["ENOTSUP", refusal.val];
    case "busy":
      return ["EBUSY", refusal.val];
    case "cancelled":
      return ["ABORT_ERR", "the operation was aborted"];
    case "failed":
      return [refusal.val.code, refusal.val.message];
  }
}

/** Turns what an import threw into a `HostError`, and leaves anything else as it is. */
export function fromImport(thrown: unknown): unknown {
  const refusal = (thrown as { payload?: Refusal } | null)?.payload;
  return refusal?.tag ? new HostError(refusal) : thrown;
}

/** Whether `error` is a refusal of one of these kinds. */
export function isRefusal(error: unknown, ...kinds: Refusal["tag"][]): error is HostError {
  return error instanceof HostError && kinds.includes(error.refusal.tag);
}
