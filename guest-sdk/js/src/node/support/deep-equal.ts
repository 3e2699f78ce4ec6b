// The comparisons of `assert` and `util.isDeepStrictEqual`.

import { tagOf, types } from "../util/types.ts";
import { viewOf } from "./bytes.ts";

type Bag = Record<PropertyKey, unknown>;

/** In a `partial` comparison the second value may leave out what the first has. */
export type Strictness = "loose" | "strict" | "without prototypes" | "partial";

const isObject = (value: unknown): value is Bag => typeof value === "object" && value !== null;
const isEnumerable = (value: object, key: PropertyKey): boolean =>
  Object.prototype.propertyIsEnumerable.call(value, key);
const {
  isBoxedPrimitive,
  isDate,
  isMap,
  isRegExp,
  isSet,
  isAnyArrayBuffer,
  isWeakMap,
  isWeakSet,
  isPromise,
} = types;

export function looselyEqual(first: unknown, second: unknown): boolean {
  // biome-ignore lint/suspicious/noDoubleEquals: loose comparison is what is asked for
  return first == second || Object.is(first, second);
}

function unboxed(box: object): unknown {
  for (const Box of [Number, String, Boolean, BigInt, Symbol]) {
    if (Reflect.get(types, `is${Box.name}Object`)(box)) return Reflect.apply(Box.prototype.valueOf, box, []);
  }
  return undefined;
}

/** What a value is inside, whatever its prototype and tag say. */
function kindOf(value: Bag): string {
  if (Array.isArray(value)) return "list";
  if (ArrayBuffer.isView(value) || isAnyArrayBuffer(value)) return "bytes";
  if (Error.isError(value) || value instanceof Error) return "error";
  const tests = { date: isDate, pattern: isRegExp, map: isMap, set: isSet, box: isBoxedPrimitive };
  for (const [kind, test] of Object.entries(tests)) if (test(value)) return kind;
  return isWeakMap(value) || isWeakSet(value) || isPromise(value) ? "opaque" : "object";
}

class Comparison {
  readonly #strictness: Strictness;
  readonly #isPartial: boolean;
  /** The pairs being compared. Meeting one again means that both sides loop in the same way. */
  readonly #open: [object, object][] = [];

  constructor(strictness: Strictness) {
    this.#strictness = strictness;
    this.#isPartial = strictness === "partial";
  }

  equal(left: unknown, right: unknown): boolean {
    if (Object.is(left, right)) return true;
    if (!isObject(left) || !isObject(right))
      return this.#strictness === "loose" && !isObject(left) && !isObject(right) && looselyEqual(left, right);
    if (this.#strictness === "strict" && Object.getPrototypeOf(left) !== Object.getPrototypeOf(right))
      return false;
    const kind = kindOf(left);
    if (tagOf(left) !== tagOf(right) || kind !== kindOf(right)) return false;
    if (this.#open.some((pair) => pair[0] === left && pair[1] === right)) return true;
    this.#open.push([left, right]);
    const same = this.#sameInside(kind, left, right) && this.#sameProperties(kind, left, right);
    this.#open.pop();
    return same;
  }

  #keysOf(kind: string, value: object): PropertyKey[] {
    const symbols = this.#strictness === "loose" ? [] : Object.getOwnPropertySymbols(value);
    // Items that have been compared already come first.
    const items = types.isTypedArray(value) ? (value as Uint8Array).length : 0;
    const names = Object.keys(value).slice(items);
    const rest = this.#isPartial && kind === "list" ? names.filter((name) => !/^\d+$/.test(name)) : names;
    return [...rest, ...symbols.filter((key) => isEnumerable(value, key))];
  }

  #sameProperties(kind: string, left: Bag, right: Bag): boolean {
    const keys = this.#keysOf(kind, right);
    if (!this.#isPartial && keys.length !== this.#keysOf(kind, left).length) return false;
    return keys.every((key) => isEnumerable(left, key) && this.equal(left[key], right[key]));
  }

  /** In any order, each member standing for one other. */
  #sameMembers(left: unknown[], right: unknown[]): boolean {
    if (!this.#isPartial && left.length !== right.length) return false;
    return right.every((member) => {
      const index = left.findIndex((other) => this.equal(other, member));
      return index >= 0 && left.splice(index, 1);
    });
  }

  /** Whether the items of `right` come in `left` in the same order. */
  #hasInOrder(left: ArrayLike<unknown>, right: ArrayLike<unknown>): boolean {
    let found = 0;
    for (let index = 0; index < left.length && found < right.length; index++) {
      if (this.equal(left[index], right[found])) found++;
    }
    return found === right.length;
  }

  #sameBytes(left: Bag, right: Bag): boolean {
    const [first, second] = [left, right].map((value) => viewOf(value) as Uint8Array);
    const items = [left, right] as unknown as [number[], number[]];
    if (this.#isPartial)
      return types.isTypedArray(left) ? this.#hasInOrder(...items) : this.#hasInOrder(first, second);
    if (this.#strictness === "loose" && tagOf(left).startsWith("Float"))
      return first.length === second.length && items[0].every((item, index) => item === items[1][index]);
    return first.toBase64() === second.toBase64();
  }

  #sameError(left: Bag, right: Bag): boolean {
    const isLeftOut = (key: string): boolean =>
      this.#isPartial && (key === "message" ? !right[key] : !(key in right));
    const same = (key: string): boolean =>
      isLeftOut(key) || (key in left === key in right && this.equal(left[key], right[key]));
    return ["name", "message", "cause", "errors"].every(same);
  }

  /** Compares what is held outside enumerable properties. */
  #sameInside(kind: string, left: Bag, right: Bag): boolean {
    const both = <Result>(work: () => Result): [Result, Result] => [work.call(left), work.call(right)];
    switch (kind) {
      case "list":
        return this.#isPartial
          ? this.#hasInOrder(left as never, right as never)
          : left.length === right.length;
      case "bytes":
        return this.#sameBytes(left, right);
      case "error":
        return this.#sameError(left, right);
      case "date":
        return Object.is(...both(Date.prototype.getTime));
      case "pattern":
        return ["source", "flags", "lastIndex"].every((key) => left[key] === right[key]);
      case "map":
      case "set": {
        const [first, second] = both<Iterable<unknown>>(
          kind === "map" ? Map.prototype.entries : Set.prototype.values,
        );
        return this.#sameMembers([...first], [...second]);
      }
      case "box":
        return Object.is(unboxed(left), unboxed(right));
      case "opaque":
        return false;
      default:
        // These keep their content in private fields.
        if (tagOf(left) === "KeyObject") return (left.equals as (other: Bag) => boolean)(right);
        return tagOf(left) !== "URL" || left.href === right.href;
    }
  }
}

export function deepEqual(first: unknown, second: unknown, strictness: Strictness): boolean {
  return new Comparison(strictness).equal(first, second);
}
