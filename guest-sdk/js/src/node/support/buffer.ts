// `Buffer`, and the ways from an argument to bytes and from bytes to a result.

import { codecFor, codecIfAny, utf8 } from "../buffer/codecs.ts";
import { compareBytes, METHODS, MOST_BYTES, requireBytes } from "../buffer/methods.ts";
import { NUMBER_METHODS, outOfBounds } from "../buffer/numbers.ts";
import { viewOf } from "./bytes.ts";
import { invalidType, outOfRange, requireArray, requireInteger, requireNumber } from "./errors.ts";
import { INSPECT } from "./globals.ts";

/** The engine makes a subarray or a mapped array with this, since calling `Buffer` means something else. */
class Plain extends Uint8Array {}

const isMemory = (value: unknown): value is ArrayBuffer =>
  value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;

/** Makes a Buffer of bytes that nothing else holds, without copying them. */
export function adopt(bytes: Uint8Array): Buffer {
  return Object.setPrototypeOf(bytes, Plain.prototype);
}

/** There is no pool, so every Buffer begins as zeros, and has its memory to itself. */
function allocate(size: number): Buffer {
  if (!(requireNumber("size", size) >= 0 && size <= MOST_BYTES))
    throw outOfRange("size", `>= 0 && <= ${MOST_BYTES}`, size);
  return new Plain(size) as Buffer;
}

function over(memory: ArrayBuffer, givenOffset: unknown, givenLength: unknown): Buffer {
  const offset = Number(givenOffset) || 0;
  const length = givenLength === undefined ? undefined : Math.max(Number(givenLength) || 0, 0);
  if (offset > memory.byteLength) throw outOfBounds("offset");
  if (length && length > memory.byteLength - offset) throw outOfBounds("length");
  return new Plain(memory, offset, length) as Buffer;
}

function from(value: unknown, second?: unknown, third?: unknown): Buffer {
  if (typeof value === "string")
    return adopt((typeof second === "string" && second ? codecFor(second) : utf8).encode(value));
  if (isMemory(value)) return over(value, second, third);
  if (typeof value === "object" && value !== null) {
    const inner = value.valueOf?.();
    if (inner !== value && (typeof inner === "string" || (inner && typeof inner === "object")))
      return from(inner, second, third);
    const { length, buffer, type, data } = value as Record<string, unknown>;
    if (typeof length === "number") {
      const bytes = new Plain(Math.max(length, 0) || 0);
      bytes.set(value as number[]);
      return bytes as Buffer;
    }
    if (length !== undefined || isMemory(buffer)) return allocate(0);
    if (type === "Buffer" && Array.isArray(data)) return from(data);
    const primitive = Object(value)[Symbol.toPrimitive]?.("string");
    if (typeof primitive === "string") return from(primitive, second);
  }
  const expected = "of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object";
  throw invalidType("first argument", expected, value);
}

function concat(list: Uint8Array[], total?: number): Buffer {
  let sum = 0;
  for (const [index, piece] of requireArray("list", list).entries())
    sum += requireBytes(`list[${index}]`, piece).length;
  const whole = allocate(
    total === undefined || list.length === 0 ? sum : requireInteger("length", total, 0, MOST_BYTES),
  );
  let done = 0;
  for (const piece of list) {
    if (done >= whole.length) break;
    whole.set(piece.length > whole.length - done ? piece.subarray(0, whole.length - done) : piece, done);
    done += piece.length;
  }
  return whole;
}

function copyBytesFrom(view: Uint8Array, offset = 0, length?: number): Buffer {
  if (!ArrayBuffer.isView(view) || view instanceof DataView)
    throw invalidType("view", "an instance of TypedArray", view);
  const end =
    length === undefined ? undefined : requireInteger("offset", offset) + requireInteger("length", length);
  return from(viewOf(view.subarray(requireInteger("offset", offset), end)));
}

function byteLength(value: unknown, encoding?: string): number {
  if (typeof value === "string") return (codecIfAny(encoding) ?? utf8).size(value);
  if (ArrayBuffer.isView(value) || isMemory(value)) return value.byteLength;
  throw invalidType("string", "of type string or an instance of Buffer or ArrayBuffer", value);
}

/** Older code calls it, with `new` or without. */
function construct(value: unknown, second?: unknown, third?: unknown): Buffer {
  if (typeof value !== "number") return from(value, second, third);
  if (typeof second === "string") throw invalidType("string", "of type string", value);
  return allocate(value);
}

// By assignment, because safe-buffer and its like copy these with `for…in`.
export const Buffer = Object.assign(Object.setPrototypeOf(construct, Uint8Array), {
  prototype: Plain.prototype,
  poolSize: 8192,
  from,
  of: (...bytes: number[]): Buffer => from(bytes),
  alloc: (size: number, fill?: string, encoding?: BufferEncoding): Buffer =>
    fill === undefined || size === 0
      ? allocate(size)
      : allocate(size).fill(fill, 0, Math.trunc(size), encoding),
  allocUnsafe: allocate,
  allocUnsafeSlow: allocate,
  concat,
  copyBytesFrom,
  byteLength,
  compare: (first: Uint8Array, second: Uint8Array): number =>
    compareBytes(requireBytes("buf1", first), requireBytes("buf2", second)),
  isBuffer: (value: unknown): boolean => value instanceof Plain,
  isEncoding: (encoding: unknown): boolean =>
    typeof encoding === "string" && codecIfAny(encoding) !== undefined,
}) as BufferConstructor;

Object.defineProperties(Buffer, {
  name: { value: "Buffer" },
  [Symbol.species]: { value: Plain, configurable: true },
});
Object.defineProperty(Plain.prototype, "constructor", { value: Buffer });
Object.assign(Plain.prototype, METHODS, NUMBER_METHODS, {
  toLocaleString: METHODS.toString,
  inspect: METHODS[INSPECT],
});

/** The bytes of a string or of any binary value, as Node's `data` arguments take them. */
export function toBytes(data: unknown, encoding?: string | null, name = "data"): Uint8Array {
  const bytes = typeof data === "string" ? codecFor(encoding || undefined).encode(data) : viewOf(data);
  if (bytes) return bytes;
  throw invalidType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

/** Fresh bytes as Node returns them: text if there is an encoding, and otherwise a Buffer. */
export function present(bytes: Uint8Array, encoding?: string | null): Buffer | string {
  return encoding && encoding !== "buffer" ? codecFor(encoding).decode(bytes) : adopt(bytes);
}
