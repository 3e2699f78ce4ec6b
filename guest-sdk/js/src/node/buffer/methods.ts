// A Buffer's methods for text and for runs of bytes.

import { decodeLatin1, viewOf } from "../support/bytes.ts";
import {
  coded,
  invalidType,
  invalidValue,
  outOfRange,
  requireInteger,
  requireString,
} from "../support/errors.ts";
import { INSPECT } from "../support/globals.ts";
import { type Codec, codecFor, utf16 } from "./codecs.ts";
import { outOfBounds } from "./numbers.ts";

/** The engine's own bound. The instance's memory runs out well before it. */
export const MOST_BYTES: number = 2 ** 31 - 1;

/** `buffer.INSPECT_MAX_BYTES` reads and sets it. */
export const shownBytes = { most: 50 };

const NATIVE = Uint8Array.prototype;

export function requireBytes(name: string, value: unknown): Uint8Array {
  if (!(value instanceof Uint8Array)) throw invalidType(name, "an instance of Buffer or Uint8Array", value);
  return value;
}

/** A plain view, which is quicker to make than a Buffer. Bounds are kept inside the bytes. */
function part(bytes: Uint8Array, start: number, end: number): Uint8Array {
  const from = Math.min(Math.max(Math.trunc(start) || 0, 0), bytes.length);
  const to = Math.min(Math.max(Math.trunc(end) || 0, from), bytes.length);
  return to === from ? new Uint8Array() : new Uint8Array(bytes.buffer, bytes.byteOffset + from, to - from);
}

/** As text, since the engine compares that without a loop in JavaScript. */
export function compareBytes(first: Uint8Array, second: Uint8Array): number {
  const length = Math.min(first.length, second.length);
  const [left, right] = [decodeLatin1(part(first, 0, length)), decodeLatin1(part(second, 0, length))];
  return left === right ? Math.sign(first.length - second.length) : left < right ? -1 : 1;
}

function writeText(bytes: Uint8Array, codec: Codec, text: string, offset: number, length: number): number {
  const whole = codec.encode(requireString("string", text));
  const start = whole.subarray(0, Math.min(length, bytes.length - offset));
  const count = start.length - (start.length < whole.length ? (codec.unfinished?.(start) ?? 0) : 0);
  bytes.set(start.subarray(0, count), offset);
  return count;
}

function search(
  bytes: Uint8Array,
  value: unknown,
  given: unknown,
  encoding: unknown,
  direction: 1 | -1,
): number {
  if (typeof given === "string") return search(bytes, value, undefined, given, direction);
  const asked = Math.trunc(Number(given));
  const start = Number.isNaN(asked)
    ? direction > 0
      ? 0
      : bytes.length
    : asked < 0
      ? asked + bytes.length
      : asked;
  const next = (byte: number, from: number): number => {
    if (direction > 0) return NATIVE.indexOf.call(bytes, byte, Math.max(from, 0));
    return from < 0 ? -1 : NATIVE.lastIndexOf.call(bytes, byte, from);
  };
  if (typeof value === "number") return next(value & 0xff, start);
  if (typeof value !== "string" && !(value instanceof Uint8Array))
    throw invalidType("value", "one of type number or string or an instance of Buffer or Uint8Array", value);
  const codec = codecFor(encoding);
  const whole = typeof value === "string" ? codec.encode(value) : value;
  if (whole.length === 0) return Math.min(Math.max(start, 0), bytes.length);
  // UTF-16 is searched by whole units.
  const unit = codec === utf16 ? 2 : 1;
  const length = whole.length - (whole.length % unit);
  for (let at = length ? next(whole[0], start) : -1; at >= 0; at = next(whole[0], at + direction)) {
    let same = 1;
    while (same < length && bytes[at + same] === whole[same]) same++;
    if (same === length && at % unit === 0) return at;
  }
  return -1;
}

function swapper(size: number) {
  return function <Bytes extends Uint8Array>(this: Bytes): Bytes {
    if (this.length % size !== 0)
      throw coded(
        RangeError,
        "ERR_INVALID_BUFFER_SIZE",
        `Buffer size must be a multiple of ${size * 8}-bits`,
      );
    for (let at = 0; at < this.length; at += size) part(this, at, at + size).reverse();
    return this;
  };
}

/** Doubles what has been filled, so that a long run takes few steps. */
function repeatInto(target: Uint8Array, pattern: Uint8Array): void {
  target.set(pattern.subarray(0, target.length));
  for (let done = pattern.length; done < target.length; done *= 2) target.copyWithin(done, 0, done);
}

const offsetOf = (name: string, value: unknown, most = MOST_BYTES): number =>
  requireInteger(name, value, 0, most);

