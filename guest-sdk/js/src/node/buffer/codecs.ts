// Node's encodings, without loops over every byte where the engine has a function for the work.

import {
  decodeLatin1,
  decodeUtf8,
  encodeLatin1,
  encodeUtf8,
  unfinishedUtf8,
  utf8Length,
} from "../support/bytes.ts";
import { coded } from "../support/errors.ts";

export interface Codec {
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
  /** As `Buffer.byteLength` reckons it, which takes the text to be valid. */
  size(text: string): number;
  /** How many bytes at the end are only part of a character. */
  unfinished?(bytes: Uint8Array): number;
}

/** A call takes only so many arguments. */
const UNITS_AT_ONCE = 8192;

/** Like Node, takes either alphabet, skips other characters, and stops at padding. */
function fromBase64(text: string): Uint8Array {
  // Node reads only the low byte of each character.
  const narrow = text.replace(/[^\0-\xff]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) & 0xff));
  const digits = (narrow.split("=", 1)[0] ?? "")
    .replaceAll("-", "+")
    .replaceAll("_", "/")
    .replace(/[^A-Za-z0-9+/]/g, "");
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

function fromHex(text: string): Uint8Array {
  const end = text.search(/[^0-9a-f]/i);
  return Uint8Array.fromHex(text.slice(0, (end < 0 ? text.length : end) & ~1));
}

// WebAssembly is little-endian on every machine.
function encodeUtf16(text: string): Uint8Array {
  const units = new Uint16Array(text.length);
  for (let index = 0; index < text.length; index++) units[index] = text.charCodeAt(index);
  return new Uint8Array(units.buffer);
}

function decodeUtf16(bytes: Uint8Array): string {
  const units = new Uint16Array(bytes.slice(0, bytes.length & ~1).buffer);
  const pieces: string[] = [];
  for (let at = 0; at < units.length; at += UNITS_AT_ONCE)
    pieces.push(Reflect.apply(String.fromCharCode, String, units.subarray(at, at + UNITS_AT_ONCE)));
  return pieces.join("");
}

const lengthOf = (text: string): number => text.length;
const base64Size = (text: string): number =>
  ((text.length - (/={0,2}$/.exec(text.slice(-2))?.[0].length ?? 0)) * 3) >>> 2;

export const utf8: Codec = {
  encode: encodeUtf8,
  decode: decodeUtf8,
  size: utf8Length,
  unfinished: unfinishedUtf8,
};
export const utf16: Codec = {
  encode: encodeUtf16,
  decode: decodeUtf16,
  size: (text) => text.length * 2,
  unfinished: (bytes) => bytes.length % 2,
};
const latin1: Codec = { encode: encodeLatin1, decode: decodeLatin1, size: lengthOf };

const CODECS = new Map<string, Codec>(
  Object.entries<Codec>({
    utf8,
    "utf-8": utf8,
    utf16le: utf16,
    "utf-16le": utf16,
    ucs2: utf16,
    "ucs-2": utf16,
    latin1,
    binary: latin1,
    ascii: {
      ...latin1,
      decode: (bytes) =>
        decodeLatin1(bytes).replace(/[\x80-\xff]/g, (unit) => String.fromCharCode(unit.charCodeAt(0) & 0x7f)),
    },
    hex: { encode: fromHex, decode: (bytes) => bytes.toHex(), size: (text) => text.length >>> 1 },
    base64: { encode: fromBase64, decode: (bytes) => bytes.toBase64(), size: base64Size },
    base64url: {
      encode: fromBase64,
      decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }),
      size: base64Size,
    },
  }),
);

export function codecIfAny(encoding: unknown): Codec | undefined {
  return encoding === undefined ? utf8 : CODECS.get(`${encoding}`.toLowerCase());
}

export function codecFor(encoding: unknown): Codec {
  const codec = codecIfAny(encoding);
  if (!codec) throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  return codec;
}
