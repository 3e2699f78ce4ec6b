import { copies as quickCopies } from "../../runtime/copies.ts";
import { invalidType, missingArguments } from "../support/errors.ts";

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
const UNCLONEABLE_TAGS = [
  "URL",
  "URLSearchParams",
  "Headers",
  "FormData",
  "Request",
  "Response",
  "MessagePort",
  "ReadableStream",
  "WritableStream",
  "TransformStream",
];

/** What `worker_threads` has marked. */
export const uncloneable: WeakSet<object> = new WeakSet();
export const untransferable: WeakSet<object> = new WeakSet();

type View = new (buffer: ArrayBufferLike, offset: number, length: number) => object;

function refuse(value: unknown): never {
  const shown = typeof value === "object" ? `#<${value?.constructor.name}>` : String(value);
  throw new DOMException(`${shown} could not be cloned.`, "DataCloneError");
}

function copyBuffer(buffer: ArrayBuffer): ArrayBuffer {
  if (buffer.detached) refuse(buffer);
  if (!buffer.resizable) return buffer.slice(0);
  const result = new ArrayBuffer(buffer.byteLength, { maxByteLength: buffer.maxByteLength });
  new Uint8Array(result).set(new Uint8Array(buffer));
  return result;
}

/** Ports and streams stay in this instance, so they are given as they are. */
function transferred(options: { transfer?: Iterable<object> } | null | undefined): object[] {
  if (options !== undefined && typeof options !== "object")
    throw invalidType("options", "of type object", options);
  const list = [...(options?.transfer ?? [])];
  for (const [index, value] of list.entries()) {
    const can =
      value instanceof ArrayBuffer
        ? !value.detached
        : /^MessagePort$|Stream$/.test(Object(value)[Symbol.toStringTag]);
    if (!can || untransferable.has(value) || list.indexOf(value) !== index)
      throw new DOMException("Found invalid object in transferList.", "DataCloneError");
  }
  return list;
}

/** A copy of a value that has no members to copy, or undefined for one that has. */
function copyLeaf(value: object, copy: <Value>(value: Value) => Value): object | undefined {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return copyBuffer(value);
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

export function structuredClone<Root>(
  ...args: [root: Root, options?: { transfer?: Iterable<object> }]
): Root {
  if ((args as unknown[]).length === 0) throw missingArguments("value");
  const [root, options] = args;
  const transfer = transferred(options);
  const copies = new Map(
    transfer.filter((value) => !(value instanceof ArrayBuffer)).map((value) => [value, value]),
  );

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
    if (uncloneable.has(value)) refuse(value);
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
  for (const value of transfer) if (value instanceof ArrayBuffer) value.transfer(0);
  return result;
}
