import { viewOf } from "./bytes.ts";

type Bag = Record<PropertyKey, unknown>;

const tagOf = (value: unknown): string => Object.prototype.toString.call(value);
const isObject = (value: unknown): value is Bag => typeof value === "object" && value !== null;
const BOXES = [Date, Number, String, Boolean, BigInt, Symbol];

export function looselyEqual(first: unknown, second: unknown): boolean {
  // biome-ignore lint/suspicious/noDoubleEquals: loose comparison is what is asked for
  return first == second || Object.is(first, second);
}

/** Node's `deepStrictEqual`, or without `strict` its `deepEqual`. */
export function deepEqual(first: unknown, second: unknown, strict: boolean): boolean {
  /** The pairs being compared. Meeting one again means that both sides loop in the same way. */
  const open: [object, object][] = [];

  const keysOf = (value: object): PropertyKey[] =>
    strict
      ? Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key))
      : Object.keys(value);

  function sameMembers(left: unknown[], right: unknown[]): boolean {
    return (
      left.length === right.length &&
      left.every((member) => {
        const index = right.findIndex((other) => equal(member, other));
        return index >= 0 && right.splice(index, 1);
      })
    );
  }

  /** Compares what is held outside enumerable properties. Both sides have the same tag. */
  function sameInside(left: Bag, right: Bag): boolean {
    if (Array.isArray(left)) return left.length === right.length;
    if (left instanceof RegExp) return String(left) === String(right);
    if (left instanceof Error)
      return ["name", "message", "cause", "errors"].every((key) => equal((left as Bag)[key], right[key]));
    if (left instanceof Map || left instanceof Set)
      return sameMembers([...left], [...(right as unknown as Set<unknown>)]);
    if (left instanceof WeakMap || left instanceof WeakSet || left instanceof Promise) return false;
    if (BOXES.some((Box) => left instanceof Box)) return Object.is(left.valueOf(), right.valueOf());
    if (tagOf(left) === "[object URL]") return left.href === right.href;
    return viewOf(left)?.toHex() === viewOf(right)?.toHex();
  }

  function equal(left: unknown, right: unknown): boolean {
    if (Object.is(left, right)) return true;

    if (!isObject(left) || !isObject(right))
      return !strict && !isObject(left) && !isObject(right) && looselyEqual(left, right);
    if (tagOf(left) !== tagOf(right)) return false;
    if (strict && Object.getPrototypeOf(left) !== Object.getPrototypeOf(right)) return false;
    if (open.some((pair) => pair[0] === left && pair[1] === right)) return true;
    open.push([left, right]);
    const keys = keysOf(left);
    const same =
      sameInside(left, right) &&
      keys.length === keysOf(right).length &&
      keys.every((key) => Object.hasOwn(right, key) && equal(left[key], right[key]));
    open.pop();
    return same;
  }

  return equal(first, second);
}
