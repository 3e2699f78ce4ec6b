// `util.types`. A tag can be forged or hidden, so each test uses a built-in that accepts only its own kind.

import { missingMembers, NOT_NAMED } from "../support/missing.ts";

type Test = (value: unknown) => boolean;
type Kind = { prototype: object };

function accepts({ prototype }: Kind, member: string): Test {
  const { get, value: method } = Object.getOwnPropertyDescriptor(prototype, member) as PropertyDescriptor;
  return (value) => {
    // Most values are not of the kind, and throwing is slow.
    if (typeof value !== "object" || value === null || value === prototype || isPlain(value)) return false;
    try {
      (get ?? method).call(value);
      return true;
    } catch {
      return false;
    }
  };
}

function isPlain(value: object): boolean {
  return (
    Array.isArray(value) || (Object.getPrototypeOf(value) === Object.prototype && tagOf(value) === "Object")
  );
}

export function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

/** For the kinds that have no such built-in. */
const tagged =
  (...tags: string[]): Test =>
  (value) =>
    Object(value) === value && tags.includes(tagOf(value));

const viewTag = Object.getOwnPropertyDescriptor(
  Object.getPrototypeOf(Int8Array.prototype),
  Symbol.toStringTag,
)?.get as () => string | undefined;

const VIEWS = "Uint8 Uint8Clamped Uint16 Uint32 Int8 Int16 Int32 Float16 Float32 Float64 BigInt64 BigUint64";
const BOXES = Object.entries({ Number, String, Boolean, BigInt, Symbol }).map(
  ([name, Box]): [string, Test] => [`is${name}Object`, accepts(Box, "valueOf")],
);
const isArrayBuffer = accepts(ArrayBuffer, "byteLength");
const isSharedArrayBuffer = accepts(SharedArrayBuffer, "byteLength");

export const types = {
  ...Object.fromEntries(
    VIEWS.split(" ").map((kind) => [
      `is${kind}Array`,
      (value: unknown) => viewTag.call(value) === `${kind}Array`,
    ]),
  ),
  ...Object.fromEntries(BOXES),
  isBoxedPrimitive: (value: unknown): boolean => BOXES.some(([, test]) => test(value)),
  isDate: accepts(Date, "getTime"),
  isRegExp: accepts(RegExp, "source"),
  isMap: accepts(Map, "size"),
  isSet: accepts(Set, "size"),
  isWeakMap: accepts(WeakMap, "has"),
  isWeakSet: accepts(WeakSet, "has"),
  isArrayBuffer,
  isSharedArrayBuffer,
  isAnyArrayBuffer: (value: unknown): boolean => isArrayBuffer(value) || isSharedArrayBuffer(value),
  isArrayBufferView: ArrayBuffer.isView,
  isTypedArray: (value: unknown): boolean => viewTag.call(value) !== undefined,
  isDataView: (value: unknown): boolean => ArrayBuffer.isView(value) && viewTag.call(value) === undefined,
  isNativeError: (value: unknown): boolean => Error.isError(value),
  isPromise: (value: unknown): boolean => value instanceof Promise,
  isAsyncFunction: tagged("AsyncFunction", "AsyncGeneratorFunction"),
  isGeneratorFunction: tagged("GeneratorFunction", "AsyncGeneratorFunction"),
  isGeneratorObject: tagged("Generator", "AsyncGenerator"),
  isArgumentsObject: tagged("Arguments"),
  isMapIterator: tagged("Map Iterator"),
  isSetIterator: tagged("Set Iterator"),
  isModuleNamespaceObject: tagged("Module"),
  isKeyObject: tagged("KeyObject"),
  isCryptoKey: tagged("CryptoKey"),
  // Only a native addon can make one.
  isExternal: (): boolean => false,
  ...missingMembers("util.types", "isProxy", NOT_NAMED),
};
