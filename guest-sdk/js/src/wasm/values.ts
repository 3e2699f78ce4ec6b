// Values and functions as they cross between JavaScript and WebAssembly.

import type { Signature } from "./decode.ts";
import type { ValueType } from "./reader.ts";
import type { Callable } from "./store.ts";

type Plain = (...values: unknown[]) => unknown;

const exported = new WeakMap<Callable, Plain>();
const callables = new WeakMap<object, Callable>();

/** The function of WebAssembly's that `value` stands for, if it does. */
export function callableOf(value: unknown): Callable | undefined {
  return callables.get(value as object);
}

export function toWasm(type: ValueType, value: unknown): unknown {
  switch (type) {
    case "i32":
      return (value as number) | 0;
    case "i64":
      return BigInt.asIntN(64, value as bigint);
    case "f32":
      return Math.fround(value as number);
    case "f64":
      return +(value as number);
    case "externref":
      return value;
    case "anyfunc": {
      const callable = value === null ? null : callableOf(value);
      if (callable === undefined) throw new TypeError("the value must be null or a WebAssembly function");
      return callable;
    }
  }
}

export function fromWasm(type: ValueType, value: unknown): unknown {
  return type === "anyfunc" && value ? plainFunction(value as Callable) : value;
}

function results(types: ValueType[], result: unknown, convert: typeof toWasm): unknown {
  if (types.length <= 1) return types.length === 1 ? convert(types[0], result) : undefined;
  const values = [...(result as unknown[])];
  if (values.length !== types.length) throw new TypeError("multi-return length mismatch");
  return types.map((type, index) => convert(type, values[index]));
}

export function plainFunction(callable: Callable): Plain {
  const known = exported.get(callable);
  if (known) return known;
  const { signature, index } = callable;
  const plain: Plain = (...values) => {
    const converted = signature.parameters.map((type, each) => toWasm(type, values[each]));
    return results(signature.results, callable.run(...converted), fromWasm);
  };
  Object.defineProperties(plain, {
    name: { value: String(index) },
    length: { value: signature.parameters.length },
  });
  exported.set(callable, plain);
  callables.set(plain, callable);
  return plain;
}

export function importedFunction(plain: Plain, signature: Signature, index: number): Callable {
  const run: Plain = (...values) => {
    const converted = signature.parameters.map((type, each) => fromWasm(type, values[each]));
    return results(signature.results, plain(...converted), toWasm);
  };
  return { signature, key: signature.key, index, run };
}
