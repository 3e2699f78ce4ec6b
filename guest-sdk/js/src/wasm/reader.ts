// The numbers, names and types of WebAssembly's binary format.

import { CompileError, UnsupportedFeature } from "./errors.ts";

export type ValueType = "i32" | "i64" | "f32" | "f64" | "anyfunc" | "externref";

const VALUE_TYPES: Record<number, ValueType> = {
  127: "i32",
  126: "i64",
  125: "f32",
  124: "f64",
  112: "anyfunc",
  111: "externref",
};
const VECTOR = 0x7b;

export class Reader {
  readonly #bytes: Uint8Array;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get isAtEnd(): boolean {
    return this.#at >= this.#bytes.length;
  }

  peek(): number {
    return this.#bytes[this.#at];
  }

  byte(): number {
    return this.#bytes[this.#at++] ?? endsEarly();
  }

  bytes(length: number = this.unsigned()): Uint8Array {
    if (this.#at + length > this.#bytes.length) endsEarly();
    this.#at += length;
    return this.#bytes.subarray(this.#at - length, this.#at);
  }

  rest(): Uint8Array {
    return this.bytes(this.#bytes.length - this.#at);
  }

  unsigned(): number {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.byte();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value >>> 0;
    }
  }

  i32(): number {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.byte();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return byte & 0x40 && shift < 25 ? value | (-1 << (shift + 7)) : value;
    }
  }

  i64(): bigint {
    let value = 0n;
    for (let shift = 0; ; shift += 7) {
      const byte = this.byte();
      value |= BigInt(byte & 0x7f) << BigInt(shift);
      if (byte < 0x80) return BigInt.asIntN(Math.min(shift + 7, 64), value);
    }
  }

  f32(): number {
    return new Float32Array(this.bytes(4).slice().buffer)[0];
  }

  f64(): number {
    return new Float64Array(this.bytes(8).slice().buffer)[0];
  }

  name(): string {
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.bytes());
  }

  type(): ValueType {
    const code = this.byte();
    if (code in VALUE_TYPES) return VALUE_TYPES[code];
    throw new UnsupportedFeature(code === VECTOR ? "SIMD" : `the type 0x${code.toString(16)}`);
  }

  list<Item>(item: () => Item): Item[] {
    const items = [];
    for (let left = this.unsigned(); left > 0; left--) items.push(item());
    return items;
  }
}

function endsEarly(): never {
  throw new CompileError("the WebAssembly module ends too early");
}
