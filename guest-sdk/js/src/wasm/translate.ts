// From one function's code to the source of a JavaScript function, which runs in the scope of scope.ts.

import { Blocks } from "./blocks.ts";
import { type Body, type Parts, type Signature, signatureAt, signatureOf } from "./decode.ts";
import { CompileError, UnsupportedFeature } from "./errors.ts";
import { Operands } from "./operands.ts";
import {
  COMPARISONS,
  FIRST_COMPARISON,
  FIRST_LOAD,
  FIRST_NUMERIC,
  FIRST_STORE,
  LOADS,
  NUMERIC,
  type Operator,
  SATURATING,
  STORES,
} from "./operators.ts";
import { Reader } from "./reader.ts";

interface Translation {
  parts: Parts;
  reader: Reader;
  operands: Operands;
  blocks: Blocks;
}

type Instruction = (translation: Translation) => unknown;

const NO_TYPE = 0x40;
const NO_VALUES = signatureOf([], []);
const ZEROS = { i32: "0", i64: "0n", f32: "0", f64: "0", anyfunc: "null", externref: "null" };
/** Node's limit too. */
const MOST_LOCALS = 50_000;

const FEATURES: Record<number, string> = {
  ...Object.fromEntries([0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f].map((code) => [code, "exceptions"])),
  ...Object.fromEntries([0x12, 0x13].map((code) => [code, "tail calls"])),
  ...Object.fromEntries(
    [0x14, 0x15, 0xd3, 0xd4, 0xd5, 0xd6, 0xfb].map((code) => [code, "garbage collection"]),
  ),
  253: "SIMD",
  254: "threads",
};

/** The ending keeps one local's name from being a part of another's. */
const local = (index: number): string => `l${index}_`;

function blockSignature({ parts, reader }: Translation): Signature {
  if (reader.peek() === NO_TYPE) {
    reader.byte();
    return NO_VALUES;
  }
  const isValueType = reader.peek() > NO_TYPE && reader.peek() < 0x80;
  return isValueType ? signatureOf([], [reader.type()]) : signatureAt(parts, reader.unsigned());
}

function constant({ operands }: Translation, value: number | bigint | null): void {
  const text = typeof value === "bigint" ? `${value}n` : Object.is(value, -0) ? "-0" : `${value}`;
  operands.push({ code: `(${text})`, isFixed: true });
}

function apply(operands: Operands, operator: Operator): string {
  const last = operands.pop();
  return operator.length === 1 ? operator(last, "") : operator(operands.pop(), last);
}

function address(reader: Reader, base: string): string {
  // The alignment is only a hint.
  reader.unsigned();
  const offset = reader.unsigned();
  return offset === 0 ? `${base}>>>0` : `(${base}>>>0)+${offset}`;
}

function call({ operands }: Translation, callee: string, signature: Signature | undefined): void {
  if (!signature) throw new CompileError("the WebAssembly module calls a function that it does not have");
  const values = operands.popMany(signature.parameters.length);
  operands.runForResults(`${callee}.run(${values.join()})`, signature.results.length);
}

function select({ operands }: Translation): void {
  const test = operands.popTest();
  const [chosen, other] = operands.popMany(2);
  operands.push({ code: `(${test}?${chosen}:${other})` });
}

/** A method of the instance, which is given the instruction's indices and then its operands. */
function method(name: string, indices: number, count: number, results = 0): Instruction {
  return ({ reader, operands }) => {
    const values = [...Array.from({ length: indices }, () => reader.unsigned()), ...operands.popMany(count)];
    operands.runForResults(`instance.${name}(${values.join()})`, results);
  };
}

const PREFIXED: Instruction[] = [
  ...SATURATING.map((operator): Instruction => {
    return ({ operands }) => operands.push({ code: apply(operands, operator) });
  }),
  method("initMemory", 2, 3),
  method("dropData", 1, 0),
  method("copyMemory", 2, 3),
  method("fillMemory", 1, 3),
  method("initTable", 2, 3),
  method("dropElements", 1, 0),
  method("copyTable", 2, 3),
  method("growTable", 1, 2, 1),
  method("tableSize", 1, 0, 1),
  method("fillTable", 1, 3),
];

const INSTRUCTIONS: Record<number, Instruction> = {};

function define(first: number, ...instructions: Instruction[]): void {
  for (const [index, instruction] of instructions.entries()) INSTRUCTIONS[first + index] = instruction;
}

