import { copies as quickCopies } from "../../runtime/copies.ts";

const ERRORS: Record<string, ErrorConstructor> = {
  EvalError,
  RangeError,
  ReferenceError,
  SyntaxError,
  TypeError,
  URIError,
};
const BOXES = [Number, String, Boolean, BigInt];
const UNCLONEABLE = [Promise, WeakMap, WeakSet, WeakRef];
/** By tag, so that the classes need not be bundled. A copy would lose their private fields. */
const UNCLONEABLE_TAGS = ["URL", "URLSearchParams", "Headers", "FormData", "Request", "Response"];

type View = new (buffer: ArrayBufferLike, offset: number, length: number) => object;

function refuse(value: unknown): never {
  const shown = typeof value === "object" ? `#<${value?.constructor.name}>` : String(value);
  throw new DOMException(`${shown} could not be cloned.`, "DataCloneError");
}

/** A copy of a value that has no members to copy, or undefined for one that has. */
function copyLeaf(value: object, copy: <Value>(value: Value) => Value): object | undefined {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof SharedArrayBuffer) return value;
  if (value instanceof DataView) return new DataView(copy(value.buffer), value.byteOffset, value.byteLength);
  if (ArrayBuffer.isView(value)) {
    const view = value as Uint8Array;
    // By tag, since a subclass such as Buffer is copied as its base.
    const Kind: View = Reflect.get(globalThis, view[Symbol.toStringTag]);
    return new Kind(copy(view.buffer), view.byteOffset, view.length);
  }
  if (value instanceof DOMException) return new DOMException(value.message, value.name);
  if (BOXES.some((Box) => value instanceof Box)) return Object(value.valueOf());
  const tag = Reflect.get(value, Symbol.toStringTag);
  if (UNCLONEABLE.some((Kind) => value instanceof Kind) || UNCLONEABLE_TAGS.includes(tag)) refuse(value);
  // These cannot be changed, so they serve as their own copies.
  return tag === "Blob" || tag === "File" ? value : undefined;
}

export function structuredClone<Root>(root: Root, options?: { transfer?: ArrayBuffer[] }): Root {
  const copies = new Map<object, object>();

  function remember<Copy extends object>(value: object, result: Copy): Copy {
    copies.set(value, result);
    return result;
  }

  function copyProperties(value: object, result: object): object {
    remember(value, result);
    for (const key of Object.keys(value)) {
      const member = copy((value as Record<string, unknown>)[key]);
      if (key !== "__proto__") (result as Record<string, unknown>)[key] = member;
      else
        Object.defineProperty(result, key, {
          value: member,
          writable: true,
          enumerable: true,
          configurable: true,
        });
    }
    return result;
  }

  function copyObject(value: object): object {
    if (Array.isArray(value)) return copyProperties(value, new Array(value.length));
    if (Object.getPrototypeOf(value) === Object.prototype) return copyProperties(value, {});
    if (value instanceof Map) {
      const result = remember(value, new Map());
      for (const [key, member] of value) result.set(copy(key), copy(member));
      return result;
    }
    if (value instanceof Set) {
      const result = remember(value, new Set());
      for (const member of value) result.add(copy(member));
      return result;
    }
    const leaf = copyLeaf(value, copy);
    if (leaf) return remember(value, leaf);
    if (!(value instanceof Error)) return copyProperties(value, {});
    const result = remember(value, new (ERRORS[value.name] ?? Error)(value.message));
    for (const key of "cause" in value ? (["stack", "cause"] as const) : (["stack"] as const)) {
      Object.defineProperty(result, key, { value: copy(value[key]), writable: true, configurable: true });
    }
    return result;
  }

  function copy<Value>(value: Value): Value {
    if (typeof value === "function" || typeof value === "symbol") refuse(value);
    if (typeof value !== "object" || value === null) return value;
    return (copies.get(value) ?? copyObject(value)) as Value;
  }

  const result = (quickCopies.atOnce?.(root) as Root | undefined) ?? copy(root);
  for (const buffer of options?.transfer ?? []) buffer.transfer(0);
  return result;
}