export const METHODS = {
  toString(this: Uint8Array, encoding?: string, start = 0, end: number = this.length): string {
    return codecFor(encoding).decode(part(this, start, end));
  },

  toJSON(this: Uint8Array): object {
    return { type: "Buffer", data: Array.from(this) };
  },

  write(this: Uint8Array, text: string, ...rest: unknown[]): number {
    const given = rest.slice(0, rest.findLastIndex((each) => each !== undefined) + 1);
    const encoding = typeof given.at(-1) === "string" || given.length > 2 ? given.pop() : undefined;
    const offset = offsetOf("offset", given[0] ?? 0, this.length);
    const length = offsetOf("length", given[1] ?? this.length, this.length);
    return writeText(this, codecFor(encoding || undefined), text, offset, length);
  },

  fill<Bytes extends Uint8Array>(this: Bytes, value: unknown, ...rest: unknown[]): Bytes {
    const at =
      typeof value === "string" ? rest.slice(0, 2).findIndex((each) => typeof each === "string") : -1;
    const [start = 0, end = this.length, encoding] =
      at < 0 ? rest : [...[rest[0], undefined].fill(undefined, at), rest[at]];
    const isText = typeof value === "string";
    const codec = isText ? codecFor(requireString("encoding", encoding ?? "") || undefined) : undefined;
    const target = part(this, offsetOf("offset", start), offsetOf("end", end, this.length));
    const pattern = value && isText ? codec?.encode(value) : viewOf(value);
    if (!pattern) target.fill(value as number);
    else if (pattern.length > 0) repeatInto(target, pattern);
    else if (target.length > 0) throw invalidValue("value", value);
    return this;
  },

  copy(this: Uint8Array, target: Uint8Array, targetStart = 0, sourceStart = 0, sourceEnd?: number): number {
    if (!ArrayBuffer.isView(this)) requireBytes("source", this);
    const into = ArrayBuffer.isView(target) ? (viewOf(target) as Uint8Array) : requireBytes("target", target);
    const [at, start, end] = [targetStart, sourceStart, sourceEnd ?? this.length].map(
      (bound) => Math.floor(bound) || 0,
    );
    if (at < 0) throw outOfRange("targetStart", ">= 0", at);
    if (start < 0 || start > this.length) throw outOfRange("sourceStart", `>= 0 && <= ${this.length}`, start);
    if (end < 0) throw outOfRange("sourceEnd", ">= 0", end);
    const bytes = part(this, start, Math.min(end, start + into.length - at));
    if (bytes.length > 0) into.set(bytes, at);
    return bytes.length;
  },

  equals(this: Uint8Array, other: Uint8Array): boolean {
    return this.length === requireBytes("otherBuffer", other).length && this.toBase64() === other.toBase64();
  },

  compare(this: Uint8Array, target: Uint8Array, ...bounds: (number | undefined)[]): number {
    const { length } = requireBytes("target", target);
    const [targetStart = 0, targetEnd = length, sourceStart = 0, sourceEnd = this.length] = bounds;
    const other = part(
      target,
      offsetOf("targetStart", targetStart),
      offsetOf("targetEnd", targetEnd, length),
    );
    return compareBytes(
      part(this, offsetOf("sourceStart", sourceStart), offsetOf("sourceEnd", sourceEnd, this.length)),
      other,
    );
  },

  indexOf(this: Uint8Array, value: unknown, start?: unknown, encoding?: string): number {
    return search(this, value, start, encoding, 1);
  },

  lastIndexOf(this: Uint8Array, value: unknown, start?: unknown, encoding?: string): number {
    return search(this, value, start, encoding, -1);
  },

  includes(this: Uint8Array, value: unknown, start?: unknown, encoding?: string): boolean {
    return search(this, value, start, encoding, 1) >= 0;
  },

  /** Unlike a plain array's, it shares the memory. */
  slice(this: Uint8Array, start?: number, end?: number): Uint8Array {
    return this.subarray(start, end);
  },

  swap16: swapper(2),
  swap32: swapper(4),
  swap64: swapper(8),

  [INSPECT](this: Uint8Array): string {
    const more = this.length - shownBytes.most;
    const rest = more > 0 ? ` ... ${more} more byte${more > 1 ? "s" : ""}` : "";
    return `<${this.constructor.name} ${part(this, 0, shownBytes.most)
      .toHex()
      .replace(/..(?!$)/g, "$& ")}${rest}>`;
  },
};

// These are not documented, but parsers use them for speed.
for (const name of ["ascii", "base64", "base64url", "hex", "latin1", "ucs2", "utf8"]) {
  const codec = codecFor(name);
  Object.assign(METHODS, {
    [`${name}Slice`](this: Uint8Array, start = 0, end: number = this.length): string {
      return codec.decode(part(this, start, end));
    },
    [`${name}Write`](
      this: Uint8Array,
      text: string,
      offset = 0,
      length: number = this.length - offset,
    ): number {
      if (offset < 0 || offset > this.length) throw outOfBounds("offset");
      if (length < 0) throw outOfBounds("length");
      return writeText(this, codec, text, offset, length);
    },
  });
}
