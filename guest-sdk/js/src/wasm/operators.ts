// The JavaScript for each instruction that only computes, loads or stores. It uses the names in
// arithmetic.ts and scope.ts. Each result is in brackets or needs none.

/** It takes as many operands as it has parameters. */
export type Operator = (first: string, second: string) => string;

const infix =
  (sign: string): Operator =>
  (a, b) =>
    `(${a}${sign}${b})`;
const unary =
  (name: string): Operator =>
  (a) =>
    `${name}(${a})`;
const binary =
  (name: string): Operator =>
  (a, b) =>
    `${name}(${a},${b})`;

function inside(name: string, operator: Operator): Operator {
  const wrapped: Operator = (a, b) => `${name}(${operator(a, b)})`;
  return Object.defineProperty(wrapped, "length", { value: operator.length });
}

function integerComparisons(unsigned: (value: string) => string): Operator[] {
  const both = (sign: string): Operator[] => [infix(sign), (a, b) => `(${unsigned(a)}${sign}${unsigned(b)})`];
  return [(a) => `(!${a})`, infix("==="), infix("!=="), ...["<", ">", "<=", ">="].flatMap(both)];
}

const FLOAT_COMPARISONS = ["===", "!==", "<", ">", "<=", ">="].map(infix);

export const FIRST_COMPARISON = 0x45;
/** These give a boolean. */
export const COMPARISONS: Operator[] = [
  ...integerComparisons((value) => `(${value}>>>0)`),
  ...integerComparisons((value) => `unsigned(${value})`),
  ...FLOAT_COMPARISONS,
  ...FLOAT_COMPARISONS,
];

const I32: Operator[] = [
  ...["clz", "ctz", "ones"].map(unary),
  (a, b) => `(${a}+${b}|0)`,
  (a, b) => `(${a}-${b}|0)`,
  binary("imul"),
  binary("divide"),
  (a, b) => `((${a}>>>0)/divisor(${b}>>>0)|0)`,
  (a, b) => `(${a}%divisor(${b},"remainder")|0)`,
  (a, b) => `((${a}>>>0)%divisor(${b}>>>0,"remainder")|0)`,
  ...["&", "|", "^", "<<", ">>"].map(infix),
  (a, b) => `(${a}>>>${b}|0)`,
  binary("rotate"),
  (a, b) => `rotate(${a},-${b})`,
];

const I64: Operator[] = [
  ...["clz64", "ctz64", "ones64"].map(unary),
  ...["+", "-", "*"].map((sign) => inside("signed", infix(sign))),
  binary("divide64"),
  (a, b) => `signed(unsigned(${a})/divisor(unsigned(${b})))`,
  (a, b) => `(${a}%divisor(${b},"remainder"))`,
  (a, b) => `signed(unsigned(${a})%divisor(unsigned(${b}),"remainder"))`,
  ...["&", "|", "^"].map(infix),
  (a, b) => `signed(${a}<<(${b}&63n))`,
  (a, b) => `(${a}>>(${b}&63n))`,
  (a, b) => `signed(unsigned(${a})>>(${b}&63n))`,
  binary("rotate64"),
  (a, b) => `rotate64(${a},-${b})`,
];

const F64: Operator[] = [
  unary("abs"),
  (a) => `(-${a})`,
  ...["ceil", "floor", "trunc", "nearest", "sqrt"].map(unary),
  ...["+", "-", "*", "/"].map(infix),
  ...["min", "max", "copySign"].map(binary),
];

const TO_I32: Operator[] = [(a) => `(truncate(${a},-(2**31),2**31)|0)`, (a) => `(truncate(${a},0,2**32)|0)`];
const TO_I64: Operator[] = [
  (a) => `BigInt(truncate(${a},-(2**63),2**63))`,
  (a) => `signed(BigInt(truncate(${a},0,2**64)))`,
];

const CONVERSIONS: Operator[] = [
  unary("low"),
  ...TO_I32,
  ...TO_I32,
  unary("BigInt"),
  (a) => `BigInt(${a}>>>0)`,
  ...TO_I64,
  ...TO_I64,
  unary("single"),
  (a) => `single(${a}>>>0)`,
  unary("toSingle"),
  (a) => `toSingle(unsigned(${a}))`,
  unary("single"),
  (a) => a,
  (a) => `(${a}>>>0)`,
  unary("Number"),
  (a) => `Number(unsigned(${a}))`,
  (a) => a,
  ...["singleBits", "doubleBits", "singleOf", "doubleOf"].map(unary),
  (a) => `(${a}<<24>>24)`,
  (a) => `(${a}<<16>>16)`,
  ...[8, 16, 32].map((bits) => (a: string) => `BigInt.asIntN(${bits},${a})`),
];

export const FIRST_NUMERIC: number = FIRST_COMPARISON + COMPARISONS.length;
export const NUMERIC: Operator[] = [
  ...I32,
  ...I64,
  ...F64.map((operator) => inside("single", operator)),
  ...F64,
  ...CONVERSIONS,
];

const CLAMPED_I32: Operator[] = [
  (a) => `(max(min(${a},2**31-1),-(2**31))|0)`,
  (a) => `(max(min(${a},2**32-1),0)|0)`,
];
const CLAMPED_I64: Operator[] = [
  (a) => `saturate64(${a},-(2n**63n),2n**63n-1n)`,
  (a) => `saturate64(${a},0n,2n**64n-1n)`,
];

/** The first instructions after the prefix 0xfc. */
export const SATURATING: Operator[] = [...CLAMPED_I32, ...CLAMPED_I32, ...CLAMPED_I64, ...CLAMPED_I64];

/** The views of memory, named as in `DataView`'s methods, with the size of an item. */
export const VIEWS = {
  Int8: 1,
  Uint8: 1,
  Int16: 2,
  Uint16: 2,
  Int32: 4,
  Uint32: 4,
  BigInt64: 8,
  Float32: 4,
  Float64: 8,
};
type View = keyof typeof VIEWS;

/** An address that is unaligned or out of bounds is no index of the view, and takes the slow way. */
function load(view: View): (address: string) => string {
  const size = VIEWS[view];
  if (size === 1) return (address) => `(${view}[${address}]??outOfBounds())`;
  return (address) => `(${view}[(from=${address})/${size}]??load("get${view}",from,${size}))`;
}

function store(view: View, convert = ""): Operator {
  const size = VIEWS[view];
  const isUnusual = size === 1 ? "to>=size" : `to&${size - 1}||to>=size`;
  const index = size === 1 ? "to" : `to>>>${Math.log2(size)}`;
  return (address, value) =>
    `to=${address};value=${convert}(${value});` +
    `if(${isUnusual})store("set${view}",to,${size},value);else ${view}[${index}]=value;`;
}

const WHOLE: View[] = ["Int32", "BigInt64", "Float32", "Float64"];
const NARROW: View[] = ["Int8", "Uint8", "Int16", "Uint16"];

export const FIRST_LOAD = 0x28;
export const LOADS: ((address: string) => string)[] = [
  ...[...WHOLE, ...NARROW].map(load),
  ...[...NARROW, "Int32" as const, "Uint32" as const].map(
    (view) => (address: string) => `BigInt(${load(view)(address)})`,
  ),
];

export const FIRST_STORE: number = FIRST_LOAD + LOADS.length;
/** These give a statement. */
export const STORES: Operator[] = [
  ...[...WHOLE, "Int8" as const, "Int16" as const].map((view) => store(view)),
  ...(["Int8", "Int16", "Int32"] as const).map((view) => store(view, "low")),
];
