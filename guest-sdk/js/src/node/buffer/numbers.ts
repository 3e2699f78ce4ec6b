// A Buffer's methods for numbers, from `readUInt8` to `writeDoubleBE`.

import { coded, invalidType, outOfRange, requireInteger, requireNumber } from "../support/errors.ts";

type Method = (this: Uint8Array, ...args: never[]) => unknown;
type Access = (this: DataView, offset: number, ...rest: unknown[]) => number;

export function outOfBounds(name?: string): Error {
  const message = name
    ? `"${name}" is outside of buffer bounds`
    : "Attempt to access memory outside buffer bounds";
  return coded(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", message);
}

function check(bytes: Uint8Array, offset: number, size: number): void {
  const last = bytes.length - size;
  if (offset >= 0 && offset <= last && Number.isInteger(offset)) return;
  if (Math.floor(requireNumber("offset", offset)) !== offset)
    throw outOfRange("offset", "an integer", offset);
  throw last < 0 ? outOfBounds() : outOfRange("offset", `>= 0 and <= ${last}`, offset);
}

function checkValue(value: number | bigint, size: number, isSigned: boolean): void {
  const bits = size * 8 - Number(isSigned);
  const limit = 2 ** bits;
  if (!(value >= limit || value < (isSigned ? -limit : 0))) return;
  const n = typeof value === "bigint" ? "n" : "";
  const power = `2${n} ** ${bits}${n}`;
  const range =
    size > 4
      ? `>= ${isSigned ? `-(${power})` : `0${n}`} and < ${power}`
      : `>= ${isSigned ? -limit : 0} and <= ${limit - 1}`;
  throw outOfRange("value", range, value);
}

function readInteger(
  bytes: Uint8Array,
  offset: number,
  size: number,
  isSigned: boolean,
  isLittle: boolean,
): number {
  check(bytes, offset, size);
  let value = 0;
  for (let index = 0; index < size; index++)
    value = value * 256 + bytes[offset + (isLittle ? size - 1 - index : index)];
  return isSigned && value >= 2 ** (size * 8 - 1) ? value - 2 ** (size * 8) : value;
}

function writeInteger(
  bytes: Uint8Array,
  given: number,
  offset: number,
  size: number,
  isSigned: boolean,
  isLittle: boolean,
): number {
  checkValue(+given, size, isSigned);
  check(bytes, offset, size);
  let rest = Math.trunc(given);
  for (let index = 0; index < size; index++) {
    bytes[offset + (isLittle ? index : size - 1 - index)] = rest;
    rest = Math.floor(rest / 256);
  }
  return offset + size;
}

function sizeOf(size: number): number {
  if (Math.floor(requireNumber("byteLength", size)) === size && (size < 1 || size > 6))
    throw outOfRange("byteLength", ">= 1 and <= 6", size);
  return requireInteger("byteLength", size);
}

export const NUMBER_METHODS: Record<string, Method> = {};

function define(name: string, read: Method, write: Method): void {
  for (const spelling of [name, name.replace("UInt", "Uint")]) {
    NUMBER_METHODS[`read${spelling}`] = read;
    NUMBER_METHODS[`write${spelling}`] = write;
  }
}

function defineIntegers(kind: "Int" | "UInt", order: string): void {
  const isSigned = kind === "Int";
  const isLittle = order === "LE";
  for (const size of [1, 2, 4]) {
    define(
      `${kind}${size * 8}${size === 1 ? "" : order}`,
      function (offset = 0) {
        return readInteger(this, offset, size, isSigned, isLittle);
      },
      function (value: number, offset = 0) {
        return writeInteger(this, value, offset, size, isSigned, isLittle);
      },
    );
  }
  define(
    kind + order,
    function (offset: number, size: number) {
      return readInteger(this, requireNumber("offset", offset), sizeOf(size), isSigned, isLittle);
    },
    function (value: number, offset: number, size: number) {
      return writeInteger(this, value, offset, sizeOf(size), isSigned, isLittle);
    },
  );
}

/** `type` is what DataView calls it. */
function defineThroughView(name: string, type: string, size: number, order: string): void {
  const [get, set] = ["get", "set"].map((verb): Access => Reflect.get(DataView.prototype, verb + type));
  const viewAt = (bytes: Uint8Array, offset: number): DataView => {
    check(bytes, offset, size);
    return new DataView(bytes.buffer, bytes.byteOffset + offset);
  };
  define(
    name + order,
    function (offset = 0) {
      return get.call(viewAt(this, offset), 0, order === "LE");
    },
    function (value: number | bigint, offset: number = 0) {
      if (type.startsWith("Big")) {
        if (typeof value !== "bigint") throw invalidType("value", "of type bigint", value);
        checkValue(value, size, type === "BigInt64");
      }
      set.call(viewAt(this, offset), 0, value, order === "LE");
      return offset + size;
    },
  );
}

for (const order of ["LE", "BE"]) {
  defineIntegers("Int", order);
  defineIntegers("UInt", order);
  defineThroughView("Float", "Float32", 4, order);
  defineThroughView("Double", "Float64", 8, order);
  defineThroughView("BigInt64", "BigInt64", 8, order);
  defineThroughView("BigUInt64", "BigUint64", 8, order);
}
