import { format, formatWithOptions, inspect, stripVTControlCharacters } from "node-inspect-extracted";
import { writeLog } from "../../runtime/index.ts";
import { deepEqual } from "../support/deep-equal.ts";
import { callbackify, PROMISIFIED } from "../support/defer.ts";
import { env } from "../support/environment.ts";
import {
  invalidType,
  optionalSignal,
  requireFunction,
  requireInteger,
  requireObject,
  requireString,
  SYSTEM_ERRORS,
} from "../support/errors.ts";
import { named } from "../support/globals.ts";
import { missingMembers, NOT_NAMED } from "../support/missing.ts";
import { emitWarning } from "../support/warnings.ts";
import { styleText } from "../util/style-text.ts";
import { types } from "../util/types.ts";
import { TextDecoder, TextEncoder } from "../web/text-codecs.ts";

type Callable = (...args: unknown[]) => unknown;

export { types };

function promisify(original: Callable & { [PROMISIFIED]?: Callable }): Callable {
  const own = (requireFunction("original", original) as typeof original)[PROMISIFIED];
  const mark = (value: Callable): Callable =>
    Object.defineProperty(value, PROMISIFIED, { value, configurable: true });
  if (own) return mark(requireFunction("util.promisify.custom", own));
  function promised(this: unknown, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) =>
        error ? reject(error) : resolve(value),
      );
    });
  }
  Object.setPrototypeOf(promised, Object.getPrototypeOf(original));
  return Object.defineProperties(mark(promised), Object.getOwnPropertyDescriptors<object>(original));
}

function inherits(child: Callable, parent: Callable): void {
  if (child === undefined || child === null) throw invalidType("ctor", "of type function", child);
  if (parent === undefined || parent === null) throw invalidType("superCtor", "of type function", parent);
  if (parent.prototype === undefined) throw invalidType("superCtor.prototype", "of type object", undefined);
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

const warnedCodes = new Set<string>();

function deprecate(original: Callable, message: string, code?: string): Callable {
  if (code !== undefined) requireString("code", code);
  let warned = false;
  function deprecated(this: unknown, ...args: unknown[]): unknown {
    if (!warned && !(code && warnedCodes.has(code))) emitWarning(message, "DeprecationWarning", code);
    warned = true;
    if (code) warnedCodes.add(code);
    return new.target ? Reflect.construct(original, args, new.target) : original.apply(this, args);
  }
  if (original.prototype) deprecated.prototype = original.prototype;
  Object.defineProperty(deprecated, "length", { value: original.length });
  return Object.setPrototypeOf(deprecated, original);
}

/** `ready` is given the function at its first use. */
function debuglog(section: string, ready?: (log: Callable) => void): Callable {
  const name = section.toUpperCase();
  const matches = (pattern: string): boolean =>
    new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`).test(name);
  let enabled: boolean | undefined;
  let untold = ready;
  function isEnabled(): boolean {
    enabled ??= (env.NODE_DEBUG ?? "").toUpperCase().split(",").some(matches);
    return enabled;
  }
  function log(...args: unknown[]): void {
    const tell = untold;
    untold = undefined;
    if (typeof tell === "function") tell(log);
    if (isEnabled()) writeLog("debug", `${name}: ${format(...args)}`);
  }
  return Object.defineProperty(log, "enabled", { get: isEnabled });
}

async function aborted(signal: AbortSignal, resource: object): Promise<void> {
  optionalSignal("signal", signal ?? null);
  if (Object(resource) !== resource) requireObject("resource", resource);
  if (!signal.aborted)
    await new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
}

function getSystemErrorMap(): Map<number, [code: string, message: string]> {
  return new Map(Object.entries(SYSTEM_ERRORS).map(([code, [errno, message]]) => [-errno, [code, message]]));
}

function describeErrno(errno: number, part: 0 | 1): string {
  const known = getSystemErrorMap().get(requireInteger("err", errno, Number.MIN_SAFE_INTEGER, -1));
  return known?.[part] ?? `Unknown system error ${errno}`;
}

export default named({
  promisify: Object.assign(promisify, { custom: PROMISIFIED }),
  callbackify,
  inherits,
  deprecate,
  debuglog,
  debug: debuglog,
  format,
  formatWithOptions,
  inspect,
  stripVTControlCharacters,
  styleText,
  types,
  TextEncoder,
  TextDecoder,
  isArray: Array.isArray,
  isDeepStrictEqual: (first: unknown, second: unknown, skipPrototype?: boolean): boolean =>
    deepEqual(first, second, skipPrototype ? "without prototypes" : "strict"),
  toUSVString: (text: unknown): string => `${text}`.toWellFormed(),
  _extend: Object.assign,
  aborted,
  getSystemErrorMap,
  getSystemErrorName: (errno: number): string => describeErrno(errno, 0),
  getSystemErrorMessage: (errno: number): string => describeErrno(errno, 1),
  ...missingMembers("util", "parseArgs parseEnv MIMEType MIMEParams", NOT_NAMED),
  ...missingMembers("util", "diff getCallSites transferableAbortController transferableAbortSignal"),
});
