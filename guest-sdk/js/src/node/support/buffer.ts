// The `buffer` package, with the encodings that it lacks, and without its loops over every byte.

import { Buffer } from "buffer/index.js";
import { decodeLatin1, decodeUtf8, encodeLatin1, encodeUtf8, utf8Length, viewOf } from "./bytes.ts";
import { coded, invalidType } from "./errors.ts";

interface Codec {
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
}

/** Like Node, takes either alphabet, skips other characters, and stops at padding. */
function fromBase64(text: string): Uint8Array {
  const digits = (text.split("=", 1)[0] ?? "")
    .replaceAll("-", "+")
    .replaceAll("_", "/")
    .replace(/[^A-Za-z0-9+/]/g, "");
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

function fromHex(text: string): Uint8Array {
  const end = text.search(/[^0-9a-f]/i);
  return Uint8Array.fromHex(text.slice(0, (end < 0 ? text.length : end) & ~1));
}

const utf8: Codec = { encode: encodeUtf8, decode: decodeUtf8 };
const latin1: Codec = { encode: encodeLatin1, decode: decodeLatin1 };
const CODECS = new Map<string, Codec>([
  ["utf8", utf8],
  ["utf-8", utf8],
  ["latin1", latin1],
  ["binary", latin1],
  ["hex", { encode: fromHex, decode: (bytes) => bytes.toHex() }],
  ["base64", { encode: fromBase64, decode: (bytes) => bytes.toBase64() }],
  [
    "base64url",
    { encode: fromBase64, decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }) },
  ],
]);

const { from, byteLength, isEncoding } = Buffer;
const { toString: slowToString, write, fill, indexOf } = Buffer.prototype;

/** Undefined for an encoding that is left to the package. */
function codecFor(encoding: unknown): Codec | undefined {
  const codec = encoding ? CODECS.get(String(encoding).toLowerCase()) : utf8;
  if (codec || isEncoding(encoding as string)) return codec;
  throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
}

/** Makes a Buffer of bytes that nothing else holds, without copying them. */
export function adopt(bytes: Uint8Array): Buffer {
  return Object.setPrototypeOf(bytes, Buffer.prototype);
}

Object.assign(Buffer, {
  from(value: unknown, ...rest: unknown[]): Buffer {
    if (typeof value !== "string" && (typeof value !== "object" || value === null)) {
      throw invalidType("value", "of type string or an instance of Buffer, ArrayBuffer, or Array", value);
    }
    const codec = typeof value === "string" && codecFor(typeof rest[0] === "string" ? rest[0] : undefined);
    return codec ? adopt(codec.encode(value)) : Reflect.apply(from, Buffer, [value, ...rest]);
  },
  byteLength(value: string, encoding?: BufferEncoding): number {
    const codec = typeof value === "string" && CODECS.get(encoding?.toLowerCase() ?? "utf8");
    if (codec === utf8) return utf8Length(value);
    return codec ? codec.encode(value).length : byteLength(value, encoding);
  },
  isEncoding: (encoding: string): boolean =>
    CODECS.has(String(encoding).toLowerCase()) || isEncoding(encoding),
});

Object.assign(Buffer.prototype, {
  toString(this: Buffer, encoding?: BufferEncoding, start = 0, end: number = this.length): string {
    const codec = codecFor(encoding);
    if (!codec) return slowToString.call(this, encoding, start, end);
    return codec.decode((viewOf(this) as Uint8Array).subarray(Math.max(start, 0), Math.max(end, 0)));
  },
  write(this: Buffer, text: string, ...rest: unknown[]): number {
    if (rest.at(-1) !== "base64url") return write.call(this, text, ...rest);
    return write.call(this, text, ...rest.slice(0, -1), "base64");
  },
  fill(this: Buffer, value: unknown, ...range: unknown[]): Buffer {
    const isWhole = typeof value === "number" && range.every((bound) => bound === undefined);
    return Reflect.apply(isWhole ? Uint8Array.prototype.fill : fill, this, [value, ...range]);
  },
  equals(this: Buffer, other: Uint8Array): boolean {
    if (!(other instanceof Uint8Array))
      throw invalidType("otherBuffer", "an instance of Buffer or Uint8Array", other);
    return this.length === other.length && this.toBase64() === other.toBase64();
  },
  indexOf(this: Buffer, value: unknown, start: unknown = 0, encoding?: unknown): number {
    const isPlain =
      typeof start === "number" && !encoding && (typeof value === "string" || value instanceof Uint8Array);
    const wanted = isPlain && toBytes(value);
    if (!wanted) return Reflect.apply(indexOf, this, [value, start, encoding]);
    if (wanted.length === 0)
      return Math.min(start < 0 ? Math.max(this.length + start, 0) : start, this.length);
    const next = (from: number): number => Uint8Array.prototype.indexOf.call(this, wanted[0], from);
    let at = next(start);
    while (at >= 0 && !wanted.every((byte, index) => this[at + index] === byte)) at = next(at + 1);
    return at;
  },
});

/** The bytes of a string or of any binary value, as Node's `data` arguments take them. */
export function toBytes(data: unknown, encoding?: string | null, name = "data"): Uint8Array {
  const bytes = viewOf(typeof data === "string" ? Buffer.from(data, encoding as BufferEncoding) : data);
  if (bytes) return bytes;
  throw invalidType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

/** Fresh bytes as Node returns them: text if there is an encoding, and otherwise a Buffer. */
export function present(bytes: Uint8Array, encoding?: string | null): Buffer | string {
  const buffer = adopt(bytes);
  return encoding && encoding !== "buffer" ? buffer.toString(encoding as BufferEncoding) : buffer;
}

export { Buffer };
