// Errors with Node's codes, fields and wording, which extensions match on.

import { HostError } from "../../runtime/index.ts";

type CodedError = Error & { code: string };

export interface SystemError extends CodedError {
  errno?: number;
  syscall: string;
  path?: string;
  dest?: string;
}

/** Linux's numbers. Code that runs on several systems compares `code`. */
export const SYSTEM_ERRORS: Record<string, [errno: number, description: string]> = {
  EPERM: [1, "operation not permitted"],
  ENOENT: [2, "no such file or directory"],
  ESRCH: [3, "no such process"],
  EIO: [5, "i/o error"],
  EBADF: [9, "bad file descriptor"],
  EACCES: [13, "permission denied"],
  EBUSY: [16, "resource busy or locked"],
  EEXIST: [17, "file already exists"],
  EXDEV: [18, "cross-device link not permitted"],
  ENOTDIR: [20, "not a directory"],
  EISDIR: [21, "illegal operation on a directory"],
  EINVAL: [22, "invalid argument"],
  EMFILE: [24, "too many open files"],
  ETXTBSY: [26, "text file is busy"],
  EFBIG: [27, "file too large"],
  ENOSPC: [28, "no space left on device"],
  EROFS: [30, "read-only file system"],
  EPIPE: [32, "broken pipe"],
  ENAMETOOLONG: [36, "name too long"],
  ENOTEMPTY: [39, "directory not empty"],
  ELOOP: [40, "too many symbolic links encountered"],
  ENOTSUP: [95, "operation not supported"],
  ECONNRESET: [104, "connection reset by peer"],
  ENOBUFS: [105, "no buffer space available"],
  ETIMEDOUT: [110, "connection timed out"],
  ECONNREFUSED: [111, "connection refused"],
  ESTALE: [116, "stale context"],
  EDQUOT: [122, "quota exceeded"],
};

export function errnoOf(code: string): number | undefined {
  const number = SYSTEM_ERRORS[code]?.[0];
  return number && -number;
}

export function codeOf(error: unknown): string | undefined {
  return (error as Partial<CodedError> | null | undefined)?.code;
}

export function coded(Kind: new (message: string) => Error, code: string, message: string): CodedError {
  return Object.assign(new Kind(message), { code });
}

/** What the host said, where that is more than the code says: which grant or limit, for example. */
export function explanation(cause: string | HostError): string {
  if (typeof cause === "string") return "";
  return cause.refusal.tag === "failed" && cause.code in SYSTEM_ERRORS ? "" : `: ${cause.message}`;
}

/** What each system error was made from, so that `asSyscall` can word it again. */
const causes = new WeakMap<object, string | HostError>();

/** An error such as `ENOENT: no such file or directory, open 'a'`, from a code or a refusal. */
export function systemError(
  cause: string | HostError,
  syscall: string,
  path?: string,
  dest?: string,
): SystemError {
  const code = typeof cause === "string" ? cause : cause.code;
  const paths = (path === undefined ? "" : ` '${path}'`) + (dest === undefined ? "" : ` -> '${dest}'`);
  const message = `${code}: ${SYSTEM_ERRORS[code]?.[1] ?? "failed"}, ${syscall}${paths}${explanation(cause)}`;
  const error: SystemError = Object.assign(new Error(message), { errno: errnoOf(code), code, syscall });
  if (path !== undefined) error.path = path;
  if (dest !== undefined) error.dest = dest;
  causes.set(error, cause);
  return error;
}

/** Runs `work`, and words a refusal by the host, or a failure of one step, as a failure of `syscall`. */
export function asSyscall<Result>(work: () => Result, syscall: string, path?: string, dest?: string): Result {
  try {
    return work();
  } catch (error) {
    const cause = error instanceof HostError ? error : causes.get(error as object);
    throw cause ? systemError(cause, syscall, path, dest) : error;
  }
}

/** Undefined if `work` fails with one of these codes. */
export function unlessCode<Result>(codes: string[], work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (codes.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

function received(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object") return `an instance of ${value.constructor?.name ?? "Object"}`;
  return `type ${typeof value} (${typeof value === "string" ? `'${value}'` : String(value)})`;
}

export function invalidType(name: string, expected: string, value: unknown): CodedError {
  const message = `The "${name}" argument must be ${expected}. Received ${received(value)}`;
  return coded(TypeError, "ERR_INVALID_ARG_TYPE", message);
}

export function invalidValue(name: string, value: unknown, problem = "is invalid"): CodedError {
  const shown = typeof value === "string" ? `'${value}'` : String(value);
  return coded(TypeError, "ERR_INVALID_ARG_VALUE", `The argument '${name}' ${problem}. Received ${shown}`);
}

export function requireString(name: string, value: unknown): string {
  if (typeof value !== "string") throw invalidType(name, "of type string", value);
  return value;
}

export function requireFunction(name: string, value: unknown): (...args: unknown[]) => unknown {
  if (typeof value !== "function") throw invalidType(name, "of type function", value);
  return value as (...args: unknown[]) => unknown;
}

/** Also keeps a number within what an import's integer type can carry, beyond which it would trap. */
export function requireInteger(
  name: string,
  value: unknown,
  least = 0,
  most = Number.MAX_SAFE_INTEGER,
): number {
  if (typeof value !== "number") throw invalidType(name, "of type number", value);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const range = Number.isInteger(value) ? `>= ${least} && <= ${most}` : "an integer";
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${value}`;
  throw coded(RangeError, "ERR_OUT_OF_RANGE", message);
}

/** What Node's own functions fail with when their signal is aborted. */
export function abortError(signal?: AbortSignal): CodedError {
  const error = new Error("The operation was aborted", { cause: signal?.reason });
  return Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}
