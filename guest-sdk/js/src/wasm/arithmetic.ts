// The arithmetic that takes more than an operator. An i32 is a signed number, and an i64 a signed bigint.

import { trap } from "./errors.ts";

const ALL_32 = 0xffff_ffffn;
const ALL_64 = 0xffff_ffff_ffff_ffffn;
const LEAST_64 = -(2n ** 63n);

const scratch = new DataView(new ArrayBuffer(8));

const signed = (value: bigint): bigint => BigInt.asIntN(64, value);
const unsigned = (value: bigint): bigint => value & ALL_64;
const low = (value: bigint): number => Number(value & ALL_32) | 0;
const high = (value: bigint): number => low(value >> 32n);

function divisor<Value extends number | bigint>(value: Value, result = "divide"): Value {
  return value ? value : trap(`${result} by zero`);
}

function trailingZeros(value: number): number {
  return value === 0 ? 32 : 31 - Math.clz32(value & -value);
}

function ones(value: number): number {
  let count = 0;
  for (let rest = value; rest !== 0; rest &= rest - 1) count++;
  return count;
}

function rotate64(value: bigint, by: bigint): bigint {
  return signed((value << (by & 63n)) | (unsigned(value) >> (-by & 63n)));
}

function truncate(value: number, least: number, bound: number): number {
  const whole = Math.trunc(value);
  return whole >= least && whole < bound ? whole : trap("float unrepresentable in integer range");
}

function saturate64(value: number, least: bigint, most: bigint): bigint {
  if (Number.isNaN(value)) return 0n;
  return signed(value <= least ? least : value >= most ? most : BigInt(Math.trunc(value)));
}

/** Rounding to a double first would be wrong, unless the bits that it drops leave a trace. */
function toSingle(value: bigint): number {
  if (value < 0n) return -toSingle(-value);
  return Math.fround(Number(value >= 2n ** 53n && value & 0xfffn ? (value & ~0xfffn) | 0x800n : value));
}

function isNegative(value: number): boolean {
  return value < 0 || Object.is(value, -0);
}

export const ARITHMETIC = {
  abs: Math.abs,
  ceil: Math.ceil,
  clz: Math.clz32,
  floor: Math.floor,
  imul: Math.imul,
  max: Math.max,
  min: Math.min,
  single: Math.fround,
  sqrt: Math.sqrt,
  trunc: Math.trunc,
  signed,
  unsigned,
  low,
  divisor,
  truncate,
  saturate64,
  toSingle,
  ctz: trailingZeros,
  ones,
  rotate: (value: number, by: number) => (value << by) | (value >>> -by),
  rotate64,
  clz64: (value: bigint) => BigInt(high(value) ? Math.clz32(high(value)) : 32 + Math.clz32(low(value))),
  ctz64: (value: bigint) => BigInt(low(value) ? trailingZeros(low(value)) : 32 + trailingZeros(high(value))),
  ones64: (value: bigint) => BigInt(ones(low(value)) + ones(high(value))),
  divide: (left: number, right: number) =>
    left === -(2 ** 31) && right === -1 ? trap("divide result unrepresentable") : (left / divisor(right)) | 0,
  divide64: (left: bigint, right: bigint) =>
    left === LEAST_64 && right === -1n ? trap("divide result unrepresentable") : left / divisor(right),
  nearest(value: number): number {
    const rounded = Math.round(value);
    return Math.abs(value % 1) === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
  },
  copySign: (value: number, sign: number) => (isNegative(sign) ? -Math.abs(value) : Math.abs(value)),
  singleBits(value: number): number {
    scratch.setFloat32(0, value);
    return scratch.getInt32(0);
  },
  doubleBits(value: number): bigint {
    scratch.setFloat64(0, value);
    return scratch.getBigInt64(0);
  },
  singleOf(bits: number): number {
    scratch.setInt32(0, bits);
    return scratch.getFloat32(0);
  },
  doubleOf(bits: bigint): number {
    scratch.setBigInt64(0, bits);
    return scratch.getFloat64(0);
  },
};
