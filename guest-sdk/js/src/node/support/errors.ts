// Errors with Node's codes, fields and wording, which extensions match on.

import { HostError } from "../../runtime/index.ts";

type CodedError = Error & { code: string };

export interface SystemError extends CodedError {
  errno?: number;
  syscall: string;
  path?: string;
  dest?: string;
}

/** How much of a wrong argument a message shows, in characters or members. */
const MOST_SHOWN = 28;

/** Linux's numbers. Code that runs on several systems compares `code`. */
export const SYSTEM_ERRORS: Record<string, [errno: number, description: string]> = {
  EPERM: [1, "operation not permitted"],
  ENOENT: [2, "no such file or directory"],
  ESRCH: [3, "no such process"],
  EIO: [5, "i/o error"],
  ENXIO: [6, "no such device or address"],
  E2BIG: [7, "argument list too long"],
  ENOEXEC: [8, "exec format error"],
  EBADF: [9, "bad file descriptor"],
  EAGAIN: [11, "resource temporarily unavailable"],
  ENOMEM: [12, "not enough memory"],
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
  ENOSYS: [38, "function not implemented"],
  ENOTEMPTY: [39, "directory not empty"],
  ELOOP: [40, "too many symbolic links encountered"],
  ENOTSUP: [95, "operation not supported"],
  EADDRINUSE: [98, "address already in use"],
  EADDRNOTAVAIL: [99, "address not available"],
  ENETUNREACH: [101, "network is unreachable"],
  ECONNABORTED: [103, "software caused connection abort"],
  ECONNRESET: [104, "connection reset by peer"],
  ENOBUFS: [105, "no buffer space available"],
  ETIMEDOUT: [110, "connection timed out"],
  ECONNREFUSED: [111, "connection refused"],
  EHOSTUNREACH: [113, "host is unreachable"],
  ESTALE: [116, "stale context"],
  EDQUOT: [122, "quota exceeded"],
  ECANCELED: [125, "operation canceled"],
};

export function errnoOf(code: string): number | undefined {
  const number = SYSTEM_ERRORS[code]?.[0];
  return number && -number;
}

export function codeOf(error: unknown): string | undefined {
  return (error as Partial<CodedError> | null | undefined)?.code;
}

function showWithCode(this: CodedError): string {
  return `${this.name} [${this.code}]: ${this.message}`;
}

export function coded(Kind: new (message: string) => Error, code: string, message: string): CodedError {
  const error = Object.assign(new Kind(message), { code });
  return Object.defineProperty(error, "toString", {
    value: showWithCode,
    writable: true,
    configurable: true,
  });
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

/** A value in a message. The real formatter is too large to bring into every component. */
export function shown(value: unknown, depth = 0): string {
  if (typeof value === "string") {
    const escaped = JSON.stringify(value).slice(1, -1).replaceAll('\\"', '"').replaceAll("\\u0000", "\\x00");
    return escaped.includes("'") ? `"${escaped}"` : `'${escaped}'`;
  }
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return value.name ? `[Function: ${value.name}]` : "[Function (anonymous)]";
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  const isList = Array.isArray(value);
  if (depth > 1) return isList ? "[Array]" : "[Object]";
  const members = Object.entries(value)
    .slice(0, MOST_SHOWN)
    .map(([key, member]) => (isList ? "" : `${key}: `) + shown(member, depth + 1));
  const inside = members.length > 0 ? ` ${members.join(", ")} ` : "";
  return isList ? `[${inside}]` : `{${inside}}`;
}

function received(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object")
    return value.constructor ? `an instance of ${value.constructor.name}` : "[Object: null prototype] {}";
  const isLong = typeof value === "string" && value.length > MOST_SHOWN;
  return `type ${typeof value} (${shown(isLong ? `${value.slice(0, MOST_SHOWN - 3)}...` : value)})`;
}

const roleOf = (name: string): string => (name.includes(".") ? "property" : "argument");

export function invalidType(name: string, expected: string, value: unknown): CodedError {
  const subject = name.endsWith(" argument") ? name : `"${name}" ${roleOf(name)}`;
  const message = `The ${subject} must be ${expected}. Received ${received(value)}`;
  return coded(TypeError, "ERR_INVALID_ARG_TYPE", message);
}

export function invalidValue(name: string, value: unknown, problem = "is invalid"): CodedError {
  const message = `The ${roleOf(name)} '${name}' ${problem}. Received ${shown(value)}`;
  return coded(TypeError, "ERR_INVALID_ARG_VALUE", message);
}

export function outOfRange(name: string, range: string, value: unknown): CodedError {
  const isLarge = typeof value === "bigint" || (Number.isInteger(value) && Math.abs(Number(value)) > 2 ** 32);
  const digits = isLarge ? shown(value).replace(/\B(?=(\d{3})+n?$)/g, "_") : shown(value);
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${digits}`;
  return coded(RangeError, "ERR_OUT_OF_RANGE", message);
}

export function missingArguments(...names: string[]): CodedError {
  const list = names.map((name) => `"${name}"`).join(" and ");
  return coded(TypeError, "ERR_MISSING_ARGS", `The ${list} argument${names[1] ? "s" : ""} must be specified`);
}

export function invalidThis(kind: string): CodedError {
  return coded(TypeError, "ERR_INVALID_THIS", `Value of "this" must be of type ${kind}`);
}

export function requireBoolean(name: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw invalidType(name, "of type boolean", value);
  return value;
}

export function requireNumber(name: string, value: unknown): number {
  if (typeof value !== "number") throw invalidType(name, "of type number", value);
  return value;
}

export function requireObject<Value>(name: string, value: Value): NonNullable<Value> {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw invalidType(name, "of type object", value);
  return value;
}

export function requireArray<Item>(name: string, value: readonly Item[] | undefined): readonly Item[] {
  if (!Array.isArray(value)) throw invalidType(name, "an instance of Array", value);
  return value;
}

export function optionalSignal(name: string, value: unknown): AbortSignal | undefined {
  if (value !== undefined && (typeof value !== "object" || value === null || !("aborted" in value)))
    throw invalidType(name, "an instance of AbortSignal", value);
  return value as AbortSignal | undefined;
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
  throw outOfRange(name, Number.isInteger(value) ? `>= ${least} && <= ${most}` : "an integer", value);
}

class AbortError extends Error {
  readonly code = "ABORT_ERR";
  override readonly name = "AbortError";
}

/** What Node's own functions fail with when their signal is aborted. */
export function abortError(signal?: AbortSignal): CodedError {
  return new AbortError("The operation was aborted", signal && { cause: signal.reason });
}
