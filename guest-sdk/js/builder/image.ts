// The memory that each instance starts with, which is the data of the component's first module.

import { bytes, leb128, MODULE_HEADER, Reader, section, sectionsOf, signedLeb128, vector } from "./binary.ts";

export const PAGE: number = 1 << 16;
const CORE = { memory: 5, global: 6, export: 7, data: 11 };
const [I32_CONST, END] = [0x41, 0x0b];
/** Validators take 100,000 data segments. */
const MOST_SEGMENTS = 50_000;

export function check(isSo: boolean, what: string): asserts isSo {
  if (!isSo) throw new Error(`componentize-qjs has changed: ${what} is not where it was`);
}

function readerOf(module: Buffer, wanted: number): Reader {
  const found = sectionsOf(module).find(({ id }) => id === wanted);
  check(found !== undefined, "a section of the engine's first module");
  return new Reader(found.body);
}

/** `i32.const N, end`. An address reads as an unsigned number. */
function constant(reader: Reader): number {
  check(reader.unsigned() === I32_CONST, "a constant");
  const value = reader.unsigned();
  reader.bytes(1);
  return value;
}

export function exportedGlobal(module: Buffer, wanted: string): number {
  const globals = readerOf(module, CORE.global);
  // Each has a type and a mutability before its value.
  const values = Array.from({ length: globals.unsigned() }, () => globals.bytes(2) && constant(globals));
  const exports = readerOf(module, CORE.export);
  for (let left = exports.unsigned(); left > 0; left--) {
    const [title, , index] = [exports.bytes(exports.unsigned()), exports.bytes(1), exports.unsigned()];
    if (title.toString() === wanted) return values[index];
  }
  check(false, wanted);
}

export function imageOf(module: Buffer): Buffer {
  const limits = readerOf(module, CORE.memory);
  // One memory, and whether it has a maximum.
  limits.bytes(2);
  const memory = Buffer.alloc(limits.unsigned() * PAGE);
  const data = readerOf(module, CORE.data);
  for (let left = data.unsigned(); left > 0; left--) {
    check(data.unsigned() === 0, "an active data segment");
    const address = constant(data);
    data.bytes(data.unsigned()).copy(memory, address);
  }
  return memory;
}

/** The parts of `memory` that lie between runs of at least `gap` zeros. */
function partsOf(memory: Buffer, gap: number): [start: number, end: number][] {
  const zeros = Buffer.alloc(gap);
  const parts: [number, number][] = [];
  for (let at = 0; ; ) {
    while (at < memory.length && memory[at] === 0) at++;
    if (at === memory.length) return parts;
    const found = memory.indexOf(zeros, at);
    const end = found < 0 ? memory.length : found;
    parts.push([at, end]);
    at = end;
  }
}

/** `module` with `memory` as its data, in a memory of `size` bytes. */
export function withImage(module: Buffer, memory: Buffer, size: number): Buffer {
  let parts = partsOf(memory, 64);
  for (let gap = 128; parts.length > MOST_SEGMENTS; gap *= 2) parts = partsOf(memory, gap);
  const segments = parts.map(([start, end]) =>
    bytes(0x00, I32_CONST, signedLeb128(start), END, leb128(end - start), memory.subarray(start, end)),
  );
  const replaced: Record<number, Buffer> = {
    [CORE.memory]: vector([bytes(0x00, leb128(size / PAGE))]),
    [CORE.data]: bytes(leb128(segments.length), Buffer.concat(segments)),
  };
  return bytes(MODULE_HEADER, ...sectionsOf(module).map(({ id, body }) => section(id, replaced[id] ?? body)));
}
