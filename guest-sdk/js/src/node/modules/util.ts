import { format, formatWithOptions, inspect, stripVTControlCharacters } from "node-inspect-extracted";
import { writeLog } from "../../runtime/index.ts";
import { deepEqual } from "../support/deep-equal.ts";
import { callbackify, PROMISIFIED } from "../support/defer.ts";
import { env } from "../support/environment.ts";
import { invalidValue, requireFunction, requireString, SYSTEM_ERRORS } from "../support/errors.ts";
import { missingMembers } from "../support/missing.ts";
import { TextDecoder, TextEncoder } from "../web/text-codecs.ts";
import process from "./process.ts";

type Callable = (...args: unknown[]) => unknown;

function promisify(original: Callable & { [PROMISIFIED]?: Callable }): Callable {
  requireFunction("original", original);
  function promised(this: unknown, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) =>
        error ? reject(error) : resolve(value),
      );
    });
  }
  return original[PROMISIFIED] ?? Object.assign(promised, { [PROMISIFIED]: promised });
}

function inherits(child: Callable, parent: Callable): void {
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

function deprecate(original: Callable, message: string, code?: string): Callable {
  let warned = false;
  const warn = (): void => {
    if (!warned) Reflect.get(process, "emitWarning")(message, "DeprecationWarning", code);
    warned = true;
  };
  return new Proxy(original, {
    apply(target, self, args) {
      warn();
      return Reflect.apply(target, self, args);
    },
  });
}

function debuglog(section: string): Callable {
  const name = section.toUpperCase();
  const matches = (pattern: string): boolean =>
    pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : pattern === name;
  const isEnabled = (): boolean => (env.NODE_DEBUG ?? "").toUpperCase().split(",").some(matches);
  const log = (...args: unknown[]): void => {
    if (isEnabled()) writeLog("debug", `${name}: ${format(...args)}`);
  };
  return Object.defineProperty(log, "enabled", { get: isEnabled });
}

/** As in Node, text stays plain when the output is not a terminal, unless the caller says not to look. */
function styleText(styles: string | string[], text: string, options?: { validateStream?: boolean }): string {
  const codes = [styles].flat().map((style) => {
    const pair = Reflect.get(Reflect.get(inspect, "colors"), style) as [number, number] | undefined;
    if (!pair) throw invalidValue("format", style, "must be a style in util.inspect.colors");
    return pair;
  });
  if (options?.validateStream !== false) return requireString("text", text);
  return codes.reduceRight((inner, [start, end]) => `\x1b[${start}m${inner}\x1b[${end}m`, text);
}

const tagged =
  (...tags: string[]) =>
  (value: unknown): boolean =>
    Object(value) === value &&
    tags.includes(Object.prototype.toString.call(value).slice("[object ".length, -1));

const KINDS = `Date RegExp Map Set WeakMap WeakSet Promise ArrayBuffer SharedArrayBuffer DataView GeneratorFunction
  Uint8Array Uint8ClampedArray Uint16Array Uint32Array Int8Array Int16Array Int32Array Float16Array Float32Array
  Float64Array BigInt64Array BigUint64Array`;
const BOXES = ["Number", "String", "Boolean", "BigInt", "Symbol"];

export const types = {
  ...Object.fromEntries(KINDS.split(/\s+/).map((kind) => [`is${kind}`, tagged(kind)])),
  ...Object.fromEntries(BOXES.map((kind) => [`is${kind}Object`, tagged(kind)])),
  isBoxedPrimitive: tagged(...BOXES),
  isNativeError: tagged("Error"),
  isAnyArrayBuffer: tagged("ArrayBuffer", "SharedArrayBuffer"),
  isArgumentsObject: tagged("Arguments"),
  isGeneratorObject: tagged("Generator"),
  isMapIterator: tagged("Map Iterator"),
  isSetIterator: tagged("Set Iterator"),
  isArrayBufferView: ArrayBuffer.isView,
  isTypedArray: (value: unknown): boolean => ArrayBuffer.isView(value) && !(value instanceof DataView),
  ...missingMembers(
    "util.types",
    "isAsyncFunction isProxy isExternal isModuleNamespaceObject isKeyObject isCryptoKey",
  ),
};

export default {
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
  isDeepStrictEqual: (first: unknown, second: unknown): boolean => deepEqual(first, second, true),
  toUSVString: (text: unknown): string => String(text).toWellFormed(),
  getSystemErrorName: (errno: number): string =>
    Object.keys(SYSTEM_ERRORS).find((code) => SYSTEM_ERRORS[code][0] === -errno) ??
    `Unknown system error ${errno}`,
  ...missingMembers(
    "util",
    "parseArgs parseEnv aborted diff getCallSites getSystemErrorMap getSystemErrorMessage MIMEType MIMEParams",
  ),
};