define(
  0x00,
  ({ blocks }) => blocks.leave(() => 'trap("unreachable");'),
  () => {},
  (each) => each.blocks.open("block", blockSignature(each)),
  (each) => each.blocks.open("loop", blockSignature(each)),
  (each) => each.blocks.open("if", blockSignature(each)),
  ({ blocks }) => blocks.otherwise(),
);
define(
  0x0b,
  ({ blocks }) => blocks.close(),
  ({ blocks, reader }) => blocks.branch(reader.unsigned()),
  ({ blocks, reader }) => blocks.branchIf(reader.unsigned()),
  ({ blocks, reader }) => blocks.branchByIndex([...reader.list(() => reader.unsigned()), reader.unsigned()]),
  ({ blocks }) => blocks.branch(blocks.outermost),
  (each) => {
    const index = each.reader.unsigned();
    call(each, `functions[${index}]`, each.parts.functions[index]);
  },
  (each) => {
    const signature = signatureAt(each.parts, each.reader.unsigned());
    const item = `tables[${each.reader.unsigned()}].items[${each.operands.pop()}]`;
    call(each, `((callee=${item})?.key==="${signature.key}"?callee:badCall(callee))`, signature);
  },
);
define(
  0x1a,
  ({ operands }) => operands.run(`${operands.pop()};`),
  select,
  (each) => {
    each.reader.list(() => each.reader.type());
    select(each);
  },
);
define(
  0x20,
  ({ operands, reader }) => operands.push({ code: local(reader.unsigned()) }),
  ({ operands, reader }) => operands.assign(local(reader.unsigned()), operands.pop()),
  ({ operands, reader }) => {
    const code = local(reader.unsigned());
    operands.assign(code, operands.pop());
    operands.push({ code });
  },
  ({ operands, reader }) => operands.push({ code: `globals[${reader.unsigned()}].value` }),
  ({ operands, reader }) => operands.run(`globals[${reader.unsigned()}].value=${operands.pop()};`),
  method("getItem", 1, 1, 1),
  method("setItem", 1, 2),
);
define(
  FIRST_LOAD,
  ...LOADS.map((load): Instruction => {
    return ({ operands, reader }) => operands.push({ code: load(address(reader, operands.pop())) });
  }),
);
define(
  FIRST_STORE,
  ...STORES.map((store): Instruction => {
    return ({ operands, reader }) => {
      const value = operands.pop();
      operands.run(store(address(reader, operands.pop()), value));
    };
  }),
);
define(
  0x3f,
  method("memorySize", 1, 0, 1),
  method("growMemory", 1, 1, 1),
  (each) => constant(each, each.reader.i32()),
  (each) => constant(each, each.reader.i64()),
  (each) => constant(each, each.reader.f32()),
  (each) => constant(each, each.reader.f64()),
);
define(
  FIRST_COMPARISON,
  ...COMPARISONS.map((operator): Instruction => {
    return ({ operands }) => {
      const test = operator.length === 1 ? operator(operands.popTest(), "") : apply(operands, operator);
      operands.push({ code: `(${test}?1:0)`, test });
    };
  }),
);
define(
  FIRST_NUMERIC,
  ...NUMERIC.map((operator): Instruction => {
    return ({ operands }) => operands.push({ code: apply(operands, operator) });
  }),
);
define(
  0xd0,
  (each) => {
    each.reader.type();
    constant(each, null);
  },
  ({ operands }) => operands.push({ code: `(${operands.pop()}===null?1:0)` }),
  ({ operands, reader }) => operands.push({ code: `functions[${reader.unsigned()}]`, isFixed: true }),
);
define(0xfc, (each) => (PREFIXED[each.reader.unsigned()] ?? unknown(0xfc))(each));

function unknown(code: number): never {
  if (code in FEATURES) throw new UnsupportedFeature(FEATURES[code]);
  throw new CompileError(`invalid opcode 0x${code.toString(16)}`);
}

function declarations({ locals }: Body, first: number): string[] {
  if (locals.reduce((sum, { count }) => sum + count, first) > MOST_LOCALS) {
    throw new CompileError("local count too large");
  }
  return locals
    .flatMap(({ count, type }) => Array<string>(count).fill(ZEROS[type]))
    .map((zero, index) => `${local(first + index)}=${zero}`);
}

/** `index` counts the imported functions too. */
export function translate(parts: Parts, index: number): string {
  const signature = parts.functions[index];
  const body = parts.bodies[index - parts.functions.length + parts.bodies.length];
  const reader = new Reader(body.code);
  const operands = new Operands();
  const blocks = new Blocks(operands, signature);
  const translation = { parts, reader, operands, blocks };
  while (blocks.outermost >= 0) {
    const code = reader.byte();
    (INSTRUCTIONS[code] ?? unknown(code))(translation);
  }
  const parameters = signature.parameters.map((_, each) => local(each));
  const stack = Array.from({ length: operands.deepest }, (_, depth) => operands.variable(depth));
  const variables = ["from", "to", "value", "callee", ...stack, ...declarations(body, parameters.length)];
  return `(function wasm${index}(${parameters.join()}){var ${variables.join()};${operands.statements.join("")}})`;
}
